"""``deform-colour``: photographs under known smooth warps, for section 5.2 of the DDM paper."""

from functools import lru_cache, partial
from typing import Literal

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.interpolate import RectBivariateSpline

from segbench.datasets.base import Dataset, dataset
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.deform.seeding import check_options, generator
from segbench.datasets.deform.warps import Warp
from segbench.datasets.photos import PHOTOS, photo, photo_names, tint
from segbench.tasks.base import Case, Sample

#: By level, about the largest displacement as a share of the width.
REACH = {1: 0.05, 2: 0.1, 3: 0.15, 4: 0.2}
#: References per group. A group is a whole photograph in ``dev``, and one half of a photograph in ``test``.
VIEWS = {"test": 1, "dev": 2}
ASPECT = 0.75
NOISE = 2.0  #: in grey levels
KNOTS = 33, 41
#: The left, top, right and bottom of a photograph's parts, as shares.
_PARTS = {
    "": (0, 0, 1, 1),
    "left": (0, 0, 0.5, 1),
    "right": (0.5, 0, 1, 1),
    "top": (0, 0, 1, 0.5),
    "bottom": (0, 0.5, 1, 1),
}


@dataset("matching", version="2")
def deform_colour(*, split: Literal["test", "dev"] = "test", size: int = 192, seed: int = 0) -> Dataset:
    """Colour photographs under smooth elastic warps, with exact flow.

    Parameters
    ----------
    split : "dev" is for tuning, and has other photographs.
    size : the pictures' width. Every size shows the same views under the same warps.
    seed : draws other views and warps.
    """
    check_options(size, seed)
    cases = [
        Case(group, f"{view}-{level}", partial(_sample, seed, group, view, level, size))
        for group in _groups(split)
        for view in range(1, VIEWS[split] + 1)
        for level in REACH
    ]
    benchmark = Benchmark(tuned_on="the dev split" if split == "dev" else "")
    return Dataset("matching", cases, version="2", generated=True, benchmark=benchmark)


def _groups(split: str) -> list[str]:
    if split == "dev":
        return list(photo_names(split, colour_only=True))
    return [f"{name}-{half}" for name in photo_names(split) for half in _halves(name)]


def _halves(name: str) -> tuple[str, str]:
    """The two that hold the wider view."""
    height, width = photo(name).shape[:2]
    return ("left", "right") if width > height / ASPECT else ("top", "bottom")


def _picture(group: str) -> Image.Image:
    """The pixels that a group may show. No two groups have one in common."""
    name, _, part = group.partition("-")
    pixels = photo(name)
    if not PHOTOS[name].colour:
        pixels = np.rint(pixels * tint(generator("deform-colour", group))).astype(np.uint8)
    left, top, right, bottom = np.multiply(_PARTS[part], 2 * pixels.shape[1::-1]).astype(int)
    return Image.fromarray(pixels[top:bottom, left:right])


@lru_cache(maxsize=4)
def _scene(seed: int, group: str, view: int, size: int) -> tuple[np.ndarray, complex, float, np.ndarray]:
    """A photograph's spline coefficients, the view's corner and width in them, and the reference picture."""
    rng = generator("deform-colour", seed, group, view)
    picture = _picture(group)
    width = min(picture.width, picture.height / ASPECT) * rng.uniform(0.5, 0.68)
    left = (picture.width - width) * (0.15 + 0.45 * (view - 1) + 0.25 * rng.random())
    top = (picture.height - ASPECT * width) * rng.uniform(0.25, 0.75)
    zoom = min(1.0, size / width)
    picture = picture.resize(
        (round(picture.width * zoom), round(picture.height * zoom)), Image.Resampling.LANCZOS
    )
    channels = np.moveaxis(np.asarray(picture), -1, 0)
    splines = np.array([ndimage.spline_filter(channel, 3, np.float32) for channel in channels])
    corner, width = zoom * complex(left, top), zoom * width
    return splines, corner, width, _photograph(splines, corner + width * _centres(size), rng)


def _centres(size: int) -> np.ndarray:
    """The pixels' centres, in units of the width."""
    return (np.arange(size) + 0.5 + 1j * (np.arange(round(ASPECT * size))[:, None] + 0.5)) / size


def _photograph(splines: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The scene at the points, with sensor noise, in 8 bits."""
    where = [points.imag - 0.5, points.real - 0.5]
    image = np.dstack([ndimage.map_coordinates(c, where, mode="mirror", prefilter=False) for c in splines])
    return np.rint(image + rng.normal(0, NOISE, image.shape)).clip(0, 255).astype(np.float32) / 255


def _sample(seed: int, group: str, view: int, level: int, size: int) -> Sample:
    splines, corner, width, reference = _scene(seed, group, view, size)
    rng = generator("deform-colour", seed, group, view, level)
    warp = Warp.draw(rng, 0.45, 2.0)
    rows, columns = np.linspace(0, 1, KNOTS[0]) * (ASPECT + 0.02), np.linspace(0, 1, KNOTS[1])
    knots = columns + 1j * rows[:, None]
    time = REACH[level] / abs(warp.velocity(knots)).max()  # no point is faster, so none gets much further
    centres = _centres(size)

    def warped(time: float) -> np.ndarray:
        moved = warp(warp(knots, time / 2), time / 2)
        x, y = (
            RectBivariateSpline(rows, columns, part)(centres[:, 0].imag, centres[0].real)
            for part in (moved.real, moved.imag)
        )
        return x + 1j * y

    ends = warped(time)
    flow = size * (ends - centres)
    first, last = centres[0, 0], centres[-1, -1]
    seen = (first.real <= ends.real) & (ends.real <= last.real)
    seen &= (first.imag <= ends.imag) & (ends.imag <= last.imag)
    return Sample(
        (reference,),
        _photograph(splines, corner + width * warped(-time), rng),
        np.where(seen[..., None], np.dstack([flow.real, flow.imag]), np.nan).astype(np.float32),
        attributes={"family": "elastic", "level": level},
    )
