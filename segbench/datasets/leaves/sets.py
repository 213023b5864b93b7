"""The three datasets: which scenes each holds, and how they are grouped."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from segbench.caching import Cached
from segbench.datasets.base import Dataset, dataset
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.leaves.pose import Pose
from segbench.datasets.leaves.scenes import (
    TIERS,
    Scene,
    add_black_box,
    add_grey_noise,
    compose,
    quantise,
    template_picture,
)
from segbench.datasets.leaves.stock import Stock, Stream
from segbench.errors import InputError
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample, Support

VERSION = "1"
MAX_CASES = 1_000_000
_TEMPLATES = 30
#: The scenes of the noise and occlusion series, in which nothing else disturbs the picture.
_CLEAN = replace(TIERS["easy"], noise=(0, 0))

TierName = Literal["paper", "easy", "medium", "hard", "extreme"]
#: A case's group and name, the index of its template, and the way to its scene.
Entry = tuple[str, str, int, Callable[[], Scene]]


@dataclass(frozen=True)
class _LeafCase(Case):
    scene: Callable[[], Scene]


@dataset("segmentation")
def leaves(
    *,
    tier: TierName = "medium",
    split: Literal["test", "dev", "train"] = "test",
    seed: int = 0,
    templates: int | None = None,
    cases: int | None = None,
    cutouts: str = "",
    backgrounds: str = "",
) -> Dataset:
    """Leaves under random affine maps, on photographs and clutter, in five tiers.

    Parameters
    ----------
    tier : ``paper`` is section 5.6 of the MCAC paper; the others rise in difficulty.
    split, seed : ``dev`` is for tuning and ``train`` for training. No two splits share a leaf or background.
    templates, cases : how many leaves, and how many scenes of each: 30 and 4, or 1 and 50 for ``paper``.
    cutouts, backgrounds : folders of your own pictures, in place of the leaves and photographs.
    """
    stock = Stock(split, seed, cutouts, backgrounds)
    templates = _template_count(stock, templates, 1 if tier == "paper" else _TEMPLATES)
    return scenes_of(stock, tier, templates, (50 if tier == "paper" else 4) if cases is None else cases)


def scenes_of(stock: Stock, tier: str, templates: int, cases: int) -> Dataset:
    """So many scenes of a tier for each of a stock's first cut-outs."""
    _count("cases", cases, templates)
    return _dataset(
        stock,
        (
            (stock.name(index), f"{case:02d}", index, partial(_tier_scene, stock, tier, index, case))
            for index in range(templates)
            for case in range(cases)
        ),
    )


@dataset("segmentation")
def leaves_noise(
    *,
    split: Literal["test", "dev", "train"] = "test",
    seed: int = 0,
    sigmas: tuple[int, ...] = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20),
    cases: int = 30,
    scenes: int = 1,
    cutouts: str = "",
    backgrounds: str = "",
) -> Dataset:
    """One leaf under rising Gaussian noise: section 5.4 of the MCAC paper.

    Parameters
    ----------
    sigmas : the standard deviations, in grey levels of 255. Each is a group.
    cases : noisy pictures for each.
    scenes : how many clean scenes the cases of a group take in turn. The paper has one.
    split, seed, cutouts, backgrounds : as for ``leaves``.
    """
    stock = Stock(split, seed, cutouts, backgrounds)
    sigmas = _levels("sigmas", sigmas, 255)
    cases, scenes = _count("cases", cases, len(sigmas)), _count("scenes", scenes)
    clean = Cached(partial(clean_scene, stock), 32)
    return _dataset(
        stock,
        (
            (f"sigma-{sigma:02d}", f"{case:02d}", 0, partial(_noisy_scene, stock, clean, scenes, sigma, case))
            for sigma in sigmas
            for case in range(cases)
        ),
    )


