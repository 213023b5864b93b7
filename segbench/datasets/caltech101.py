"""Caltech-101 with its outlines, in random pairs of a class: as segmentation, and as mask transfer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.deform.outlines import fill
from segbench.datasets.masked_photos import MaskedPhoto, PairLoader, by_stem, paired_by_name
from segbench.datasets.subsets import portion, shortfall
from segbench.errors import InputError
from segbench.formats.files import reading
from segbench.formats.folders import files_in, folders_in, root_with
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, read_image
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.pairs import random_pairs

MAX_PAIRS = 10_000
_CLASSES, _PICTURES, _PAIRS = 101, 8677, 15
#: The built-in segmentation methods were tuned on these.
TUNING_CLASSES = ("anchor", "brain", "cellphone", "elephant")
_MATCHING_TUNED_ON = "up to 68 pairs of 16 classes (arap, dino-arap and dinov2 only)"
_NOT_A_CLASS = "BACKGROUND_Google"
#: The classes whose outlines are filed under another name.
_OUTLINES = {
    "Faces": "Faces_2",
    "Faces_easy": "Faces_3",
    "Motorbikes": "Motorbikes_16",
    "airplanes": "Airplanes_Side_2",
}


@dataset("segmentation")
def caltech101(
    *, path: str = "", split: Literal["all", "dev", "unseen"] = "all", pairs: int = _PAIRS, seed: int = 0
) -> Dataset:
    """Caltech-101: given one object of a class, find another object of that class.

    path : the folder that holds 101_ObjectCategories and Annotations.
    split : "dev" is the classes on which the built-in methods were tuned, and "unseen" all the others.
    pairs : how many of each class, at most.
    seed : draws other pairs.
    """
    check_whole("pairs", pairs, 1, MAX_PAIRS)
    check_whole("seed", seed, 0)
    top = locate("caltech101", path)
    categories = root_with(top, "101_ObjectCategories") / "101_ObjectCategories"
    annotations = root_with(top, "Annotations") / "Annotations"
    loader, cases, pictures, unusable = PairLoader(_read), [], 0, 0
    for folder in folders_in(categories):
        if folder.name == _NOT_A_CLASS or split == ("unseen" if folder.name in TUNING_CLASSES else "dev"):
            continue
        found = _photos(folder, annotations)
        photos = [photo for photo in found if len(read_outline(photo.mask)) >= 3]
        pictures, unusable = pictures + len(found), unusable + len(found) - len(photos)
        for first, second in random_pairs(len(photos), pairs, seed=seed, group=folder.name):
            name = "--".join(_number(photos[index].picture) for index in (first, second))
            cases.append(Case(folder.name, name, loader(photos[first], photos[second])))
    if not cases:
        raise InputError(f"{categories}: holds no class with two outlined pictures in the split {split!r}.")
    classes = {case.group for case in cases}
    tuned_on = portion(len(classes.intersection(TUNING_CLASSES)), len(classes), "classes")
    subset = shortfall(
        classes=(len(classes), _CLASSES),
        pictures=(pictures, _PICTURES),
        pairs=(len(cases), _CLASSES * _PAIRS),
    )
    left_out = f", pictures left out for lack of an outline: {unusable}" if unusable else ""
    return Dataset(
        "segmentation",
        cases,
        note="The pairs are drawn by segbench, and are not those of any paper.",
        reading=f"object = inside obj_contour{left_out}",
        benchmark=Benchmark(("jaccard", "boundary_f", "precision", "recall"), "group", subset, tuned_on),
    )


@dataset("matching")
def caltech101_matching(*, path: str = "", pairs: int = _PAIRS, seed: int = 0) -> Dataset:
    """Caltech-101: match two objects of a class, scored by the mask that the flow carries over.

    path, pairs, seed : as for ``caltech101``.
    """
    masked = caltech101(path=path, pairs=pairs, seed=seed)
    cases = [replace(case, load=partial(_without_masks, case.load)) for case in masked.cases]
    benchmark = replace(masked.benchmark, metrics=("mask_jaccard", "folds"), tuned_on=_MATCHING_TUNED_ON)
    return replace(masked, task="matching", cases=cases, benchmark=benchmark)


def read_outline(file: Path) -> np.ndarray:
    """The polygon's corners as (N, 2): x and y in pixels from 0."""
    from scipy.io import loadmat

    with reading(file, "a MATLAB file"):
        stored = loadmat(file)
        box, contour = (np.array(stored.get(name, np.nan), float) for name in ("box_coord", "obj_contour"))
    if not contour.size:
        return np.empty((0, 2))
    if box.size != 4 or contour.ndim != 2 or len(contour) != 2 or not np.isfinite(box.sum() + contour.sum()):
        raise InputError(f"{file}: must hold box_coord, of 4 numbers, and obj_contour, of 2 x N.")
    top, _, left, _ = box.ravel()
    return contour.T + np.array([left, top]) - 1


def _photos(folder: Path, annotations: Path) -> list[MaskedPhoto]:
    outlines = annotations / _OUTLINES.get(folder.name, folder.name)
    if (annotations / folder.name).is_dir() and not outlines.is_dir():  # some copies rename them
        outlines = annotations / folder.name
    pictures, masks = (
        {
            _number(file): file
            for name, file in by_stem(files_in(place, suffixes)).items()
            if name.startswith(prefix)
        }
        for place, prefix, suffixes in (
            (folder, "image_", IMAGE_SUFFIXES),
            (outlines, "annotation_", {".mat"}),
        )
    )
    return paired_by_name(pictures, {number: masks[number] for number in masks.keys() & pictures.keys()})


def _number(file: Path) -> str:
    return file.stem.partition("_")[2]


def _read(photo: MaskedPhoto) -> Support:
    image = as_rgb(read_image(photo.picture))
    return image, fill([read_outline(photo.mask) @ [1, 1j]], image.shape[:2])


def _without_masks(load: Callable[[], Sample]) -> Sample:
    """The masks become truth, which no method sees."""
    sample = load()
    assert sample.truth is not None
    reference, mask = sample.support
    return Sample(
        (reference,), sample.query, annotations={"reference_mask": mask, "target_mask": sample.truth}
    )
