"""The tables, figures and claims of the DDM paper."""

from segbench.papers.ddm import colour, digits, silhouettes
from segbench.papers.study import Chapter, Study

_INTRODUCTION = (
    "Liu, Zhang, Huang and Tan, Deformable object matching via deformation decomposition based 2D label MRF, "
    "CVPR 2014. Only USPS is the paper's own data. Its silhouettes and colour pairs are not public, and "
    "generated ones stand in for them: there an order of methods can be tested, but a score cannot be "
    "compared with the paper's. The rivals are reimplementations. The bounds that decide each verdict are "
    "ours, and stand in its evidence."
)


def reproduce(study: Study) -> Chapter:
    """Measure and draw everything, in the order of the paper's section 5."""
    return Chapter.of("DDM", _INTRODUCTION, [part.reproduce(study) for part in (silhouettes, colour, digits)])
