"""Reading a photo, with all that is needed to write it back."""

import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from unmurk.errors import MediaError, TooLargeError, UnmurkError
from unmurk.media import containers, formats
from unmurk.media.atomic import atomic_path
from unmurk.media.decode import Decoder, open_decoder
from unmurk.media.encode import Encoding, encode
from unmurk.media.forks import refuse_if_forked
from unmurk.media.formats import DEFAULT_QUALITY, MAX_PIXELS, Format
from unmurk.media.headroom import Excess, add_back, take_out_of_range
from unmurk.media.ifd import mapped
from unmurk.media.metadata import Metadata
from unmurk.media.planes import rgb_of, store_rgb, to_depth


@dataclass
class Photo:
    """Change `rgb` in place or assign it, then call `write_photo`."""

    rgb: np.ndarray  # HxWx3, upright: uint8, uint16, or float32 in [0, 1]
    pixels: np.ndarray  # with the file's own channels; `rgb` is a view of it unless the photo is grey
    format: Format
    bits: int
    lossless: bool = False
    metadata: Metadata = field(default_factory=Metadata)
    out_of_range: list[Excess] | None = None  # what a float photo has beyond [0, 1], until it is first written


@dataclass
class PhotoFile:
    """An open photo of which only the header has been read."""

    path: Path
    format: Format
    decoder: Decoder

    def read(self) -> Photo:
        with _reading(self.path, self.format):
            refuse_if_forked()
            pixels, metadata = self.decoder.decode()
            metadata.refresh(pixels.shape[1], pixels.shape[0])
            out_of_range = take_out_of_range(pixels) if pixels.dtype.kind == "f" else None
        bits = self.decoder.bits or 8 * pixels.itemsize
        return Photo(rgb_of(pixels), pixels, self.format, bits, self.decoder.lossless, metadata, out_of_range)


@contextmanager
def open_photo(path: str | os.PathLike[str], max_pixels: int = MAX_PIXELS) -> Iterator[PhotoFile]:
    """Open a photo by its content, whatever its name, and refuse from the header what cannot be restored."""
    path = Path(path)
    with ExitStack() as stack:
        with _reading(path):
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise MediaError("is a folder" if stat.S_ISDIR(status.st_mode) else "is not a regular file")
            if not status.st_size:
                raise MediaError("is empty")
            file = stack.enter_context(path.open("rb", buffering=0))
            data = stack.enter_context(mapped(file))
            format = _identify(path, data)
        with _reading(path, format):
            decoder = open_decoder(format, file, data)
            if decoder.width * decoder.height > max_pixels:
                size = f"{decoder.width}x{decoder.height}"
                raise TooLargeError(f"is too large: {size} pixels is past the limit of {max_pixels / 1e6:g} MP")
            if decoder.frames > 1:
                raise MediaError(f"has {decoder.frames} frames or pages: save each as a file of its own first")
        yield PhotoFile(path, format, decoder)


def read_photo(path: str | os.PathLike[str], max_pixels: int = MAX_PIXELS) -> Photo:
    with open_photo(path, max_pixels) as file:
        return file.read()


def read_rgb8(path: str | os.PathLike[str]) -> np.ndarray:
    """The photo as a contiguous, upright HxWx3 uint8 array, without its alpha."""
    return np.ascontiguousarray(to_depth(read_photo(path).rgb, np.uint8))


def write_photo(
    photo: Photo,
    path: str | os.PathLike[str],
    format: Format | None = None,
    *,
    quality: int = DEFAULT_QUALITY,
    strip_metadata: bool = False,
) -> list[str]:
    """Write atomically, by default in the format that the suffix names. Returns what the file could not keep."""
    format = format or formats.format_to_write(path)
    check_fits(path, format, photo.rgb.shape[1], photo.rgb.shape[0])
    store_rgb(photo.pixels, photo.rgb)
    encoding = Encoding(format, photo.format, photo.bits, photo.lossless, quality, strip_metadata)
    add_back(photo.pixels, photo.out_of_range or [])
    with writing(path) as partial, partial.open("wb+") as file:
        return encode(file, photo.pixels, photo.metadata, encoding)


def check_fits(path: str | os.PathLike[str], format: Format, width: int, height: int) -> None:
    if max(width, height) > format.max_side:
        raise TooLargeError(f"{path}: {format.name} holds at most {format.max_side} pixels a side: write PNG or TIFF")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """`atomic_path`, with a failure put in the user's terms."""
    try:
        with atomic_path(path) as partial:
            yield partial
    except (OSError, MediaError) as error:
        raise MediaError(f"{path}: cannot be written: {getattr(error, 'strerror', None) or error}") from error


def _identify(path: Path, data: mmap.mmap) -> Format:
    head = data[: formats.HEAD_BYTES]
    format = formats.format_of_content(head)
    if format in (None, formats.TIFF) and formats.format_of_name(path) is formats.RAW:
        return formats.RAW
    if format is None:
        raise MediaError(f"is not a picture in a known format ({', '.join(known.name for known in formats.FORMATS)})")
    if formats.brands(head) & {b"avis", b"msf1"}:
        raise MediaError("is an animation: save each of its frames as a file of its own first")
    return formats.RAW if format is formats.TIFF and containers.is_camera_raw(data) else format


@contextmanager
def _reading(path: Path, format: Format | None = None) -> Iterator[None]:
    """Give every failure the file's name and a cause."""
    try:
        yield
    except UnmurkError as error:
        raise type(error)(f"{path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # each of four decoding libraries raises its own kinds
        # libvips's own words are not used: its threads share one message buffer, so they may be about another file.
        damaged = f"is a truncated or damaged {format.name if format else 'picture'}, or a variant that cannot be read"
        reason = getattr(error, "strerror", None)
        raise MediaError(f"{path}: {f'cannot be read: {reason}' if reason else damaged}") from error
