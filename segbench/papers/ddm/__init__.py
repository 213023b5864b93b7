"""The tables, figures and claims of the DDM paper."""

from segbench.papers.ddm import colour, digits, real_silhouettes, silhouettes
from segbench.papers.study import Chapter, Study

_INTRODUCTION = (
    "Liu, Zhang, Huang and Tan, Deformable object matching via deformation decomposition based 2D label MRF, "
    "CVPR 2014. Only USPS is the paper's own data. We found no copy of its silhouettes, and could not obtain "
    "the colour pairs of Ling and Jacobs. Generated pairs stand in for them, with real silhouettes of the "
    "same kinds: there an order of methods can be tested, but a score cannot be compared with the paper's. "
    "The rivals are reimplementations. In matching, ddm is the paper's energy under a better optimiser, and "
    "ddm:schedule=full is the method as published; a claim about the latter says so."
)


def reproduce(study: Study) -> Chapter:
    """Measure and draw everything, in the order of the paper's section 5."""
    sections = [part.reproduce(study) for part in (silhouettes, real_silhouettes, colour, digits)]
    return Chapter.of("DDM", _INTRODUCTION, [([study.departures("matching", "ddm")], []), *sections])
