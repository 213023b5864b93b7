"""Segmentation by what the object and its background look like, for objects that change pose.

A first pass over the whole picture finds the object with models learnt from the template. A second pass,
close up, learns them again with the picture's own background, which the template may never have shown.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from segbench.methods.segmentation.affine_vote.cutting import cut, depth
from segbench.methods.segmentation.affine_vote.patches import Patches, compare, describe
from segbench.methods.segmentation.affine_vote.pixels import PixelForest, draw, pixel_features
from segbench.methods.segmentation.affine_vote.placing import place
from segbench.methods.segmentation.affine_vote.texture import blurred
from segbench.methods.segmentation.affine_vote.warping import close_up, hull, warped
from segbench.methods.segmentation.scaling import View, map_points, resized

#: Pixels in the first pass: the first number, or up to the second to give the object the third.
_FRAME, _LARGEST_FRAME, _OBJECT = 60_000, 160_000, 1500
#: The fewest pixels in a close-up.
_SMALLEST_FRAME = 1000
#: The object's pixels in the second pass, and the margin round it in units of the root of its area.
_CLOSE_UP, _MARGIN = 9000, 0.6
#: The template is learnt at these gains, and its patches at these zooms in the two passes.
_EXPOSURES, _WIDE_ZOOMS, _CLOSE_ZOOMS = (0.8, 1.0, 1.25), (0.6, 0.78, 1.0, 1.3, 1.7), (0.8, 1.0, 1.25)
#: Each pass's log-odds per unit of: the forest's log-odds, the patches' log ratio, `depth` outside and inside
#: the placed mask, and a constant.
_FIRST, _SECOND = (0.5, 3.5, 4.5, 10.0, 0.7), (0.6, 4.5, 1.8, 10.0, 0.4)


@dataclass(frozen=True)
class _Examples:
    """Pixel features and patches of the object (inside) and of its background (outside)."""

    pixels_inside: np.ndarray
    pixels_outside: np.ndarray
    patches_inside: Patches
    patches_outside: Patches

    @staticmethod
    def of(image: np.ndarray, mask: np.ndarray, zooms: tuple[float, ...]) -> "_Examples":
        near = ~mask & (depth(mask) > -0.3)
        exposed = [pixel_features(np.minimum(image * gain, 1)) for gain in _EXPOSURES]
        grids = [describe(image, zoom) for zoom in zooms]
        return _Examples(
            np.vstack([draw(features, (mask, 800)) for features in exposed]),
            np.vstack([draw(features, (~mask, 1400), (near, 500)) for features in exposed]),
            Patches.join([grid.on(mask) for grid in grids]),
            Patches.join([grid.on(~mask) for grid in grids]),
        )


@dataclass(frozen=True)
class _Pass:
    """A pass's result, in the pixels of its view: the two cues, the placed mask, and the cut."""

    view: View
    forest: np.ndarray
    ratio: np.ndarray
    expected: np.ndarray
    region: np.ndarray

    @staticmethod
    def of(
        view: View, forest: np.ndarray, ratio: np.ndarray, expected: np.ndarray, weights: tuple[float, ...]
    ) -> "_Pass":
        inward = depth(expected)
        cues = [forest, ratio, np.minimum(inward, 0), np.maximum(inward, 0), np.ones_like(inward)]
        return _Pass(view, forest, ratio, expected, cut(view.image, np.tensordot(weights, cues, 1), expected))


