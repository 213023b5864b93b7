"""What the co-segmentation methods share: superpixels, and the choice of the object among their classes."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from skimage.segmentation import slic

from segbench.formats.images import as_rgb
from segbench.methods.segmentation.scaling import resized, template_view
from segbench.tasks.base import Extras


@dataclass(frozen=True)
class Superpixels:
    """A shrunken RGB picture, and the superpixel of each of its pixels, numbered from 0."""

    image: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, side: int, count: int, compactness: float) -> "Superpixels":
        """About ``count`` SLIC superpixels of the picture, brought to ``side`` px on its longer side."""
        small = as_rgb(resized(image, side / max(image.shape[:2])).image)
        lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
        # SLIC rescales its input to a range of 1, which is undone so that compactness is in units of Lab.
        spread = max(float(np.ptp(lab)), 1)
        labels = slic(lab, count, compactness / spread, max_num_iter=5, convert2lab=False, start_label=0)
        return cls(small, labels)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sums of (H, W) or (H, W, C) values over each superpixel: (superpixels, C)."""
        return pooling(self.labels, self.count) @ values.reshape(self.labels.size, -1)

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def areas(self) -> np.ndarray:
        return np.bincount(self.labels.ravel())


@dataclass(frozen=True)
class Example:
    """The template's superpixels, and how many pixels of each lie on the object."""

    superpixels: Superpixels
    inside: np.ndarray

    @classmethod
    def of(
        cls, template: np.ndarray, mask: np.ndarray, side: int, count: int, compactness: float
    ) -> "Example":
        """The template is cropped to a margin of about the object's size, so that a small one is not lost."""
        view = template_view(template, mask, smallest=200, largest=200, margin=160)
        superpixels = Superpixels.of(view.image, side, count, compactness)
        cover = resized(view.mask.astype(np.float32), side / max(view.mask.shape)).image
        return cls(superpixels, superpixels.sums(cover)[:, 0])

    def object_classes(self, classes: np.ndarray, count: int) -> np.ndarray:
        """Which of ``count`` classes are the object: those whose union best matches the mask, by Jaccard.

        The best union is always a run of the classes in order of their share inside the mask.
        """
        inside = np.bincount(classes, self.inside, count)
        areas = np.bincount(classes, self.superpixels.areas, count)
        order = np.argsort(-inside / np.maximum(areas, 1), kind="stable")
        jaccards = np.cumsum(inside[order]) / (inside.sum() + np.cumsum((areas - inside)[order]) + 1e-9)
        return order[: jaccards.argmax() + 1]


def pooling(labels: np.ndarray, count: int) -> sparse.csr_array:
    """The (count, pixels) matrix that sums values by label."""
    ones = np.ones(labels.size, np.float32)
    return sparse.csr_array((ones, (labels.ravel(), np.arange(labels.size))), shape=(count, labels.size))


def as_prediction(
    chosen: np.ndarray, picture: Superpixels, shape: tuple[int, ...]
) -> tuple[np.ndarray, Extras]:
    """The full-size mask of the chosen superpixels, with its outcome."""
    mask = cv2.resize(chosen[picture.labels] * np.uint8(255), (shape[1], shape[0])) > 127
    return mask, {"outcome": "found" if mask.any() else "no match"}
