"""The lattice of the DDM paper (section 5.1): a pair divided into 80 x n elements, each with a feature."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from segbench.errors import InputError, unknown
from segbench.methods.matching.pictures import Canvas, common_canvas, grey, pad, resize
from segbench.ranges import check_whole

Feature = Literal["auto", "pixel", "rgb", "gradient", "hog"]

MAX_SIZE = 512
MAX_RADIUS = 64


@dataclass(frozen=True)
class Lattice:
    """A pair as features of elements, made by `to_lattice`.

    Attributes
    ----------
    reference, target : float32 (h, w, channels). The distance of two elements is the sum of their absolute
        differences; every feature is scaled so that quite unlike elements are about 1 apart.
    canvas : the pictures that the elements divide.
    """

    reference: np.ndarray
    target: np.ndarray
    canvas: Canvas

    def padded_target(self, margin: int) -> np.ndarray:
        """The target with ``margin`` more elements on every side (see `pictures.pad`)."""
        return pad(self.target, (margin, margin), (margin, margin), self.canvas.silhouette)

    def costs(self, radius: int) -> np.ndarray:
        """D of Eq. 8, float32: element (x, y) moved by (X, Y) costs ``[y, x, Y + radius, X + radius]``."""
        height, width, channels = self.reference.shape
        side = 2 * radius + 1
        check_volume(height * width * side * side)
        planes = np.ascontiguousarray(self.padded_target(radius).transpose(2, 0, 1))
        windows = np.lib.stride_tricks.sliding_window_view(planes, (side, side), axis=(1, 2))
        costs = np.zeros((height, width, side, side), np.float32)
        difference = np.empty_like(costs[0])
        for y, channel in np.ndindex(height, channels):  # a row at a time, which stays in the cache
            np.subtract(windows[channel, y], self.reference[y, :, channel, None, None], out=difference)
            costs[y] += np.abs(difference, out=difference)
        return costs

    def coarser(self, factor: float, blur: float = 0.0) -> "Lattice":
        """The features averaged over elements ``factor`` times as wide, and blurred by ``blur`` of those."""
        shape = tuple(max(1, round(side / factor)) for side in self.reference.shape[:2])
        pair = [resize(features, shape) for features in (self.reference, self.target)]
        if blur:
            pair = [cv2.GaussianBlur(features, (0, 0), blur).reshape(features.shape) for features in pair]
        return Lattice(pair[0], pair[1], self.canvas)

    def full_flow(self, displacement: np.ndarray) -> np.ndarray:
        """The elements' displacements (h, w, 2), x first, as a flow of the original pair."""
        return self.canvas.restore(displacement)


def check_volume(entries: int) -> None:
    """Refuse a table of elements by labels that would take more than 1 GB."""
    if entries > 2**28:
        raise InputError(
            f"elements x labels is {entries:,}, over the limit of {2**28:,}: lower size or radius."
        )


def check_radius(radius: int) -> None:
    check_whole("radius", radius, 0, MAX_RADIUS)


def to_lattice(
    reference: np.ndarray, target: np.ndarray, size: int = 80, feature: Feature = "pixel"
) -> Lattice:
    """Divide a pair into elements, ``size`` along the longer side. An element is never under a pixel.

    ``feature`` is one of `element_features`; ``auto`` is ``pixel`` for silhouettes and otherwise ``rgb``,
    as in the paper.
    """
    check_whole("size", size, 2, MAX_SIZE)
    canvas = common_canvas(reference, target)
    scale = min(1.0, size / max(canvas.reference.shape[:2]))
    shape = tuple(max(1, round(side * scale)) for side in canvas.reference.shape[:2])
    first, second = (element_features(resize(p, shape), feature) for p in (canvas.reference, canvas.target))
    return Lattice(first, second, canvas)


def element_features(elements: np.ndarray, feature: Feature) -> np.ndarray:
    """The features (h, w, channels) of a picture that has one pixel per element.

    ``pixel`` is the brightness; ``rgb`` the colour, or the brightness of a grey picture; ``gradient`` the
    brightness and its two Sobel derivatives; ``hog`` a dense histogram of oriented gradients.
    """
    if feature in ("auto", "rgb") and elements.ndim == 3:
        return elements / np.float32(3)
    values = grey(elements)
    if feature in ("auto", "rgb", "pixel"):
        return values[..., None]
    dx, dy = (cv2.Sobel(values, cv2.CV_32F, *order, scale=0.25) for order in ((1, 0), (0, 1)))
    if feature == "gradient":
        return np.stack([values / 2, dx / 2, dy / 2], axis=-1)
    if feature == "hog":
        return _dense_hog(dx, dy)
    raise unknown("feature", feature, get_args(Feature))


def _dense_hog(dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """Around every element, 2 x 2 Gaussian cells of 8 signed orientations, normalised as one block."""
    bins = 8
    angle = np.arctan2(dy, dx)[..., None] * np.float32(bins / (2 * np.pi))
    away = np.abs((angle - np.arange(bins, dtype=np.float32) + bins / 2) % bins - bins / 2)
    votes = np.hypot(dx, dy)[..., None] * np.maximum(1 - away, 0)
    cells = np.pad(cv2.GaussianBlur(votes, (0, 0), 1.0), [(1, 1), (1, 1), (0, 0)], mode="edge")
    block = np.concatenate([cells[:-2, :-2], cells[:-2, 2:], cells[2:, :-2], cells[2:, 2:]], axis=-1)
    return block / (2 * block.sum(axis=-1, keepdims=True) + np.float32(0.1))
