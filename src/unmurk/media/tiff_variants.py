"""The kinds of TIFF that libvips decodes wrongly without a word, or fails on as if they were damaged."""

from unmurk.errors import MediaError
from unmurk.media.ifd import Data, Layout

_BITS, _COMPRESSION, _PHOTOMETRIC, _CHANNELS, _PLANAR = 258, 259, 262, 277, 284
_TILE_WIDTH, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 322, 338, 339
_OLD_JPEG, _JPEG = 6, 7
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _PALETTE, _YCBCR = 0, 1, 3, 6
_SEPARATE_PLANES, _PREMULTIPLIED, _FLOAT = 2, 1, 3


def refuse_unreadable_tiff(data: Data) -> None:
    tags = {tag: entry.number for tag, entry in Layout.of(data).first(data).entries.items()}
    photometric, bits, channels = tags.get(_PHOTOMETRIC), tags.get(_BITS, 1), tags.get(_CHANNELS, 1)
    grey, inverted = photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO), photometric == _WHITE_IS_ZERO
    planes = channels > 1 and tags.get(_PLANAR) == _SEPARATE_PLANES
    floats, premultiplied = tags.get(_SAMPLE_FORMAT) == _FLOAT, tags.get(_EXTRA_SAMPLES) == _PREMULTIPLIED
    depths = (1, 2, 4, 8, 16, 32) if grey or photometric == _PALETTE else (8, 16, 32)
    variants = {
        "old-style JPEG compression": tags.get(_COMPRESSION) == _OLD_JPEG,
        "YCbCr but no JPEG compression": photometric == _YCBCR and tags.get(_COMPRESSION) != _JPEG,
        f"{bits}-bit samples": bits not in depths,
        "tiles in separate planes": planes and _TILE_WIDTH in tags,
        "grey and alpha in separate planes": planes and grey,
        "16-bit floats in separate planes": planes and floats and bits == 16,
        "floats in which 0 is white": floats and inverted,
        "premultiplied alpha on float or inverted grey": premultiplied and grey and (floats or inverted),
    }
    if found := next((name for name, present in variants.items() if present), None):
        raise MediaError(f"is a TIFF with {found}, which is not supported: save it as an ordinary RGB TIFF first")
