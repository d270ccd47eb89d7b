"""The networks see RGB: the way there and back for grey and alpha pictures, and between depths."""

import numpy as np

from unmurk.media.spill import empty_picture

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_ROWS_AT_ONCE = 64


def strips(height: int, rows: int = _ROWS_AT_ONCE) -> list[slice]:
    """A few rows at a time, for work that would otherwise copy the whole picture."""
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def rgb_of(pixels: np.ndarray) -> np.ndarray:
    """The colours of an HxWxC picture (grey or RGB, then perhaps alpha): a view for RGB, a copy for grey."""
    if pixels.shape[2] >= 3:
        return pixels[..., :3]
    rgb = empty_picture((*pixels.shape[:2], 3), pixels.dtype)
    for rows in strips(len(pixels)):
        np.stack([pixels[rows, :, 0]] * 3, axis=2, out=rgb[rows])
    return rgb


def store_rgb(pixels: np.ndarray, rgb: np.ndarray) -> None:
    """Put colours back in the picture they came from. Grey stays grey and alpha is not touched."""
    if pixels.shape[2] >= 3:
        pixels[..., :3] = rgb  # NumPy skips this when rgb is that very view
        return
    for rows in strips(len(pixels)):
        grey = rgb[rows] @ _LUMA
        pixels[rows, :, 0] = np.clip(grey, 0, 1) if pixels.dtype.kind == "f" else np.rint(grey)


def to_depth(pixels: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """The same picture as uint8 or uint16, rounded to nearest."""
    if pixels.dtype == dtype:
        return pixels
    full, new_full = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max, np.iinfo(dtype).max
    result = empty_picture(pixels.shape, dtype)
    for rows in strips(len(pixels)):
        result[rows] = np.rint(np.clip(pixels[rows] * np.float32(new_full / full), 0, new_full))
    return result
