"""MPEG-7 silhouettes, paired within their classes. There is no true flow."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from segbench.caching import Cached
from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError
from segbench.formats.folders import files_in, folders_in
from segbench.formats.images import IMAGE_SUFFIXES, border
from segbench.formats.masks import MaskReading
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample
from segbench.tasks.matching import SILHOUETTE_METRICS, WITHOUT_TRUTH

#: The share of the canvas that a shape's longer side takes.
FILL = 0.8


@dataset("matching")
def mpeg7(*, path: str = "", size: int = 80, targets: int = 4) -> Dataset:
    """MPEG-7 silhouettes: the first shape of each class against the next ones. No true flow.

    path : a folder of CLASS-NUMBER pictures.
    size : each shape is cropped, scaled and centred on a square of this side. 0 keeps them as they are.
    targets : pairs per class, at most.
    """
    check_whole("targets", targets, 1)
    if size != 0:
        check_whole("size, unless it is 0,", size, 16, 4096)
    root = locate("mpeg7", path)
    classes = defaultdict(list)
    for folder in [root, *folders_in(root)]:
        for file in files_in(folder, IMAGE_SUFFIXES):
            # The archive also holds two figures, confusions.gif and shapedata.gif.
            if named := re.fullmatch(r"(.+)-([0-9]+)", file.stem):
                classes[named[1].lower()].append((int(named[2]), file))
        if classes:
            break
    cases = []
    for name, numbered in sorted(classes.items()):
        first, *others = (file for _, file in sorted(numbered))
        reference = Cached(partial(read_shape, first, size), 1 if size else 0)
        cases += [Case(name, file.stem, partial(_load, reference, file, size)) for file in others[:targets]]
    if not cases:
        raise InputError(
            f"mpeg7: {root} has no two pictures of one class, such as bird-1.gif and bird-2.gif."
        )
    scaled = f" Shapes are scaled and centred on {size} x {size} pixels." if size else ""
    subset = shortfall(classes=(len(classes), 70), pairs=(len(cases), 280))
    benchmark = Benchmark(SILHOUETTE_METRICS, "group", subset, tuned_on="some of the shapes (arap only)")
    reading = "shape = white, or black where white fills the border"
    return Dataset("matching", cases, note=WITHOUT_TRUTH + scaled, reading=reading, benchmark=benchmark)


def read_shape(file: Path, size: int) -> np.ndarray:
    """A silhouette as float32, 1 on the object, fitted to a square of side ``size`` unless that is 0."""
    import cv2

    # Tightly cropped shapes cover much of their border; an inverted picture, as rat-09 is, nearly all of it.
    shape, _ = MaskReading(polarity="light").read(file)
    shape = ~shape if border(shape).mean() > 0.9 else shape
    if not shape.any():
        raise InputError(f"{file}: is blank.")
    if not size:
        return shape.astype(np.float32)
    left, top, width, height = cv2.boundingRect(shape.view(np.uint8))
    cropped = shape[top : top + height, left : left + width].astype(np.float32)
    height, width = (max(1, round(side * FILL * size / max(cropped.shape))) for side in cropped.shape)
    top, left = (size - height) // 2, (size - width) // 2
    canvas = np.zeros((size, size), np.float32)
    canvas[top : top + height, left : left + width] = (
        cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA) >= 0.5
    )
    return canvas


def _load(reference: Callable[[], np.ndarray], target: Path, size: int) -> Sample:
    return Sample((reference(),), read_shape(target, size))
