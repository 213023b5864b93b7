"""The HPatches sequences (Balntas et al., CVPR 2017): photographs related by known homographies."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from segbench.caching import Cached
from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.flow_pairs import checked_cases
from segbench.datasets.oxford import read_homography
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError
from segbench.formats.folders import nearest_folders
from segbench.formats.images import as_rgb, read_image
from segbench.tasks.base import Case, Sample

_FAMILIES = {"i_": "illumination", "v_": "viewpoint"}
_PAIRS = {"forward": 580, "dgc-net": 295}
_SOURCE = "the README of github.com/PruneTruong/DenseMatching"
_PUBLISHED = (
    Published("PDC-Net (H)", {"epe": 17.51}, _SOURCE),
    Published("GLU-Net", {"epe": 25.05}, _SOURCE),
    Published("DGC-Net", {"epe": 33.26}, _SOURCE),
)


@dataset("matching")
def hpatches(*, path: str = "", protocol: Literal["forward", "dgc-net"] = "forward") -> Dataset:
    """The HPatches sequences: one scene under changes of viewpoint or light, with exact flow.

    path : a folder of sequences, or one sequence.
    protocol : "forward" matches picture 1 to each of the others. "dgc-net" is that of the papers on dense
        matching: the viewpoint sequences only, from each other picture to picture 1, scaled to its size.
    """
    root = locate("hpatches", path)
    forward = protocol == "forward"
    load = partial(_load, _forward if forward else _backward, Cached(_read, 1))
    cases = []
    for folder in map(Path.absolute, nearest_folders(root, lambda folder: (folder / "1.ppm").is_file())):
        family = _FAMILIES.get(folder.name[:2], "other")
        for view in range(2, 7) if forward or family == "viewpoint" else ():
            picture, homography = folder / f"{view}.ppm", folder / f"H_1_{view}"
            if picture.exists() or homography.exists():
                if not picture.is_file():
                    raise InputError(f"{picture}: no such file, which {homography.name} belongs to.")
                name = f"1to{view}" if forward else f"{view}to1"
                cases.append(
                    Case(folder.name, name, partial(load, picture, read_homography(homography), family))
                )
    cases = checked_cases(root, cases, "v_NAME/1.ppm, 2.ppm and H_1_2")
    benchmark = Benchmark(
        ("epe", "pck_1", "pck", "pck_5"),
        subset=shortfall(pairs=(len(cases), _PAIRS[protocol])),
        tuned_on="v_dogman (arap and dino-arap only)"
        if any(case.group == "v_dogman" for case in cases)
        else "",
        published=() if forward else _PUBLISHED,
    )
    note = "Papers on dense matching use hpatches:protocol=dgc-net." if forward else ""
    return Dataset("matching", cases, note=note, benchmark=benchmark)


def homography_flow(
    homography: np.ndarray, shape: tuple[int, ...], target_shape: tuple[int, ...]
) -> np.ndarray:
    """The flow of a picture of ``shape`` under a homography, unknown where it leaves the target."""
    columns, rows = np.arange(shape[1]), np.arange(shape[0])[:, None]
    x, y, w = (a * columns + (b * rows + c) for a, b, c in homography)
    with np.errstate(divide="ignore", invalid="ignore"):
        x, y = x / w, y / w
    inside = (x >= 0) & (x <= target_shape[1] - 1) & (y >= 0) & (y <= target_shape[0] - 1)
    flow = np.full((*shape[:2], 2), np.nan, np.float32)
    np.copyto(flow[..., 0], x - columns, where=inside)
    np.copyto(flow[..., 1], y - rows, where=inside)
    return flow


def _forward(first: np.ndarray, other: np.ndarray, homography: np.ndarray) -> Sample:
    return Sample((first,), other, homography_flow(homography, first.shape, other.shape))


def _backward(first: np.ndarray, other: np.ndarray, homography: np.ndarray) -> Sample:
    """As DGC-Net's loader has it, which scales the homography about the first pixel's centre."""
    import cv2

    scaling = np.diag([*np.divide(other.shape[1::-1], first.shape[1::-1]), 1])
    scaled = cv2.resize(first, other.shape[1::-1]).clip(0, 1)
    return _forward(other, scaled, scaling @ np.linalg.inv(homography))


def _read(picture: Path) -> np.ndarray:
    return as_rgb(read_image(picture))


def _load(
    pair: Callable[[np.ndarray, np.ndarray, np.ndarray], Sample],
    read_first: Callable[[Path], np.ndarray],
    picture: Path,
    homography: np.ndarray,
    family: str,
) -> Sample:
    sample = pair(read_first(picture.with_stem("1")), _read(picture), homography)
    return replace(sample, attributes={"family": family, "view": int(picture.stem)})
