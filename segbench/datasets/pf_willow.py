"""PF-WILLOW (Ham, Cho, Schmid and Ponce, CVPR 2016): keypoints on different objects of one class."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from segbench.caching import Cached
from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.flow_pairs import checked_cases
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError
from segbench.formats.files import reading
from segbench.formats.folders import files_in, nearest_folders
from segbench.formats.images import as_rgb, read_image
from segbench.tasks.base import Case, Sample

_KEYPOINTS = _PHOTOS = 10
_SOURCE = (
    "Table 1 in github.com/ubc-vision/LDM_correspondences, which mixes papers that scale by different boxes"
)
_PUBLISHED = (
    Published(
        "Hedlin et al.",
        {"pck_box": 0.843},
        f"{_SOURCE}; Stable Diffusion, unsupervised; their code takes a larger box",
    ),
    Published("VAT", {"pck_box": 0.816}, f"{_SOURCE}; supervised"),
    Published("CATs++", {"pck_box": 0.812}, f"{_SOURCE}; supervised"),
    Published("ASIC", {"pck_box": 0.763}, _SOURCE),
    Published("DINO, nearest neighbour", {"pck_box": 0.601}, _SOURCE),
)


@dataset("matching")
def pf_willow(*, path: str = "") -> Dataset:
    """PF-WILLOW: cars, ducks, motorbikes and bottles, each with ten keypoints to find on another.

    path : the folder that holds car(G) and the other subsets, or one of them.
    """
    root = locate("pf-willow", path)
    folders = nearest_folders(root, lambda folder: any(files_in(folder, {".mat"})))
    load = partial(_load, Cached(_read_photo, _PHOTOS))
    cases = []
    for folder in map(Path.absolute, folders):
        photos = files_in(folder, {".png"})
        for file in [*photos, *files_in(folder, {".mat"})]:
            if not (file.with_suffix(".png").is_file() and file.with_suffix(".mat").is_file()):
                raise InputError(f"{file}: each photo is a .png, with its keypoints in a .mat of its name.")
        cases += [
            Case(folder.name, f"{a.stem}--{b.stem}", partial(load, a, b)) for a, b in permutations(photos, 2)
        ]
    cases = checked_cases(root, cases, "car(G)/NAME.png and NAME.mat")
    benchmark = Benchmark(
        ("pck_box", "pck_box_5", "pck_box_15", "epe"),
        "group",
        shortfall(pairs=(len(cases), 900)),
        tuned_on="duck(S) (arap, dino-arap and dinov2 only)"
        if any(case.group == "duck(S)" for case in cases)
        else "",
        published=_PUBLISHED,
    )
    return Dataset("matching", cases, benchmark=benchmark)


def _read_photo(photo: Path) -> tuple[np.ndarray, np.ndarray]:
    """A photo, and its keypoints as (10, 2), from 0."""
    from scipy.io import loadmat

    with reading(photo.with_suffix(".mat"), "a MATLAB file") as file:
        points = np.array(loadmat(file).get("pts_coord", ()), float)
    if points.shape != (2, _KEYPOINTS) or not np.isfinite(points).all():
        raise InputError(f"{file}: must hold pts_coord, of 2 x {_KEYPOINTS} numbers.")
    return as_rgb(read_image(photo)), points.T - 1


def _load(read: Callable[[Path], tuple[np.ndarray, np.ndarray]], first: Path, second: Path) -> Sample:
    (reference, starts), (target, goals) = read(first), read(second)
    return Sample((reference,), target, annotations={"landmarks": np.hstack([starts, goals])})
