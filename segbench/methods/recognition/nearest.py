"""The nearest-neighbour methods of the DDM paper's Table 2, and tangent distance."""

from typing import Literal

import numpy as np

from segbench.methods.models.springs import Springs
from segbench.methods.recognition.distances import DDM, IDM, Euclidean, Hungarian, Pseudo2D
from segbench.methods.recognition.inputs import as_images
from segbench.methods.recognition.neighbours import NearestNeighbours
from segbench.methods.registry import method


def side_of(images: np.ndarray) -> int:
    """The longer side of the images, on which default ranges depend."""
    return max(as_images(images, "training images").shape[1:])


def default_warp(images: np.ndarray) -> int:
    """2 pixels for sides of 16 and 28, 1 on smaller images, and up to 8, in proportion, on larger ones."""
    side = side_of(images)
    return 1 if side < 12 else min(max(2, round(side / 14)), 8)


def default_idm(images: np.ndarray) -> IDM:
    """The distance of `idm` with its defaults, which draws up the shortlists of the costlier models."""
    return IDM(default_warp(images), 1, "gradient")


@method(
    "recognition",
    kind="paper",
    citation="The Euclidean 1-NN baseline of Liu, Zhang, Huang and Tan, CVPR 2014",
)
def euclidean(train_images: np.ndarray, train_labels: np.ndarray, *, k: int = 1) -> NearestNeighbours:
    """Nearest neighbour by Euclidean distance between pixel values.

    Parameters
    ----------
    k : how many neighbours vote.
    """
    return NearestNeighbours(train_images, train_labels, Euclidean(), k)


@method(
    "recognition",
    kind="reimplementation",
    citation="Simard, LeCun and Denker, Efficient pattern recognition using a new transformation "
    "distance, NIPS 1992",
    departures=["Only a Euclidean shortlist is ranked"],
)
def tangent(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    smoothing: float | None = None,
    shortlist: int = 200,
    k: int = 1,
) -> NearestNeighbours:
    """Nearest neighbour by two-sided tangent distance, with seven tangents.

    Parameters
    ----------
    smoothing : the sigma of the Gaussian blur, in pixels. By default 0.75 for every 16 of the image's side.
    shortlist : how many Euclidean neighbours are ranked; 0 ranks every training image.
    k : how many neighbours vote.
    """
    from segbench.methods.recognition.tangent import Tangent

    distance = Tangent(0.75 * side_of(train_images) / 16 if smoothing is None else smoothing)
    return NearestNeighbours(train_images, train_labels, distance, k, shortlist, Euclidean())


@method(
    "recognition",
    kind="reimplementation",
    citation="Keysers, Deselaers, Gollan and Ney, Deformation models for image recognition, TPAMI 2007",
    departures=["Images continue as background, so no patch is clipped", "Every training image is ranked"],
)
def idm(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    warp: int | None = None,
    context: int = 1,
    features: Literal["gradient", "pixel", "both", "saturated"] = "gradient",
    shortlist: int = 0,
    k: int = 1,
) -> NearestNeighbours:
    """Image distortion model: each test pixel takes its best match in a window.

    Parameters
    ----------
    warp : the largest displacement along each axis. By default 2 for sides of 12 to 35 pixels, and 1 below.
    context : the radius of the patch that is compared; 1 is 3 x 3 pixels.
    features : the Sobel gradient, the pixel value, both, or the gradient with strong edges flattened.
    shortlist : how many Euclidean neighbours are ranked; 0 ranks every training image.
    k : how many neighbours vote.
    """
    distance = IDM(default_warp(train_images) if warp is None else warp, context, features)
    return NearestNeighbours(train_images, train_labels, distance, k, shortlist, Euclidean())


