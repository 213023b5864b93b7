"""``dino-arap``: arap, with pretrained features for the pairs that colours cannot match."""

import numpy as np

from segbench.methods.matching.arap.descriptors import Likeness, Trust
from segbench.methods.matching.arap.elasticity import Material
from segbench.methods.matching.arap.method import match_plainly
from segbench.methods.networks.dinov2 import CITATION, MODEL, patch_features
from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.registry import method
from segbench.tasks.base import Extras

LEAST_SUPPORT = 0.2  #: above arap's: here a faint match by colours has a better alternative
POSES = 3
#: The material yields, so that an object and its background may part.
MATERIAL = Material(shear=0.5, scale=0.5, bend=0.5, strain_limit=0.2, bend_limit=0.2)
TRUST = Trust(0.03, rivalry=0.5, reach=(6.0, 1.5), material=MATERIAL, caution=10)


@method("matching", kind="ours", citation=CITATION, **PRETRAINED)
def dino_arap(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    model: str = MODEL,
    patches: int = 1200,
    max_turn: float = 90.0,
    stiffness: float = 1.0,
) -> tuple[np.ndarray, Extras]:
    """The mesh of arap, drawn by DINOv2's features where the pictures show different objects.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    patches : about how many patches a picture is resized to.
    max_turn : the largest turn of the whole object to look for, in degrees from 0 to 180.
    stiffness : scales the cost of deforming, from 0.01 to 100.
    """
    flow, extras = match_plainly("dino-arap", reference, target, max_turn, stiffness, True, LEAST_SUPPORT)
    if flow is not None:
        return flow, extras
    first, second = (patch_features(image, patches=patches, model=model) for image in (reference, target))
    likeness = Likeness(first, second, TRUST)
    fits = [likeness.fit(pose, stiffness) for pose in likeness.poses(POSES, np.radians(max_turn))]
    _, places = max(fits, key=lambda fit: fit[0])
    return likeness.flow(places, reference.shape, target.shape), {**extras, "model": "features"}
