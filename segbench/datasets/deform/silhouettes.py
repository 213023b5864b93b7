"""``deform``: binary figures in the 25 groups of the DDM paper's Table 1, with exact correspondences."""

from functools import lru_cache, partial
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset
from segbench.datasets.deform import drawings
from segbench.datasets.deform.motions import LEVELS, draw_motion
from segbench.datasets.deform.people import ACTIONS, person
from segbench.datasets.deform.seeding import check_options, generator
from segbench.datasets.deform.skeleton import Figure, articulated, reshaped
from segbench.datasets.deform.template import Template, make_template
from segbench.datasets.deform.warps import Warp
from segbench.tasks.base import Case, Sample

GROUPS = (
    "legbent", "pushup", "situp1", "situp2", "curvature", "pullup", "basketball", "bone", "comma", "delphis",
    "device", "elephant", "football", "glass", "goose", "horse", "pose1", "pose2", "pose3", "jump",
    "jumpjack", "longjump", "run", "step", "walk",
)  # fmt: skip
ELASTIC = ("curvature", "bone", "comma", "delphis", "device", "elephant", "glass")


@dataset("matching", version="1")
def deform(*, split: Literal["test", "dev"] = "test", size: int = 80, seed: int = 0) -> Dataset:
    """Silhouettes in 25 groups, articulated or elastic, with exact flow.

    Parameters
    ----------
    split : "dev" is for tuning. Its figures have other proportions and poses.
    size : the pictures' long side. Every size shows the same figures under the same motions.
    seed : draws other figures and motions.
    """
    check_options(size, seed)
    cases = [
        Case(group, str(level), partial(_sample, split, seed, group, level, size))
        for group in GROUPS
        for level in LEVELS
    ]
    note = "The figures are segbench's own, in the groups of the DDM paper, whose images are not public."
    return Dataset("matching", cases, version="1", generated=True, note=note)


def _figure(group: str, dev: bool, rng: np.random.Generator) -> Figure:
    if group in ACTIONS:
        figure = person(group, rng, head_start=-0.2 if dev else 0.0)
        return Figure(figure.polygons) if group in ELASTIC else figure
    figure = drawings.device(6 if dev else 5) if group == "device" else getattr(drawings, group)()
    warp = partial(Warp.draw(rng, 90, 200), time=4.0 if dev else 1.5)
    if figure.bones:
        girth = rng.uniform(0.95, 1.12)
        return articulated([reshaped(bone, warp, girth) for bone in figure.bones], figure.anchor)
    return Figure([warp(polygon) for polygon in figure.polygons])


@lru_cache(maxsize=32)
def _template(split: str, seed: int, group: str) -> Template:
    rng = generator("deform", split, seed, group)
    figure = _figure(group, split == "dev", rng)
    return make_template(figure, -rng.uniform(1.05, 1.15) if split == "dev" else rng.uniform(0.95, 1.03))


@lru_cache(maxsize=8)
def _reference(split: str, seed: int, group: str, size: int) -> np.ndarray:
    return _template(split, seed, group).rasterise(size).astype(np.float32)


@lru_cache(maxsize=128)
def _motion(split: str, seed: int, group: str, level: int) -> np.ndarray:
    template = _template(split, seed, group)
    if level == 0:
        return np.zeros_like(template.nodes)
    milder = _motion(split, seed, group, level - 1)
    return draw_motion(template, level, milder, generator("deform", split, seed, group, level))


def _sample(split: str, seed: int, group: str, level: int, size: int) -> Sample:
    template, motion = _template(split, seed, group), _motion(split, seed, group, level)
    reference = _reference(split, seed, group, size)
    return Sample(
        (reference,),
        template.rasterise(size, motion).astype(np.float32),
        template.flow(reference > 0, motion),
        attributes={"family": "elastic" if group in ELASTIC else "articulated", "level": level},
    )
