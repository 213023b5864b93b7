"""Three ways to say where the points of a deformed outline should go on the target's outline."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from segbench.methods.matching.arap.elasticity import cauchy_loss, cauchy_weight
from segbench.methods.matching.arap.outline import SPACING, Outline, unit

SLIDE = 0.004  #: the weight of a gap along the outline, against 1 across it
UNLIKE = 6.0  #: the squared distance of descriptions at which `alignment` stops believing a pair
BALANCE = 0.92  #: of `transport`: below 1, a hidden stretch need not find a partner
STALL = 0.5  #: what `alignment` pays to advance on one outline only


@dataclass(frozen=True)
class Pulls:
    """Springs from the outline's points ``index`` to goals, weighted along and across a direction."""

    index: np.ndarray
    goal: np.ndarray
    direction: np.ndarray
    along: np.ndarray
    across: np.ndarray


def transport(moved: Outline, target: Outline, blur: float) -> Pulls:
    """Pulls by entropic optimal transport, which spreads the outline evenly over the target's.

    The pulls are debiased by the transport of the outline onto itself, so that a large ``blur`` does not
    shrink it.
    """
    mine, theirs = (_describe(outline, blur, direction=2.5, fullness=7)[::2] for outline in (moved, target))
    points = moved.points[::2]
    goal, mass = _barycentres(_distances(mine, theirs), target.points[::2], rounds=8)
    bias, full = _barycentres(_distances(mine, mine), points, rounds=3)
    weight = 2 * SPACING * np.minimum(mass / full, 2)
    return Pulls(2 * np.arange(len(points)), points + goal - bias, np.ones_like(points), weight, weight)


def alignment(moved: Outline, target: Outline, blur: float) -> Pulls:
    """Pulls by dynamic time warping of the longest outlines, which keeps like parts (legs) in order."""
    mine, theirs = (_describe(o, blur, direction=1.2, fullness=8)[: o.longest : 2] for o in (moved, target))
    costs = _distances(mine, theirs)
    likeness = 1 / (1 + costs / np.float32(UNLIKE))
    rows, columns = np.nonzero(_warping_path(costs * likeness, STALL))
    weight = 2 * SPACING * likeness[rows, columns].astype(float) ** 2
    return Pulls(2 * rows, target.points[2 * columns], np.ones(len(rows), complex), weight, weight)


def nearest(moved: Outline, target: Outline, tolerance: float) -> Pulls:
    """Pulls between each point of either outline and its nearest like point, free to slide sideways."""
    rows, columns, normals, squares = _closest_pairs(moved, target)
    weight = SPACING * cauchy_weight(squares, tolerance)
    weight *= np.clip((moved.normals[rows] * target.normals[columns].conj()).real + 0.3, 0.02, 1)
    return Pulls(rows, target.points[columns], normals, weight, SLIDE * weight)


def misfit(moved: Outline, target: Outline, tolerance: float) -> float:
    """The robust sum of squared distances between two outlines, which `nearest` reduces."""
    return float(SPACING * cauchy_loss(_closest_pairs(moved, target)[3], tolerance).sum())


def _closest_pairs(moved: Outline, target: Outline) -> tuple[np.ndarray, ...]:
    """Each pair's two indices, its mean normal, and its squared distance, taken mostly along that normal."""
    costs = _distances(*(_describe(outline, 1.0, direction=1.2, fullness=1) for outline in (moved, target)))
    rows = np.concatenate([np.arange(costs.shape[0]), costs.argmin(axis=0)])
    columns = np.concatenate([costs.argmin(axis=1), np.arange(costs.shape[1])])
    normals = unit(moved.normals[rows] + target.normals[columns])
    gaps = moved.points[rows] - target.points[columns]
    return rows, columns, normals, (gaps * normals.conj()).real ** 2 + SLIDE * abs(gaps) ** 2


def _describe(outline: Outline, blur: float, direction: float, fullness: float) -> np.ndarray:
    """Each point's place, normal and fullness as one vector, with these weights."""
    pairs = np.column_stack([outline.points / blur, outline.normals * direction]).view(float)
    return np.column_stack([pairs, outline.fullness * fullness]).astype(np.float32)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """All squared distances between the rows of two arrays."""
    squares = first @ (-2 * second.T)
    squares += (first**2).sum(axis=1)[:, None]
    squares += (second**2).sum(axis=1)
    return squares


def _barycentres(costs: np.ndarray, places: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Where Sinkhorn's iteration sends each row on average, and how much of it. Both sides weigh the same."""
    kernel = np.exp(-0.5 * np.minimum(costs, 40))
    row_mass, column_mass = 2 * SPACING, 2 * SPACING * costs.shape[0] / costs.shape[1]
    columns = np.full(costs.shape[1], column_mass, np.float32)
    for _ in range(rounds):
        rows = (kernel @ columns + 1e-6) ** -BALANCE
        columns = column_mass * (row_mass * rows @ kernel + 1e-6) ** -BALANCE
    sent = kernel @ columns
    return (kernel @ (columns * places).astype(np.complex64)) / sent, rows * sent


@njit(cache=True)
def _warping_path(costs: np.ndarray, stall: float) -> np.ndarray:
    """The cheapest monotone path through cyclic rows and columns, as a mask.

    ``stall`` is added to a step that advances only one of them. The rows are passed twice with free ends, and
    the middle of the path is kept.
    """
    height, width = costs.shape
    steps = np.zeros((2 * height, width), np.int8)
    before, now = np.zeros(width), np.zeros(width)
    for i in range(2 * height):
        row = i % height
        for j in range(width):
            both, down = before[j - 1] + 2 * costs[row, j], before[j] + costs[row, j] + stall
            now[j], steps[i, j] = min(both, down), both > down
        for lap in range(2 * width):
            j = lap % width
            across = now[j - 1] + costs[row, j] + stall
            if across < now[j]:
                now[j], steps[i, j] = across, 2
            elif lap >= width:
                break
        before, now = now, before
    path = np.zeros((height, width), np.bool_)
    i, j = 2 * height - 1, 0
    for column in range(width):
        if before[column] < before[j]:
            j = column
    while i >= height // 2:
        if i < height // 2 + height:
            path[i % height, j] = True
        step = steps[i, j]
        i -= step != 2
        j = (j - (step != 1)) % width
    return path
