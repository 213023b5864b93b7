"""What the template's background says of a picture."""

import cv2
import numpy as np

from segbench.methods.segmentation.affine_vote.cutting import depth
from segbench.methods.segmentation.affine_vote.texture import Pyramid, agreement, level_of, texture
from segbench.methods.segmentation.affine_vote.warping import close_up, hull, warped
from segbench.methods.segmentation.scaling import resized

#: The object's pixels when its surroundings are compared, and their reach in units of its size.
_AREA, _NEAREST, _FARTHEST = 2500, 0.12, 0.4
_THUMBNAIL = 8000


class Scene:
    """A template's background: its colours, and its texture round the object."""

    def __init__(self, template: np.ndarray, mask: np.ndarray) -> None:
        size = np.sqrt(np.count_nonzero(mask))
        self._view = close_up(template, hull(mask), _FARTHEST * size, min(np.sqrt(_AREA) / size, 1))
        inward = depth(warped(mask, np.linalg.inv(self._view.to_full), self._view.image.shape) > 0.5)
        self._ring = (inward < -_NEAREST) & (inward > -_FARTHEST)
        self._texture = texture(self._view.image)
        self._colours = _histogram(template, ~mask)

    def resemblance(self, pyramid: Pyramid) -> float:
        """How far the picture has the background's colours: their Bhattacharyya coefficient, in 0..1."""
        small = pyramid.view(
            max(int(level_of(np.sqrt(_THUMBNAIL / pyramid.image[..., 0].size))) - 1, 0)
        ).image
        return float(np.sqrt(self._colours * _histogram(small, np.ones(small.shape[:2], bool))).sum())

    def follows(self, pyramid: Pyramid, pose: np.ndarray) -> float:
        """The mean `agreement` of the object's surroundings under its pose: high if they move with it."""
        if not self._ring.any():
            return 0.0
        to_picture = pose @ self._view.to_full
        source = pyramid.view(max(int(level_of(np.linalg.det(to_picture) ** -0.5)), 0))
        seen = warped(source.image, np.linalg.inv(to_picture) @ source.to_full, self._ring.shape)
        return float(agreement(self._texture, texture(seen))[self._ring].mean())


def _histogram(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    small = resized(image, min(np.sqrt(_THUMBNAIL / region.size), 1)).image
    chosen = cv2.resize(region.astype(np.uint8), small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
    counts = cv2.calcHist([lab], [0, 1, 2], chosen, [6, 21, 21], [0, 101, -105, 105, -105, 105])
    return counts / max(counts.sum(), 1)
