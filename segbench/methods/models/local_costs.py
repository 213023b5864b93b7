"""What it costs to match a pixel of one image to a pixel near it in another.

    c(p, s) = sum over |o_x|, |o_y| <= context of distance(A(p + o), B(p + s + o))

This is all that IDM, the pseudo-2D models and the Hungarian model know of the images. Pairs are priced many
at a time, along the last axis, which keeps the innermost loops long however small the images are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit


@dataclass(frozen=True)
class LocalCosts:
    """The costs c(p, s) of a stack of pairs, for shifts of up to ``warp`` along each axis.

    Attributes
    ----------
    first, second : feature maps ``(channels, height, width, pairs)`` of A and B. They hold ``margin`` more
        pixels on every side than p runs over, at least as many as a shift and the context reach together.
    squared : the distance is the sum of squared differences or, if false, of absolute ones.
    """

    first: np.ndarray
    second: np.ndarray
    margin: int
    warp: int
    context: int
    squared: bool = True

    @property
    def shape(self) -> tuple[int, int, int]:
        """Rows, columns and pairs."""
        _, height, width, pairs = self.first.shape
        return height - 2 * self.margin, width - 2 * self.margin, pairs

    def slab(self, shift_x: int) -> np.ndarray:
        """The costs of one horizontal shift, float32, at ``[y, shift_y + warp, x, pair]``."""
        if max(self.warp, abs(shift_x)) + self.context > self.margin or self.first.shape != self.second.shape:
            raise ValueError("the feature maps differ in shape, or their margin is too narrow")
        rows, columns, pairs = self.shape
        first, second = (
            np.ascontiguousarray(maps, np.float32).reshape(*maps.shape[:2], -1)
            for maps in (self.first, self.second)
        )
        slab = np.zeros((rows, 2 * self.warp + 1, columns * pairs), np.float32)
        scratch = np.empty((2, (columns + 2 * self.context) * pairs), np.float32)
        _fill_slab(first, second, self.margin, self.context, shift_x, pairs, self.squared, *scratch, slab)
        return slab.reshape(rows, -1, columns, pairs)

    def slabs(self) -> Iterator[np.ndarray]:
        """Every `slab`, from left to right."""
        return map(self.slab, range(-self.warp, self.warp + 1))

    def volume(self) -> np.ndarray:
        """Every cost, at ``[pair, y, x, shift_y + warp, shift_x + warp]``."""
        return np.ascontiguousarray(np.stack(list(self.slabs())).transpose(4, 1, 3, 2, 0))


@njit(cache=True)
def _fill_slab(
    first: np.ndarray,
    second: np.ndarray,
    margin: int,
    context: int,
    shift_x: int,
    pairs: int,
    squared: bool,
    distances: np.ndarray,
    along: np.ndarray,
    slab: np.ndarray,
) -> None:
    # Unsigned offsets spare numba's test for negative indices, which would stop the loops from vectorising.
    rows, band, length = slab.shape
    corner = margin - context
    here, there = np.uintp(corner * pairs), np.uintp((corner + shift_x) * pairs)
    for shift in range(band):
        for line in range(rows + 2 * context):
            y, v = corner + line, corner + line + shift - band // 2
            for i in range(len(distances)):
                distances[i] = 0
                along[i] = 0
            for channel in range(len(first)):
                for i in range(len(distances)):
                    step = first[channel, y, here + np.uintp(i)] - second[channel, v, there + np.uintp(i)]
                    distances[i] += step * step if squared else abs(step)
            for offset in range(2 * context + 1):
                for i in range(length):
                    along[i] += distances[np.uintp(offset * pairs + i)]
            for row in range(max(0, line - 2 * context), min(rows, line + 1)):
                for i in range(length):
                    slab[row, shift, i] += along[i]
