"""Resampling. Affine maps are 3x3 and act on (x, y); a picture's border is continued outwards."""

import cv2
import numpy as np

from segbench.methods.segmentation.scaling import View, resized


def warped(layer: np.ndarray, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A picture or a mask carried through ``affine`` into a float32 picture of ``shape``."""
    return cv2.warpAffine(
        np.asarray(layer, np.float32), affine[:2], shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    )


def sampled(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The picture at float32 ``places`` (H, W, 2)."""
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """(H, W, 2): each pixel's own place."""
    return cv2.merge(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in shape[1::-1])))


def close_up(image: np.ndarray, points: np.ndarray, margin: float, scale: float) -> View:
    """The part of a picture that holds ``points`` and a margin round them, resized. It is never empty."""
    last = np.array(image.shape[1::-1]) - 1
    x, y = np.clip(points.min(axis=0) - margin, 0, last).astype(int)
    right, bottom = np.clip(points.max(axis=0) + margin, 0, last).astype(int)
    view = resized(image[y : bottom + 1, x : right + 1], scale)
    return View(view.image, np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ view.to_full, image.shape[:2])


def hull(mask: np.ndarray) -> np.ndarray:
    """(N, 2): the corners of a mask's convex hull."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.vstack(outlines)).reshape(-1, 2).astype(float)
