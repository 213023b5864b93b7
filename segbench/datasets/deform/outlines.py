"""Closed polygons, and their exact rasterisation. A point is the complex number x + iy, with y down."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline

#: A disc as (centre, radius). A run of discs stands for the stroke that joins them.
Disc = tuple[complex, float]


def heading(degrees: float) -> complex:
    """The unit vector at an angle: 0 points right, 90 down."""
    return complex(np.exp(1j * np.radians(degrees)))


def discs(*rows: tuple[float, float, float]) -> list[Disc]:
    """Discs from rows of x, y and radius."""
    return [(complex(x, y), radius) for x, y, radius in rows]


def stroke(run: Sequence[Disc]) -> list[np.ndarray]:
    """The convex hull of each two successive discs."""
    hulls = []
    for (a, radius_a), (b, radius_b) in zip(run, run[1:] or run, strict=False):
        spread = np.arccos(np.clip((radius_a - radius_b) / max(abs(b - a), 1e-9), -1, 1))
        front = b + radius_b * np.exp(1j * (np.angle(b - a) + np.linspace(-spread, spread, 32)))
        back = a + radius_a * np.exp(1j * (np.angle(b - a) + np.linspace(spread, 2 * np.pi - spread, 32)))
        hulls.append(np.concatenate([front, back]))
    return hulls


def smooth_stroke(run: Sequence[Disc]) -> list[np.ndarray]:
    """A stroke whose centre and radius follow a spline through the discs."""
    samples = CubicSpline(range(len(run)), np.array(run))(np.linspace(0, len(run) - 1, 6 * len(run)))
    return stroke([(centre, radius.real) for centre, radius in samples])


def blob(*corners: tuple[float, float]) -> np.ndarray:
    """A polygon with rounded corners (Chaikin's scheme). A corner that is given twice stays sharp."""
    points = np.array([complex(x, y) for x, y in corners])
    for _ in range(3):
        step = np.roll(points, -1) - points
        points = np.column_stack([points + step / 4, points + 3 * step / 4]).ravel()
    return points


def clockwise(polygon: np.ndarray) -> np.ndarray:
    """The polygon in a fixed orientation, so that `fill` gives the union of several."""
    return polygon if (polygon.conj() * np.roll(polygon, -1)).imag.sum() > 0 else polygon[::-1]


def fill(polygons: Sequence[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """The pixels round whose centres the polygons wind. Overlaps stay filled."""
    start = np.concatenate(polygons)
    end = np.concatenate([np.roll(polygon, -1) for polygon in polygons])
    first, last = (np.clip(np.ceil(point.imag), 0, shape[0]).astype(int) for point in (start, end))
    counts = np.abs(last - first)
    edge = np.repeat(np.arange(len(start)), counts)
    row = np.minimum(first, last)[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    step = (end - start)[edge]
    crossing = start[edge].real + (row - start[edge].imag) * step.real / step.imag
    winding = np.zeros((shape[0], shape[1] + 1), np.int16)
    column = np.clip(np.ceil(crossing), 0, shape[1]).astype(int)
    np.add.at(winding, (row, column), np.sign(step.imag).astype(np.int16))
    return np.cumsum(winding[:, :-1], axis=1, dtype=np.int16) != 0
