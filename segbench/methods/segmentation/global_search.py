"""Exhaustive search for the template's shape under a contour energy: section 5.2 of the MCAC paper.

Both energies are functions of a sum over the shape's pixels, so one FFT correlation scores every shift.
"""

from collections.abc import Callable, Iterator
from itertools import product

import cv2
import numpy as np

from segbench.errors import InputError, ParameterError
from segbench.methods.registry import method
from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.scaling import homogeneous, resized, warp_mask
from segbench.metrics.segmentation import outline
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Extras

#: Pictures are shrunk to this area, but stay larger, up to the second, to keep a small object this wide.
_USUAL_AREA, _LARGEST_AREA, _SMALLEST_OBJECT = 130_000, 2_000_000, 32

#: From a shape to its energy at every shift that keeps it inside the picture.
Energy = Callable[[np.ndarray], np.ndarray]


@method(
    "segmentation",
    kind="reimplementation",
    citation="Wang, Yeung and Chan, Matching-constrained active contours with affine-invariant shape prior, "
    "Computer Vision and Image Understanding, 2015, section 5.2",
    departures=["The energy is divided by the outline's length (mean=false restores the integral)."],
)
def gs_gac(
    template: np.ndarray,
    mask: np.ndarray,
    image: np.ndarray,
    *,
    orientations: int = 8,
    scales: tuple[float, ...] = (0.8, 1.0, 1.25),
    blur: float = 1.5,
    mean: bool = True,
) -> tuple[np.ndarray, Extras]:
    """Global search for the pose whose outline has the least geodesic energy.

    Parameters
    ----------
    orientations : how many rotations are tried, evenly spaced.
    scales : the sizes tried, relative to the template's object.
    blur : the smoothing of the edge indicator g, in working pixels.
    mean : minimise the mean of g along the outline, and not its sum, which favours the smallest scale.
    """
    check_real("blur", blur, 0, 100)
    return _search(mask, image, orientations, scales, lambda view: geodesic_energy(view, blur, mean))


@method(
    "segmentation",
    kind="reimplementation",
    citation="Wang, Yeung and Chan, Matching-constrained active contours with affine-invariant shape prior, "
    "Computer Vision and Image Understanding, 2015, section 5.2",
    departures=["The two regions are fitted in colour (colour=false restores grey)."],
)
def gs_chan_vese(
    template: np.ndarray,
    mask: np.ndarray,
    image: np.ndarray,
    *,
    orientations: int = 8,
    scales: tuple[float, ...] = (0.8, 1.0, 1.25),
    colour: bool = True,
) -> tuple[np.ndarray, Extras]:
    """Global search for the pose whose inside and outside have the least Chan-Vese energy.

    Parameters
    ----------
    orientations, scales : as for ``gs-gac``.
    colour : fit each region with a colour, and not with a grey level.
    """
    if not colour and image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return _search(mask, image, orientations, scales, chan_vese_energy)


def geodesic_energy(image: np.ndarray, blur: float, mean: bool) -> Energy:
    """The sum, or the mean, of the edge indicator g over the pixels of the shape's outline."""
    correlate = _Correlator(edge_indicator(image, blur))

    def energy(shape: np.ndarray) -> np.ndarray:
        contour = outline(shape)
        return next(correlate(contour)) / (int(contour.sum()) if mean else 1)

    return energy


def chan_vese_energy(image: np.ndarray) -> Energy:
    """The squared error of fitting inside and outside with their means, less that of fitting all with one.

    With s the sum of the zero-mean picture over the shape's n of N pixels, it is -s^2 (1/n + 1/(N - n)).
    """
    pixels = image.shape[0] * image.shape[1]
    correlate = _Correlator(image - np.float32(cv2.mean(image)[: image.size // pixels]))

    def energy(shape: np.ndarray) -> np.ndarray:
        inside = int(shape.sum())
        return np.sum([s * s for s in correlate(shape)], axis=0) * -(1 / inside + 1 / max(pixels - inside, 1))

    return energy


def posed_shapes(
    mask: np.ndarray, orientations: int, scales: list[float]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each turned and scaled copy of the mask, cropped tight, with the 3 x 3 map from the mask to it."""
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))).reshape(-1, 2)
    for scale, turn in product(scales, range(orientations)):
        affine = homogeneous(cv2.getRotationMatrix2D((0, 0), 360 * turn / orientations, scale))
        corners = hull @ affine[:2, :2].T
        affine[:2, 2] = np.ceil(scale) - corners.min(axis=0).round()
        shape = warp_mask(
            mask, affine, tuple(int(side + 2 * scale + 3) for side in np.ptp(corners, axis=0)[::-1])
        )
        left, top, width, height = cv2.boundingRect(shape.view(np.uint8))
        affine[:2, 2] -= left, top
        if width:
            yield shape[top : top + height, left : left + width], affine


def _search(
    mask: np.ndarray,
    image: np.ndarray,
    orientations: int,
    scales: tuple[float, ...],
    energy_of: Callable[[np.ndarray], Energy],
) -> tuple[np.ndarray, Extras]:
    check_whole("orientations", orientations, 1, 360)
    if not scales:
        raise ParameterError("scales", "needs at least one value, as in 0.8/1/1.25.")
    for scale in scales:
        check_real("scales", scale, 0.05, 20)
    _, _, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        raise InputError("the template's mask is empty.")
    # An object too large for the picture was taken at a higher resolution: it keeps its share of the frame.
    too_large = height > image.shape[0] or width > image.shape[1]
    relative = min(np.divide(image.shape[:2], mask.shape)) if too_large else 1
    area = image.shape[0] * image.shape[1]
    wanted = _SMALLEST_OBJECT / (relative * np.sqrt(width * height))
    picture = resized(
        image, min(np.clip(wanted, np.sqrt(_USUAL_AREA / area), np.sqrt(_LARGEST_AREA / area)), 1)
    )

    energy = energy_of(picture.image)
    least, best = np.inf, None
    for shape, affine in posed_shapes(
        mask, orientations, [scale * relative * picture.scale for scale in scales]
    ):
        if np.all(np.less_equal(shape.shape, picture.image.shape[:2])):
            value, _, shift, _ = cv2.minMaxLoc(energy(shape))
            if value < least:
                affine[:2, 2] += shift
                least, best = value, picture.to_full @ affine
    if best is None:
        return np.zeros(image.shape[:2], bool), {"outcome": "no pose fits"}
    return warp_mask(mask, best, image.shape), {"outcome": "found", "energy": least, "affine": best[:2]}


class _Correlator:
    """The sums of each channel of a picture under a shape, at every shift that keeps it inside."""

    def __init__(self, image: np.ndarray) -> None:
        self._height, self._width = image.shape[:2]
        self._padded = cv2.getOptimalDFTSize(self._height), cv2.getOptimalDFTSize(self._width)
        self._spectra = [self._spectrum(channel) for channel in cv2.split(image)]

    def __call__(self, shape: np.ndarray) -> Iterator[np.ndarray]:
        rows, columns = self._height - shape.shape[0] + 1, self._width - shape.shape[1] + 1
        kernel = self._spectrum(shape)
        for spectrum in self._spectra:
            both = cv2.mulSpectrums(spectrum, kernel, 0, conjB=True)
            yield cv2.idft(both, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)[:rows, :columns]

    def _spectrum(self, values: np.ndarray) -> np.ndarray:
        padded = np.zeros(self._padded, np.float32)
        padded[: values.shape[0], : values.shape[1]] = values
        return cv2.dft(padded)