class Appearance:
    """What a template shows of its object and its background. It must show some of each."""

    def __init__(self, template: np.ndarray, mask: np.ndarray) -> None:
        self._template, self._mask = template, mask
        self._frame = np.clip(_OBJECT / mask.mean(), _FRAME, _LARGEST_FRAME)
        self._view = self._overview(template)
        self._shape = _mask_in(self._view, mask)
        self._examples = _Examples.of(self._view.image, self._shape, _WIDE_ZOOMS)
        self._forest = PixelForest(self._examples.pixels_inside, self._examples.pixels_outside)

    def segment(self, image: np.ndarray, pose: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        """The object's mask, and its Jaccard index with what the template's models alone take for the object.

        ``pose``, a 3x3 map from the template to the picture, says where the object is, if that is known.
        """
        first, pose = self._find(image, pose)
        if not first.region.any():
            return np.zeros(image.shape[:2], bool), 0.0
        second = self._outline(image, pose, first)
        soft = blurred(second.region.astype(np.float32), 0.7)
        inward = np.linalg.inv(first.view.to_full) @ second.view.to_full
        region = _carried(soft, inward, first.region.shape)
        believed = _belief(first.forest, first.ratio) > 0.5
        support = (region & believed).sum() / max((region | believed).sum(), 1)
        return _carried(soft, second.view.to_full, image.shape), float(support)

    def _overview(self, image: np.ndarray) -> View:
        return resized(image, np.sqrt(self._frame / (image.shape[0] * image.shape[1])))

    def _find(self, image: np.ndarray, pose: np.ndarray | None) -> tuple[_Pass, np.ndarray]:
        view, inside = self._overview(image), self._examples.patches_inside
        grid = describe(view.image)
        coarse, nearest = compare(grid, inside, self._examples.patches_outside)
        forest = self._forest.log_odds(pixel_features(view.image))
        ratio = cv2.resize(coarse, forest.shape[::-1])
        if pose is None:
            belief = cv2.resize(_belief(forest, ratio), coarse.shape[::-1], interpolation=cv2.INTER_AREA)
            # A patch of the template shares one vote among all the places that resemble it.
            weights = np.clip(coarse + 0.15, 0, 0.5) / np.bincount(nearest.ravel())[nearest]
            placed = place(self._shape, belief, grid, inside[nearest], weights)
            pose = view.to_full @ placed @ np.linalg.inv(self._view.to_full)
        expected = _carried(
            self._shape, np.linalg.inv(view.to_full) @ pose @ self._view.to_full, forest.shape
        )
        return _Pass.of(view, forest, ratio, expected, _FIRST), pose

    def _outline(self, image: np.ndarray, pose: np.ndarray, first: _Pass) -> _Pass:
        area = max(first.region.sum(), first.expected.sum()) / first.view.scale**2
        zoom = min(np.sqrt(_CLOSE_UP / area), 1)
        view = _around(image, first.view, first.region | first.expected, zoom)
        model = _around(self._template, self._view, self._shape, zoom * np.sqrt(np.linalg.det(pose)))
        examples = _Examples.of(model.image, _mask_in(model, self._mask), _CLOSE_ZOOMS)

        shape, from_full = view.image.shape[:2], np.linalg.inv(view.to_full)
        rough, forest, ratio = (
            warped(layer, from_full @ first.view.to_full, shape)
            for layer in (first.region, first.forest, first.ratio)
        )
        rough, expected = rough > 0.5, _carried(self._mask, from_full @ pose, shape)
        far = depth(rough | expected) < -0.15
        features = pixel_features(view.image)
        inside = [examples.pixels_inside, draw(features, (rough & expected, 800))]
        outside = [examples.pixels_outside[::2], draw(features, (far, 3000), (far & (forest > -1), 500))]
        forest = PixelForest(np.vstack(inside), np.vstack(outside)).log_odds(features)
        others = Patches.join([examples.patches_outside, describe(view.image, 0.9).on(far)])
        closer, _ = compare(describe(view.image), examples.patches_inside, others)
        return _Pass.of(view, forest, (ratio + cv2.resize(closer, shape[::-1])) / 2, expected, _SECOND)


def _belief(forest: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """The probability of the object, wherever it may be."""
    return expit(0.5 * forest + 3 * ratio + 0.3)


def _around(image: np.ndarray, overview: View, region: np.ndarray, zoom: float) -> View:
    """A close-up of a region of the picture's overview, neither tiny nor huge."""
    corners = map_points(overview.to_full, hull(region))
    margin = (_MARGIN * np.sqrt(region.sum()) + 4) / overview.scale
    sides = np.minimum(np.ptp(corners, axis=0) + 2 * margin, image.shape[1::-1])
    limits = np.sqrt(np.array([_SMALLEST_FRAME, _LARGEST_FRAME]) / sides.prod())
    return close_up(image, corners, margin, np.clip(zoom, *limits))


def _mask_in(view: View, mask: np.ndarray) -> np.ndarray:
    """The mask in a view's pixels, keeping at least one on each side however thin that side is."""
    inward = np.linalg.inv(view.to_full)
    small = warped(mask, inward, view.image.shape) > 0.5
    for side in (False, True):
        if not (small == side).any():
            y, x = np.unravel_index((mask == side).argmax(), mask.shape)
            spot = np.rint(map_points(inward, np.array([x, y]))[::-1]).clip(0, np.array(small.shape) - 1)
            small[tuple(spot.astype(int))] = side
    return small


def _carried(layer: np.ndarray, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.warpAffine(layer.astype(np.float32), affine[:2], shape[1::-1]) > 0.5