@method(
    "recognition",
    kind="reimplementation",
    citation="Keysers, Deselaers, Gollan and Ney, Deformation models for image recognition, TPAMI 2007",
    departures=["Displacements are limited to the warp range", "Only a shortlist by IDM is ranked"],
)
def hmm(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    warp: int | None = None,
    context: int = 1,
    features: Literal["gradient", "pixel", "both", "saturated"] = "gradient",
    pad: int = 3,
    shortlist: int = 10,
    k: int = 1,
) -> NearestNeighbours:
    """Pseudo-2D HMM: columns go to columns in order, and so do the rows within each.

    Parameters
    ----------
    warp, context, features, k : as for `idm`.
    pad : rings of background that are added first, since the ends of every column are pinned.
    shortlist : how many neighbours under the default `idm` are ranked; 0 ranks every training image.
    """
    distance = Pseudo2D(default_warp(train_images) if warp is None else warp, context, features, pad, stray=0)
    return NearestNeighbours(train_images, train_labels, distance, k, shortlist, default_idm(train_images))


@method(
    "recognition",
    kind="reimplementation",
    citation="Keysers, Deselaers, Gollan and Ney, Deformation models for image recognition, TPAMI 2007",
    departures=["Displacements are limited to the warp range", "Only a shortlist by IDM is ranked"],
)
def hmdm(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    warp: int | None = None,
    context: int = 1,
    features: Literal["gradient", "pixel", "both", "saturated"] = "gradient",
    pad: int = 3,
    shortlist: int = 32,
    k: int = 1,
) -> NearestNeighbours:
    """Pseudo-2D HMM in which each pixel may stray one column further.

    Parameters
    ----------
    warp, context, features, pad, shortlist, k : as for `hmm`.
    """
    distance = Pseudo2D(default_warp(train_images) if warp is None else warp, context, features, pad, stray=1)
    return NearestNeighbours(train_images, train_labels, distance, k, shortlist, default_idm(train_images))


@method(
    "recognition",
    kind="reimplementation",
    citation="Keysers, Deselaers and Ney, Pixel-to-pixel matching for image recognition using Hungarian "
    "graph matching, DAGM 2004",
    departures=["Solved as a sparse matching, with the same optimum", "Only a shortlist by IDM is ranked"],
)
def hungarian(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    warp: int | None = None,
    context: int = 1,
    features: Literal["gradient", "pixel", "both", "saturated"] = "gradient",
    pad: int = 3,
    shortlist: int = 16,
    k: int = 1,
) -> NearestNeighbours:
    """Hungarian distortion model: every pixel of both images is matched at least once.

    Parameters
    ----------
    warp, context, features, shortlist, k : as for `hmm`.
    pad : rings of background that are added first, and matched too.
    """
    distance = Hungarian(default_warp(train_images) if warp is None else warp, context, features, pad)
    return NearestNeighbours(train_images, train_labels, distance, k, shortlist, default_idm(train_images))


@method(
    "recognition",
    kind="reimplementation",
    citation="Liu, Zhang, Huang and Tan, Deformable object matching via deformation decomposition based "
    "2D label MRF, CVPR 2014",
    departures=[
        "The moduli and the 3 x 3 context, which the paper does not give, are ours",
        "Only a shortlist by IDM is ranked",
        "Minimised by ICM unless optimiser=two-stage",
    ],
)
def ddm(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    warp: int = 5,
    context: int = 1,
    features: Literal["gradient", "pixel", "both", "saturated"] = "both",
    kt: float = 8.0,
    kb: float = 1.0,
    collapsed_angle: float = 0.0,
    optimiser: Literal["icm", "two-stage"] = "icm",
    shortlist: int = 10,
    k: int = 1,
) -> NearestNeighbours:
    """Deformation decomposition model: the energy of a lattice of springs, laid on the test image.

    Parameters
    ----------
    warp : labels run over -warp..warp along each axis.
    context, features, shortlist, k : as for `hmm`.
    kt, kb : the moduli of stretching and of bending, for images in 0..1.
    collapsed_angle : the turn that is counted beside a spring of length 0, in radians.
    optimiser : iterated conditional modes, or the paper's alpha-expansion and location moves.
    """
    distance = DDM(warp, context, features, 0, Springs(kt, kb, collapsed_angle), optimiser)
    return NearestNeighbours(train_images, train_labels, distance, k, shortlist, default_idm(train_images))
