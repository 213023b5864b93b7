"""Tangent distance: that between the planes which small transformations of two images sweep out.

Simard, LeCun and Denker, "Efficient pattern recognition using a new transformation distance", NIPS 1992.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from segbench.methods.recognition.distances import Distance
from segbench.methods.recognition.inputs import batches
from segbench.ranges import check_real

_BATCH_PIXELS = 2**21
# Keeps the least squares defined where tangents vanish or coincide.
_RIDGE = 1e-5


def tangent_planes(images: np.ndarray, smoothing: float) -> np.ndarray:
    """``(n, 8, pixels)``: each smoothed image, then its seven tangents at unit length.

    They are those of two shifts, rotation, scale, axial and diagonal stretch, and thickness.
    """
    count, height, width = images.shape
    smooth = gaussian_filter(images, smoothing, mode="constant", axes=(1, 2))
    wide = np.pad(smooth, ((0, 0), (1, 1), (1, 1)))
    dx, dy = wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2], wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1]
    y, x = np.indices((height, width), np.float32) - np.array([[[height - 1]], [[width - 1]]], np.float32) / 2
    thickness = dx * dx + dy * dy
    thickness /= thickness.max(axis=(1, 2), keepdims=True) + np.finfo(np.float32).tiny
    fields = [smooth, dx, dy, y * dx - x * dy, x * dx + y * dy, x * dx - y * dy, y * dx + x * dy, thickness]
    planes = np.stack(fields, axis=1).reshape(count, len(fields), -1)
    lengths = np.sqrt(np.einsum("ntp,ntp->nt", planes[:, 1:], planes[:, 1:]))
    planes[:, 1:] /= np.where(lengths > 0, lengths, 1)[..., None]
    return planes


@dataclass(frozen=True)
class Tangent(Distance):
    """The least Euclidean distance between two `tangent_planes`."""

    smoothing: float

    def __post_init__(self) -> None:
        check_real("smoothing", self.smoothing, 0, 100)

    def measure(self, queries: np.ndarray, images: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        distances = np.empty(candidates.shape)
        pixels = images[0].size
        for part in batches(candidates.shape[1], pixels, _BATCH_PIXELS):
            for batch in batches(len(queries), pixels * (part.stop - part.start), _BATCH_PIXELS):
                needed, places = np.unique(candidates[batch, part], return_inverse=True)
                planes = tangent_planes(images[needed], self.smoothing)
                for row, own in enumerate(tangent_planes(queries[batch], self.smoothing)):
                    distances[batch.start + row, part] = _between_planes(own, planes[places[row]])
        return distances


def _between_planes(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """By the normal equations of the least squares. ``others`` is overwritten."""
    others[:, 0] -= own[0]
    tangents = own[1:]
    cross = (others.reshape(-1, own.shape[1]) @ tangents.T).reshape(len(others), len(own), -1).astype(float)
    gram = np.einsum("nip,njp->nij", others, others, optimize=True).astype(float)
    # Projecting the query's tangents out of everything leaves a system in the reference's alone.
    ridge = _RIDGE * np.eye(len(tangents))
    gram -= cross @ np.linalg.inv(tangents @ tangents.T + ridge) @ cross.swapaxes(1, 2)
    explained = gram[:, :1, 1:] @ np.linalg.solve(gram[:, 1:, 1:] + ridge, gram[:, 1:, :1])
    return np.sqrt(np.maximum(gram[:, 0, 0] - explained[:, 0, 0], 0))
