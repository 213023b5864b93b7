"""Working resolutions, so that a method's time and its settings in pixels hold at any size of picture.

Affine maps are 3x3 (2x3 is accepted) and act on (x, y), with pixel centres at whole numbers.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from segbench.errors import InputError

#: Pictures are not shrunk below the first of these areas, nor enlarged beyond the second, nor searched
#: at more than the third.
_SMALL, _ENLARGED, _LARGE = 250_000, 1_000_000, 13_000_000


@dataclass(frozen=True)
class View:
    """A picture, or a part of one, at a working resolution.

    Attributes
    ----------
    image : the working picture.
    to_full : the map from its pixels to the original's.
    full_shape : the original's height and width.
    """

    image: np.ndarray
    to_full: np.ndarray
    full_shape: tuple[int, int]

    @property
    def scale(self) -> float:
        """Working pixels per original pixel."""
        return float(1 / np.sqrt(self.to_full[0, 0] * self.to_full[1, 1]))


@dataclass(frozen=True)
class TemplateView(View):
    """A template cropped to its object, with its mask at the working and the original resolution."""

    mask: np.ndarray
    full_mask: np.ndarray

    def carry(self, affine: np.ndarray, picture: View) -> np.ndarray:
        """The full-resolution mask in the picture, given the map between the two working pictures."""
        between = picture.to_full @ homogeneous(affine) @ np.linalg.inv(self.to_full)
        return warp_mask(self.full_mask, between, picture.full_shape)


def resized(image: np.ndarray, scale: float) -> View:
    """The whole picture at about ``scale`` times its size."""
    height, width = image.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    x, y = width / size[0], height / size[1]
    if size != (width, height):
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return View(image, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]), (height, width))


def template_view(
    template: np.ndarray, mask: np.ndarray, *, smallest: float = 100, largest: float = 280, margin: int = 24
) -> TemplateView:
    """Crop the template to its object and ``margin`` working pixels round it.

    The object's size, the root of its bounding box's area, is brought between ``smallest`` and
    ``largest``, though it is never more than doubled.
    """
    mask = np.asarray(mask, bool)
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if width == 0:
        raise InputError("the template's mask is empty.")
    size = np.sqrt(width * height)
    scale = min(float(np.clip(size, smallest, largest) / size), 2.0)
    border = int(np.ceil(margin / scale))
    x, y = max(left - border, 0), max(top - border, 0)
    window = np.s_[y : top + height + border, x : left + width + border]
    view = resized(np.ascontiguousarray(template[window]), scale)
    cover = resized(mask[window].astype(np.float32), scale).image
    to_full = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ view.to_full
    return TemplateView(view.image, to_full, mask.shape[:2], cover >= cover.max() / 2, mask)


def picture_view(image: np.ndarray, template: View) -> View:
    """The picture at the template's working scale, as far as its size allows."""
    return resized(image, picture_scales(image.shape, template)[-1])


def picture_scales(shape: tuple[int, ...], template: View) -> list[float]:
    """Scales at which to search a picture, coarse to fine, for a method that knows when it has succeeded.

    The last is that of `picture_view`. Each is a third of the next, down to about a quarter megapixel.
    """
    area = shape[0] * shape[1]
    lowest = min(np.sqrt(_SMALL / area), 1)
    highest = min(max(np.sqrt(_ENLARGED / area), 1), np.sqrt(_LARGE / area))
    scales = [float(np.clip(template.scale, lowest, highest))]
    while area * (scales[0] / 3) ** 2 >= _SMALL / 2:
        scales.insert(0, scales[0] / 3)
    return scales


def homogeneous(affine: np.ndarray) -> np.ndarray:
    """A 2x3 or 3x3 affine map as 3x3."""
    return np.vstack([affine[:2], [0.0, 0.0, 1.0]])


def map_points(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., 2) under an affine map."""
    return points @ affine[:2, :2].T + affine[:2, 2]


def warp_mask(mask: np.ndarray, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels of a picture of ``shape`` that the mask covers under an affine map; none if it is flat."""
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:2, :2])) < 1e-12:
        return np.zeros(shape[:2], bool)
    cover = mask.astype(np.uint8) * np.uint8(255)
    return cv2.warpAffine(cover, affine[:2].astype(float), (shape[1], shape[0]), flags=cv2.INTER_LINEAR) > 127
