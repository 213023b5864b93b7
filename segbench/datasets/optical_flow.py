"""The optical flow benchmarks that publish their true flow: Middlebury, Sintel and KITTI."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.errors import InputError
from segbench.formats.files import check_same_size
from segbench.formats.folders import files_in, folders_in, root_with
from segbench.formats.images import read_image
from segbench.formats.masks import read_mask
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample
from segbench.tasks.matching.layout import read_true_flow


@dataset("matching")
def middlebury(*, path: str = "") -> Dataset:
    """The Middlebury pairs that have true flow: small motions between two frames.

    path : the folder that holds other-gt-flow, and other-data or other-data-gray.
    """
    root = root_with(locate("middlebury", path), "other-gt-flow")
    frames = _first_folder(root, "other-data", "other-data-gray")
    cases = []
    for scene in folders_in(root / "other-gt-flow"):
        first, second = (frames / scene.name / f"frame{number}.png" for number in (10, 11))
        cases.append(_case(scene.name, "frame10", first, second, scene / "flow10.flo"))
    return _dataset(root, cases)


@dataset("matching")
def sintel(
    *,
    path: str = "",
    render: Literal["clean", "final", "albedo"] = "clean",
    occluded: bool = True,
    step: int = 1,
) -> Dataset:
    """The MPI Sintel training pairs: rendered frames with dense true flow.

    path : the folder that holds training.
    render : the rendering pass.
    occluded : whether pixels that are hidden in the second frame are scored. Invalid ones never are.
    step : take every step-th pair of a scene.
    """
    check_whole("step", step, 1)
    root = root_with(locate("sintel", path), "flow")
    left_out = ["invalid"] * (root / "invalid").is_dir() + ["occlusions"] * (not occluded)
    cases = []
    for scene in folders_in(root / "flow"):
        for flow in files_in(scene, {".flo"})[::step]:
            number = flow.stem.removeprefix("frame_")
            if not number.isdecimal():
                raise InputError(f"{flow}: Sintel's flow files are named like frame_0001.flo.")
            first, second = (
                root / render / scene.name / f"frame_{int(number) + ahead:04}.png" for ahead in (0, 1)
            )
            masks = [root / kind / scene.name / first.name for kind in left_out]
            cases.append(_case(scene.name, flow.stem, first, second, flow, masks))
    return _dataset(root, cases)


@dataset("matching")
def kitti(*, path: str = "", occluded: bool = True) -> Dataset:
    """The KITTI 2012 or 2015 training pairs: street scenes with sparse true flow.

    path : the folder that holds training.
    occluded : whether pixels that are hidden in the second frame are scored (flow_occ) or not (flow_noc).
    """
    flows = "flow_occ" if occluded else "flow_noc"
    root = root_with(locate("kitti", path), flows)
    frames = _first_folder(root, "image_2", "colored_0", "image_0")
    cases = []
    for flow in files_in(root / flows, {".png"}):
        scene = flow.stem.removesuffix("_10")
        cases.append(_case(scene, flow.stem, frames / f"{scene}_10.png", frames / f"{scene}_11.png", flow))
    return _dataset(root, cases)


def _first_folder(root: Path, *names: str) -> Path:
    for name in names:
        if (root / name).is_dir():
            return root / name
    raise InputError(f"{root}: has no folder {' or '.join(names)} with the frames.")


def _case(
    group: str, name: str, first: Path, second: Path, flow: Path, left_out: Sequence[Path] = ()
) -> Case:
    for file in (first, second, flow, *left_out):
        if not file.is_file():
            raise InputError(f"{file}: no such file, which the pair {group}/{name} needs.")
    return Case(group, name, partial(_load, first, second, flow, left_out))


def _load(first: Path, second: Path, flow: Path, left_out: Sequence[Path]) -> Sample:
    reference = read_image(first)
    truth = read_true_flow(flow)
    check_same_size(flow, truth.shape, first, reference.shape)
    for file in left_out:
        mask, _ = read_mask(file, threshold=0)
        check_same_size(file, mask.shape, first, reference.shape)
        truth[mask] = np.nan
    return Sample((reference,), read_image(second), truth)


def _dataset(root: Path, cases: list[Case]) -> Dataset:
    if not cases:
        raise InputError(f"{root}: holds no true flow.")
    return Dataset("matching", cases)
