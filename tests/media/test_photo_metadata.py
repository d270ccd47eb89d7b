import struct

import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from photo_samples import distance, jpeg_bytes, load, save, scene
from PIL import Image, IptcImagePlugin, PngImagePlugin

from unmurk.errors import MediaError
from unmurk.media.photo import read_photo, write_photo

EXIF, GPS = 34665, 34853
SUFFIXES = ["jpg", "png", "tif", "webp", "avif"]
P3 = pyvips.Image.profile_load("p3")
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Label="Åsa" {}>{}</rdf:Description>
</rdf:RDF></x:xmpmeta>"""
PLAIN_XMP = XMP.format("", "").encode()


def camera_exif(order="<"):
    exif = Image.Exif()
    exif.endian = order
    exif.update({271: "Maker", 274: 6, 315: "Åsa".encode()})
    exif[EXIF] = {33434: 1 / 30, 34855: 6400, 36867: "2020:01:02 03:04:05", 37500: b"note\0\1\2", 40962: 32, 40963: 24}
    exif[GPS] = {1: "N", 2: (59.0, 19.0, 45.5)}
    return exif.tobytes()


def rewrite(source, name, **options):
    notes = write_photo(read_photo(source), source.with_name(name), **options)
    return source.with_name(name), notes


def add_segment(path, marker, content):
    data = path.read_bytes()
    path.write_bytes(data[:2] + struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content + data[2:])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("order", "<>")
def test_exif_xmp_and_profile_reach_every_format_and_are_read_from_it(tmp_path, suffix, order):
    source = save(tmp_path / "a.jpg", exif=camera_exif(order), xmp=PLAIN_XMP, icc_profile=P3)
    first, notes = rewrite(source, f"b.{suffix}")
    assert notes == []
    for path in (first, rewrite(first, "c.jpg")[0]):
        with Image.open(path) as image:
            exif = image.getexif()
            details = exif.get_ifd(EXIF)
            assert (exif[271], exif[315].encode("latin-1").decode()) == ("Maker", "Åsa")
            assert (details[34855], details[36867], details[37500]) == (6400, "2020:01:02 03:04:05", b"note\0\1\2")
            assert float(details[33434]) == pytest.approx(1 / 30)
            assert (details[40962], details[40963]) == image.size == (24, 32)
            assert exif.get_ifd(GPS)[2] == (59, 19, 45.5)
            assert image.info["icc_profile"] == P3
            assert image.info["xmp"] == PLAIN_XMP


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_nothing_in_exif_moves_so_maker_notes_stay_valid(tmp_path, suffix):
    before = camera_exif()
    with Image.open(rewrite(save(tmp_path / "a.jpg", exif=before), f"b.{suffix}")[0]) as image:
        changes = [(old, new) for old, new in zip(before, image.info["exif"], strict=True) if old != new]
    assert changes == [(6, 1), (32, 24), (24, 32)]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_stripping_leaves_no_metadata_and_no_dull_colours(tmp_path, suffix):
    in_p3 = (
        pyvips.Image.new_from_array(scene(), interpretation="srgb").icc_transform("p3", input_profile="srgb").numpy()
    )
    assert distance(in_p3, scene()) > 5
    source = save(tmp_path / "a.png", np.rot90(in_p3), exif=camera_exif(), icc_profile=P3)
    output, _ = rewrite(source, f"b.{suffix}", strip_metadata=True)
    with Image.open(output) as image:
        assert not image.info.get("icc_profile") and not image.getexif().get_ifd(GPS)
    assert b"Maker" not in output.read_bytes()
    assert distance(load(output), scene()) < 2.5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_thumbnail_goes_with_new_pixels(tmp_path, suffix):
    thumbnail = jpeg_bytes(scene(8, 8))
    main = struct.pack("<2sHI HHHI4sI", b"II", 42, 8, 1, 271, 2, 4, b"Abc\0", 26)
    second = struct.pack("<H HHII HHII I", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    source = save(tmp_path / "a.jpg", exif=b"Exif\0\0" + main + second + thumbnail)
    caption = b"8BIM\x04\x04\0\0\0\0\0\x0a\x1c\x02\x78\0\x05night"
    padded = thumbnail + bytes(len(thumbnail) % 2)
    add_segment(source, 0xED, b"Photoshop 3.0\0" + b"8BIM\x04\x0c\0\0" + len(thumbnail).to_bytes(4) + padded + caption)
    output, _ = rewrite(source, f"b.{suffix}")
    assert thumbnail not in output.read_bytes()
    with Image.open(output) as image:
        assert image.getexif()[271] == "Abc"
        assert suffix != "jpg" or IptcImagePlugin.getiptcinfo(image) == {(2, 120): b"night"}


def test_no_gain_map_or_trace_of_one_goes_with_new_pixels(tmp_path):
    attributes = """xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/" g:Version="1.0" tiff:Orientation="6"
        xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:C="http://ns.google.com/photos/1.0/container/" """
    xmp = XMP.format(attributes, "<C:Directory><C:Item/></C:Directory><xmp:Thumbnails>x</xmp:Thumbnails>").encode()
    source = save(tmp_path / "a.jpg", format="MPO", save_all=True, append_images=[Image.new("L", (8, 8))], xmp=xmp)
    output, notes = rewrite(source, "b.jpg")
    data = output.read_bytes()
    assert "Åsa".encode() in data and data.count(b"\xff\xd8\xff") == 1
    assert not [word for word in (b"gain-map", b"Directory", b"Thumbnails", b"Orientation", b"MPF") if word in data]
    assert "gain map" in notes[0]


def two_picture_jpeg(folder, first_type, second_type):
    source = save(folder / "a.jpg", format="MPO", save_all=True, append_images=[Image.new("RGB", (32, 24))])
    data = bytearray(source.read_bytes())
    struct.pack_into("<I", data, table := data.index(b"MPF\0") + 4 + 50, first_type)
    struct.pack_into("<I", data, table + 16, second_type)
    source.write_bytes(data)
    return source


def test_a_stereo_pair_is_refused(tmp_path):
    with pytest.raises(MediaError, match="2 frames"):
        read_photo(two_picture_jpeg(tmp_path, 0x20020002, 0x020002))


@pytest.mark.parametrize("attached", [0, 0x010002, 0x020002, 0x050000], ids=["untyped", "preview", "depth", "gain"])
def test_a_primary_photo_is_read_whatever_is_attached_to_it(tmp_path, attached):
    source = two_picture_jpeg(tmp_path, 0x030000, attached)
    output, notes = rewrite(source, "b.png")
    with Image.open(source) as primary, Image.open(output) as written:
        assert np.abs(np.array(primary, int) - written).max() <= 1
    assert "left out" in notes[0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_print_resolution_is_kept(tmp_path, suffix):
    with Image.open(rewrite(save(tmp_path / f"a.{suffix}", dpi=(300, 300)), f"b.{suffix}")[0]) as image:
        assert [round(float(dpi)) for dpi in image.info["dpi"]] == [300, 300]


def test_comments_png_gamma_and_exif_stored_as_text_are_kept(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", (35000).to_bytes(4))
    info.add_text("Title", "night")
    info.add_text("Raw profile type exif", f"\nexif\n{len(camera_exif())}\n{camera_exif().hex()}\n", zip=True)
    with Image.open(rewrite(save(tmp_path / "a.png", pnginfo=info), "b.png")[0]) as image:
        assert (image.info["gamma"], image.info["Title"], image.getexif()[271]) == (0.35, "night", "Maker")
    with Image.open(rewrite(save(tmp_path / "a.jpg", comment="night"), "b.jpg")[0]) as image:
        assert image.info["comment"] == b"night"


def test_big_endian_bigtiff_gives_up_its_tags(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", scene(), bigtiff=True, byteorder=">", extratags=[(18246, "H", 1, 5)])
    with Image.open(rewrite(tmp_path / "a.tif", "b.tif")[0]) as image:
        assert image.getexif()[18246] == 5


def test_colour_named_by_number_becomes_a_profile_and_hdr_is_refused(tmp_path):
    heif = pillow_heif.from_bytes("RGB", (32, 24), scene().tobytes())
    heif.save(tmp_path / "p3.heic", color_primaries=12, transfer_characteristics=13)
    heif.save(tmp_path / "hlg.heic", color_primaries=9, transfer_characteristics=18)
    assert read_photo(tmp_path / "p3.heic").metadata.icc == P3
    with pytest.raises(MediaError, match="HDR"):
        read_photo(tmp_path / "hlg.heic")


def test_damaged_exif_never_costs_the_picture(tmp_path):
    random, good = np.random.default_rng(0), camera_exif()
    for _ in range(40):
        exif = bytearray(good[: random.integers(len(good) // 2, 2 * len(good))])
        for position in random.integers(6, len(exif), 3):
            exif[position] = random.integers(256)
        source = save(tmp_path / "a.jpg", np.full((8, 8, 3), 90, np.uint8))
        add_segment(source, 0xE1, exif)
        for suffix in ("jpg", "tif", "webp"):
            assert abs(read_photo(rewrite(source, f"b.{suffix}")[0]).rgb.mean() - 90) < 2


def test_an_avif_s_gain_map_is_not_dropped_silently(tmp_path):
    source = save(tmp_path / "a.avif")
    assert not read_photo(source).metadata.losses
    source.write_bytes(source.read_bytes().replace(b"miaf", b"tmap", 1))
    assert "gain map" in read_photo(source).metadata.losses[0]
