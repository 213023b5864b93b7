"""ETH-80 (Leibe and Schiele, CVPR 2003): objects on a turntable, each seen from 41 directions."""

import re
from itertools import permutations

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.flow_pairs import checked_cases
from segbench.datasets.masked_photos import MaskedPhoto, PairLoader, by_stem, paired_by_name
from segbench.datasets.subsets import shortfall
from segbench.formats.folders import files_under
from segbench.formats.masks import MaskReading
from segbench.ranges import check_real
from segbench.tasks.base import Case, Support

_READING = MaskReading(threshold=127)
_VIEW = re.compile(r"(.+)-(\d{3})-(\d{3})")
_OBJECTS, _VIEWS = 80, 41


@dataset("segmentation")
def eth80(*, path: str = "", turn: float = 30.0) -> Dataset:
    """ETH-80: find a toy, a fruit or a cup again from a neighbouring direction.

    path : the folder of the objects' folders, or one above it.
    turn : each view is the template for the object's other views within so many degrees.
    """
    check_real("turn", turn, 0, 180)
    root = locate("eth80", path)
    files = [file for file in files_under(root, {".png"}) if _VIEW.fullmatch(file.stem.removesuffix("-map"))]
    stems = by_stem(files)
    pictures = {stem: file for stem, file in stems.items() if not stem.endswith("-map")}
    masks = {stem.removesuffix("-map"): file for stem, file in stems.items() if stem not in pictures}
    objects: dict[str, dict[str, MaskedPhoto]] = {}
    for photo in paired_by_name(pictures, masks):
        objects.setdefault(photo.picture.stem[:-8], {})[photo.picture.stem[-7:]] = photo
    loader, cases = PairLoader(_read), []
    for name, views in objects.items():
        directions = {view: _direction(view) for view in views}
        for first, second in permutations(views, 2):
            apart = round(float(np.degrees(np.arccos(min(directions[first] @ directions[second], 1)))))
            if apart <= turn:
                load = loader(views[first], views[second], turn=apart)
                cases.append(Case(name, f"{first}_{second}", load, reading=_READING))
    cases = checked_cases(root, cases, f"car1-090-000.png and maps/car1-090-000-map.png, within {turn:g}°")
    subset = shortfall(objects=(len(objects), _OBJECTS), views=(len(pictures), _OBJECTS * _VIEWS))
    benchmark = Benchmark(average="group", subset=subset)
    return Dataset("segmentation", cases, reading=str(_READING), benchmark=benchmark)


def _direction(view: str) -> np.ndarray:
    """The unit vector of a view that is named by its degrees from above, and then round the object."""
    down, around = np.radians([int(degrees) for degrees in view.split("-")])
    return np.array([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])


def _read(photo: MaskedPhoto) -> Support:
    return photo.read(_READING)
