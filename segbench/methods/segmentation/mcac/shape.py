"""The interior-points-to-shape relation (section 3): a silhouette as the sign of a sum of Gaussians.

A *pose* is the 2x3 matrix [A b] of Eq. 7, and points are (x, y).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

from segbench.methods.segmentation.scaling import homogeneous, map_points

#: The distance between the vertices of a traced contour, in pixels.
_VERTEX_SPACING = 1.5


def gaussians(positions: np.ndarray, centres: np.ndarray, sigma: float) -> np.ndarray:
    """One axis of the kernel of Eq. 6, as float32 (positions, centres). The kernel is their product."""
    offsets = np.subtract.outer(positions, centres).astype(np.float32) / np.float32(sigma)
    # The floor keeps products clear of subnormal numbers, which are many times slower.
    return np.exp(-np.minimum(offsets * offsets, 20))


@dataclass(frozen=True)
class ShapeModel:
    """The shape decision function of Eq. 6, which is positive inside the shape.

    Attributes
    ----------
    centres, weights, bias, sigma : the p_i, alpha_i, beta and sigma of Eq. 6.
    domain : the height and width of the template, outside which nothing belongs to the shape.
    """

    centres: np.ndarray
    weights: np.ndarray
    bias: float
    sigma: float
    domain: tuple[int, int]

    def decision(self, points: np.ndarray, pose: np.ndarray | None = None) -> np.ndarray:
        """phi at points (N, 2) of the template (Eq. 6) or, given a pose, the invariant phi_S (Eq. 9)."""
        if pose is not None:
            points = map_points(np.linalg.inv(homogeneous(pose)), points)
        return self._terms(points).sum(axis=1) + self.bias

    def derivatives(self, points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """D phi_S / D A^-1 (N, 2, 2) and D phi_S / D b (N, 2), which enter Eq. 16 and 17.

        The paper prints z for z - b in the first, and the second with the wrong sign. The gradient of
        phi_S in z is minus the second.
        """
        inverse, shifted = np.linalg.inv(pose[:, :2]), points - pose[:, 2]
        back = shifted @ inverse.T
        terms = self._terms(back)
        pull = 2 * (terms.sum(axis=1)[:, None] * back - terms @ self.centres) / self.sigma**2
        return -pull[:, :, None] * shifted[:, None, :], pull @ inverse

    def with_moved_centres(self, pose: np.ndarray) -> "ShapeModel":
        """Eq. 8: the centres follow the pose but their kernels stay round, so it is not affine-invariant."""
        return replace(self, centres=map_points(pose, self.centres))

    @cached_property
    def raster(self) -> np.ndarray:
        """phi at every pixel of the domain."""
        down = gaussians(np.arange(self.domain[0]), self.centres[:, 1], self.sigma)
        across = gaussians(np.arange(self.domain[1]), self.centres[:, 0], self.sigma)
        return (down * self.weights.astype(np.float32)) @ across.T + np.float32(self.bias)

    @cached_property
    def outline(self) -> list[np.ndarray]:
        """The contour phi = 0 as closed, evenly sampled loops. By Eq. 9, a pose simply maps them."""
        padded = np.pad(self.raster, 1, constant_values=-1)
        loops = (
            _resampled(loop[:, ::-1] - 1) for loop in find_contours(padded, 0, positive_orientation="low")
        )
        return [loop for loop in loops if len(loop) > 3]

    def mask(self, pose: np.ndarray | None = None, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Where phi_S is positive (Eq. 4 with Eq. 9) in a picture of ``shape``; by default, the template."""
        height, width = (shape or self.domain)[:2]
        pose = np.eye(2, 3) if pose is None else pose[:2]
        return cv2.warpAffine(self.raster, pose, (width, height), flags=cv2.INTER_LINEAR, borderValue=-1) > 0

    def _terms(self, points: np.ndarray) -> np.ndarray:
        return self.weights * np.exp(-cdist(points, self.centres, "sqeuclidean") / self.sigma**2)


def _resampled(loop: np.ndarray) -> np.ndarray:
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(loop, axis=0), axis=1))])
    stops = np.linspace(0, along[-1], round(along[-1] / _VERTEX_SPACING) + 1)
    return np.column_stack([np.interp(stops, along, axis) for axis in loop.T])
