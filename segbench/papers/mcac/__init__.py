"""The figures, tables and claims of the MCAC paper."""

from segbench.papers.mcac import (
    batch,
    cases,
    comparison,
    contour,
    invariance,
    noise,
    occlusion,
    search,
    shape,
    tolerance,
)
from segbench.papers.mcac.measuring import PRINTED, variant
from segbench.papers.study import Chapter, Study

_INTRODUCTION = (
    "Wang, Yeung and Chan, Matching-constrained active contours with affine-invariant shape prior, Computer "
    "Vision and Image Understanding, 2015. MCAC matches SIFT points to get a start, and an active contour "
    "then moves the template's outline onto the picture's edges. The paper's photographs come from "
    "Mikolajczyk's pictures, the Caltech archive and ETHZ Toys. Generated leaves and other public sets stand "
    "in for them, so a claim about how the method behaves can be tested, but a score cannot be compared with "
    "the paper's. Verdicts are on our mcac at its defaults, and the bounds that decide them are ours. Where "
    "one fails, we undo our departures from the paper, or change what it leaves open, to find the cause."
)
_TERMS = {
    "J": "The Jaccard index: the area that the found and the true mask share, over that of their union.",
    "start": "MCAC's initial contour: the template's outline under the affine map that matching finds.",
    "gain": "The final J less the start's: what the active contour adds.",
    "printed matching": "MCAC's matching without our departures: plain SIFT, the strongest points, and the "
    f"normalised energy of Eq. 11. It is {variant(**PRINTED)}.",
    "g": "The edge indicator, which is near 0 on an edge and near 1 elsewhere. Its blur sets how far an edge "
    "draws the contour.",
    "GAC": "The geodesic active contour, whose energy is the integral of g along the contour.",
    "Chan-Vese": "The energy that asks for one grey level or colour inside the contour and another outside.",
    "tier": "How hard a generated scene is: paper, easy, medium, hard or extreme. Tilt, blur, noise, bending "
    "and occlusion grow with it.",
    "SIFT centres": "The shape model is a sum of Gaussians. Their centres are the template's interior SIFT "
    "points, as in most of the paper, or a dense grid, as in its section 5.7 and in mcac by default.",
    "sigma": "The width of the shape model's Gaussians, in pixels.",
    "NAME:key=value": "A method or dataset with a setting changed, as `segbench run` takes it.",
}


def reproduce(study: Study) -> Chapter:
    """Measure and draw everything, section by section."""
    study.explain(_TERMS)
    parts = shape, invariance, search, cases, contour, noise, occlusion, comparison, batch, tolerance
    sections = [part.reproduce(study) for part in parts]
    return Chapter.of("MCAC", _INTRODUCTION, [([study.departures("segmentation", "mcac")], []), *sections])
