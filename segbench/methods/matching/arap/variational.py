"""Sub-pixel refinement of a dense flow: robust constancy of colours and their slopes, with total variation.

The data are normalised as by Zimmer, Bruhn and Weickert (Optic Flow in Harmony, IJCV 2011).
"""

import cv2
import numpy as np
from numba import njit

from segbench.methods.matching.pictures import pixel_grid, pulled, within

SMOOTHNESS = 0.8
EDGE = 12.0  #: smoothness falls by e where the reference's slope is one over this
COLOUR = 0.4  #: the weight of the colours beside that of their slopes, which a change of light spares
FLAT = 0.004  #: slopes below this are noise, and are not normalised
DATA_FLOOR, FLOW_FLOOR = 0.03, 0.01  #: where the two losses turn from squares to lengths
REWEIGHTINGS, SWEEPS, RELAXATION = 3, 6, 1.8
_DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


def slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The derivatives in x and y of a picture (H, W, C)."""
    across, down = (
        cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REPLICATE).reshape(image.shape)
        for kernel in (_DERIVATIVE, _DERIVATIVE.T)
    )
    return across, down


def relax(
    reference: np.ndarray, target: np.ndarray, flow: np.ndarray, visible: np.ndarray, warps: int
) -> np.ndarray:
    """The flow of least energy near this one. ``visible`` weighs each pixel's data, from 0 to 1."""
    first, second = ((image, *slopes(image)) for image in (reference, target))
    steepness = np.sqrt((first[1] ** 2 + first[2] ** 2).max(axis=2))
    smoothness = SMOOTHNESS * (0.05 + np.exp(-EDGE * steepness))
    grid = pixel_grid(flow.shape)
    for _ in range(warps):
        ends = grid + flow
        warped = [pulled(part, ends, cv2.INTER_CUBIC) for part in second]
        change = [after - before for after, before in zip(warped, first, strict=True)]
        x, y = ((after + before) / 2 for after, before in zip(warped[1:], first[1:], strict=True))
        (xx, xy), (_, yy) = slopes(x), slopes(y)
        tensors = np.zeros((2, *flow.shape[:2], 6), np.float32)
        _add_constraint(tensors[0], x, y, change[0])
        _add_constraint(tensors[1], xx, xy, change[1])
        _add_constraint(tensors[1], xy, yy, change[2])
        weight = visible * within(ends, target.shape)
        flow = cv2.medianBlur(_solve(tensors, weight, smoothness, flow), 5)
    return flow


@njit(cache=True, fastmath=True)
def _add_constraint(tensor: np.ndarray, x: np.ndarray, y: np.ndarray, t: np.ndarray) -> None:
    """Add the six coefficients of ``(x du + y dv + t)^2``, normalised and averaged over the channels."""
    height, width, channels = x.shape
    for i in range(height):
        for j in range(width):
            for k in range(channels):
                a, b, c = x[i, j, k], y[i, j, k], t[i, j, k]
                scale = 1 / (channels * (a * a + b * b + FLAT**2))
                for n, product in enumerate((a * a, a * b, b * b, a * c, b * c, c * c)):
                    tensor[i, j, n] += scale * product


@njit(cache=True, fastmath=True, error_model="numpy")
def _solve(tensors: np.ndarray, weight: np.ndarray, smoothness: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Reweighted least squares by red-black over-relaxation. Arrays have a margin that nothing links to."""
    height, width = weight.shape
    flow = np.zeros((height + 2, width + 2, 2), np.float32)
    flow[1:-1, 1:-1] = start
    links = np.zeros((height + 2, width + 2, 2), np.float32)  # to the right, and down
    rows = np.empty((height, width, 5), np.float32)
    for _ in range(REWEIGHTINGS):
        for i in range(height):
            for j in range(width):
                u, v = flow[i + 1, j + 1, 0], flow[i + 1, j + 1, 1]
                for axis, (p, q) in enumerate(((i, j + 1), (i + 1, j))):
                    if p < height and q < width:
                        step = (flow[p + 1, q + 1, 0] - u) ** 2 + (flow[p + 1, q + 1, 1] - v) ** 2
                        share = min(smoothness[i, j], smoothness[p, q])
                        links[i + 1, j + 1, axis] = share / np.sqrt(step + FLOW_FLOOR**2)
                u0, v0 = start[i, j, 0], start[i, j, 1]
                du, dv = u - u0, v - v0
                xx = xy = yy = xt = yt = 0.0
                for term in range(2):
                    t = tensors[term, i, j]
                    square = du * (t[0] * du + 2 * (t[1] * dv + t[3])) + dv * (t[2] * dv + 2 * t[4]) + t[5]
                    w = weight[i, j] * (1.0 if term else COLOUR) / np.sqrt(abs(square) + DATA_FLOOR**2)
                    xx, xy, yy = xx + w * t[0], xy + w * t[1], yy + w * t[2]
                    xt, yt = xt + w * t[3], yt + w * t[4]
                total = links[i + 1, j + 1, 0] + links[i + 1, j + 1, 1]
                total += links[i + 1, j, 0] + links[i, j + 1, 1] + 1e-9
                row = rows[i, j]
                row[0], row[1], row[2] = 1 / (xx + total), 1 / (yy + total), xy
                row[3], row[4] = xx * u0 + xy * v0 - xt, xy * u0 + yy * v0 - yt
        for sweep in range(2 * SWEEPS):
            for i in range(1, height + 1):
                for j in range(1 + (i + sweep) % 2, width + 1, 2):
                    row = rows[i - 1, j - 1]
                    for c in range(2):
                        pull = links[i, j, 0] * flow[i, j + 1, c] + links[i, j - 1, 0] * flow[i, j - 1, c]
                        pull += links[i, j, 1] * flow[i + 1, j, c] + links[i - 1, j, 1] * flow[i - 1, j, c]
                        best = (pull + row[3 + c] - row[2] * flow[i, j, 1 - c]) * row[c]
                        flow[i, j, c] += RELAXATION * (best - flow[i, j, c])
    return flow[1:-1, 1:-1].copy()
