"""Room for a picture's pixels: in memory, or in a temporary file if they would fill too much of it."""

import mmap
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from math import prod

import numpy as np
from numpy.typing import DTypeLike

LARGEST_IN_MEMORY = 650_000_000  # bytes; as much again for the codec, and the process stays under 1.5 GB
_BLOCK_BYTES = 2**22
_SECONDS_BETWEEN_RELEASES = 0.05


def is_large(shape: tuple[int, ...], dtype: DTypeLike) -> bool:
    return prod(shape) * np.dtype(dtype).itemsize > LARGEST_IN_MEMORY


def empty_picture(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`. A file behind the array has no name, and goes when the array does."""
    if is_large(shape, dtype):
        with suppress(OSError):  # a small temporary folder must not fail a photo that memory can hold
            return np.ndarray(shape, dtype, _mapped_file(prod(shape) * np.dtype(dtype).itemsize))
    return np.empty(shape, dtype)


def _mapped_file(size: int) -> mmap.mmap:
    with tempfile.TemporaryFile() as file:
        # A full disk raises an error here. Under a mapping of a sparse file, it would kill the process.
        file.writelines(bytes(_BLOCK_BYTES) for _ in range(0, size, _BLOCK_BYTES))
        file.flush()
        mapping = mmap.mmap(file.fileno(), size)
    if hasattr(mmap, "MADV_DONTNEED"):  # Windows has none
        threading.Thread(target=_keep_releasing, args=(weakref.ref(mapping),), daemon=True).start()
    return mapping


def _keep_releasing(reference: weakref.ref[mmap.mmap]) -> None:
    """Hand used pages back to the file cache, with their content. Ray and Slurm kill a process by its resident size."""
    while (mapping := reference()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(_SECONDS_BETWEEN_RELEASES)
