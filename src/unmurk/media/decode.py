"""A decoder for each format. It reads the header when made, and the pixels only when asked."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
import pyvips

from unmurk.errors import MediaError, import_extra
from unmurk.media import containers, exif, formats, spill
from unmurk.media.formats import Format
from unmurk.media.ifd import Data, mapped
from unmurk.media.metadata import ATTACHMENTS_LEFT_OUT, Metadata, add_heif_colour, field_of, metadata_of
from unmurk.media.planes import strips
from unmurk.media.tiff_variants import refuse_unreadable_tiff

# The cache would hold on to whole decoded photos, and no operation here is ever repeated.
pyvips.cache_set_max(0)

# Naming the loader keeps libvips from guessing at SVG, CSV and the like. `unlimited` lifts caps that real
# single-strip TIFFs and large AVIFs exceed; the pixel limit stands in for them.
_LOADERS: dict[Format, tuple[str, dict[str, bool]]] = {
    formats.JPEG: ("jpegload_source", {}),
    formats.PNG: ("pngload_source", {}),
    formats.TIFF: ("tiffload_source", {"unlimited": True}),
    formats.WEBP: ("webpload_source", {}),
    formats.AVIF: ("heifload_source", {"unlimited": True}),
    formats.GIF: ("gifload_source", {}),
}
_SAMPLE_TYPES: dict[str, np.dtype] = {"uchar": np.dtype("u1"), "ushort": np.dtype("u2"), "float": np.dtype("f4")}
# For each EXIF orientation: whether rows are stored as columns, then the direction of the stored rows and columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, -1, 1),
    7: (True, -1, -1),
    8: (True, 1, -1),
}


class Decoder(NamedTuple):
    width: int
    height: int
    pixel_bytes: int
    frames: int
    decode: Callable[[], tuple[np.ndarray, Metadata]]  # upright HxWxC: grey or RGB, then perhaps alpha
    bits: int | None = None  # where a sample has fewer than its type holds
    lossless: bool = False  # for a format that can be either


def open_decoder(format: Format, file: BinaryIO, data: Data) -> Decoder:
    """`data` is the same file, mapped into memory."""
    if format in _LOADERS:
        return _open_with_vips(format, file, data)
    return {formats.BMP: _open_bmp, formats.HEIC: _open_heic, formats.RAW: _open_raw}[format](file, data)


def _upright_array_of(image: pyvips.Image, orientation: int) -> np.ndarray:
    """A strip at a time. To turn it whole, libvips would hold a second copy, in memory or on the disk."""
    shape, dtype = (image.height, image.width, image.bands), _SAMPLE_TYPES[image.format]
    spilled = spill.is_large(shape, dtype)
    if orientation not in _TURNS and not spilled:
        return np.asarray(image.numpy()).reshape(shape)
    sideways, down, across = _TURNS.get(orientation, (False, 1, 1))
    size = (image.width, image.height) if sideways else (image.height, image.width)
    upright = spill.empty_picture((*size, image.bands), dtype)
    as_stored = (upright.swapaxes(0, 1) if sideways else upright)[::down, ::across]
    region = pyvips.Region.new(image)
    # A turned strip touches every page of the picture, which in a file is slow.
    for rows in strips(image.height, 512) if sideways and spilled else strips(image.height):
        fetched = region.fetch(0, rows.start, image.width, rows.stop - rows.start)
        strip = np.frombuffer(fetched, dtype).reshape(-1, image.width, image.bands)
        for band in range(image.bands):  # NumPy is slow to copy runs as short as a pixel
            as_stored[rows, :, band] = strip[..., band]
    return upright


def _open_with_vips(format: Format, file: BinaryIO, data: Data) -> Decoder:
    loader, options = _LOADERS[format]

    def load() -> pyvips.Image:
        file.seek(0)
        source = pyvips.Source.new_from_descriptor(file.fileno())
        return pyvips.Operation.call(loader, source, access="sequential", fail_on="error", **options)

    if format is formats.TIFF:
        refuse_unreadable_tiff(data)
    stored = load()
    if stored.format not in _SAMPLE_TYPES and stored.interpretation != "labs":
        raise MediaError("has signed or 32-bit integer samples: only 8-bit, 16-bit and float pictures are read")

    def decode() -> tuple[np.ndarray, Metadata]:
        with mapped(file) as briefly:  # the search of a PNG goes through the whole file
            metadata = metadata_of(stored, format, briefly)
        orientation = field_of(stored, "orientation", 1)
        if metadata.resolution and orientation >= 5:
            metadata.resolution = metadata.resolution[::-1]
        # Loaded anew, so that the codec's buffers are freed on return and not with this decoder.
        return _upright_array_of(_as_grey_or_rgb(load(), metadata), orientation), metadata

    return Decoder(
        stored.width,
        stored.height,
        pixel_bytes=max(stored.bands, 3) * _SAMPLE_TYPES.get(stored.format, np.dtype("u2")).itemsize,
        frames=containers.count_frames(format, data) or field_of(stored, "n-pages", 1),
        decode=decode,
        bits=field_of(stored, "bits-per-sample") if format is formats.AVIF else None,
        lossless=format is formats.WEBP and containers.is_lossless_webp(data),
    )


def _as_grey_or_rgb(image: pyvips.Image, metadata: Metadata) -> pyvips.Image:
    deep = image.format != "uchar"
    if image.interpretation == "cmyk":
        if metadata.icc and metadata.icc[16:20] == b"CMYK":
            image = image.icc_transform("srgb", embedded=True, depth=16 if deep else 8)
        else:  # as browsers show inks that have no profile
            full = {"uchar": 255, "ushort": 65535}.get(image.format, 1)
            rgb = ((full - image[:3]) * (full - image[3]) / full + (0.5 if full > 1 else 0)).cast(image.format)
            image = rgb.bandjoin(image[4:]) if image.bands > 4 else rgb
        metadata.icc = None
        metadata.losses.append("CMYK was converted to sRGB")
    elif image.interpretation in ("labs", "labq"):
        image = image.colourspace("rgb16" if deep else "srgb")
        metadata.icc = None
        metadata.losses.append("Lab was converted to sRGB")
    if image.bands > (2 if image.interpretation in ("b-w", "grey16") else 4):
        raise MediaError(f"has {image.bands} channels: only grey or colour, with one alpha channel at most, is read")
    return image


def _open_bmp(file: BinaryIO, data: Data) -> Decoder:
    from PIL.BmpImagePlugin import BmpImageFile  # unlike Image.open, it has no pixel limit of its own

    header = BmpImageFile(file)

    def decode() -> tuple[np.ndarray, Metadata]:
        file.seek(0)
        image = BmpImageFile(file)  # anew, so that Pillow's copy is freed on return
        mode = "L" if image.mode in ("1", "L") else "RGBA" if image.has_transparency_data else "RGB"
        pixels = spill.empty_picture((image.height, image.width, len(mode)), np.uint8)
        for rows in strips(image.height):  # whole, it would pass through two more copies
            pixels[rows] = np.atleast_3d(np.asarray(image.crop((0, rows.start, image.width, rows.stop)).convert(mode)))
        return pixels, Metadata()

    return Decoder(header.width, header.height, pixel_bytes=3, frames=1, decode=decode)


class _WritablePixels:
    """pillow-heif lends its pixels as read-only. Nothing else sees these, and a copy would double their memory."""

    def __init__(self, heif: object) -> None:
        self._owners = heif, (lent := np.asarray(heif))
        self.__array_interface__ = {**lent.__array_interface__, "data": (lent.ctypes.data, False)}


def _open_heic(file: BinaryIO, data: Data) -> Decoder:
    load = partial(import_extra("pillow_heif", "heic", "reading HEIC").open_heif, file, convert_hdr_to_8bit=False)
    heif = load()

    def decode() -> tuple[np.ndarray, Metadata]:
        metadata = Metadata(heif.info.get("exif"), heif.info.get("xmp"), heif.info.get("icc_profile"))
        add_heif_colour(metadata, data)
        if heif.info.get("aux") or heif.info.get("depth_images"):
            metadata.losses.append(ATTACHMENTS_LEFT_OUT)
        # Loaded anew, so that the pixels belong to the array and not to this decoder. libheif turns them upright.
        return np.atleast_3d(np.asarray(_WritablePixels(load()))), metadata

    (width, height), bits = heif.size, heif.info["bit_depth"]
    return Decoder(width, height, pixel_bytes=3 if bits == 8 else 6, frames=len(heif), decode=decode, bits=bits)


def _open_raw(file: BinaryIO, data: Data) -> Decoder:
    rawpy = import_extra("rawpy", "raw", "reading camera RAW")
    raw = rawpy.RawPy()
    raw.open_buffer(file)

    def find_exif() -> bytes | None:
        if data[:2] in (b"II", b"MM") and data[6:10] != b"HEAP":  # the second is Canon's CRW, not built like TIFF
            return exif.from_tiff(data, maker_note=False)  # a RAW maker note holds previews and sensor data
        with suppress(rawpy.LibRawError, pyvips.Error):
            return field_of(pyvips.Image.jpegload_buffer(bytes(raw.extract_thumb().data)), "exif-data")
        return None

    def decode() -> tuple[np.ndarray, Metadata]:
        with raw:
            metadata = Metadata(find_exif())
            # As shot, with the sRGB curve: brightening is the network's decision.
            return raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=16), metadata

    return Decoder(raw.sizes.width, raw.sizes.height, pixel_bytes=6, frames=1, decode=decode)
