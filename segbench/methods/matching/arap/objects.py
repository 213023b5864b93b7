"""Matching two objects of a class by DINOv2's features: first in the whole pictures, then close up.

``ends`` (H, W, 2) are the places in the target of the reference's pixels.
"""

from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy import ndimage

from segbench.methods.matching.arap.descriptors import Likeness, Trust
from segbench.methods.matching.arap.elasticity import Material
from segbench.methods.matching.pictures import pixel_grid, pulled, resize
from segbench.methods.networks.dinov2 import PATCH, patch_features, patch_grid, placeless_features
from segbench.tasks.base import Extras

#: The material yields, so that an object and its background may part.
WIDE = Trust(0.04, 0.5, reach=(4.0, 1.1), material=Material(1.5, 1.5, 1.2, 0.2, 0.2), caution=10, mutual=True)
CLOSE = Trust(
    0.035, 0.3, reach=(4.0, 0.8), material=Material(1.5, 1.5, 0.5, 0.2, 0.2), caution=6, mutual=True
)
WIDE_PATCHES = 0.75  #: the patches of a whole picture, as a share of a close-up's
WIDE_BLOCKS, CLOSE_BLOCKS = 2, 3  #: how many of the network's last blocks give features
POSES = 2
MIRROR_LEAD = 1.25  #: a mirrored match must be this much better, since many objects are nearly symmetric
FAINTEST = 0.4  #: of the object's typical weight, what a patch needs to belong to it
MARGIN = 0.1  #: round the object in a close-up, as a share of its longer side
BOX_STEP = 2  #: boxes lie on a grid of this many patches, so that targets can share the reference's close-up

Box = tuple[int, int, int, int]  #: left, top, right and bottom, of which the last two lie outside


