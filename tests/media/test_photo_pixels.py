import gc
import os
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from photo_samples import distance, jpeg_bytes, load, png_header_only, save, scene
from PIL import Image, ImageOps

from unmurk.errors import MediaError, MissingExtraError, TooLargeError
from unmurk.media.formats import is_photo_name
from unmurk.media.photo import read_photo, read_rgb8, write_photo

PNGSUITE = Path(__file__).parents[3] / "shared/data/formats/pngsuite"


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (13, 9)])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("suffix, dtype", [("png", "u1"), ("png", "u2"), ("tif", "u1"), ("tif", "u2"), ("tif", "f4")])
def test_lossless_formats_come_back_exactly(tmp_path, size, channels, suffix, dtype):
    pixels = scene(*size, channels, dtype)
    photo = read_photo(save(tmp_path / f"a.{suffix}", pixels))
    assert photo.rgb.shape == (*size, 3)
    assert write_photo(photo, tmp_path / f"b.{suffix}") == []
    again = read_photo(tmp_path / f"b.{suffix}").pixels
    assert again.dtype == pixels.dtype
    np.testing.assert_allclose(again, pixels, rtol=0, atol=1e-6)


@pytest.mark.parametrize("suffix", ["jpg", "webp", "avif"])
def test_lossy_output_is_close_by_default(tmp_path, suffix):
    pixels = scene(96, 128)
    write_photo(read_photo(save(tmp_path / "a.png", pixels)), tmp_path / f"b.{suffix}")
    assert distance(load(tmp_path / f"b.{suffix}"), pixels) < 1


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "avif"])
def test_alpha_is_exact_when_the_colours_change(tmp_path, suffix):
    pixels = scene(channels=4)
    photo = read_photo(save(tmp_path / "a.png", pixels))
    photo.rgb = 255 - photo.rgb
    write_photo(photo, tmp_path / f"b.{suffix}")
    written = load(tmp_path / f"b.{suffix}")
    assert np.array_equal(written[..., 3], pixels[..., 3])
    assert distance(written[..., :3], 255 - pixels[..., :3]) < 3


def test_lossless_webp_stays_lossless(tmp_path):
    pixels = np.random.default_rng(1).integers(0, 256, (9, 9, 3), np.uint8)
    write_photo(read_photo(save(tmp_path / "a.webp", pixels, lossless=True)), tmp_path / "b.webp")
    assert np.array_equal(load(tmp_path / "b.webp"), pixels)


def test_deep_avif_keeps_its_depth(tmp_path):
    pixels = scene(96, 128, dtype="u2")
    write_photo(read_photo(save(tmp_path / "a.avif", pixels, bitdepth=10, Q=95, effort=0)), tmp_path / "b.avif")
    photo = read_photo(tmp_path / "b.avif")
    assert photo.bits == 10
    assert distance(photo.rgb, pixels) < 400


