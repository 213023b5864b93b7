"""The template as a tilted camera would see it."""

from dataclasses import dataclass

import cv2
import numpy as np

from segbench.methods.segmentation.affine_vote.texture import blurred, texture
from segbench.methods.segmentation.affine_vote.warping import hull, warped
from segbench.methods.segmentation.scaling import resized

#: Tilts, each with its number of directions.
_TILTS = ((1.0, 1), (1.5, 4), (2.2, 7), (3.2, 11))


def tilts() -> np.ndarray:
    """(N, 2, 2): maps of unit determinant that turn the template and then squeeze it along x."""
    maps = []
    for tilt, count in _TILTS:
        for angle in np.arange(count) * np.pi / count:
            cos, sin = np.cos(angle), np.sin(angle)
            maps.append(np.diag([tilt**-0.5, tilt**0.5]) @ [[cos, -sin], [sin, cos]])
    return np.array(maps)


def extended(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The picture with everything outside ``known`` filled in smoothly from within it."""
    weight = cv2.merge([known.astype(np.float32)] * image.shape[2])
    return image * weight + (1 - weight) * _spread(image * weight, weight)


def _spread(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    if max(total.shape[:2]) <= 2:
        return total / (weight + 1e-12)
    coarse = _spread(cv2.pyrDown(total), cv2.pyrDown(weight))
    return (total + 0.1 * cv2.pyrUp(coarse, dstsize=total.shape[1::-1])) / (weight + 0.1)


@dataclass(frozen=True)
class Tilted:
    """A view: its texture, the pixels well inside the object, and the 3x3 map to it from the template."""

    texture: np.ndarray
    inner: np.ndarray
    from_template: np.ndarray


class Renderer:
    """Draws the object, on a smooth continuation of itself, under any linear map and without aliasing."""

    def __init__(self, image: np.ndarray, mask: np.ndarray) -> None:
        layers = cv2.merge([extended(image, mask), mask.astype(np.float32)])
        self._levels = [resized(layers, 0.5 ** (level / 2)) for level in range(6)]
        self.centre = np.argwhere(mask).mean(axis=0)[::-1]
        self.hull = hull(mask)
        #: What drawings are scaled by. A sparse mask counts for more than it covers, to keep them small.
        self.area = max(float(mask.sum()), np.ptp(self.hull, axis=0).max() ** 2 / 50)

    def views(self, area: float) -> list[Tilted]:
        """The object under each of `tilts`, with about ``area`` pixels."""
        views = []
        for tilt in tilts():
            image, cover, affine = self.render(tilt * np.sqrt(area / self.area), 5)
            depth = blurred(cover, 1.2)
            views.append(Tilted(texture(image), depth >= 0.87 * depth.max(), affine))
        return views

    def render(self, linear: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The picture, the object's cover of each pixel, and the 3x3 map from the template to them."""
        corners = self.hull @ linear.T
        affine = np.eye(3)
        affine[:2] = np.column_stack([linear, margin - corners.min(axis=0)])
        width, height = np.ceil(np.ptp(corners, axis=0)).astype(int) + 2 * margin + 1
        most = np.linalg.norm(linear, 2)
        level = self._levels[int(np.clip(-2 * np.log2(most), 0, len(self._levels) - 1))]
        # Draw the squeezed directions finely, then average.
        fine = np.clip(np.round(level.scale / np.linalg.norm(linear, axis=1)), 1, 4).astype(int)
        finer = np.array([[fine[0], 0, (fine[0] - 1) / 2], [0, fine[1], (fine[1] - 1) / 2]])
        drawn = warped(level.image, finer @ affine @ level.to_full, (fine[1] * height, fine[0] * width))
        drawn = cv2.resize(drawn, (width, height), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(drawn, cv2.COLOR_RGBA2RGB), drawn[..., 3], affine
