"""``deform``: binary figures in the 25 groups of the DDM paper's Table 1, with exact correspondences."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.deform import drawings
from segbench.datasets.deform.motions import LEVELS, draw_motion
from segbench.datasets.deform.people import ACTIONS, person
from segbench.datasets.deform.seeding import check_options, generator
from segbench.datasets.deform.skeleton import Figure, articulated, reshaped
from segbench.datasets.deform.template import Template, make_template
from segbench.datasets.deform.warps import Warp
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample

GROUPS = (
    "legbent", "pushup", "situp1", "situp2", "curvature", "pullup", "basketball", "bone", "comma", "delphis",
    "device", "elephant", "football", "glass", "goose", "horse", "pose1", "pose2", "pose3", "jump",
    "jumpjack", "longjump", "run", "step", "walk",
)  # fmt: skip
ELASTIC = ("curvature", "bone", "comma", "delphis", "device", "elephant", "glass")
MAX_TEMPLATES = 250_000


@dataset("matching", version="1")
def deform(
    *, split: Literal["test", "dev", "train"] = "test", size: int = 80, seed: int = 0, templates: int = 25
) -> Dataset:
    """Silhouettes in 25 groups, articulated or elastic, with exact flow.

    Parameters
    ----------
    split : "dev" is for tuning and "train" for training. Their figures have other proportions and poses.
    size : the pictures' long side. Every size shows the same figures under the same motions.
    seed : draws other figures and motions.
    templates : how many references, each with four targets. They take the 25 subjects in turn.
    """
    check_options(size, seed)
    check_whole("templates", templates, 1, MAX_TEMPLATES)
    cases = [
        Case(group, str(level), partial(_sample, split, seed, group, level, size))
        for group in map(_group_name, range(templates))
        for level in LEVELS
    ]
    note = "The figures are segbench's own, in the groups of the DDM paper, whose images are not public."
    benchmark = Benchmark(tuned_on="the dev split" if split == "dev" else "")
    return Dataset("matching", cases, version="1", generated=True, note=note, benchmark=benchmark)


@dataclass(frozen=True)
class _Style:
    """What sets a split's figures apart.

    Attributes
    ----------
    head_start : the share of its action that a person has already performed.
    arms : of the device.
    reshaping : how long a warp acts on an animal or a thing.
    widths : the range of the factor on a figure's width.
    facing : -1 mirrors the figure.
    """

    head_start: float
    arms: int
    reshaping: float
    widths: tuple[float, float]
    facing: int


def _style(split: str, rng: np.random.Generator) -> _Style:
    if split == "test":
        return _Style(0.0, 5, 1.5, (0.95, 1.03), 1)
    if split == "dev":
        return _Style(-0.2, 6, 4.0, (1.05, 1.15), -1)
    arms, facing = int(rng.choice((3, 4, 7))), int(rng.choice((-1, 1)))
    return _Style(rng.uniform(0.05, 0.2), arms, rng.uniform(2, 3.5), (0.8, 0.93), facing)


def _group_name(index: int) -> str:
    """The subject, with a number from its second figure on: walk, walk-2, ..."""
    turn, subject = divmod(index, len(GROUPS))
    return f"{GROUPS[subject]}-{turn + 1}" if turn else GROUPS[subject]


def _subject(group: str) -> str:
    return group.partition("-")[0]


def _figure(subject: str, style: _Style, rng: np.random.Generator) -> Figure:
    if subject in ACTIONS:
        figure = person(subject, rng, style.head_start)
        return Figure(figure.polygons) if subject in ELASTIC else figure
    figure = drawings.device(style.arms) if subject == "device" else getattr(drawings, subject)()
    warp = partial(Warp.draw(rng, 90, 200), time=style.reshaping)
    if figure.bones:
        girth = rng.uniform(0.95, 1.12)
        return articulated([reshaped(bone, warp, girth) for bone in figure.bones], figure.anchor)
    return Figure([warp(polygon) for polygon in figure.polygons])


@lru_cache(maxsize=32)
def _template(split: str, seed: int, group: str) -> Template:
    rng = generator("deform", split, seed, group)
    style = _style(split, rng)
    return make_template(_figure(_subject(group), style, rng), style.facing * rng.uniform(*style.widths))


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
        attributes={"family": "elastic" if _subject(group) in ELASTIC else "articulated", "level": level},
    )