class ObjectMatcher:
    """Matches one reference with any targets. The network first runs when a target is given."""

    def __init__(
        self, reference: np.ndarray, model: str, patches: int, max_turn: float, stiffness: float, mirror: bool
    ) -> None:
        self.reference, self.model, self.patches = reference, model, patches
        self.max_turn, self.stiffness, self.mirror = max_turn, stiffness, mirror
        self._own_close_up = lru_cache(maxsize=8)(lambda box: self._close_up(reference, np.eye(2, 3), box))

    def __call__(self, target: np.ndarray) -> tuple[np.ndarray, Extras]:
        ends, weight = self._locate(target)
        pixels = pixel_grid(self.reference.shape)
        affine = fitted_affine(pixels, ends, weight)
        left, top, right, bottom = box = box_round(weight, self.reference.shape)
        likeness = Likeness(self._own_close_up(box), self._close_up(target, affine, box), CLOSE)
        inside, shape = np.s_[top:bottom, left:right], (bottom - top, right - left)
        moved = pixels[inside] + likeness.flow(
            likeness.fit(likeness.rest, self.stiffness).places, shape, shape
        )
        height, width = self.reference.shape[:2]
        # The close-up's correction fades out between its box and the picture's border.
        correction = cv2.transform(moved, affine) - ends[inside]
        ends += np.pad(correction, [(top, height - bottom), (left, width - right), (0, 0)], "linear_ramp")
        return ends - pixels, {"mirrored": int(np.linalg.det(affine[:, :2]) < 0)}

    @cached_property
    def _own_view(self) -> tuple[np.ndarray, np.ndarray]:
        return self._view(self.reference)

    def _view(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whole picture's features, and how much each patch stands out."""
        features, attention = placeless_features(
            picture, patches=int(np.ceil(WIDE_PATCHES * self.patches)), joined=WIDE_BLOCKS, model=self.model
        )
        return features, cv2.GaussianBlur(attention.clip(0, np.quantile(attention, 0.95)), (0, 0), 1)

    def _locate(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rough ends, and the weight of each patch in the shared object."""
        (own, own_salience), (other, salience) = self._own_view, self._view(target)
        options = []
        for mirrored in (False, True)[: 1 + self.mirror]:
            seen = np.s_[:, :: -1 if mirrored else 1]
            likeness = Likeness(own, other[seen], WIDE, (own_salience, salience[seen]))
            fits = [likeness.fit(pose, self.stiffness) for pose in likeness.poses(POSES, self.max_turn)]
            options += [
                (likeness.merit(fit) / MIRROR_LEAD**mirrored, mirrored, likeness, fit) for fit in fits
            ]
        _, mirrored, likeness, fit = max(options, key=lambda option: option[0])
        ends = pixel_grid(self.reference.shape) + likeness.flow(
            fit.places, self.reference.shape, target.shape
        )
        if mirrored:
            ends[..., 0] = target.shape[1] - 1 - ends[..., 0]
        steps = np.divide(target.shape[1::-1], salience.shape[::-1], dtype=np.float32)
        met = pulled(salience, (resize(ends, own.shape) + 0.5) / steps - 0.5)
        return ends, strongest_piece(np.sqrt(fit.agreement * own_salience * met))

    def _close_up(self, picture: np.ndarray, affine: np.ndarray, box: Box) -> np.ndarray:
        """The features of what a map from the reference's pixels to the picture's shows within a box."""
        left, top, right, bottom = box
        rows, columns = patch_grid((bottom - top, right - left), self.patches)
        steps = np.array([(right - left) / columns, (bottom - top) / rows], np.float32) / PATCH
        points = (
            (pixel_grid((PATCH * rows, PATCH * columns)) + 0.5) * steps + np.array(box[:2], np.float32) - 0.5
        )
        shrink = max(1.0, np.sqrt(abs(np.linalg.det(affine[:, :2] * steps))))  # first, against aliasing
        small = resize(picture, tuple(max(1, round(length / shrink)) for length in picture.shape[:2]))
        zoom = np.divide(small.shape[1::-1], picture.shape[1::-1], dtype=np.float32)
        view = pulled(small, (cv2.transform(points, affine) + 0.5) * zoom - 0.5, cv2.INTER_CUBIC)
        return patch_features(view, patches=rows * columns, joined=CLOSE_BLOCKS, model=self.model)


def strongest_piece(weight: np.ndarray) -> np.ndarray:
    """The weights, smoothed, within the connected region of high ones that holds most; elsewhere 0."""
    weight = cv2.GaussianBlur(weight.astype(float), (0, 0), 1) + 1e-30
    labels = ndimage.label(weight > FAINTEST * np.average(weight, weights=weight))[0]
    return weight * (labels == 1 + np.bincount(labels.ravel(), weight.ravel())[1:].argmax())


def box_round(weight: np.ndarray, shape: tuple[int, ...]) -> Box:
    """The pixels of a picture of ``shape`` round the patches that have weight, with a margin."""
    x, y, *sides = cv2.boundingRect((weight > 0).astype(np.uint8))
    margin, grid, size = max(MARGIN * max(sides), BOX_STEP / 2), weight.shape[::-1], shape[1::-1]
    corners = BOX_STEP * np.rint(np.add([x, y], [[-margin, -margin], np.add(sides, margin)]) / BOX_STEP)
    low, high = corners.clip(0, grid) * size / grid
    return int(low[0]), int(low[1]), int(np.ceil(high[0])), int(np.ceil(high[1]))


def fitted_affine(pixels: np.ndarray, ends: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The map (2, 3) that best takes the pixels to their ends, under a weight for each patch."""
    root = np.sqrt(weight / weight.max()).repeat(2, axis=0).repeat(2, axis=1)  # four points span one patch
    starts, goals = (resize(points, root.shape).reshape(-1, 2) for points in (pixels, ends))
    root = root.reshape(-1, 1)
    return np.linalg.lstsq(root * np.column_stack([starts, np.ones(len(starts))]), root * goals, rcond=None)[
        0
    ].T
