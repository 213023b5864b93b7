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

PATCHES, BLOCKS, RIDGE = 1050, 9, 0.1
#: A small or changed object may never reach the threshold, which therefore yields to this share of the peak.
PEAK_SHARE = 0.6


@method("segmentation", kind="library", citation=CITATION, **PRETRAINED)
def dinov2(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = PATCHES,
    blocks: int = BLOCKS,
    ridge: float = RIDGE,
    threshold: float = 0.5,
) -> Predictor:
    """A linear model of the template's mask on pretrained DINOv2 features.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    patches : about how many patches a picture is resized to.
    blocks : how many of the network's blocks to run.
    ridge : the penalty on the linear model's weights.
    threshold : the share of a patch that the model must give to the object.
    """
    check_real("ridge", ridge, 1e-6, 1e6)
    check_real("threshold", threshold, 0, 1)
    share_of = share_model(template, mask, model=model, patches=patches, blocks=blocks, ridge=ridge)
    return lambda image: strongest_pieces(share_of(image), threshold)


def share_model(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = PATCHES,
    blocks: int = BLOCKS,
    ridge: float = RIDGE,
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a picture to the object's share of the patch round each pixel, by ridge regression."""
    features = partial(patch_features, patches=patches, blocks=blocks, model=model)
    grid = features(template)
    cover = cv2.resize(mask.astype(np.float32), grid.shape[1::-1], interpolation=cv2.INTER_AREA).ravel()
    rows = grid.reshape(len(cover), -1)
    weights = np.linalg.solve(rows.T @ rows + ridge * np.eye(rows.shape[1]), rows.T @ cover)

    def share_of(image: np.ndarray) -> np.ndarray:
        share = (features(image) @ weights).astype(np.float32)
        return cv2.resize(share, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)

    return share_of


def strongest_pieces(share: np.ndarray, threshold: float = 0.5) -> np.ndarray:
    """The pieces above the threshold that have over half the weight of the strongest."""
    excess = (share - min(threshold, PEAK_SHARE * share.max())).clip(0)
    _, pieces = cv2.connectedComponents((excess > 0).astype(np.uint8))
    mass = np.bincount(pieces.ravel(), excess.ravel())
    return (mass > mass.max() / 2)[pieces]
