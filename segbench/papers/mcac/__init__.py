"""The figures, tables and claims of the MCAC paper, measured on generated leaves."""

from segbench.papers.mcac import (
    batch,
    cases,
    comparison,
    invariance,
    robustness,
    search,
    shape,
    tolerance,
)
from segbench.papers.study import Chapter, Study

_INTRODUCTION = (
    "Wang, Yeung and Chan, Matching-constrained active contours with affine-invariant shape prior, Computer "
    "Vision and Image Understanding, 2015. None of the paper's pictures is used here: generated leaves stand "
    "in for them. So a claim about how the method behaves can be tested, but a score cannot be compared "
    "with the paper's. J is the Jaccard index. The bounds that decide each verdict are ours, and stand in "
    "its evidence."
)


def reproduce(study: Study) -> Chapter:
    """Measure and draw everything, section by section."""
    parts = shape, invariance, search, cases, robustness, comparison, batch, tolerance
    return Chapter.of("MCAC", _INTRODUCTION, [part.reproduce(study) for part in parts])
