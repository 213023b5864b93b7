"""``dinov2``: a linear model on pretrained patch features."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from segbench.methods.networks.dinov2 import CITATION, MODEL, patch_features
from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.registry import method
from segbench.ranges import check_real
from segbench.tasks.base import Predictor

PATCHES, BLOCKS, RIDGE, THRESHOLD = 1050, 10, 0.3, 0.4


@method("segmentation", kind="library", citation=CITATION, **PRETRAINED)
def dinov2(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = PATCHES,
    blocks: int = BLOCKS,
    ridge: float = RIDGE,
    threshold: float = THRESHOLD,
) -> Predictor:
    """A linear model of the template's mask on pretrained DINOv2 features.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    patches : about how many patches a picture is resized to.
    blocks : how many of the network's blocks to run.
    ridge : the penalty on the linear model's weights.
    threshold : what a pixel must score, as a share of the picture's highest score.
    """
    check_real("ridge", ridge, 1e-6, 1e6)
    check_real("threshold", threshold, 0, 1)
    likeness = likeness_model(template, mask, model=model, patches=patches, blocks=blocks, ridge=ridge)
    return lambda image: strongest_pieces(likeness(image), threshold)


def likeness_model(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = PATCHES,
    blocks: int = BLOCKS,
    ridge: float = RIDGE,
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a picture to each pixel's likeness to the object, which is 1 at its highest.

    It is a ridge regression of the share of each patch that the mask covers. A small or changed object scores
    low throughout, hence the scaling.
    """
    features = partial(patch_features, patches=patches, blocks=blocks, model=model)
    grid = features(template)
    cover = cv2.resize(mask.astype(np.float32), grid.shape[1::-1], interpolation=cv2.INTER_AREA).ravel()
    rows = grid.reshape(len(cover), -1)
    weights = np.linalg.solve(rows.T @ rows + ridge * np.eye(rows.shape[1]), rows.T @ cover)

    def likeness(image: np.ndarray) -> np.ndarray:
        share = (features(image) @ weights).astype(np.float32)
        share = cv2.resize(share, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        return share / max(share.max(), 1e-6)

    return likeness


def strongest_pieces(scores: np.ndarray, threshold: float, least: float = 0.5) -> np.ndarray:
    """The pieces above the threshold whose summed excess over it is more than ``least`` of the greatest."""
    excess = (scores - threshold).clip(0)
    _, pieces = cv2.connectedComponents((excess > 0).astype(np.uint8))
    mass = np.bincount(pieces.ravel(), excess.ravel())
    return (mass > least * mass.max())[pieces]
