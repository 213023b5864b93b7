"""The floor for every method: the object has not moved."""

import cv2
import numpy as np

from segbench.methods.registry import method


@method("segmentation", kind="ours")
def copy_mask(template: np.ndarray, mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The template's mask, unmoved; stretched with the frame if the pictures differ in size."""
    return cv2.resize(mask.astype(np.uint8) * np.uint8(255), image.shape[1::-1]) > 127
