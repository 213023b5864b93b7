"""Matching by the deformation decomposition model, with the paper's two-stage optimiser."""

from typing import Literal

import cv2
import numpy as np

from segbench.methods.matching.ddm_continuous import descend
from segbench.methods.matching.lattice import Lattice, check_radius, to_lattice
from segbench.methods.matching.pictures import resize_flow
from segbench.methods.models.coupled_layers import solve_layers
from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.location import location_moves
from segbench.methods.models.mrf import LabelMRF, total_energy
from segbench.methods.models.schedules import full_sweeps, local_rounds
from segbench.methods.models.spring_forces import ContinuousEnergy
from segbench.methods.models.springs import MAX_MODULUS, Springs
from segbench.methods.registry import method
from segbench.ranges import check_whole

#: On the coarser lattices of silhouettes, the factors on k_t and k_b, and the blur in elements.
COARSE_KT, COARSE_KB, COARSE_BLUR = 4.0, 2.0, 0.8
#: Up to so many elements x labels, a finer level can afford a sweep over every label too.
CHEAP_SWEEP = 300_000
#: Messages are passed on the finest lattice that has about so many elements x labels, or fewer.
MESSAGE_VOLUME = 2**22
#: `relaxed` blurs displacements by so many elements, and first descends with moduli so many times as stiff.
RELAX_BLUR, RELAX_STIFFNESS = 1.5, 10.0
#: The steps of L-BFGS in one descent.
DESCENT = 50
#: On photographs, rounds of moves stop once one gains less than this share of the energy.
ROUGH = 0.1


@method(
    "matching",
    kind="reimplementation",
    citation="Liu, Zhang, Huang and Tan, Deformable object matching via deformation decomposition based "
    "2D label MRF, CVPR 2014",
    departures=[
        "The energy is the paper's, but the default optimiser is not. schedule=full is the paper's: every "
        "label is expanded, from no displacement, and location moves follow.",
        "On silhouettes the default runs coarse to fine, by unit jumps and expansions of the labels in use.",
        "On photographs the default starts from one iteration of Shekhovtsov's message passing, and descends "
        "Eq. 13 by L-BFGS before and after the paper's two stages.",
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
    schedule : fast finds a good start first; full is the paper's, which expands every label from none.
    sweeps : the most sweeps over the labels (full), or rounds of moves at each level (fast).
    passes : passes of location moves. With 0, displacements are whole elements.
    seed : sets the order of the labels.
    """
    check_radius(radius)
    check_whole("sweeps", sweeps, 1)
    check_whole("passes", passes, 0)
    check_whole("seed", seed, 0)
    lattice, springs = to_lattice(reference, target, size, feature), Springs(kt, kb)
    data, start = _data_term(lattice, radius), None
    if schedule == "full":
        mrf = LabelMRF(data, springs)
        full_sweeps(mrf, sweeps, seed)
    elif lattice.canvas.silhouette:
        mrf = _coarse_to_fine(lattice, springs, radius, sweeps, seed)
    else:
        start = relaxed(lattice, springs, _by_messages(lattice, springs, radius), radius)
        mrf = LabelMRF(data, springs, np.rint(start).astype(np.int64))
        local_rounds(mrf, sweeps, tolerance=ROUGH)
    displacement = location_moves(data, springs, mrf.labels, passes)
    if start is not None and passes:  # rounding the start may have cost more than the moves have gained
        answers = displacement, _descended(lattice, springs, displacement, radius), start
        displacement = min(answers, key=lambda answer: total_energy(data, springs, answer))
    energies = {"energy_expansion": mrf.energy, "energy": total_energy(data, springs, displacement)}
    return lattice.full_flow(displacement), energies


def lattice_energy(lattice: Lattice, springs: Springs, displacement: np.ndarray, radius: int) -> float:
    """Eq. 13 for any displacements of the lattice's elements, within the radius."""
    return total_energy(_data_term(lattice, radius), springs, displacement)


def relaxed(lattice: Lattice, springs: Springs, displacement: np.ndarray, radius: int) -> np.ndarray:
    """A local minimum of Eq. 13 near these displacements.

    Whole displacements have steps and collapsed springs, on which a descent sticks. Blurring and a stiffer
    material iron them out first.
    """
    stiff = Springs(*(min(RELAX_STIFFNESS * modulus, MAX_MODULUS) for modulus in (springs.kt, springs.kb)))
    smooth = cv2.GaussianBlur(displacement.astype(np.float32), (0, 0), RELAX_BLUR)
    return _descended(lattice, springs, _descended(lattice, stiff, smooth, radius), radius)


def _descended(lattice: Lattice, springs: Springs, displacement: np.ndarray, radius: int) -> np.ndarray:
    objective = ContinuousEnergy(lattice.reference, lattice.padded_target(1), springs)
    return descend(objective, displacement, DESCENT)[0].astype(float).clip(-radius, radius)


def _data_term(lattice: Lattice, radius: int) -> DataTerm:
    return DataTerm.from_features(lattice.reference, lattice.padded_target(radius))


def _by_messages(lattice: Lattice, springs: Springs, radius: int) -> np.ndarray:
    """Displacements that weigh all labels at once, under springs that stretch by one element at most.

    A binary move has to tear the lattice to carry a part of it far, so moves alone stop in local minima.
    """
    height, width = lattice.reference.shape[:2]
    factor = max(1.0, (height * width * (2 * radius + 1) ** 2 / MESSAGE_VOLUME) ** 0.25)
    costs = lattice.coarser(factor).costs(int(np.ceil(radius / factor)))
    labels, _ = solve_layers(costs, min(springs.kt / 2, 1.0), iterations=1)
    return resize_flow(labels, (height, width))


def _coarse_to_fine(lattice: Lattice, springs: Springs, radius: int, rounds: int, seed: int) -> LabelMRF:
    """Sweep every label on a lattice so coarse that they are few, then refine on ever finer ones."""
    coarse = Springs(COARSE_KT * springs.kt, COARSE_KB * springs.kb)
    levels = [(_data_term(lattice, radius), springs)]
    factor = 1
    while levels[-1][0].radius > 5 and max(levels[-1][0].origins.shape) > 12:
        factor *= 2
        levels.append((_data_term(lattice.coarser(factor, COARSE_BLUR), -(-radius // factor)), coarse))
    mrf = LabelMRF(*levels.pop())
    full_sweeps(mrf, 1, seed)
    local_rounds(mrf, rounds)
    for data, material in reversed(levels):
        start = np.rint(resize_flow(mrf.labels, data.origins.shape)).astype(np.int64)
        mrf = LabelMRF(data, material, start.clip(-data.radius, data.radius))
        local_rounds(mrf, rounds)
        if data.origins.size * (2 * data.radius + 1) ** 2 <= CHEAP_SWEEP:
            full_sweeps(mrf, 1, seed)
            local_rounds(mrf, rounds)
    return mrf
