"""Pictures of masks and flows. Inputs are as methods see them; outputs are uint8 RGB."""

from collections.abc import Sequence

import cv2
import numpy as np

from segbench.imaging.warping import Warp
from segbench.metrics.matching import destinations, is_silhouette

Colour = tuple[int, int, int]
# From the Okabe-Ito palette, which readers with any colour blindness can tell apart.
PREDICTION: Colour = (230, 159, 0)
TRUTH: Colour = (86, 180, 233)
AGREEMENT: Colour = (0, 158, 115)
_SUBPIXEL_BITS = 4


def to_rgb(image: np.ndarray) -> np.ndarray:
    """A grey or RGB picture in [0, 1] as uint8 RGB."""
    quantised = cv2.convertScaleAbs(np.asarray(image, np.float32), alpha=255)
    return quantised if quantised.ndim == 3 else cv2.cvtColor(quantised, cv2.COLOR_GRAY2RGB)


def resized(picture: np.ndarray, height: int) -> np.ndarray:
    """A picture at the given height; pixels stay square blocks when it grows."""
    width = max(1, min(round(picture.shape[1] * height / picture.shape[0]), 8 * height))
    shrinks = height < picture.shape[0]
    return cv2.resize(
        picture, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_NEAREST
    )


def side_by_side(pictures: list[np.ndarray], height: int, gap: int = 4) -> np.ndarray:
    """The pictures in a row, with white between them."""
    white = np.full((height, gap, 3), 255, np.uint8)
    return np.hstack([part for picture in pictures for part in (white, resized(picture, height))][1:])


def outlined(picture: np.ndarray, mask: np.ndarray, colour: Colour) -> np.ndarray:
    """A copy of a uint8 picture with the mask's contours. The mask is scaled to the picture."""
    contours = _contours(mask, picture)
    thickness = max(2, round(max(picture.shape) / 400))
    drawn = cv2.drawContours(picture.copy(), contours, -1, (0, 0, 0), thickness + 1, cv2.LINE_AA)
    return cv2.drawContours(drawn, contours, -1, colour, thickness, cv2.LINE_AA)


def compared(picture: np.ndarray, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """A uint8 picture in grey, tinted green where both masks are, and blue or orange where only one is.

    The truth's outline is the wider one, so that it shows on either side of the prediction's.
    """
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    kinds = _fitted(truth, picture) + 2 * _fitted(prediction, picture)
    tints = np.array([(128, 128, 128), TRUTH, PREDICTION, AGREEMENT], np.uint8).take(kinds, axis=0)
    tinted = cv2.addWeighted(grey, 0.45, tints, 0.55, 0)
    for mask, colour, thickness in ((truth, TRUTH, 6), (prediction, PREDICTION, 2)):
        cv2.drawContours(tinted, _contours(mask, picture), -1, colour, thickness, cv2.LINE_AA)
    return tinted


def marked(
    image: np.ndarray, points: np.ndarray, guesses: np.ndarray | None = None, *, height: int
) -> np.ndarray:
    """A picture, ``height`` px high, with true points (N, 2), each joined to its guess by a line."""
    canvas = resized(to_rgb(image), height)
    scale = np.divide(canvas.shape[1::-1], image.shape[1::-1])
    radius = max(1.5, min(height / 45, height / (6 * len(points) ** 0.5)))
    truths = _fixed_point(points, scale)
    dots = [(truths, TRUTH, radius)]
    if guesses is not None:
        guessed = _fixed_point(guesses, scale)
        lines = list(np.stack([truths, guessed], axis=1))
        cv2.polylines(canvas, lines, False, PREDICTION, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        dots.append((guessed, PREDICTION, 0.6 * radius))
    for centres, colour, size in dots:
        for shade, reach in (((0, 0, 0), size + 0.7), (colour, size)):
            for centre in centres.tolist():
                cv2.circle(
                    canvas, centre, round(reach * 2**_SUBPIXEL_BITS), shade, -1, cv2.LINE_AA, _SUBPIXEL_BITS
                )
    return canvas


def warped(reference: np.ndarray, flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The reference carried along the flow onto a black canvas of the target's ``shape``.

    It stays solid where the flow stretches it, and opens where the flow tears it. In a silhouette only the
    object is carried, since the flow of its background means nothing.
    """
    if is_silhouette(reference):
        return to_rgb(Warp(flow, shape, reference > 0).covered)
    return Warp(flow, shape).apply(to_rgb(reference))


def lattice(
    target: np.ndarray, flow: np.ndarray, region: np.ndarray | None = None, *, height: int = 480
) -> np.ndarray:
    """The deformed grid of the reference over the faded target, ``height`` px high.

    Only the part of the grid in ``region``, a mask of the reference, is drawn.
    """
    canvas = resized(to_rgb(1 - 0.35 * (1 - target)), height)
    scale = np.divide(canvas.shape[1::-1], target.shape[1::-1])
    step = max(1, round(max(flow.shape[:2]) / 32))
    fine = max(1, step // 4)
    points = np.dstack(destinations(flow))
    shown = np.isfinite(points[..., 0]) if region is None else region & np.isfinite(points[..., 0])
    lines = []
    for grid, inside in ((points, shown), (points.swapaxes(0, 1), shown.T)):
        grid, inside = grid[::step, ::fine], inside[::step, ::fine]
        both = inside[:, :-1] & inside[:, 1:]
        lines.append(np.stack([grid[:, :-1][both], grid[:, 1:][both]], axis=1))
    ends = list(_fixed_point(np.concatenate(lines), scale))
    cv2.polylines(canvas, ends, False, (0, 84, 140), max(1, height // 600), cv2.LINE_AA, _SUBPIXEL_BITS)
    return canvas


def flow_picture(flow: np.ndarray) -> np.ndarray:
    """Direction as hue and length as saturation, full at the longest vector. Unknown flow is black."""
    known = np.isfinite(flow[..., 0])
    u, v = (np.where(known, flow[..., axis], 0).astype(np.float32) for axis in (0, 1))
    length, angle = cv2.cartToPolar(u, v, angleInDegrees=True)
    hsv = np.dstack([angle, length / max(length.max(), 1e-9), known.astype(np.float32)])
    return to_rgb(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def heat_map(values: np.ndarray, top: float) -> np.ndarray:
    """Values from 0 (dark blue) to ``top`` (yellow) in viridis. NaN is white."""
    levels = cv2.convertScaleAbs(np.nan_to_num(values).clip(0, top), alpha=255 / top)
    coloured = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
    coloured[np.isnan(values)] = 255
    return coloured


def _contours(mask: np.ndarray, picture: np.ndarray) -> Sequence[np.ndarray]:
    return cv2.findContours(_fitted(mask, picture), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]


def _fitted(mask: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The mask at the picture's size, as 0 and 1."""
    small = cv2.resize(mask.astype(np.uint8) * 255, picture.shape[1::-1], interpolation=cv2.INTER_AREA)
    return (small > 127).astype(np.uint8)


def _fixed_point(points: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Points of a picture on its scaled copy, as OpenCV's drawing takes them."""
    return (((points + 0.5) * scale - 0.5).clip(-1e5, 1e5) * 2**_SUBPIXEL_BITS).astype(np.int32)
