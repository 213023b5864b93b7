"""The three rivals that come from handwriting recognition, on the lattice of the DDM paper (section 5.1)."""

from typing import Literal

import numpy as np

from segbench.methods.matching.lattice import Lattice, check_radius, check_volume, to_lattice
from segbench.methods.matching.pictures import pad
from segbench.methods.models.idm import idm_match
from segbench.methods.models.local_costs import LocalCosts
from segbench.methods.models.pseudo2d import pseudo2d_shifts
from segbench.methods.registry import method
from segbench.ranges import check_real, check_whole

MAX_CONTEXT = 8
MAX_PENALTY = 1000


@method(
    "matching",
    kind="reimplementation",
    citation="Keysers, Deselaers, Gollan and Ney, Deformation models for image recognition, TPAMI 2007",
    departures=[
        "Pixel values and no context, as in the DDM paper's comparison",
        "Ties go to the shortest move",
    ],
)
def idm(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    size: int = 80,
    radius: int = 20,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    context: int = 0,
) -> np.ndarray:
    """Image distortion model: each element takes its best match in a window.

    Parameters
    ----------
    size : elements along the longer side.
    radius : the largest displacement along each axis, in elements.
    feature : what is compared; ``auto`` is the pixel value, or the colour of a colour picture.
    context : the radius of the patch that is compared; 1 is 3 x 3 elements.
    """
    lattice = to_lattice(reference, target, size, feature)
    return _flow(lattice, idm_match(_local_costs(lattice, radius, context))[1])


@method(
    "matching",
    kind="reimplementation",
    citation="Keysers, Deselaers, Gollan and Ney, Deformation models for image recognition, TPAMI 2007",
    departures=[
        "Pixel values and no context, as in the DDM paper's comparison",
        "Moves are limited to the radius",
    ],
)
def hmm(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    size: int = 80,
    radius: int = 20,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    context: int = 0,
    penalty: float = 0.01,
) -> np.ndarray:
    """Pseudo-2D HMM: columns go to columns in order, and so do the rows within each.

    ``size``, ``radius``, ``feature`` and ``context`` are those of `idm`. ``penalty`` is the price, for each
    element, of advancing by 0 or 2 instead of 1; quite unlike elements are 1 apart.
    """
    lattice = to_lattice(reference, target, size, feature)
    return _pseudo2d_flow(lattice, radius, context, penalty, stray=0)


@method(
    "matching",
    kind="reimplementation",
    citation="Keysers, Deselaers, Gollan and Ney, Deformation models for image recognition, TPAMI 2007",
    departures=[
        "Pixel values and no context, as in the DDM paper's comparison",
        "Moves are limited to the radius",
    ],
)
def hmdm(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    size: int = 80,
    radius: int = 20,
    feature: Literal["auto", "pixel", "rgb", "gradient", "hog"] = "auto",
    context: int = 0,
    penalty: float = 0.01,
) -> np.ndarray:
    """Pseudo-2D HMM in which each element may stray one column further.

    ``size``, ``radius``, ``feature``, ``context`` and ``penalty`` are those of `hmm`. The radius bounds the
    move of a column, so an element may move by one more.
    """
    lattice = to_lattice(reference, target, size, feature)
    return _pseudo2d_flow(lattice, radius, context, penalty, stray=1)


def _local_costs(lattice: Lattice, radius: int, context: int) -> LocalCosts:
    """The data term of `Lattice.costs`, summed over the context, and made one horizontal shift at a time."""
    check_radius(radius)
    check_whole("context", context, 0, MAX_CONTEXT)
    rows, columns, _ = lattice.reference.shape
    check_volume(rows * columns * (2 * radius + 1))
    margin = radius + context + 1
    first, second = (
        np.ascontiguousarray(
            pad(side, (margin, margin), (margin, margin), lattice.canvas.silhouette).transpose(2, 0, 1)
        )
        for side in (lattice.reference, lattice.target)
    )
    return LocalCosts(first[..., None], second[..., None], margin, radius, context, squared=False)


def _pseudo2d_flow(lattice: Lattice, radius: int, context: int, penalty: float, stray: int) -> np.ndarray:
    check_real("penalty", penalty, 0, MAX_PENALTY)
    return _flow(lattice, pseudo2d_shifts(_local_costs(lattice, radius, context), stray, penalty))


def _flow(lattice: Lattice, shifts: np.ndarray) -> np.ndarray:
    return lattice.full_flow(shifts[:, :, 0].astype(np.float32))
