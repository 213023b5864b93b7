"""Sparse matches between two photographs, which start the mesh where the motion is large."""

import cv2
import numpy as np

from segbench.methods.matching.pictures import grey, resize

LONGEST_SIDE = 400
MOST_FEATURES = 800
RATIO = 0.8  #: Lowe's test


def feature_matches(reference: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matched SIFT points x + iy of two pictures, in units of the reference's long side."""
    long_side = max(reference.shape[:2])
    zoom = min(1.0, LONGEST_SIDE / long_side)
    (sources, first), (ends, second) = (_features(image, zoom) for image in (reference, target))
    if min(len(sources), len(ends)) < 2:
        return np.empty(0, complex), np.empty(0, complex)
    pairs = cv2.BFMatcher().knnMatch(first, second, k=2)
    good = [best for best, runner_up in pairs if best.distance < RATIO * runner_up.distance]
    unit = zoom * long_side
    return sources[[m.queryIdx for m in good]] / unit, ends[[m.trainIdx for m in good]] / unit


def _features(image: np.ndarray, zoom: float) -> tuple[np.ndarray, np.ndarray]:
    brightness = grey(image) if image.shape[2] == 3 else image[..., 0]
    small = resize(brightness, tuple(max(1, round(zoom * length)) for length in image.shape[:2]))
    sift = cv2.SIFT_create(MOST_FEATURES, contrastThreshold=0.02)
    points, descriptors = sift.detectAndCompute(cv2.convertScaleAbs(small, alpha=255), None)
    return np.array([complex(*point.pt) + 0.5 + 0.5j for point in points]), descriptors
