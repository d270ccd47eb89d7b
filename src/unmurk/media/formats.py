"""The photo formats, and how to tell them by name and by content."""

import os
from pathlib import Path
from typing import NamedTuple

from unmurk.errors import UsageError

MAX_PIXELS = 500_000_000
DEFAULT_QUALITY = 95


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    stand_in: str | None = None  # for a format that is only read: the suffix of one that holds all its depth
    max_side: int = 10_000_000
    max_bits: int = 8
    holds_alpha: bool = True
    working_copies: float = 1  # roughly the memory its codec takes, in decoded pictures


_RAW_SUFFIXES = """
    .3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl
    .sr2 .srf .srw .x3f
"""

JPEG = Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif"), max_side=65_500, holds_alpha=False)
PNG = Format("PNG", (".png",), max_bits=16)
TIFF = Format("TIFF", (".tif", ".tiff"), max_bits=32)
WEBP = Format("WebP", (".webp",), max_side=16_383, working_copies=6)
AVIF = Format("AVIF", (".avif",), max_side=16_384, max_bits=12, working_copies=8)
BMP = Format("BMP", (".bmp",), stand_in=".png", working_copies=4)
GIF = Format("GIF", (".gif",), stand_in=".png", working_copies=3)
HEIC = Format("HEIC", (".heic", ".heif", ".hif"), stand_in=".png", working_copies=3)
RAW = Format("RAW", tuple(_RAW_SUFFIXES.split()), stand_in=".tif", working_copies=4)

FORMATS = (JPEG, PNG, TIFF, WEBP, AVIF, BMP, GIF, HEIC, RAW)
_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
_BY_SIGNATURE = {
    JPEG: (b"\xff\xd8\xff",),
    PNG: (b"\x89PNG\r\n\x1a\n",),
    TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    GIF: (b"GIF87a", b"GIF89a"),
    RAW: (b"FUJIFILMCCD-RAW", b"IIRO\x08\0", b"IIU\0"),
}
_BY_BRAND = {AVIF: {b"avif", b"avis"}, HEIC: {b"heic", b"heix", b"hevc", b"mif1", b"msf1"}, RAW: {b"crx "}}
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)
HEAD_BYTES = 64


def format_of_name(path: str | os.PathLike[str]) -> Format | None:
    return _BY_SUFFIX.get(Path(path).suffix.lower())


def is_photo_name(path: str | os.PathLike[str]) -> bool:
    """Whether a file in a folder is named like a photo. Hidden files, such as macOS's `._a.jpg`, are not."""
    return format_of_name(path) is not None and not Path(path).name.startswith(".")


def format_of_content(head: bytes) -> Format | None:
    """The format of a file that starts with these `HEAD_BYTES`. Most camera RAW files look like TIFF here."""
    for format, signatures in _BY_SIGNATURE.items():
        if head.startswith(signatures):
            return format
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return WEBP
    if head[:2] == b"BM" and int.from_bytes(head[14:18], "little") in _BMP_HEADER_SIZES:
        return BMP
    return next((format for format, known in _BY_BRAND.items() if known & brands(head)), None)


def brands(head: bytes) -> set[bytes]:
    """What a file of the MP4 family, such as AVIF or HEIC, declares itself to be."""
    if head[4:8] != b"ftyp":
        return set()
    return {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4]), len(head)), 4)}


def format_to_write(path: str | os.PathLike[str]) -> Format:
    format = format_of_name(path)
    if format is None or format.stand_in:
        choices = ", ".join(format.suffixes[0] for format in FORMATS if not format.stand_in)
        raise UsageError(f"{os.fspath(path)}: the name of a photo to write must end in one of {choices}")
    return format
