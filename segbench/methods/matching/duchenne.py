"""Matching by curve expansion: exact moves along x and along y in turn."""

from typing import Literal

import numpy as np

from segbench.methods.matching.lattice import check_radius, to_lattice
from segbench.methods.models.curve_expansion import alternate
from segbench.methods.registry import method
from segbench.ranges import check_real, check_whole


@method(
    "matching",
    kind="reimplementation",
    citation="Duchenne, Joulin and Ponce, A graph-matching kernel for object categorization, ICCV 2011",
    departures=[
        "Written from the model's outline, without the paper's text or code.",
        "A node is one element of DDM's lattice, with DDM's data term, and not a region with sparse codes.",
        "Moves run along x and y, as the DDM paper describes the method, and not along diagonals too.",
    ],
)
def duchenne(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    smoothness: float = 0.06,
    crossing: float = 0.5,
    rounds: int = 2,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    size: int = 80,
    radius: int = 20,
) -> tuple[np.ndarray, dict[str, float]]:
    """L1 springs with a crossing penalty, by Ishikawa cuts along x and y in turn.

    Parameters
    ----------
    smoothness : the weight of the L1 difference between neighbours' displacements.
    crossing : the price for each element by which a node passes its neighbour.
    rounds : the most moves along each axis.
    feature, size, radius : the lattice, as for ddm.
    """
    check_radius(radius)
    check_real("smoothness", smoothness, 0, 1000)
    check_real("crossing", crossing, 0, 1000)
    check_whole("rounds", rounds, 1)
    lattice = to_lattice(reference, target, size, feature)
    labels, energy = alternate(lattice.costs(radius), smoothness, crossing, rounds)
    return lattice.full_flow(labels), {"energy": energy}
