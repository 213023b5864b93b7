"""The ``mcac`` method: its parameters, and the preparation of a template."""

from functools import partial
from typing import Literal

import numpy as np

from segbench.methods.registry import method
from segbench.methods.segmentation.mcac.registration import (
    FEWEST_POINTS,
    MOST_POINTS,
    interior_features,
    one_per_place,
)
from segbench.methods.segmentation.mcac.segmenter import Segmenter, no_mask
from segbench.methods.segmentation.mcac.training import dense_centres, train_shape
from segbench.methods.segmentation.scaling import template_view
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Predictor


@method(
    "segmentation",
    kind="reimplementation",
    citation="Wang, Yeung and Chan, Matching-constrained active contours with affine-invariant shape prior, "
    "Computer Vision and Image Understanding, 2015",
    departures=[
        "The gradients of Eq. 16-19 are corrected, and steps are whitened so that A and b move alike.",
        "A and b are projected jointly, with Newton steps back to the constraint.",
        "The Gaussians of the matching energy are not normalised (normalise=true restores this).",
        "The shape is trained by L-BFGS (optimiser=gradient restores plain descent).",
        "Descriptors are RootSIFT, and only the most distinctive points enter the linear programme "
        "(distinctive=false restores SIFT, and takes the strongest points).",
        "The kernels lie on a grid, as in the paper's section 5.7 only (centres=sift is its usual choice).",
        "A pose that fewer than three features agree with gives an empty mask (support=0 keeps it).",
        "The paper gives no edge indicator, blur, tolerance, matching cost or width of the Gaussians.",
    ],
)
def mcac(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    centres: Literal["dense", "sift"] = "dense",
    sigma: float = 0.0,
    optimiser: Literal["lbfgs", "gradient"] = "lbfgs",
    training_steps: int = 40,
    points: int = 30,
    distinctive: bool = True,
    stiffness: float = 0.05,
    fit: Literal["least-squares", "ransac"] = "least-squares",
    normalise: bool = False,
    support: int = 3,
    energy: Literal["geodesic", "mean-geodesic", "chan-vese"] = "geodesic",
    blur: float = 0.5,
    tolerance: float = 0.05,
    iterations: int = 200,
    displace: float = 0.0,
) -> Predictor:
    """Matching-constrained active contour with an affine-invariant shape prior.

    Parameters
    ----------
    centres : the shape model's kernels lie on a grid (section 5.7) or on the interior SIFT points.
    sigma : their width in working pixels; 0 chooses it by the paper's rule (section 5.1).
    optimiser, training_steps : how the shape model is trained, and for how long.
    points : how many template points enter the locally affine matching.
    distinctive : those whose best match stands out most, by RootSIFT; else the strongest, by plain SIFT.
    stiffness : that matching's cost for a pixel's departure from the locally affine.
    fit : how the first pose is fitted to its matches. The paper uses least squares.
    normalise : make each point's Gaussians in the matching energy sum to 1, as in Eq. 11.
    support : with fewer features than this agreeing with the initial pose, the outcome is "no match".
    energy : what the contour minimises: the integral of g, its mean, or the Chan-Vese energy.
    blur : the smoothing of the edge indicator g, in working pixels.
    tolerance : the share of the initial matching score that the contour may give up, so that
        tau = (1 - tolerance) * E. At 1 the contour is unconstrained.
    iterations : the most steps that the contour tries; 0 returns the initial mask.
    displace : spoil the initial pose by a random affine map that moves the contour by this share of its
        radius. This is for testing the contour stage from a poor start.
    """
    check_real("sigma", sigma, 0, 100)
    check_whole("training_steps", training_steps, 1, 100_000)
    check_whole("points", points, FEWEST_POINTS, MOST_POINTS)
    check_real("stiffness", stiffness, 0, 100)
    check_whole("support", support, 0, MOST_POINTS)
    check_real("blur", blur, 0, 100)
    check_real("tolerance", tolerance, 0, 1)
    check_whole("iterations", iterations, 0, 100_000)
    check_real("displace", displace, 0, 0.5)
    view = template_view(template, mask)
    features = interior_features(view.image, view.mask, root=distinctive)
    places = features.points[one_per_place(features.points)]
    if len(places) < FEWEST_POINTS:
        return partial(no_mask, "too few features in the template")
    kernels = dense_centres(view.mask) if centres == "dense" else places
    shape = train_shape(view.mask, kernels, sigma=sigma, steps=training_steps, optimiser=optimiser).model
    if not shape.outline:
        return partial(no_mask, "empty shape model")
    return Segmenter(
        view,
        features,
        shape,
        points,
        stiffness,
        fit,
        normalise,
        energy,
        blur,
        tolerance,
        iterations,
        support,
        distinctive,
        displace,
    )