def test_what_a_chosen_format_cannot_hold_is_reported(tmp_path):
    photo = read_photo(save(tmp_path / "a.png", scene(channels=4, dtype="u2")))
    depth, alpha = write_photo(photo, tmp_path / "b.jpg")
    assert "8 of its 16 bits" in depth and "transparency" in alpha


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_shown_the_same_way_up_afterwards(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    source = save(tmp_path / f"a.{suffix}", scene(), exif=exif)
    with Image.open(source) as image:
        shown = np.array(ImageOps.exif_transpose(image))
    write_photo(photo := read_photo(source), tmp_path / f"b.{suffix}")
    assert distance(photo.rgb, shown) < 3
    with Image.open(tmp_path / f"b.{suffix}") as image:
        assert image.getexif().get(274, 1) == 1
        assert distance(np.array(image), shown) < 3


@pytest.mark.parametrize("channels, dtype", [(1, "u1"), (4, "u2"), (3, "f4")])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_tall_photo_is_turned_exactly(tmp_path, channels, dtype, orientation):
    stored = pyvips.Image.new_from_array(scene(150, 7, channels, dtype), interpretation="auto")
    stored.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    stored.tiffsave(tmp_path / "a.tif")
    assert np.array_equal(read_photo(tmp_path / "a.tif").pixels, np.atleast_3d(stored.autorot().numpy()))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_truncated_photo_is_refused_when_it_is_rotated_too(tmp_path, capfd, suffix):
    exif = Image.Exif()
    exif[274] = 6
    noise = np.random.default_rng(0).integers(0, 256, (200, 64, 3), np.uint8)
    source = save(tmp_path / f"a.{suffix}", noise, exif=exif)
    os.truncate(source, int(source.stat().st_size * 0.95))
    with pytest.raises(MediaError, match="truncated"):
        read_photo(source)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("channels", [1, 3])
def test_a_tall_bmp_is_read_exactly(tmp_path, channels):
    pixels = scene(150, 7, channels)
    assert np.array_equal(read_photo(save(tmp_path / "a.bmp", pixels)).pixels, pixels)


@pytest.mark.parametrize(
    "mode, suffix", [("P", "png"), ("P", "gif"), ("P", "bmp"), ("RGB", "bmp"), ("CMYK", "jpg"), ("CMYK", "tif")]
)
def test_palettes_and_inks_give_their_colours(tmp_path, mode, suffix):
    image = Image.fromarray(scene()).convert(mode)
    image.save(tmp_path / f"a.{suffix}", quality=95)
    photo = read_photo(tmp_path / f"a.{suffix}")
    assert distance(photo.pixels, np.array(image.convert("RGB"))) < 1


def test_inks_with_a_profile_are_converted_by_it(tmp_path):
    pixels = scene() // 4 + 90
    inks = pyvips.Image.new_from_array(pixels, interpretation="srgb").icc_transform("cmyk", input_profile="srgb")
    inks.write_to_file(tmp_path / "a.tif")
    photo = read_photo(tmp_path / "a.tif")
    assert distance(photo.pixels, pixels) < 3
    assert photo.metadata.icc is None


def test_lab_gives_its_colours(tmp_path):
    pyvips.Image.new_from_array(scene(), interpretation="srgb").colourspace("labs").write_to_file(tmp_path / "a.tif")
    assert distance(read_rgb8(tmp_path / "a.tif"), scene()) < 1


def test_float_highlights_above_white_survive(tmp_path):
    pixels = scene(75, 5, dtype="f4")
    pixels[0, 0], pixels[70, 3, 1] = 7.5, -0.25
    photo = read_photo(save(tmp_path / "a.tif", pixels))
    assert (photo.rgb.min(), photo.rgb.max()) == (0, 1)
    write_photo(photo, tmp_path / "b.tif")
    assert np.array_equal(pyvips.Image.tiffload(tmp_path / "b.tif").numpy(), pixels)


def test_float_highlights_are_added_back_once_however_often_it_is_written(tmp_path):
    pixels = scene(75, 5, dtype="f4")
    pixels[0, 0], pixels[70, 3, 1] = 7.5, -0.25
    photo = read_photo(save(tmp_path / "a.tif", pixels))
    with pytest.raises(MediaError):
        write_photo(photo, tmp_path / "a.tif/c.tif")
    write_photo(photo, tmp_path / "b.tif")
    assert np.array_equal(pyvips.Image.tiffload(tmp_path / "b.tif").numpy(), pixels)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_rgb8_rounds_deep_photos(tmp_path, dtype):
    rgb = read_rgb8(save(tmp_path / "a.tif", scene(channels=4, dtype=dtype)))
    assert rgb.dtype == np.uint8 and rgb.flags.c_contiguous
    assert distance(rgb, scene()) < 0.02


def test_heic_is_read_upright_with_its_exif(tmp_path):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Apple"})
    heif = pillow_heif.from_bytes("RGB", (64, 48), scene(48, 64).tobytes())
    heif.save(tmp_path / "a.heic", quality=95, exif=exif.tobytes())
    write_photo(read_photo(tmp_path / "a.heic"), tmp_path / "b.png")
    with Image.open(tmp_path / "b.png") as image:
        assert dict(image.getexif()) == {274: 1, 271: "Apple"}
        assert distance(np.array(image), np.rot90(scene(48, 64), -1)) < 3


def test_deep_heic_keeps_its_depth(tmp_path):
    pixels = scene(48, 64, dtype="u2")
    pillow_heif.from_bytes("RGB;16", (64, 48), pixels.tobytes()).save(tmp_path / "a.heic", quality=95)
    photo = read_photo(tmp_path / "a.heic")
    assert photo.bits == 10
    assert distance(photo.rgb, pixels) < 600


@pytest.mark.parametrize("mode, channels", [("L", 1), ("RGB", 3), ("RGBA", 4)])
def test_heic_pixels_outlive_their_file_and_can_be_changed(tmp_path, mode, channels):
    pixels = scene(47, 65, channels)
    pillow_heif.from_bytes(mode, (65, 47), pixels.tobytes()).save(tmp_path / "a.heic", quality=95)
    changed = read_photo(tmp_path / "a.heic").pixels
    gc.collect()
    changed //= 2
    assert distance(read_photo(tmp_path / "a.heic").pixels, pixels) < 3
    assert distance(changed, pixels // 2) < 3


def write_dng(path, level):
    tags = [
        (271, "s", 0, "Maker"),
        (274, "H", 1, 6),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50717, "I", 1, 65535),
        (50728, "2I", 3, (1, 1, 1, 1, 1, 1)),
    ]
    tifffile.imwrite(path, np.full((48, 64), level * 65535, np.uint16), photometric="cfa", extratags=tags)
    return path


@pytest.mark.parametrize("name", ["a.DNG", "a.tif", "a.fff"])
def test_camera_raw_is_developed_as_shot_in_16_bits(tmp_path, name):
    photo = read_photo(write_dng(tmp_path / name, level=0.02))
    assert photo.rgb.shape == (64, 48, 3) and photo.rgb.dtype == np.uint16
    assert photo.rgb.mean() / 65535 == pytest.approx(1.055 * 0.02 ** (1 / 2.4) - 0.055, abs=0.01)
    assert b"Maker" in photo.metadata.exif


@pytest.mark.parametrize("module, extra", [("rawpy", "raw"), ("pillow_heif", "heic")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    write_dng(tmp_path / "raw", level=0.1)
    pillow_heif.from_bytes("RGB", (32, 24), scene().tobytes()).save(tmp_path / "heic")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=f"'{extra}' extra"):
        read_photo(tmp_path / extra)


@pytest.mark.parametrize("suffix", ["png", "gif", "webp", "tif", "avif"])
def test_frames_are_never_dropped(tmp_path, suffix):
    source = save(tmp_path / f"a.{suffix}", save_all=True, append_images=[Image.fromarray(scene())])
    with pytest.raises(MediaError, match="frames"):
        read_photo(source)


def test_a_tiff_preview_is_not_a_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(scene())
        tiff.write(scene(6, 8), subfiletype=1)
    assert np.array_equal(read_rgb8(tmp_path / "a.tif"), scene())


@pytest.mark.parametrize(
    "name", ["a[1].jpg", "a.png[Q=1]", "ночь 夜 %d.JPEG", "really a jpeg.dng", os.fsdecode(b"\xff")]
)
def test_any_name_works(tmp_path, name):
    (tmp_path / name).write_bytes(jpeg_bytes(scene()))
    photo = read_photo(tmp_path / name)
    write_photo(photo, tmp_path / name, photo.format)
    assert distance(read_rgb8(tmp_path / name), scene()) < 3


def test_names_of_photos():
    assert [is_photo_name(name) for name in ["x/a.JPG", "a.nef", "x/._a.jpg", "a.txt", "jpg"]] == [1, 1, 0, 0, 0]


def test_a_rewritten_file_is_read_afresh(tmp_path):
    for level in (0.2, 0.9):
        assert np.array_equal(read_rgb8(save(tmp_path / "a.png", scene(level=level))), scene(level=level))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "bmp", "gif"])
