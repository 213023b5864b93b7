"""``dino-arap``: arap, with pretrained features for the pairs that colours cannot match."""

import numpy as np

from segbench.methods.matching.arap.method import match_plainly
from segbench.methods.matching.arap.objects import ObjectMatcher
from segbench.methods.networks.dinov2 import CITATION, MODEL, MOST_PATCHES
from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.registry import method
from segbench.ranges import check_whole
from segbench.tasks.base import Extras, Predictor

LEAST_SUPPORT = 0.2  #: above arap's: here a faint match by colours has a better alternative


@method("matching", kind="ours", citation=CITATION, **PRETRAINED)
def dino_arap(
    reference: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = 600,
    max_turn: float = 90.0,
    stiffness: float = 1.0,
    mirror: bool = True,
) -> Predictor:
    """The mesh of arap, drawn by DINOv2's features where the pictures show different objects.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    patches : about how many patches the close-up of an object has.
    max_turn : the largest turn of the whole object to look for, in degrees from 0 to 180.
    stiffness : scales the cost of deforming, from 0.01 to 100.
    mirror : also look for an object that faces the other way.
    """
    check_whole("patches", patches, 1, MOST_PATCHES)
    match_objects = ObjectMatcher(reference, model, patches, np.radians(max_turn), stiffness, mirror)

    def predict(target: np.ndarray) -> tuple[np.ndarray, Extras]:
        flow, extras = match_plainly("dino-arap", reference, target, max_turn, stiffness, True, LEAST_SUPPORT)
        if flow is not None:
            return flow, extras
        flow, found = match_objects(target)
        return flow, {**extras, **found, "model": "features"}

    return predict
