"""The deformation decomposition model with real positions, minimised by L-BFGS on a pyramid."""

from typing import Literal

import cv2
import numpy as np

from segbench.methods.matching.lattice import Lattice, to_lattice
from segbench.methods.matching.lbfgs import minimise
from segbench.methods.matching.pictures import pad, resize_flow, signed_distance
from segbench.methods.models.spring_forces import ContinuousEnergy
from segbench.methods.models.springs import Springs
from segbench.methods.registry import method
from segbench.ranges import check_whole

#: The material while the guides pull, and the least length of the coarsest level's longer side.
SILHOUETTES, PHOTOGRAPHS = (Springs(1.5, 0.3), 14), (Springs(1.0, 0.6), 7)
#: In elements of the level: where signed distances are clipped; the blur of photographs, and the
#: neighbourhood over which their contrast is equalised.
CLIP, BLUR, NEIGHBOURHOOD = 3.0, 0.8, 3.0


@method(
    "matching",
    kind="ours",
    citation="The energy of Liu, Zhang, Huang and Tan, Deformable object matching via deformation "
    "decomposition based 2D label MRF, CVPR 2014",
    departures=["Positions are real and unbounded, and are found by L-BFGS instead of graph cuts."],
)
def ddm_continuous(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    kt: float = 0.02,
    kb: float = 0.02,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    size: int = 80,
    iterations: int = 50,
) -> tuple[np.ndarray, dict[str, float]]:
    """DDM's energy with real positions, by L-BFGS from coarse to fine.

    The data term has no slope away from edges, so smoother guides first bring the lattice near: signed
    distances for silhouettes, else features of equalised contrast. The last stage minimises Eq. 13 itself,
    which is the extra ``energy``.

    Parameters
    ----------
    kt, kb, feature, size : as for ddm.
    iterations : of L-BFGS, at each level and in the last stage.
    """
    check_whole("iterations", iterations, 1)
    lattice, springs = to_lattice(reference, target, size, feature), Springs(kt, kb)
    shapes = to_lattice(reference, target, size) if lattice.canvas.silhouette else None
    material, coarsest = SILHOUETTES if shapes else PHOTOGRAPHS
    displacement = np.zeros((1, 1, 2), np.float32)
    levels = max(int(2 * np.log2(max(lattice.reference.shape[:2]) / coarsest)), 0)
    for factor in 2 ** (np.arange(levels, -1, -1) / 2):  # two levels to an octave
        guide = _distances(shapes, factor) if shapes else _equalised(lattice, factor)
        continued = pad(guide.target, (1, 1), (1, 1), silhouette=False)
        objective = ContinuousEnergy(guide.reference, continued, material, squared=True)
        displacement, _ = descend(objective, resize_flow(displacement, guide.reference.shape), iterations)
    objective = ContinuousEnergy(lattice.reference, lattice.padded_target(1), springs)
    displacement, energy = descend(objective, displacement, iterations)
    return lattice.full_flow(displacement), {"energy": energy}


def descend(objective: ContinuousEnergy, start: np.ndarray, iterations: int) -> tuple[np.ndarray, float]:
    """The displacements (H, W, 2) that L-BFGS reaches from ``start``, and the objective's value there."""
    planes, energy = minimise(objective, start.transpose(2, 0, 1), iterations)
    return planes.transpose(1, 2, 0), energy


def _distances(shapes: Lattice, factor: float) -> Lattice:
    """The silhouettes' signed distances, in elements of a coarser level."""
    first, second = (
        signed_distance(mask[..., 0], CLIP * factor)[..., None] / factor
        for mask in (shapes.reference, shapes.target)
    )
    return Lattice(first, second, shapes.canvas).coarser(factor)


def _equalised(lattice: Lattice, factor: float) -> Lattice:
    """The features at a coarser level, less their local mean and over their local deviation."""
    coarse, pair = lattice.coarser(factor, BLUR), []
    for features in (coarse.reference, coarse.target):
        detail = features - cv2.GaussianBlur(features, (0, 0), NEIGHBOURHOOD).reshape(features.shape)
        variance = cv2.GaussianBlur((detail**2).sum(axis=-1), (0, 0), NEIGHBOURHOOD)
        pair.append(detail / np.sqrt(variance + 1e-4)[..., None])
    return Lattice(pair[0], pair[1], lattice.canvas)
