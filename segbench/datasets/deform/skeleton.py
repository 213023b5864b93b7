"""Figures, their bones, and how bones move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segbench.datasets.deform.outlines import Disc, heading, stroke

TURN_SPREAD = 11.0  #: degrees by which a bone strays from the figure's action
STRETCH_SPREAD = 0.06  #: change in a bone's length, as from foreshortening


@dataclass(frozen=True)
class Bone:
    """A part of a figure, from the joint at its first disc to its last.

    Attributes
    ----------
    parent : the bone that carries its joint, which comes earlier in the figure.
    turn : its turn in the picture over the figure's action, in degrees.
    extras : further strokes that move with it.
    play : scales its random motion.
    tied_to : a bone that carries its far end, which closes a loop.
    """

    name: str
    parent: str | None
    run: Sequence[Disc]
    turn: float = 0.0
    extras: Sequence[Sequence[Disc]] = ()
    play: float = 1.0
    tied_to: str | None = None

    @property
    def runs(self) -> list[Sequence[Disc]]:
        return [self.run, *self.extras]

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far inside the part each point lies; negative outside."""
        depths = []
        for run in self.runs:
            for (a, radius_a), (b, radius_b) in zip(run, run[1:] or run, strict=False):
                along = np.clip(((points - a) / (b - a or 1)).real, 0, 1)
                depths.append(radius_a + along * (radius_b - radius_a) - abs(points - a - along * (b - a)))
        return np.max(depths, axis=0)


@dataclass(frozen=True)
class Figure:
    """A drawing, in any unit. It is articulated if it has bones; the middle of ``anchor`` then stays put."""

    polygons: Sequence[np.ndarray]
    bones: Sequence[Bone] = ()
    anchor: str = ""


def articulated(bones: Sequence[Bone], anchor: str) -> Figure:
    """The figure that a skeleton draws."""
    return Figure([hull for bone in bones for run in bone.runs for hull in stroke(run)], bones, anchor)


def reshaped(bone: Bone, warp: Callable[[np.ndarray], np.ndarray], girth: float) -> Bone:
    """The bone with its discs moved by a warp, and their radii scaled."""
    run, *extras = (
        [(complex(warp(np.array(centre))), radius * girth) for centre, radius in run] for run in bone.runs
    )
    return replace(bone, run=run, extras=extras)


def pose(figure: Figure, action: float, noise: np.ndarray) -> np.ndarray:
    """Each bone's affine map as (a, b, c), which takes z to a z + b conj(z) + c.

    ``action`` is the share of the figure's action to perform. ``noise`` holds, for each bone, a further
    turn and a stretch along it, in units of their spreads.
    """
    maps: dict[str | None, np.ndarray] = {None: np.array([1, 0, 0], complex)}
    drift = 0j
    for bone, (turn, stretch) in zip(figure.bones, noise, strict=True):
        joint, tip = bone.run[0][0], bone.run[-1][0]
        moved = maps[bone.parent] @ [joint, joint.conjugate(), 1]
        change = heading(action * bone.turn + bone.play * TURN_SPREAD * turn)
        change *= np.exp(bone.play * STRETCH_SPREAD * stretch)
        if bone.tied_to:
            change = (maps[bone.tied_to] @ [tip, tip.conjugate(), 1] - moved) / (tip - joint)
        rotation, axis = change / abs(change), (tip - joint) / abs(tip - joint)
        a, b = (change + rotation) / 2, (change - rotation) / 2 * axis**2
        maps[bone.name] = np.array([a, b, moved - a * joint - b * joint.conjugate()])
        if bone.name == figure.anchor:
            drift = moved - joint + (change - 1) * (tip - joint) / 2
    return np.array([maps[bone.name] for bone in figure.bones]) - [0, 0, drift]
