"""A silhouette as oriented points along its outlines."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import find_contours

from segbench.methods.matching.pictures import resize

SPACING = 0.28  #: between points, in cells
MOST_POINTS = 900
FULLNESS_RADII = (0.6, 1.5)  #: in cells
#: Components and holes whose outline is shorter than this share of the longest are specks.
SPECK = 0.02
SMOOTHING = 1.5  #: of the traced outline, which takes out the pixels' staircase


@dataclass(frozen=True)
class Outline:
    """Evenly spaced points x + iy on all the closed outlines of a silhouette.

    Attributes
    ----------
    normals : unit vectors across the outline.
    fullness : (points, 2), the share of a small and of a large neighbourhood that the object fills. It tells
        tips from notches whichever way they point.
    longest : how many points lie on the longest outline, which comes first.
    """

    points: np.ndarray
    normals: np.ndarray
    fullness: np.ndarray
    longest: int


def trace(mask: np.ndarray, side: float) -> Outline:
    """The outline in pixels of a mask that is not empty, for a mesh whose cells have this side."""
    padded = np.pad(mask, 1).astype(np.float32)
    contours = sorted(find_contours(padded, 0.5, fully_connected="high"), key=len, reverse=True)
    kept = [contour for contour in contours[: MOST_POINTS // 8] if len(contour) >= SPECK * len(contours[0])]
    loops = [_unstepped(contour[:-1] @ [1j, 1] - 1 - 1j) for contour in kept]
    arcs = [np.concatenate([[0], np.cumsum(abs(np.diff(loop)))]) for loop in loops]
    spacing = max(SPACING * side, sum(arc[-1] for arc in arcs) / MOST_POINTS)
    loops = [
        np.interp(np.linspace(0, arc[-1], max(4, round(arc[-1] / spacing)), endpoint=False), arc, loop)
        for loop, arc in zip(loops, arcs, strict=True)
    ]
    points = np.concatenate(loops)
    tangents = np.concatenate([np.roll(loop, -1) - np.roll(loop, 1) for loop in loops])
    return Outline(points, unit(1j * tangents), _fullness(mask, points, side), len(loops[0]))


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors at length 1."""
    return vectors / (abs(vectors) + 1e-12)


def _unstepped(loop: np.ndarray) -> np.ndarray:
    """The loop under a Whittaker smoother, closed by repeating its first point."""
    roughness = (2 - 2 * np.cos(2 * np.pi * np.fft.fftfreq(len(loop)))) ** 2
    smooth = np.fft.ifft(np.fft.fft(loop) / (1 + SMOOTHING * roughness))
    return np.append(smooth, smooth[0])


def _fullness(mask: np.ndarray, points: np.ndarray, side: float) -> np.ndarray:
    shrink = max(1.0, side / 4)
    small = resize(mask, tuple(max(1, round(length / shrink)) for length in mask.shape))
    zoom = np.divide(small.shape, mask.shape)[:, None]
    where = (np.array([points.imag, points.real]) + 0.5) * zoom - 0.5
    blurred = (
        cv2.GaussianBlur(small, (0, 0), radius * side / shrink, borderType=cv2.BORDER_CONSTANT)
        for radius in FULLNESS_RADII
    )
    return np.column_stack([ndimage.map_coordinates(b, where, order=1, mode="nearest") for b in blurred])
