"""The optical flow benchmarks that publish their true flow: Middlebury, Sintel and KITTI."""

from functools import partial
from pathlib import Path
from typing import Literal

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.flow_pairs import FlowPair, checked_cases
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError, unknown
from segbench.formats.folders import files_in, folders_in, nearest_folders, root_with
from segbench.ranges import check_whole

_BY_OCCLUSION_AND_SPEED = ("epe_matched", "epe_unmatched", "epe_slow", "epe_medium", "epe_fast")
_VISIBLE_ONLY = "without the occluded pixels"
_TRAINING = "These are the training pairs; the test pairs have no public truth."
_SEA_RAFT = "Table 2 of the SEA-RAFT paper; trained on Chairs and Things only"
_ALL_PIXELS = f"{_SEA_RAFT}; papers often score the invalid pixels too"
_DENSE_MATCHING = "the README of github.com/PruneTruong/DenseMatching"
_SINTEL_PUBLISHED = {
    "clean": (
        Published("SEA-RAFT (L)", {"epe": 1.19}, _ALL_PIXELS),
        Published("RAFT", {"epe": 1.43}, _ALL_PIXELS),
        Published("PWC-Net", {"epe": 2.55}, _ALL_PIXELS),
    ),
    "final": (
        Published("RAFT", {"epe": 2.71}, _ALL_PIXELS),
        Published("PWC-Net", {"epe": 3.93}, _ALL_PIXELS),
        Published("SEA-RAFT (L)", {"epe": 4.11}, _ALL_PIXELS),
    ),
}
_KITTI_PAIRS = {2012: 194, 2015: 200}
_KITTI_PUBLISHED = {
    2012: (
        Published("PDC-Net", {"fl": 0.0798, "epe": 2.08}, f"{_DENSE_MATCHING}; trained on MegaDepth"),
        Published("GLU-Net", {"fl": 0.1976, "epe": 3.14}, f"{_DENSE_MATCHING}; its dynamic model"),
    ),
    2015: (
        Published("SEA-RAFT (L)", {"fl": 0.129, "epe": 3.62}, _SEA_RAFT),
        Published("RAFT", {"fl": 0.174, "epe": 5.04}, _SEA_RAFT),
        Published("PWC-Net", {"fl": 0.337, "epe": 10.4}, _SEA_RAFT),
    ),
}


@dataset("matching")
def middlebury(*, path: str = "") -> Dataset:
    """The Middlebury pairs that have true flow: small motions between two frames.

    path : the folder that holds other-gt-flow, and other-data or other-data-gray.
    """
    top = locate("middlebury", path)
    flows = _folder_called(top, "other-gt-flow")
    frames = _folder_called(top, "other-data", "other-data-gray")
    cases = []
    for scene in folders_in(flows):
        first, second = (frames / scene.name / f"frame{number}.png" for number in (10, 11))
        cases.append(FlowPair(first, second, scene / "flow10.flo").case(scene.name, "frame10"))
    cases = checked_cases(top, cases, "other-gt-flow/SCENE/flow10.flo")
    benchmark = Benchmark(
        ("epe", "pck_1", "pck", "fl"),
        subset=shortfall(pairs=(len(cases), 8)),
        tuned_on="these pairs (arap and dino-arap only)",
    )
    return Dataset("matching", cases, note=_TRAINING, benchmark=benchmark)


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
    invalid = ["invalid"] if (root / "invalid").is_dir() else []
    left_out = invalid if occluded else [*invalid, "occlusions"]
    maps = {"occluded": root / "occlusions"} if (root / "occlusions").is_dir() else {}
    cases = []
    for scene in folders_in(root / "flow"):
        for flow in files_in(scene, {".flo"})[::step]:
            number = flow.stem.removeprefix("frame_")
            if not number.isdecimal():
                raise InputError(f"{flow}: Sintel's flow files are named like frame_0001.flo.")
            first, second = (Path(scene.name, f"frame_{int(number) + ahead:04}.png") for ahead in (0, 1))
            pair = FlowPair(
                root / render / first,
                root / render / second,
                flow,
                tuple(root / kind / first for kind in left_out),
                {name: folder / first for name, folder in maps.items()},
            )
            cases.append(pair.case(scene.name, flow.stem))
    cases = checked_cases(root, cases, "flow/SCENE/frame_0001.flo")
    benchmark = Benchmark(
        ("epe", *_BY_OCCLUSION_AND_SPEED),
        "pooled",
        _subset(len(cases), 1041, occluded),
        published=_SINTEL_PUBLISHED.get(render, ()),
    )
    return Dataset("matching", cases, note=_TRAINING, benchmark=benchmark)