@dataset("segmentation")
def leaves_occlusion(
    *,
    split: Literal["test", "dev", "train"] = "test",
    seed: int = 0,
    percents: tuple[int, ...] = (0, 10, 20, 30, 40, 50, 60),
    templates: int | None = None,
    cutouts: str = "",
    backgrounds: str = "",
) -> Dataset:
    """Leaves behind a growing black box: section 5.5 of the MCAC paper.

    Parameters
    ----------
    percents : how much of the leaf the box hides. Each template has one scene, and a case for each of these.
    split, seed, templates, cutouts, backgrounds : as for ``leaves``.
    """
    stock = Stock(split, seed, cutouts, backgrounds)
    percents = _levels("percents", percents, 99)
    templates = _count("templates", _template_count(stock, templates, _TEMPLATES), len(percents))
    clean = Cached(partial(clean_scene, stock), 32)
    return _dataset(
        stock,
        (
            (
                stock.name(index),
                f"hidden-{percent:02d}",
                index,
                partial(_occluded_scene, stock, clean, index, percent),
            )
            for index in range(templates)
            for percent in percents
        ),
    )


def template(split: str = "test", index: int = 0, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The picture and mask of a procedural template, as the three datasets hold it. Number 0 is a maple."""
    check_whole("index", index, 0)
    return template_picture(Stock(split, seed), index)


def true_map(case: Case) -> Pose:
    """The map, with its bend, between the template and the picture of a case of these datasets."""
    if not isinstance(case, _LeafCase):
        raise InputError(f"{case.group}/{case.name} is not a generated case of the leaves datasets.")
    return case.scene().pose


def _dataset(stock: Stock, entries: Iterable[Entry]) -> Dataset:
    support = Cached(partial(template_picture, stock), 64)
    cases = [
        _LeafCase(group, name, partial(_load, support, index, make), make)
        for group, name, index, make in entries
    ]
    own = stock.cutout_files or stock.background_files
    note = "Composed from the user's pictures, of which every third is kept for the dev split." if own else ""
    benchmark = Benchmark(tuned_on="the dev split" if stock.split == "dev" and not own else "")
    return Dataset("segmentation", cases, VERSION, generated=not own, note=note, benchmark=benchmark)


def _load(support: Callable[[int], Support], index: int, make: Callable[[], Scene]) -> Sample:
    scene = make()
    return Sample(support(index), quantise(scene.picture), scene.mask, attributes=scene.attributes)


def _tier_scene(stock: Stock, tier: str, index: int, case: int) -> Scene:
    return compose(stock, index, TIERS[tier], stock.rng(Stream.SCENE, list(TIERS).index(tier), index, case))


def clean_scene(stock: Stock, index: int, case: int) -> Scene:
    """An easy scene without noise."""
    scene = compose(stock, index, _CLEAN, stock.rng(Stream.SCENE, len(TIERS), index, case))
    scene.mask.flags.writeable = False
    return scene


def _noisy_scene(stock: Stock, clean: Callable[..., Scene], scenes: int, sigma: int, case: int) -> Scene:
    return add_grey_noise(clean(0, case % scenes), sigma, stock.rng(Stream.NOISE, sigma, case))


def _occluded_scene(stock: Stock, clean: Callable[..., Scene], index: int, percent: int) -> Scene:
    return add_black_box(clean(index, 0), percent / 100, stock.rng(Stream.BOX, index))


def _count(name: str, value: int, times: int = 1) -> int:
    check_whole(name, value, 1)
    if value * times > MAX_CASES:
        raise InputError(f"{name}={value} gives more than the limit of {MAX_CASES:,} cases.")
    return value


def _template_count(stock: Stock, asked: int | None, usual: int) -> int:
    available = len(stock.cutout_files)
    if asked is None:
        return available if available and usual > 1 else usual
    if _count("templates", asked) > available > 0:
        raise InputError(f"templates={asked}, but this split has only {available} of the cut-outs.")
    return asked


def _levels(name: str, values: tuple[int, ...], highest: int) -> tuple[int, ...]:
    if not values:
        raise InputError(f"{name} needs at least one value, as in 10/20.")
    for value in values:
        check_whole(f"each of {name}", value, 0, highest)
    return tuple(sorted(set(values)))
