"""How far each pixel of a mask lies from the background."""

import cv2
import numpy as np


def depth_in(mask: np.ndarray) -> np.ndarray:
    """The exact Euclidean distance of each pixel to the nearest that is off ``mask``; float32."""
    # The last bit of Intel's version depends on where the array lies in memory, so runs would differ.
    used = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    finally:
        cv2.ipp.setUseIPP(used)
