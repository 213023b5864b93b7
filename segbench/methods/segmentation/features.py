"""SIFT keypoints as arrays, and their nearest descriptors."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from segbench.methods.segmentation.scaling import map_points

#: Larger pictures are searched in overlapping tiles, since SIFT's pyramid takes 250 bytes a pixel.
_TILE, _OVERLAP = 1536, 96
#: Distances held at once by `nearest`.
_BLOCK = 1 << 22


@dataclass(frozen=True)
class Features:
    """Keypoints. Index it with a mask, a slice or indices to select some.

    Attributes
    ----------
    points : (N, 2), x first, with pixel centres at whole numbers.
    frames : (N, 2, 2), from each keypoint's own axes, in units of its radius, to the picture's. A match
        between keypoints i and j implies the linear map ``frames[j] @ inv(frames[i])``.
    descriptors : (N, 128) float32, of unit length.
    strengths : (N,), the detector's response.
    """

    points: np.ndarray
    frames: np.ndarray
    descriptors: np.ndarray
    strengths: np.ndarray

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Features":
        return Features(*(field[chosen] for field in vars(self).values()))

    def mapped(self, affine: np.ndarray) -> "Features":
        """The same keypoints, carried through a 2x3 or 3x3 affine map."""
        return Features(
            map_points(affine, self.points), affine[:2, :2] @ self.frames, self.descriptors, self.strengths
        )

    @staticmethod
    def join(parts: list["Features"]) -> "Features":
        return Features(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def grey_bytes(image: np.ndarray) -> np.ndarray:
    """A grey or RGB picture, float in [0, 1] or uint8, as grey uint8."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    return grey if grey.dtype == np.uint8 else cv2.convertScaleAbs(grey, alpha=255)


def sift(
    grey: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    contrast: float = 0.04,
    root: bool = False,
    limit: int = 0,
) -> Features:
    """The SIFT keypoints of a grey uint8 picture that lie on ``mask``, strongest first.

    ``contrast`` is the detector's threshold, ``root`` asks for RootSIFT, and a ``limit`` keeps only that
    many of the strongest in each tile of about two megapixels.
    """
    detector = cv2.SIFT_create(nfeatures=limit if mask is None else 0, contrastThreshold=contrast)
    parts = []
    for top, left in product(range(0, grey.shape[0], _TILE), range(0, grey.shape[1], _TILE)):
        x, y = max(left - _OVERLAP, 0), max(top - _OVERLAP, 0)
        window = np.s_[y : top + _TILE + _OVERLAP, x : left + _TILE + _OVERLAP]
        allowed = None if mask is None else mask[window].astype(np.uint8)
        keypoints, descriptors = detector.detectAndCompute(grey[window], allowed)
        found = as_arrays(keypoints, descriptors, root)
        found = found.mapped(np.array([[1.0, 0, x], [0, 1, y]]))
        found = found[((found.points + 0.5) // _TILE == (left // _TILE, top // _TILE)).all(axis=1)]
        parts.append(found[np.argsort(-found.strengths, kind="stable")[: limit or None]])
    features = Features.join(parts)
    return features[np.argsort(-features.strengths, kind="stable")]


def descriptor_distances(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The Euclidean distance from each unit descriptor of ``queries`` to each of ``candidates``."""
    return _distance(queries @ candidates.T)


def nearest(queries: np.ndarray, candidates: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Indices and distances, each (N, count), of each unit descriptor's nearest candidates, nearest first.

    It is meant for a small ``count``. With fewer candidates than that, there are fewer columns.
    """
    count = min(count, len(candidates))
    indices = np.empty((len(queries), count), np.intp)
    cosines = np.empty((len(queries), count), np.float32)
    step = max(_BLOCK // max(len(candidates), 1), 1)
    for start in range(0, len(queries), step):
        block = queries[start : start + step] @ candidates.T
        rows = np.arange(len(block))
        for rank in range(count):
            best = block.argmax(axis=1)
            indices[start + rows, rank], cosines[start + rows, rank] = best, block[rows, best]
            block[rows, best] = -np.inf
    return indices, _distance(cosines)


def _distance(cosines: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(2 - 2 * cosines, 0))


def as_arrays(keypoints: tuple[cv2.KeyPoint, ...], descriptors: np.ndarray | None, root: bool) -> Features:
    """What an OpenCV detector found, as `Features`."""
    table = np.array([(*point.pt, point.size, point.angle, point.response) for point in keypoints])
    table = table.reshape(-1, 5)
    radius, angle = table[:, 2] / 2, np.deg2rad(table[:, 3])
    cos, sin = radius * np.cos(angle), radius * np.sin(angle)
    frames = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    vectors = np.empty((0, 128), np.float32) if descriptors is None else descriptors
    vectors = np.sqrt(vectors) if root else vectors
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    # OpenCV doubles the picture first and halves the positions afterwards, which adds a quarter pixel.
    return Features(table[:, :2] - 0.25, frames, vectors, table[:, 4])
