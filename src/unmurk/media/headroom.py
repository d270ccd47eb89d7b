"""What a float photo has beyond [0, 1]. The networks take none of it, so it is set aside and added back."""

from typing import NamedTuple

import numpy as np

from unmurk.errors import MediaError
from unmurk.media.planes import strips


class Excess(NamedTuple):
    """Of one strip. Only the samples that are out of range are held, as a copy would double the photo's memory."""

    rows: slice
    where: np.ndarray  # a bit for each sample
    amounts: np.ndarray


def take_out_of_range(pixels: np.ndarray) -> list[Excess]:
    """Clips `pixels`."""
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(low + high):
        raise MediaError("has NaN or infinite values")
    if low >= 0 and high <= 1:
        return []
    if sum(np.count_nonzero(pixels[rows] > 1) for rows in strips(len(pixels))) > pixels.size / 2:
        raise MediaError(f"has float values up to {high:g}, where white should be 1: scale it first")
    taken = []
    for rows in strips(len(pixels)):
        clipped = pixels[rows].clip(0, 1)
        outside = clipped != pixels[rows]
        if outside.any():
            taken.append(Excess(rows, np.packbits(outside), pixels[rows][outside] - clipped[outside]))
            pixels[rows] = clipped
    return taken


def add_back(pixels: np.ndarray, taken: list[Excess]) -> None:
    """In place. It empties `taken`, so nothing is added twice."""
    while taken:
        rows, where, amounts = taken.pop()
        strip = pixels[rows]
        strip[np.unpackbits(where, count=strip.size).view(bool).reshape(strip.shape)] += amounts
