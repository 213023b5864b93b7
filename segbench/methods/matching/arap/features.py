"""Sparse matches between two photographs, which give a start where the motion is large."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from segbench.methods.matching.pictures import grey, pixel_grid, resize

RATIO = 0.8  #: Lowe's test
LEAST_ON_PLANE = 10
COARSE = 4  #: the pixels along each side of one of `feature_flows`


def feature_matches(
    reference: np.ndarray, target: np.ndarray, side: int = 400, most: int = 800
) -> tuple[np.ndarray, np.ndarray]:
    """Matched SIFT points x + iy of two pictures, in units of the reference's long side.

    The ``most`` strongest are looked for, with that side reduced to ``side`` pixels.
    """
    long_side = max(reference.shape[:2])
    zoom = min(1.0, side / long_side)
    (sources, first), (ends, second) = (_features(image, zoom, most) for image in (reference, target))
    if min(len(sources), len(ends)) < 2:
        return np.empty(0, complex), np.empty(0, complex)
    pairs = cv2.BFMatcher().knnMatch(first, second, k=2)
    good = [best for best, runner_up in pairs if best.distance < RATIO * runner_up.distance]
    unit = zoom * long_side
    return sources[[m.queryIdx for m in good]] / unit, ends[[m.trainIdx for m in good]] / unit


def feature_flows(reference: np.ndarray, target: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Coarse flows, forward and backward, in which each pixel moves as the nearest match does, if any."""
    sources, ends = feature_matches(reference, target, side=720, most=3000)
    if not len(sources):
        return [], []
    shape = [-(-length // COARSE) for length in reference.shape[:2]]
    sources, ends = (max(shape) * np.column_stack([points.real, points.imag]) for points in (sources, ends))
    forward, backward = (
        (stop - start)[KDTree(start).query(pixel_grid(tuple(shape)) + 0.5)[1]].astype(np.float32)
        for start, stop in ((sources, ends), (ends, sources))
    )
    return [forward], [backward]


def plane_flow(reference: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """The flow of the homography that most matches agree with, if the whole reference stays in front."""
    matches = feature_matches(reference, target, side=720, most=3000)
    if len(matches[0]) < LEAST_ON_PLANE:
        return None
    side = max(reference.shape[:2])
    sources, ends = (side * np.column_stack([points.real, points.imag]) - 0.5 for points in matches)
    homography, agree = cv2.findHomography(sources, ends, cv2.USAC_MAGSAC, 0.005 * side)
    if homography is None or agree.sum() < LEAST_ON_PLANE:
        return None
    grid = pixel_grid(reference.shape)
    if (grid @ homography[2, :2] + homography[2, 2]).min() < 0.1 * homography[2, 2]:
        return None
    return cv2.perspectiveTransform(grid, homography) - grid


def _features(image: np.ndarray, zoom: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    brightness = grey(image) if image.shape[2] == 3 else image[..., 0]
    small = resize(brightness, tuple(max(1, round(zoom * length)) for length in image.shape[:2]))
    sift = cv2.SIFT_create(most, contrastThreshold=0.02)
    points, descriptors = sift.detectAndCompute(cv2.convertScaleAbs(small, alpha=255), None)
    return np.array([complex(*point.pt) + 0.5 + 0.5j for point in points]), descriptors
