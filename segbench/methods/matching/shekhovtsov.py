"""Matching with two coupled layers of displacements, x and y, solved by TRW-S."""

from typing import Literal

import numpy as np

from segbench.methods.matching.lattice import check_radius, to_lattice
from segbench.methods.models.coupled_layers import solve_layers
from segbench.methods.registry import method
from segbench.ranges import check_real, check_whole


@method(
    "matching",
    kind="reimplementation",
    citation="Shekhovtsov, Kovtun and Hlavac, Efficient MRF deformation model for non-rigid image matching, "
    "CVIU 2008",
    departures=[
        "Written from the model's outline, without the paper's text or code.",
        "A node is one element of DDM's lattice, with DDM's data term, and not a block of pixels.",
        "Message passing runs a set number of iterations between the fixings of rows, not to convergence.",
    ],
)
def shekhovtsov(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    smoothness: float = 0.01,
    iterations: int = 4,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    size: int = 80,
    radius: int = 20,
) -> tuple[np.ndarray, dict[str, float]]:
    """Two coupled layers of x and y displacements under hard continuity, by TRW-S.

    Parameters
    ----------
    smoothness : the price of neighbours that differ by 1 in a layer. They cannot differ by more.
    iterations : of message passing, before each fixing of rows.
    feature, size, radius : the lattice, as for ddm.
    """
    check_radius(radius)
    check_real("smoothness", smoothness, 0, 1000)
    check_whole("iterations", iterations, 1)
    lattice = to_lattice(reference, target, size, feature)
    labels, energy = solve_layers(lattice.costs(radius), smoothness, iterations)
    return lattice.full_flow(labels), {"energy": energy}
