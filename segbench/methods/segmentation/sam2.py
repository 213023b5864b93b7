"""``sam2``: SAM 2.1 off the shelf."""

import numpy as np

from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.networks.sam2 import MODEL, Encoded
from segbench.methods.registry import method
from segbench.tasks.base import Predictor


@method(
    "segmentation",
    kind="library",
    citation="Ravi et al., SAM 2: Segment Anything in Images and Videos, ICLR 2025",
    departures=[
        "Each picture follows the template directly, with no memory of other frames",
        "The network may not declare the object absent, unless present=false",
    ],
    **PRETRAINED,
)
def sam2(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    model: str = MODEL,
    size: int = 1024,
    present: bool = True,
) -> Predictor:
    """SAM 2.1, which tracks the template's mask into the picture as into a video's next frame.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    size : the side of the square that pictures are resized to, a multiple of 32. It was trained at 1024.
    present : take the object to be in the picture, whatever the network's occlusion score says.
    """
    track = Encoded(template, size, model).tracker(mask)

    def predict(image: np.ndarray) -> np.ndarray:
        found = track(Encoded(image, size, model))
        return (found.best > 0) & (present or found.presence > 0)

    return predict