@pytest.mark.parametrize("share", [0.05, 0.6, 0.9])
def test_a_truncated_file_is_refused_by_name(tmp_path, capfd, suffix, share):
    source = save(tmp_path / f"a.{suffix}", np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))
    os.truncate(source, int(source.stat().st_size * share))
    with pytest.raises(MediaError, match=f"a.{suffix}: is a truncated"):
        read_photo(source)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: None, "No such file"),
        (Path.touch, "is empty"),
        (Path.mkdir, "is a folder"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"), "not a pic"),
        (lambda path: save(path, scene(dtype="f4") * 255), "white should be 1"),
        (lambda path: save(path, scene(dtype="f4") * np.nan), "NaN"),
        (lambda path: tifffile.imwrite(path, np.zeros((4, 4), np.int16)), "signed"),
        (lambda path: Image.new("YCbCr", (4, 4)).save(path), "YCbCr"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, make, cause):
    make(tmp_path / "a.tif")
    with pytest.raises(MediaError, match=f"a.tif: .*{cause}"):
        read_photo(tmp_path / "a.tif")


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.png").write_bytes(png_header_only(25_000, 20_001))
    with pytest.raises(TooLargeError, match=r"25000x20001 .* 500 MP"):
        read_photo(tmp_path / "a.png")
    with pytest.raises(TooLargeError):
        read_photo(save(tmp_path / "b.bmp"), max_pixels=24 * 32 - 1)


@pytest.mark.skipif(not PNGSUITE.exists(), reason="needs ../shared")
def test_pngsuite_agrees_with_pillow():
    for path in PNGSUITE.glob("*[1248].png"):
        with Image.open(path) as image:
            assert np.array_equal(read_rgb8(path), np.array(image.convert("RGBA"))[..., :3]), path.name
