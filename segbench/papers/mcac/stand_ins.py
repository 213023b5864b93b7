"""Generated cases in place of the paper's photographs, chosen by its descriptions and not by any score."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from segbench.caching import Cached
from segbench.datasets.base import Dataset
from segbench.datasets.leaves.pose import random_linear
from segbench.datasets.leaves.scenes import add_grey_noise, quantise, template_picture
from segbench.datasets.leaves.sets import VERSION, clean_scene, template
from segbench.datasets.leaves.stock import Stock
from segbench.datasets.registry import open_dataset
from segbench.tasks.base import Case, Sample

#: For each of the paper's seven photographs: the tier, group and case of ``leaves`` that stand in for it.
NAMED = {
    "18a": ("medium", "01-oak", "00"),
    "18b": ("medium", "01-oak", "01"),
    "18c": ("medium", "01-oak", "02"),
    "18d": ("medium", "01-oak", "03"),
    "19a": ("easy", "00-maple", "00"),
    "19b": ("easy", "00-maple", "01"),
    "20": ("medium", "05-holly", "00"),
}
#: The distance of the camera from the leaf in the batch, in pixels: far enough to be affine, or close.
CAMERAS = {"affine": 1e6, "perspective": 400.0}
#: By so many degrees, a leaf that the global search covers only roughly is off its nearest orientation.
ROUGH = 5
_SEARCHED = "plain", "clutter", "photograph", "rough"
_MARGIN = 20


def named_cases(*names: str) -> Dataset:
    """The stand-ins for Fig. 18-20, or some of them."""
    cases = []
    for name in names or NAMED:
        tier, group, case = NAMED[name]
        found = next(c for c in open_dataset("leaves", tier=tier).cases if (c.group, c.name) == (group, case))
        cases.append(Case(group, name, found.load))
    return _dataset("-".join(["mcac-figures", *names]), cases)


def template_cases() -> Dataset:
    """Three templates, each as its own picture: what is scored is how well a model fits its shape."""

    def load(index: int) -> Sample:
        support = template(index=index)
        return Sample(support, *support)

    leaves = {"maple": 0, "oak": 1, "holly": 5}
    return _dataset("mcac-templates", [Case(name, name, partial(load, n)) for name, n in leaves.items()])


def mapped_cases(count: int) -> Dataset:
    """The maple's silhouette under random affine maps, coloured so that the map needs no matching.

    On the leaf, red and green are the x and y in the template, as shares of its size, and blue is 1.
    """
    support = template(index=0)
    mask = support[1]
    rows, columns = np.indices(mask.shape, np.float32)
    layers = np.dstack([columns / mask.shape[1], rows / mask.shape[0], mask])

    def load(index: int) -> Sample:
        rng = np.random.default_rng(index)
        linear = random_linear(rng.uniform(1, 3), rng.uniform(0.5, 1.5), rng)
        points = np.argwhere(mask)[:, ::-1] @ linear.T
        size = (np.ptp(points, axis=0) + 2 * _MARGIN).astype(int).tolist()
        seen = cv2.warpAffine(layers, np.column_stack([linear, _MARGIN - points.min(axis=0)]), size)
        truth = seen[:, :, 2] > 0.5
        return Sample(support, np.dstack([seen[:, :, :2], truth]) * truth[:, :, None], truth)

    return _dataset(f"mcac-maps-{count}", [Case("maple", f"{n:02d}", partial(load, n)) for n in range(count)])


def search_cases(leaves: int, groups: Sequence[str] = _SEARCHED) -> Dataset:
    """Leaves at their own size, turned by a multiple of 45 degrees, so that the search holds the truth.

    The groups are the backgrounds: "plain", "photograph" and "clutter" (a photograph and other leaves).
    "rough" is "clutter" with the leaf turned by `ROUGH` degrees more.
    """
    stock = Stock("test", 0)
    cluttered = list(open_dataset("leaves", templates=leaves + 1, cases=1).cases)
    supports = Cached(partial(template_picture, stock), 2)

    def load(group: str, index: int) -> Sample:
        picture, mask = support = supports(index)
        rng = np.random.default_rng(index)
        centre = np.argwhere(mask).mean(axis=0)[::-1]
        angle = 45 * int(rng.integers(8)) + (ROUGH if group == "rough" else 0)
        turn = cv2.getRotationMatrix2D(tuple(centre), angle, 1)
        turn[:, 2] += np.divide(mask.shape[::-1], 2) - centre + rng.uniform(-1, 1, 2) * (40, 5)
        layers = cv2.warpAffine(np.dstack([picture, mask]), turn, mask.shape[::-1])
        leaf, cover = layers[:, :, :3], layers[:, :, 3:]
        ground = np.full_like(picture, 0.92)
        if group in ("clutter", "rough"):
            ground = cluttered[index + 1].load().query
        elif group == "photograph":
            pixels = stock.background(rng, unlike=stock.template_background(index).name).pixels
            ground = pixels / np.float32(255)
        return Sample(support, quantise(cover * leaf + (1 - cover) * ground), cover[:, :, 0] > 0.5)

    cases = [Case(group, f"{n:02d}", partial(load, group, n)) for n in range(leaves) for group in groups]
    return _dataset(f"mcac-{'search' if groups == _SEARCHED else '-'.join(groups)}-{leaves}", cases)


def noisy_cases(name: str, stock: Stock, leaves: int, levels: Sequence[int]) -> Dataset:
    """One scene of each of a stock's first leaves, with grey noise at each of the levels."""
    supports, scenes = Cached(partial(template_picture, stock), 2), Cached(partial(clean_scene, stock), 2)

    def load(index: int, level: int) -> Sample:
        scene = add_grey_noise(scenes(index, 0), level, np.random.default_rng([index, level]))
        return Sample(supports(index), quantise(scene.picture), scene.mask, attributes={"noise": level})

    cases = [
        Case(stock.name(index), f"sigma-{level:02d}", partial(load, index, level))
        for index in range(leaves)
        for level in levels
    ]
    return _dataset(f"mcac-noisy-{name}-{leaves}", cases, generated=not stock.cutout_files)


def batch_cases(scenes: int, angles: Sequence[int]) -> Dataset:
    """Still, flat scenes from each of `CAMERAS`, as it moves round the leaf by ``angles`` degrees."""
    stock = Stock("test", 0)
    supports = Cached(partial(template_picture, stock), 2)

    def load(index: int, camera: str, angle: int) -> Sample:
        picture, mask = support = supports(index)
        size = mask.shape[::-1]
        centred = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, 1]])
        cos, sin = np.cos(np.deg2rad(angle)), np.sin(np.deg2rad(angle))
        turned = np.array([[cos, 0, 0], [0, 1, 0], [sin / CAMERAS[camera], 0, 1]])
        view = np.linalg.inv(centred) @ turned @ centred
        seen = cv2.warpPerspective(picture, view, size, borderMode=cv2.BORDER_REFLECT)
        truth = cv2.warpPerspective(mask.astype(np.float32), view, size) > 0.5
        return Sample(support, quantise(seen), truth, attributes={"camera": camera, "angle": angle})

    cases = [
        Case(stock.name(index), f"{camera}{angle:+d}", partial(load, index, camera, angle))
        for index in range(scenes)
        for camera in CAMERAS
        for angle in angles
    ]
    return _dataset(f"mcac-batch-{scenes}", cases)


def _dataset(name: str, cases: list[Case], *, generated: bool = True) -> Dataset:
    return Dataset("segmentation", cases, VERSION, generated=generated, name=name)