@dataset("matching")
def kitti(*, path: str = "", year: int | None = None, occluded: bool = True) -> Dataset:
    """The KITTI 2012 or 2015 training pairs: street scenes with sparse true flow.

    path : the folder that holds training.
    year : 2012 or 2015. By default, that of the files.
    occluded : whether pixels that are hidden in the second frame are scored (flow_occ) or not (flow_noc).
    """
    if year not in (None, *_KITTI_PAIRS):
        raise unknown("year of kitti", str(year), map(str, _KITTI_PAIRS))
    top = locate("kitti", path, *((f"kitti{year}", "kitti") if year else ("kitti", "kitti2015", "kitti2012")))
    root = root_with(top, "flow_occ", "flow_noc") if occluded else root_with(top, "flow_noc")
    frames = _folder_called(root, "image_2", "colored_0", "image_0")
    found = 2015 if frames.name == "image_2" else 2012
    if year not in (None, found):
        raise InputError(
            f"{root}: holds KITTI {found}, not {year}. `segbench fetch kitti:year={year}` gets that year's."
        )
    occluded = occluded and (root / "flow_occ").is_dir()
    maps = {"foreground": root / "obj_map"} if (root / "obj_map").is_dir() else {}
    visible = root / "flow_noc"
    cases = []
    for flow in files_in(root / "flow_occ" if occluded else visible, {".png"}):
        scene = flow.stem.removesuffix("_10")
        pair = FlowPair(
            frames / f"{scene}_10.png",
            frames / f"{scene}_11.png",
            flow,
            maps={name: folder / flow.name for name, folder in maps.items()},
            visible_flow=visible / flow.name if visible.is_dir() else None,
        )
        cases.append(pair.case(scene, flow.stem))
    cases = checked_cases(root, cases, "flow_occ/000000_10.png")
    benchmark = Benchmark(
        ("fl", "epe", *(("pck",) if found == 2012 else ("fl_bg", "fl_fg")), *_BY_OCCLUSION_AND_SPEED),
        "pooled",
        _subset(len(cases), _KITTI_PAIRS[found], occluded),
        published=_KITTI_PUBLISHED[found],
        unweighted=("epe", "pck"),
    )
    name = "kitti2012" if found == 2012 and not year else ""
    return Dataset("matching", cases, note=f"KITTI {found}. {_TRAINING}", name=name, benchmark=benchmark)


@dataset("matching")
def kitti2012(*, path: str = "", occluded: bool = True) -> Dataset:
    """The KITTI 2012 training pairs, under the name that fetches them: the same as kitti:year=2012.

    path : the folder that holds training.
    occluded : whether pixels that are hidden in the second frame are scored (flow_occ) or not (flow_noc).
    """
    return kitti(path=path, year=2012, occluded=occluded)


def _folder_called(top: Path, *names: str) -> Path:
    """The first of these folders that lies under ``top``."""
    for name in names:
        # An archive tool may put other-gt-flow.zip's one folder into another of that name.
        if found := nearest_folders(top, partial(_is_innermost, name)):
            return found[0]
    raise InputError(f"{top}: has no folder called {' or '.join(names)}.")


def _is_innermost(name: str, folder: Path) -> bool:
    return folder.name == name and not (folder / name).is_dir()


def _subset(pairs: int, whole: int, occluded: bool) -> str:
    return ", ".join(filter(None, [shortfall(pairs=(pairs, whole)), "" if occluded else _VISIBLE_ONLY]))
