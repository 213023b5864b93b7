"""A segmentation method in the two-stage form. Try: segbench run leaves -m methods/colour_model.py"""

import numpy as np
from scipy.ndimage import gaussian_filter

import segbench


@segbench.method("segmentation")
def colour_model(template, mask, *, bins=8, blur=2.0):
    """Keeps the colours that are commoner on the template's object than around it."""

    def cells(picture):
        return np.minimum(picture * bins, bins - 1).astype(int) @ [bins**2, bins, 1]

    # This part runs once for each template.
    inside, outside = (np.bincount(cells(template)[part], minlength=bins**3) for part in (mask, ~mask))
    object_share = inside / (inside + outside + 1)

    def predict(image):
        return gaussian_filter(object_share[cells(image)], blur) > 0.5

    return predict
