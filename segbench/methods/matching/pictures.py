"""What every matching method needs of pictures and flows: kinds, sizes and distance maps."""

from dataclasses import dataclass

import cv2
import numpy as np

from segbench.formats.images import LUMA
from segbench.methods.depth import depth_in


def grey(image: np.ndarray) -> np.ndarray:
    """The picture's brightness, float32 (H, W)."""
    image = np.asarray(image, np.float32)
    return image if image.ndim == 2 else image @ LUMA


def looks_like_silhouette(image: np.ndarray) -> bool:
    """Whether the picture is black and white, apart from a soft edge between the two.

    A method may be handed a resized silhouette. The metrics ask for nothing but 0 and 1.
    """
    if image.ndim == 3 and np.abs(image[..., 1:] - image[..., :1].astype(np.float32)).max() > 0.1:
        return False
    values = grey(image)
    between = (values > 0.1) & (values < 0.9)
    if not between.any():
        return True
    edge = cv2.morphologyEx((values > 0.5).astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return bool(between.mean() < 0.25 and edge[between].mean() > 0.9)


def signed_distance(silhouette: np.ndarray, clip: float = np.inf) -> np.ndarray:
    """Each pixel's distance to the outline, positive inside, within +-``clip``; float32.

    The outline runs between pixels, so those beside it have +-0.5. Without an outline, the distance is the
    picture's diagonal.
    """
    mask = grey(silhouette) > 0.5
    inside, outside = depth_in(mask), depth_in(~mask)
    limit = min(float(clip), float(np.hypot(*mask.shape)))
    return np.clip(np.where(mask, inside - 0.5, 0.5 - outside), -limit, limit)


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The picture at ``shape[:2]``, float32: averaged over areas when it shrinks, else interpolated."""
    image = np.ascontiguousarray(image, np.float32)
    height, width = shape[:2]
    if image.shape[:2] == (height, width):
        return image
    if image.ndim == 3 and image.shape[2] > 4:  # more channels than OpenCV averages
        return np.dstack([resize(image[..., c : c + 4], shape) for c in range(0, image.shape[2], 4)])
    shrinks = height * width < image.shape[0] * image.shape[1]
    resized = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )
    return resized.reshape(height, width, *image.shape[2:])


def resize_flow(flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The flow between the same two pictures once both are resized to ``shape[:2]``."""
    return resize(flow, shape) * np.array([shape[1] / flow.shape[1], shape[0] / flow.shape[0]], np.float32)


def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """The coordinates (x, y) of every pixel, float32 (H, W, 2)."""
    x, y = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)
    return np.stack(np.meshgrid(x, y), axis=-1)


def pulled(image: np.ndarray, ends: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The picture's values at the points ``ends`` (H, W, 2). Its outermost pixels continue beyond it."""
    values = cv2.remap(image, ends, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(*ends.shape[:2], *image.shape[2:])


def within(ends: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which of the points ``ends`` (H, W, 2) lie between the pixels of a picture of ``shape``."""
    x, y = ends[..., 0], ends[..., 1]
    return (x >= 0) & (x <= shape[1] - 1) & (y >= 0) & (y <= shape[0] - 1)


def pad(image: np.ndarray, rows: tuple[int, int], columns: tuple[int, int], silhouette: bool) -> np.ndarray:
    """The picture continued past its border: by background for a silhouette, else by its outermost pixels."""
    widths = [rows, columns, (0, 0)][: image.ndim]
    return np.pad(image, widths) if silhouette else np.pad(image, widths, mode="edge")


@dataclass(frozen=True)
class Canvas:
    """A pair brought to one shape by `common_canvas`. Match these two pictures, then `restore` the flow.

    Attributes
    ----------
    reference, target : float32, of one shape: (H, W), or (H, W, 3) if both are in colour.
    silhouette : both are silhouettes.
    shape : the original reference's height and width.
    stretch : the size in x and y of a canvas pixel, in pixels of the original target.
    """

    reference: np.ndarray
    target: np.ndarray
    silhouette: bool
    shape: tuple[int, ...]
    stretch: tuple[float, float] = (1.0, 1.0)

    def restore(self, flow: np.ndarray) -> np.ndarray:
        """A flow on the canvas, or on a resized canvas, as one from the original reference to its target."""
        flow = resize_flow(flow, self.reference.shape)[: self.shape[0], : self.shape[1]]
        if self.stretch == (1.0, 1.0):
            return flow
        centres = pixel_grid(self.shape) + 0.5
        return (centres + flow) * np.array(self.stretch, np.float32) - centres


def common_canvas(reference: np.ndarray, target: np.ndarray) -> Canvas:
    """Bring a pair to one size and one number of channels.

    A target of another size is either another crop at the same scale, or the same view at another scale.
    So either both pictures are padded at the right and bottom, or the target is stretched over the
    reference: whichever leaves the two more alike.
    """
    silhouette = looks_like_silhouette(reference) and looks_like_silhouette(target)
    if silhouette or reference.ndim != target.ndim:
        reference, target = grey(reference), grey(target)
    reference, target = (np.ascontiguousarray(image, np.float32) for image in (reference, target))
    shape = reference.shape[:2]
    if reference.shape == target.shape:
        return Canvas(reference, target, silhouette, shape)
    height, width = np.maximum(shape, target.shape[:2])
    first, second = (
        pad(image, (0, height - image.shape[0]), (0, width - image.shape[1]), silhouette)
        for image in (reference, target)
    )
    stretched = resize(target, shape)
    if _mismatch(first, second) <= _mismatch(reference, stretched):
        return Canvas(first, second, silhouette, shape)
    stretch = target.shape[1] / shape[1], target.shape[0] / shape[0]
    return Canvas(reference, stretched, silhouette, shape, stretch)


def _mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """The difference of two pictures relative to their sum, so that empty margins do not count."""
    return float(np.abs(first - second).sum() / max((first + second).sum(), 1e-9))
