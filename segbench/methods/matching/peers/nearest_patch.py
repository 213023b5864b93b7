"""``dinov2``: each patch goes to the one whose pretrained features are nearest."""

from functools import partial

import cv2
import numpy as np

from segbench.methods.matching.pictures import pixel_grid
from segbench.methods.networks.dinov2 import CITATION, MODEL, patch_features
from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.registry import method
from segbench.tasks.base import Predictor


@method("matching", kind="library", citation=CITATION, **PRETRAINED)
def dinov2(
    reference: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = 1200,
    blocks: int | None = None,
    joined: int = 1,
) -> Predictor:
    """Each patch goes to the target's patch with the nearest DINOv2 features.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    patches : about how many patches a picture is resized to.
    blocks : how many of the network's blocks to run; by default all.
    joined : how many of those, counted from the last, give features.
    """
    features = partial(patch_features, patches=patches, blocks=blocks, joined=joined, model=model)
    source = features(reference)

    def predict(target: np.ndarray) -> np.ndarray:
        found = features(target)
        candidates = found.reshape(-1, found.shape[2]).T
        nearest = np.array([(row @ candidates).argmax(axis=1) for row in source])
        moves = _centres(found, target).reshape(-1, 2)[nearest] - _centres(source, reference)
        # Not interpolated: between a right match and a stray one, every blend is wrong.
        return cv2.resize(moves, reference.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    return predict


def _centres(grid: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The (x, y) in the picture of each patch's centre."""
    steps = np.divide(picture.shape[1::-1], grid.shape[1::-1], dtype=np.float32)
    return (pixel_grid(grid.shape) + 0.5) * steps - 0.5
