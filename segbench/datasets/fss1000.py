"""FSS-1000 (Li et al., CVPR 2020): ten different objects of each of a thousand classes."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.flow_pairs import checked_cases
from segbench.datasets.masked_photos import MaskedPhoto, PairLoader, by_stem, paired_by_name
from segbench.datasets.subsets import shortfall
from segbench.formats.files import read_text
from segbench.formats.folders import files_in, nearest_folders
from segbench.formats.images import as_rgb, read_image
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Support
from segbench.tasks.pairs import random_pairs

_PHOTOS = 10
_SANSA = "The README of github.com/ClaudiaCuttano/SANSA; trained on the set's training classes"
_PUBLISHED = (
    Published("SANSA", {"jaccard": 0.914}, _SANSA),
    Published("HSNet", {"jaccard": 0.865}, _SANSA),
    Published("SegGPT", {"jaccard": 0.856}, "Table 2 of the SegGPT paper; not trained on this set"),
)


@dataset("segmentation")
def fss1000(
    *, path: str = "", split: Literal["auto", "test", "train", "all"] = "auto", seed: int = 0
) -> Dataset:
    """FSS-1000: given one object of a class, find another object of that class.

    path : the folder of classes, or one above it.
    split : "test" is the official 240 classes, and "train" the other 760. "auto" is "test" unless the
        folder has no test class.
    seed : draws other examples.
    """
    check_whole("seed", seed, 0)
    root = locate("fss1000", path)
    folders = [
        folder.absolute() for folder in nearest_folders(root, lambda folder: (folder / "1.jpg").is_file())
    ]
    official = _classes_in(Path(__file__).with_name("fss1000_test_classes.txt"))
    listed = _classes_in(root / "fss_test_set.txt") if (root / "fss_test_set.txt").is_file() else official
    tested = {folder for folder in folders if _key(folder.name) in listed}
    if split == "auto":
        split = "test" if tested else "all"
    loader, cases = PairLoader(_read), []
    chosen = [folder for folder in folders if split == "all" or (folder in tested) == (split == "test")]
    for folder in chosen:
        # Some classes also hold a stray .jpeg, which is not one of the ten.
        photos = paired_by_name(by_stem(files_in(folder, {".jpg"})), by_stem(files_in(folder, {".png"})))
        for first, second in random_pairs(len(photos), len(photos), seed=seed, group=_key(folder.name)):
            example, target = photos[first], photos[second]
            cases.append(
                Case(folder.name, target.picture.stem, loader(example, target, example=example.picture.stem))
            )
    cases = checked_cases(root, cases, f"CLASS/1.jpg and 1.png, of the split {split!r}")
    classes = {_key(case.group) for case in cases}
    if classes <= official:
        subset = shortfall(
            **{"test classes": (len(classes), len(official))}, pairs=(len(cases), _PHOTOS * len(official))
        )
    else:
        subset = (
            f"{len(classes & official)} of {len(official)} test classes, and {len(classes - official)} others"
        )
    benchmark = Benchmark(("jaccard",), "pooled-by-group", subset, published=_PUBLISHED)
    return Dataset(
        "segmentation", cases, reading="object = grey of 128 or more, void = none", benchmark=benchmark
    )


def _classes_in(file: Path) -> set[str]:
    return set(map(_key, read_text(file).split()))


def _key(name: str) -> str:
    """Copies of the set spell abe's_flyingfish with and without its apostrophe."""
    return re.sub(r"[\W_]", "", name.lower())


def _read(photo: MaskedPhoto) -> Support:
    """As in HSNet's evaluation, which papers use. A few masks were published larger than their photos."""
    image = as_rgb(read_image(photo.picture))
    stored = Image.fromarray(np.rint(read_image(photo.mask) * 255).astype(np.uint8))
    return image, np.asarray(stored.convert("L").resize(image.shape[1::-1], Image.Resampling.NEAREST)) >= 128
