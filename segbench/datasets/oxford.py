"""The Oxford affine scenes: a region of the first picture, mapped into the others by known homographies."""

import re
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.subsets import portion, shortfall
from segbench.errors import InputError
from segbench.formats.files import reading
from segbench.formats.folders import files_in, folders_in
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, read_image
from segbench.tasks.base import Case, Sample, Support

SCENES = ("bark", "bikes", "boat", "graf", "leuven", "trees", "ubc", "wall")
_PAIRS = {(scene, f"img{view}") for scene in SCENES for view in range(2, 7)}
_TUNING_PAIRS = {pair for pair in _PAIRS if pair[0] in ("boat", "graf")} | {("wall", "img3")}


@dataset("segmentation")
def oxford(*, path: str = "") -> Dataset:
    """The Oxford affine scenes: find a region of the first picture after a change of view.

    path : a folder of scenes, or one scene: img1, img2, ... and the homographies H1to2p, ...
    """
    root = locate("oxford", path, "oxford-affine", "oxford")
    cases = []
    for scene in [root, *folders_in(root)]:
        pictures = {file.stem: file for file in files_in(scene, IMAGE_SUFFIXES)}
        if "img1" not in pictures:
            continue
        for name, picture in pictures.items():
            if name != "img1" and re.fullmatch(r"img[0-9]+", name):
                homography = read_homography(scene / f"H1to{name[3:]}p")
                load = partial(_load, pictures["img1"], picture, homography)
                cases.append(Case(scene.resolve().name, name, load))
    if not cases:
        raise InputError(f"oxford: {root} has no scene with img1, img2 and H1to2p.")
    pairs = {(case.group, case.name) for case in cases}
    benchmark = Benchmark(
        subset=shortfall(pairs=(len(pairs), len(_PAIRS))) or ("" if pairs == _PAIRS else "other scenes"),
        tuned_on=portion(len(pairs & _TUNING_PAIRS), len(pairs), "pairs"),
    )
    note = "The region is drawn on a flat scene, so it has no visible outline."
    return Dataset("segmentation", cases, note=note, benchmark=benchmark)


def read_homography(path: Path) -> np.ndarray:
    """The 3 x 3 matrix that takes (x, y, 1) in the first picture to another."""
    with reading(path, "a homography"):
        matrix = np.loadtxt(path, encoding="utf-8-sig")
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or np.linalg.det(matrix) == 0:
        raise InputError(f"{path}: not an invertible 3 x 3 matrix.")
    return matrix


def region(first_shape: tuple[int, ...], shape: tuple[int, ...], homography: np.ndarray) -> np.ndarray:
    """The pixels of a picture whose origin in the first lies in a lobed, asymmetric shape at its centre."""
    columns, rows = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)[:, None]
    x, y, w = (a * columns + b * rows + c for a, b, c in np.linalg.inv(homography).tolist())
    with np.errstate(divide="ignore", invalid="ignore"):
        x, y = x / w - (first_shape[1] - 1) / 2, y / w - (first_shape[0] - 1) / 2
    angle = np.arctan2(y, x)
    radius = 0.25 * min(first_shape[:2]) * (1 + 0.2 * np.cos(5 * angle) + 0.12 * np.sin(2 * angle))
    return x * x + y * y <= radius * radius


@lru_cache(maxsize=2)
def _template(first: Path, modified: int) -> Support:
    template = as_rgb(read_image(first))
    return template, region(template.shape, template.shape, np.eye(3))


def _load(first: Path, picture: Path, homography: np.ndarray) -> Sample:
    support, image = _template(first, first.stat().st_mtime_ns), as_rgb(read_image(picture))
    truth = region(support[0].shape, image.shape, homography)
    return Sample(support, image, truth, attributes={"view": int(picture.stem[3:])})
