"""The edge indicator of geodesic active contours."""

import cv2
import numpy as np


def edge_indicator(image: np.ndarray, blur: float = 1.5) -> np.ndarray:
    """g = 1 / (1 + m / mean m): float32 in (0, 1], and small on strong edges.

    m is the squared gradient of a grey or colour picture, summed over its channels, after a Gaussian
    blur of ``blur`` pixels. Dividing by its mean makes g independent of the picture's contrast.
    """
    smooth = np.asarray(image, np.float32)
    if blur > 0:
        smooth = cv2.GaussianBlur(smooth, (0, 0), blur)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    squared = (across * across + down * down).reshape(*smooth.shape[:2], -1)
    strength = squared @ np.ones(squared.shape[2], np.float32)
    return 1 / (1 + strength / max(float(strength.mean()), 1e-12))
