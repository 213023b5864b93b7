"""TSS (Taniai, Sinha and Sato, CVPR 2016): dense flow between two objects of one class."""

from pathlib import Path

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.flow_pairs import FlowPair, checked_cases
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError
from segbench.formats.files import read_text
from segbench.formats.folders import nearest_folders

_SOURCE = "the README of github.com/PruneTruong/DenseMatching"
_PUBLISHED = (
    Published("WarpC", {"pck_image": 0.872}, _SOURCE),
    Published("Semantic-GLU-Net", {"pck_image": 0.828}, _SOURCE),
)


@dataset("matching")
def tss(*, path: str = "") -> Dataset:
    """TSS: two objects of one class, with dense true flow on the object in both directions.

    path : the folder that holds FG3DCar, JODS and PASCAL, or one of them.
    """
    root = locate("tss", path)
    folders = nearest_folders(root, lambda folder: (folder / "image1.png").is_file())
    cases = []
    for folder in map(Path.absolute, folders):
        flip = folder / "flip_gt.txt"
        attributes = {"flipped": _read_flag(flip)} if flip.is_file() else {}
        for start, end in ("12", "21"):
            files = (f"image{start}.png", f"image{end}.png", f"flow{start}.flo")
            first, second, flow = (folder / name for name in files)
            pair = FlowPair(first, second, flow, attributes={**attributes})
            cases.append(pair.case(folder.parent.name, f"{folder.name}_{start}to{end}"))
    cases = checked_cases(root, cases, "JODS/PAIR/image1.png")
    subset = shortfall(pairs=(len(folders), 400), collections=(len({case.group for case in cases}), 3))
    benchmark = Benchmark(("pck_image", "epe"), "group", subset, published=_PUBLISHED)
    return Dataset("matching", cases, benchmark=benchmark)


def _read_flag(file: Path) -> int:
    if (text := read_text(file).strip()) not in ("0", "1"):
        raise InputError(f"{file}: must hold 0 or 1.")
    return int(text)
