"""Generated cases in place of the paper's photographs, chosen by its descriptions and not by any score."""

from functools import partial

import cv2
import numpy as np

from segbench.datasets.base import Dataset
from segbench.datasets.leaves.scenes import quantise
from segbench.datasets.leaves.sets import VERSION, template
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


def named_cases(*names: str) -> Dataset:
    """The stand-ins for Fig. 18-20, or some of them."""
    cases = []
    for name in names or NAMED:
        tier, group, case = NAMED[name]
        found = next(c for c in open_dataset("leaves", tier=tier).cases if (c.group, c.name) == (group, case))
        cases.append(Case(group, name, found.load))
    return _dataset("-".join(["mcac-figures", *names]), cases)


def search_cases(leaves: int) -> Dataset:
    """Leaves at their own size, turned by a multiple of 45 degrees, so that the search holds the truth.

    The groups are the backgrounds: "plain", "clutter" (a photograph and other leaves) and "photograph".
    """
    stock = Stock("test", 0)
    cluttered = list(open_dataset("leaves", templates=leaves + 1, cases=1).cases)

    def load(background: str, index: int) -> Sample:
        picture, mask = support = template(index=index)
        rng = np.random.default_rng(index)
        centre = np.argwhere(mask).mean(axis=0)[::-1]
        turn = cv2.getRotationMatrix2D(tuple(centre), 45 * int(rng.integers(8)), 1)
        turn[:, 2] += np.divide(mask.shape[::-1], 2) - centre + rng.uniform(-1, 1, 2) * (40, 5)
        layers = cv2.warpAffine(np.dstack([picture, mask]), turn, mask.shape[::-1])
        leaf, cover = layers[:, :, :3], layers[:, :, 3:]
        ground = np.full_like(picture, 0.92)
        if background == "clutter":
            ground = cluttered[index + 1].load().query
        elif background == "photograph":
            pixels = stock.background(rng, unlike=stock.template_background(index).name).pixels
            ground = pixels / np.float32(255)
        return Sample(support, quantise(cover * leaf + (1 - cover) * ground), cover[:, :, 0] > 0.5)

    backgrounds = "plain", "clutter", "photograph"
    cases = [Case(kind, f"{n:02d}", partial(load, kind, n)) for n in range(leaves) for kind in backgrounds]
    return _dataset(f"mcac-search-{leaves}", cases)


def batch_cases(angles: tuple[int, ...]) -> Dataset:
    """One still, flat scene from each of `CAMERAS`, as it moves round the leaf by ``angles`` degrees."""
    picture, mask = support = template(index=7)
    size = mask.shape[::-1]
    centred = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, 1]])

    def load(distance: float, angle: int) -> Sample:
        cos, sin = np.cos(np.deg2rad(angle)), np.sin(np.deg2rad(angle))
        view = np.linalg.inv(centred) @ np.array([[cos, 0, 0], [0, 1, 0], [sin / distance, 0, 1]]) @ centred
        seen = cv2.warpPerspective(picture, view, size, borderMode=cv2.BORDER_REFLECT)
        truth = cv2.warpPerspective(mask.astype(np.float32), view, size) > 0.5
        return Sample(support, quantise(seen), truth, attributes={"angle": angle})

    cases = [
        Case(camera, f"{angle:+d}", partial(load, distance, angle))
        for camera, distance in CAMERAS.items()
        for angle in angles
    ]
    return _dataset(f"mcac-batch-{len(angles)}", cases)


def _dataset(name: str, cases: list[Case]) -> Dataset:
    return Dataset("segmentation", cases, VERSION, generated=True, name=name)
