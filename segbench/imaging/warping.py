"""Carries a picture forwards along a flow, solid where the flow stretches it and open where it tears."""

import math

import cv2
import numpy as np

from segbench.metrics.matching import destinations

#: Neighbours that end further apart than this in x or y are torn apart. It grows with a larger target.
TEAR = 5.0
_AT_ONCE = 1 << 18


class Warp:
    """For each pixel of a target of ``shape``, the pixel of the reference that the flow brings there.

    Each pixel goes to its rounded destination. Then the cells and edges between untorn neighbours are
    sampled, ever more finely, wherever a hole is left near them. Only ``region``, if given, is carried.
    """

    def __init__(self, flow: np.ndarray, shape: tuple[int, ...], region: np.ndarray | None = None) -> None:
        rows, columns = flow.shape[:2]
        self._height, self._width = shape[:2]
        self._tear = TEAR * max(1, self._height / rows, self._width / columns)
        # x and y of each destination, row after row. NaN, as in the spare row and column, joins nothing.
        points = np.full((2, rows + 1, columns + 1), np.nan, np.float32)
        for plane, values in zip(points, destinations(flow), strict=True):
            np.copyto(plane[:-1, :-1], values, where=True if region is None else region)
        self._points, self._stride = points.reshape(2, -1), columns + 1
        # Whatever lands outside the target falls on this canvas's rim.
        self._canvas = np.full((self._height + 2, self._width + 2), -1, np.int32)
        self._places = np.empty(self._points.shape[1], np.int32)
        for start in range(0, len(self._places), _AT_ONCE):
            places = self._places[start : start + _AT_ONCE]
            places[:] = self._place(self._points[:, start : start + _AT_ONCE])
            self._canvas.ravel()[places] = np.arange(start, start + len(places))
        for right, down in ((1, self._stride), (1, 0), (0, self._stride)):
            self._fill(right, down)

    @property
    def covered(self) -> np.ndarray:
        """Where something lands, bool."""
        return self._canvas[1:-1, 1:-1] >= 0

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """The uint8 RGB reference as it lands, on black."""
        carried = np.empty((self._height, self._width, 3), np.uint8)
        band = max(1, _AT_ONCE // self._width)
        for top in range(0, self._height, band):
            x, y = self._origins(top, min(top + band, self._height))
            carried[top : top + band] = cv2.remap(picture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        carried[~self.covered] = 0
        return carried

    def _place(self, points: np.ndarray) -> np.ndarray:
        x, y = (
            np.fmin(np.fmax(axis + 1.5, 0), side + 1).astype(np.int32)
            for axis, side in zip(points, (self._width, self._height), strict=True)
        )
        return y * (self._width + 2) + x

    def _near_holes(self, reach: float) -> np.ndarray:
        """For each place of the canvas, whether a hole lies within ``reach``."""
        holes = np.pad(~self.covered, 1).view(np.uint8)
        return cv2.dilate(holes, np.ones((2 * math.ceil(reach) + 1,) * 2, np.uint8)).view(bool).ravel()

    def _corners(self, pixels: np.ndarray, right: int, down: int) -> list[np.ndarray]:
        return [self._points.take(pixels + step, axis=1) for step in (0, right, down, right + down)]

    def _fill(self, right: int, down: int) -> None:
        """Cover the holes under the cells, or if a step is 0 the edges, that these steps span."""
        pixels = np.flatnonzero(self._near_holes(2 * self._tear)[self._places] & np.isfinite(self._points[0]))
        spans = np.concatenate([self._spans(part, right, down) for part in _parts(pixels, _AT_ONCE)])
        done = 1
        while (left := spans > done).any():
            pixels, spans, count = pixels[left], spans[left], math.ceil(1.3 * done)
            chosen = pixels[(spans <= count) & self._near_holes(count)[self._places[pixels]]]
            middles = (np.arange(count, dtype=np.float32) + 0.5) / count
            across, along = (middles if step else middles[:1] for step in (right, down))
            for part in _parts(chosen, max(1, _AT_ONCE // (len(across) * len(along)))):
                a, b, c, d = self._corners(part, right, down)
                upper, lower = (p[:, None] + across[:, None] * (q - p)[:, None] for p, q in ((a, b), (c, d)))
                places = self._place(upper[:, None] + along[:, None, None] * (lower - upper)[:, None])
                empty = self._canvas.ravel()[places] < 0
                self._canvas.ravel()[places[empty]] = np.broadcast_to(part, places.shape)[empty]
            done = count

    def _spans(self, pixels: np.ndarray, right: int, down: int) -> np.ndarray:
        """The samples to a side with which each cell misses no pixel; 0 if it is torn or out of sight."""
        a, b, c, d = self._corners(pixels, right, down)
        across, along = np.maximum(abs(b - a), abs(d - c)), np.maximum(abs(c - a), abs(d - b))
        spans = (across + along).max(axis=0)
        in_sight = (a[0] + spans > -1) & (a[0] - spans < self._width)
        in_sight &= (a[1] + spans > -1) & (a[1] - spans < self._height)
        return np.where(in_sight & (np.maximum(across, along).max(axis=0) <= self._tear), spans, 0)

    def _origins(self, top: int, bottom: int) -> tuple[np.ndarray, np.ndarray]:
        """The x and y in the reference of some rows of the target, to a fraction by one step of Newton's."""
        pixels = np.maximum(self._canvas[top + 1 : bottom + 1, 1:-1], 0)
        here, right, below = (self._points.take(pixels + step, axis=1) for step in (0, 1, self._stride))
        (a, c), (b, d) = right - here, below - here
        miss_x = np.arange(self._width, dtype=np.float32) - here[0]
        miss_y = np.arange(top, bottom, dtype=np.float32)[:, None] - here[1]
        with np.errstate(all="ignore"):
            area = a * d - b * c
            dx, dy = (d * miss_x - b * miss_y) / area, (a * miss_y - c * miss_x) / area
        sound = (abs(dx) < 1.5) & (abs(dy) < 1.5)
        y, x = np.divmod(pixels, self._stride)
        return x.astype(np.float32) + np.where(sound, dx, 0), y.astype(np.float32) + np.where(sound, dy, 0)


def _parts(values: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(values, range(size, len(values), size))
