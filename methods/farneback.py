"""A matching method in the plain form. Try: segbench run deform -m methods/farneback.py:window=25"""

import cv2
import numpy as np

import segbench


@segbench.method("matching")
def farneback(reference, target, *, window=15, levels=3):
    """OpenCV's Farneback optical flow."""
    # The two pictures may differ in size, and may be grey or RGB.
    height, width = np.maximum(reference.shape[:2], target.shape[:2])

    def prepared(picture):
        grey = np.atleast_3d(picture).mean(axis=2)
        padding = (0, height - grey.shape[0]), (0, width - grey.shape[1])
        return (np.pad(grey, padding, mode="edge") * 255).astype(np.uint8)

    flow = cv2.calcOpticalFlowFarneback(
        prepared(reference), prepared(target), None, 0.5, levels, window, 3, 5, 1.1, 0
    )
    return flow[: reference.shape[0], : reference.shape[1]]
