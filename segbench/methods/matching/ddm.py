"""Matching by the deformation decomposition model, with the paper's two-stage optimiser."""

from typing import Literal

import numpy as np

from segbench.methods.matching.lattice import Lattice, check_radius, to_lattice
from segbench.methods.matching.pictures import resize_flow
from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.location import location_moves
from segbench.methods.models.mrf import LabelMRF, total_energy
from segbench.methods.models.schedules import full_sweeps, local_rounds
from segbench.methods.models.springs import Springs
from segbench.methods.registry import method
from segbench.ranges import check_whole

#: On coarser lattices, the factors on k_t and k_b and the blur of the features, in elements; then the most
#: sweeps over the coarsest.
COARSE_SILHOUETTES, COARSE_PHOTOGRAPHS = (4.0, 2.0, 0.8, 1), (1.5, 0.5, 0.4, 5)
#: Up to so many elements x labels, a finer level can afford a sweep over every label too.
CHEAP_SWEEP = 300_000


@method(
    "matching",
    kind="reimplementation",
    citation="Liu, Zhang, Huang and Tan, Deformable object matching via deformation decomposition based "
    "2D label MRF, CVPR 2014",
    departures=[
        "The default schedule runs coarse to fine, with unit jumps and expansions of the labels in use; "
        "schedule=full is the paper's sweep over every label.",
        "No cut solves a move of this energy exactly: a cut proposes, and the true energy decides.",
        "The paper gives no moduli, force threshold, data distance (here L1) or stopping rule.",
        "The turn beside a spring of length 0, which Eq. 12 leaves undefined, counts as a right angle.",
    ],
)
def ddm(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    kt: float = 0.02,
    kb: float = 0.02,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    size: int = 80,
    radius: int = 20,
    schedule: Literal["fast", "full"] = "fast",
    sweeps: int = 5,
    passes: int = 20,
    seed: int = 0,
) -> tuple[np.ndarray, dict[str, float]]:
    """Springs and bending on a 2D label MRF: alpha-expansion, then location moves.

    Its extras are Eq. 13 after each stage: ``energy_expansion`` and ``energy``.

    Parameters
    ----------
    kt, kb : the moduli of stretching and of bending.
    feature : what the data term compares; auto is rgb for colour pairs, else pixel.
    size : elements along the longer side.
    radius : the largest displacement in x and in y, in elements.
    schedule : fast runs coarse to fine; full expands every label at full size, from no displacement.
    sweeps : the most sweeps over the labels (full), or rounds of moves at each level (fast).
    passes : passes of location moves. With 0, displacements are whole elements.
    seed : sets the order of the labels.
    """
    check_radius(radius)
    check_whole("sweeps", sweeps, 1)
    check_whole("passes", passes, 0)
    check_whole("seed", seed, 0)
    lattice, springs = to_lattice(reference, target, size, feature), Springs(kt, kb)
    data = _data_term(lattice, radius)
    if schedule == "full":
        mrf = LabelMRF(data, springs)
        full_sweeps(mrf, sweeps, seed)
    else:
        mrf = _coarse_to_fine(lattice, springs, radius, sweeps, seed)
    displacement = location_moves(data, springs, mrf.labels, passes)
    energies = {"energy_expansion": mrf.energy, "energy": total_energy(data, springs, displacement)}
    return lattice.full_flow(displacement), energies


def _data_term(lattice: Lattice, radius: int) -> DataTerm:
    return DataTerm.from_features(lattice.reference, lattice.padded_target(radius))


def _coarse_to_fine(lattice: Lattice, springs: Springs, radius: int, rounds: int, seed: int) -> LabelMRF:
    """Sweep every label on a lattice so coarse that they are few, then refine on ever finer ones."""
    on_kt, on_kb, blur, sweeps = COARSE_SILHOUETTES if lattice.canvas.silhouette else COARSE_PHOTOGRAPHS
    coarse = Springs(on_kt * springs.kt, on_kb * springs.kb)
    levels = [(_data_term(lattice, radius), springs)]
    factor = 1
    while levels[-1][0].radius > 5 and max(levels[-1][0].origins.shape) > 12:
        factor *= 2
        levels.append((_data_term(lattice.coarser(factor, blur), -(-radius // factor)), coarse))
    mrf = LabelMRF(*levels.pop())
    full_sweeps(mrf, sweeps, seed)
    local_rounds(mrf, rounds)
    for data, material in reversed(levels):
        start = np.rint(resize_flow(mrf.labels, data.origins.shape)).astype(np.int64)
        mrf = LabelMRF(data, material, start.clip(-data.radius, data.radius))
        local_rounds(mrf, rounds)
        if data.origins.size * (2 * data.radius + 1) ** 2 <= CHEAP_SWEEP:
            full_sweeps(mrf, 1, seed)
            local_rounds(mrf, rounds)
    return mrf
