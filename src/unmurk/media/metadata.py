"""Everything in a photo besides its pixels."""

import struct
from dataclasses import dataclass, field
from typing import Any

import pyvips

from unmurk.errors import MediaError
from unmurk.media import containers, exif, formats, xmp
from unmurk.media.formats import Format
from unmurk.media.ifd import Data

ATTACHMENTS_LEFT_OUT = "its attached pictures (gain map, depth map or preview) were left out"

_PNG_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_PNG_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_JPEG_COMMENT = 0xFE
_GAIN_MAP_BRAND = b"tmap"
_DISPLAY_P3, _WIDE_PRIMARIES, _HDR_TRANSFERS = 12, (9, 11), (16, 18)  # ITU-T H.273


@dataclass
class Metadata:
    exif: bytes | None = None
    xmp: bytes | None = None
    icc: bytes | None = None
    resolution: tuple[float, float] | None = None  # pixels a millimetre, across and down
    # Each format stores these its own way, so they go only to the format they came from.
    iptc: bytes | None = None
    native_blocks: bytes = b""  # JPEG comments; PNG text and colour chunks
    losses: list[str] = field(default_factory=list)  # what a new file cannot keep, in words for the user

    def refresh(self, width: int, height: int) -> None:
        """Drop or correct whatever would be untrue of new, upright pixels."""
        if self.exif:
            try:
                self.exif = exif.refreshed(self.exif.removeprefix(exif.PREFIX), width, height)
            except struct.error:
                self.exif = None
                self.losses.append("its EXIF block is damaged and was left out")
        if self.xmp:
            if b"MotionPhoto" in self.xmp or b"MicroVideo" in self.xmp:
                self.losses.append("its motion clip was left out")
            self.xmp = xmp.refreshed(self.xmp)
            if self.xmp is None:
                self.losses.append("its XMP block is damaged and was left out")
        if self.iptc:
            self.iptc = containers.without_photoshop_thumbnail(self.iptc)


def field_of(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def metadata_of(image: pyvips.Image, format: Format, data: Data) -> Metadata:
    """What libvips found in the file, and what it passed over."""
    metadata = Metadata(
        exif=exif.from_tiff(data) if format is formats.TIFF else field_of(image, "exif-data"),
        xmp=field_of(image, "xmp-data"),
        icc=field_of(image, "icc-profile-data"),
        iptc=field_of(image, "iptc-data"),
        resolution=None if image.xres == 1 else (image.xres, image.yres),  # 1 is libvips's "unknown"
    )
    if format is formats.JPEG:
        comments = (content for marker, content in containers.jpeg_segments(data) if marker == _JPEG_COMMENT)
        metadata.native_blocks = b"".join(containers.jpeg_segment(_JPEG_COMMENT, comment) for comment in comments)
        if len(containers.jpeg_picture_classes(data)) > 1:
            metadata.losses.append(ATTACHMENTS_LEFT_OUT)
    elif format is formats.PNG:
        _add_png_chunks(metadata, data)
    elif format is formats.AVIF:
        add_heif_colour(metadata, data)
        if _GAIN_MAP_BRAND in formats.brands(bytes(data[: formats.HEAD_BYTES])):
            metadata.losses.append(ATTACHMENTS_LEFT_OUT)
    return metadata


def _add_png_chunks(metadata: Metadata, data: Data) -> None:
    kept = []
    for type, content in containers.png_chunks(data):
        keyword = content[:80].partition(b"\0")[0] if type in _PNG_TEXT_CHUNKS else None
        if type == b"eXIf":  # libvips misses one that follows the pixels
            metadata.exif = content
        elif keyword in (b"Raw profile type exif", b"Raw profile type APP1"):
            metadata.exif = metadata.exif or containers.png_raw_profile(containers.png_text(type, content) or b"")
        elif keyword == containers.PNG_XMP_KEYWORD:
            metadata.xmp = containers.png_text(type, content)
        elif keyword or type in _PNG_COLOUR_CHUNKS:
            kept.append(containers.png_chunk(type, content))
    metadata.native_blocks = b"".join(kept)


def add_heif_colour(metadata: Metadata, data: Data) -> None:
    """AVIF and HEIC may name their colour space by number. Dropping the number would dull the colours."""
    codes = containers.heif_colour_codes(data)
    if metadata.icc or codes is None:
        return
    primaries, transfer = codes
    if transfer in _HDR_TRANSFERS or primaries in _WIDE_PRIMARIES:
        raise MediaError("is HDR (PQ or HLG), BT.2020 or DCI-P3, which is not supported: export it as sRGB first")
    if primaries == _DISPLAY_P3:
        metadata.icc = pyvips.Image.profile_load("p3")
