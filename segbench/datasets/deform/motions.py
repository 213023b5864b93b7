"""Random motions of a template, scaled to a level of deformation."""

from collections.abc import Callable

import numpy as np

from segbench.datasets.deform.template import NODES_PER_PIXEL, SIDE, Template
from segbench.datasets.deform.warps import Warp

#: By level: the motion grows until the overlap falls to the first figure, or some point has moved the second.
LEVELS = {1: (0.74, 12.0), 2: (0.65, 14.5), 3: (0.56, 17.0), 4: (0.47, 19.5)}
MOST_OVERLAP = {1: 0.84, 2: 0.8, 3: 0.76, 4: 0.72}
DRAWS = 30

#: A motion as a function of its amount, which is about 1 at the highest level.
Motions = Callable[[float], np.ndarray]


def draw_motion(template: Template, level: int, milder: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sound motion at a level, which moves the figure further than ``milder`` does.

    If no draw is free of faults, it is the one with the least.
    """
    reference = template.rasterise(SIDE)
    overlap, reach = LEVELS[level]
    best, least = milder, np.inf
    for _ in range(DRAWS):
        family = _articulation if template.figure.bones else _elastic
        motion = _grow(template, reference, family(template, rng), overlap, reach)
        target = template.rasterise(SIDE, motion)
        excesses = [
            _overlap(reference, target) - MOST_OVERLAP[level],
            1.05 - abs(motion).mean() / max(abs(milder).mean(), 1e-9),
            abs(target.sum() / reference.sum() - 1) - 0.12,
            *_strains(template, motion),
        ]
        fault = np.maximum(excesses, 0).sum()
        if fault < least:
            best, least = motion, fault
        if fault == 0:
            break
    return best


def _articulation(template: Template, rng: np.random.Generator) -> Motions:
    """The figure's action, with each bone astray and foreshortened, and then a mild warp."""
    noise = rng.normal(size=(len(template.figure.bones), 2)).clip(-2, 2)
    warp, nodes = Warp.draw(rng, 45, 120), template.nodes

    def motion(amount: float) -> np.ndarray:
        posed = nodes + template.articulate(amount, amount * noise)
        return posed - nodes + 1.2 * amount * warp.velocity(posed)

    return motion


def _elastic(template: Template, rng: np.random.Generator) -> Motions:
    """A smooth warp, less half of its mean shift, so that a change of shape sets the level."""
    warp, nodes = Warp.draw(rng, 50, 200), template.nodes

    def motion(amount: float) -> np.ndarray:
        moves = warp(nodes, 10 * amount) - nodes
        return moves - 0.5 * moves.mean()

    return motion


def _grow(
    template: Template, reference: np.ndarray, motion: Motions, overlap: float, reach: float
) -> np.ndarray:
    """The motion at the amount where it meets the first of a level's two bounds."""
    low, high = 0.0, 1.6
    result = np.zeros(len(template.basis), complex)
    for _ in range(6):
        middle = (low + high) / 2
        trial = motion(middle)
        if abs(trial).max() <= reach and _overlap(reference, template.rasterise(SIDE, trial)) >= overlap:
            low, result = middle, trial
        else:
            high = middle
    return result


def _overlap(reference: np.ndarray, target: np.ndarray) -> float:
    """The matching ratio P of the identity map."""
    return np.count_nonzero(reference & target) * (1 / reference.sum() + 1 / max(target.sum(), 1)) / 2


def _strains(template: Template, motion: np.ndarray) -> list[float]:
    """By how much a motion leaves the frame, squeezes the figure and stretches it; negative if sound."""
    moved = template.nodes + motion
    room = np.concatenate([moved, template.frame - moved])
    grid = template.spread(motion) * NODES_PER_PIXEL
    inside = template.rasterise(SIDE * NODES_PER_PIXEL)  # its pixels are the grid's cells
    across = (1 + grid[:-1, 1:] - grid[:-1, :-1])[inside]
    down = (1j + grid[1:, :-1] - grid[:-1, :-1])[inside]
    conformal, anticonformal = abs(across - 1j * down) / 2, abs(across + 1j * down) / 2
    shortest, longest = conformal - anticonformal, conformal + anticonformal  # the singular values
    return [
        0.5 - min(room.real.min(), room.imag.min()),
        0.15 - np.quantile(shortest, 0.002),
        0.5 - np.quantile(shortest, 0.05),
        np.quantile(longest, 0.95) - 1.7,
        np.quantile(longest, 0.998) - 3,
    ]
