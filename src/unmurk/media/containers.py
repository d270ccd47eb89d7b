"""What libvips does not report about a file, read from the file's own structure."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from unmurk.media import formats
from unmurk.media.formats import Format
from unmurk.media.ifd import Data, Layout

PNG_XMP_KEYWORD = b"XML:com.adobe.xmp"

_SUBFILE_TYPE, _SUB_DIRECTORIES, _DNG_VERSION, _MP_ENTRIES = 254, 330, 50706, 45058
_PREVIEW_OR_MASK = 0b101
_MP_FRAME_CLASS = 2  # stereo, panorama and multi-angle views, as against previews and gain maps
_MAX_PAGES = 10_000
_PHOTOSHOP = b"Photoshop 3.0\0"
_PHOTOSHOP_THUMBNAILS = (0x0409, 0x040C)
_MAX_TEXT_BYTES = 1 << 22


def jpeg_segments(data: Data) -> Iterator[tuple[int, bytes]]:
    """The marker and content of each segment before the pixels."""
    at = 2
    while at + 4 <= len(data) and data[at] == 0xFF and data[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        yield data[at + 1], bytes(data[at + 4 : end])
        at = end


def jpeg_segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def png_chunks(data: Data) -> Iterator[tuple[bytes, bytes]]:
    """The type and content of each chunk. The pixels' chunks are given as empty."""
    at = 8
    while at + 12 <= len(data):
        length, type = struct.unpack_from(">I4s", data, at)
        if type == b"IEND":
            return
        yield type, b"" if type == b"IDAT" else bytes(data[at + 8 : at + 8 + length])
        at += length + 12


def png_chunk(type: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", len(content), type) + content + struct.pack(">I", zlib.crc32(type + content))


def png_text(type: bytes, content: bytes) -> bytes | None:
    """The text of a tEXt, zTXt or iTXt chunk, unless it is damaged."""
    text = content.partition(b"\0")[2]
    with suppress(zlib.error, IndexError):
        compressed = type == b"zTXt" or (type == b"iTXt" and text[0])
        if type != b"tEXt":
            text = text[1:] if type == b"zTXt" else text[2:].split(b"\0", 2)[2]
        return zlib.decompressobj().decompress(text, _MAX_TEXT_BYTES) if compressed else text
    return None


def png_raw_profile(text: bytes) -> bytes | None:
    """The block in a text of hexadecimal digits, as ImageMagick and GIMP store EXIF."""
    with suppress(ValueError, IndexError):
        return bytes.fromhex(text.split(maxsplit=2)[2].decode())
    return None


def without_photoshop_thumbnail(resources: bytes) -> bytes:
    """A JPEG's IPTC block is a list of Photoshop resources, and one of them may be a thumbnail."""
    if not resources.startswith(_PHOTOSHOP):
        return resources
    kept, at = _PHOTOSHOP, len(_PHOTOSHOP)
    while resources[at : at + 4] == b"8BIM" and at + 12 <= len(resources):
        size_at = at + 6 + (resources[at + 6] + 2) // 2 * 2
        size = int.from_bytes(resources[size_at : size_at + 4])
        end = size_at + 4 + size + size % 2
        if int.from_bytes(resources[at + 4 : at + 6]) not in _PHOTOSHOP_THUMBNAILS:
            kept += resources[at:end]
        at = end
    return kept


def is_lossless_webp(data: Data) -> bool:
    at = 12
    while at + 8 <= len(data):
        type, length = struct.unpack_from("<4sI", data, at)
        if type.startswith(b"VP8") and type != b"VP8X":
            return bool(type == b"VP8L")
        at += 8 + length + length % 2
    return False


def heif_colour_codes(data: Data) -> tuple[int, int] | None:
    """The H.273 primaries and transfer codes of an AVIF or HEIC file that has them in place of a profile."""
    start = int.from_bytes(data[:4])
    at = data.find(b"colr", start, start + int.from_bytes(data[start : start + 4]))
    if at < 0 or data[at + 4 : at + 8] != b"nclx":
        return None
    return int.from_bytes(data[at + 8 : at + 10]), int.from_bytes(data[at + 10 : at + 12])


def is_camera_raw(tiff: Data) -> bool:
    """Read as a TIFF, such a file would give its small preview."""
    entries = Layout.of(tiff).first(tiff).entries
    starts_with_preview = _SUBFILE_TYPE in entries and entries[_SUBFILE_TYPE].number == 1
    return tiff[8:10] == b"CR" or _DNG_VERSION in entries or (starts_with_preview and _SUB_DIRECTORIES in entries)


def count_frames(format: Format, data: Data) -> int | None:
    """The number of frames or pages, not counting previews; None where the decoder knows it."""
    if format is formats.PNG:
        before_pixels = takewhile(lambda chunk: chunk[0] != b"IDAT", png_chunks(data))
        return next((int.from_bytes(content[:4]) for type, content in before_pixels if type == b"acTL"), 1)
    if format is formats.JPEG:
        # A stereo camera marks every view as a frame. Behind a primary photo, a disparity picture is a depth map.
        classes = jpeg_picture_classes(data)
        return classes.count(_MP_FRAME_CLASS) if classes[:1] == [_MP_FRAME_CLASS] else 1
    if format is formats.TIFF:
        return _count_tiff_pages(data)
    return None


def jpeg_picture_classes(data: Data) -> list[int]:
    """The Multi-Picture Format class of each picture, if the file lists them."""
    for marker, content in jpeg_segments(data):
        if marker == 0xE2 and content.startswith(b"MPF\0"):
            with suppress(struct.error, KeyError):
                layout = Layout.of(index := content[4:])
                table = layout.first(index).entries[_MP_ENTRIES].value
                return [flags >> 16 & 0xFF for (flags,) in struct.iter_unpack(f"{layout.order}I12x", table)]
    return []


def _count_tiff_pages(data: Data) -> int:
    layout = Layout.of(data)
    offset, pages = layout.first(data).next_offset, 1
    seen: set[int] = set()
    while offset and offset not in seen and len(seen) < _MAX_PAGES:
        seen.add(offset)
        entries, _, offset = layout.read(data, offset)
        pages += not (_SUBFILE_TYPE in entries and entries[_SUBFILE_TYPE].number & _PREVIEW_OR_MASK)
    return pages
