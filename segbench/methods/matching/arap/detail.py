"""What a mesh cannot hold: the steps in a flow where one surface passes in front of another."""

from functools import partial

import cv2
import numpy as np

from segbench.methods.matching.peers.optical_flow import inverse_search
from segbench.methods.matching.pictures import grey, pixel_grid

_search = partial(inverse_search, patch=8, stride=3, smoothness=20, iterations=5)
#: The search also fits noise, so it must bring the pictures' difference below this share of the mesh's.
GAIN = 0.85


def add_detail(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, str]:
    """The mesh's flow, corrected pixel by pixel by dense inverse search, and which model it came from.

    Where rigid layers slide over each other, a mesh only smears their edges. So the search also runs without
    it, and wins if it explains the pictures better. Where neither does much better, the mesh stands alone.
    """
    first, second, grid = grey(reference), grey(target), pixel_grid(reference.shape)
    rest = _search(first, _pulled(second, grid + flow))
    flows = {
        "mesh": flow,
        "corrected": rest + _pulled(flow, grid + rest),
        "search": _search(first, _pulled(second, grid)),
    }

    def error(model: str) -> float:
        difference = float(np.abs(_pulled(second, grid + flows[model]) - first).mean())
        return GAIN * difference if model == "mesh" else difference

    model = min(flows, key=error)
    return flows[model], model


def _pulled(image: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return cv2.remap(image, ends, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
