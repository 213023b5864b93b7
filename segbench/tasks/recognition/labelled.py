"""Turns labelled training and test images into the cases of a recognition dataset."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from segbench.tasks.base import Case, Sample

Labelled = tuple[np.ndarray, np.ndarray]

SPLIT_NOTES = {
    "test": "",
    "dev": "For tuning: the last fifth of the training images, against the rest.",
    "loo": "For tuning: each training image against all the others.",
}


def split_cases(train: Labelled, test: Labelled, split: str) -> list[Case]:
    """The cases of a split, named by their index in the training or test set, in a fixed random order."""
    first = 0
    if split == "dev":
        first = len(train[1]) * 4 // 5
        train, test = (train[0][:first], train[1][:first]), (train[0][first:], train[1][first:])
    elif split == "loo":
        test = train
    names = [f"{first + index:04}" for index in range(len(test[1]))]
    return shuffled(labelled_cases(train, test, names, leave_one_out=split == "loo"))


def labelled_cases(
    train: Labelled, test: Labelled, names: Sequence[str], *, leave_one_out: bool
) -> list[Case]:
    """One case for each test image, grouped by its label. All hold the same training arrays."""
    return [
        Case(str(test[1][index]), name, partial(_sample, train, test, index, leave_one_out))
        for index, name in enumerate(names)
    ]


def _sample(train: Labelled, test: Labelled, index: int, leave_one_out: bool) -> Sample:
    return Sample(train, test[0][index], np.asarray(test[1][index]), exclude=index if leave_one_out else None)


def shuffled(cases: Sequence[Case]) -> list[Case]:
    """A fixed order in which a case's neighbours say nothing of its label."""
    return [cases[index] for index in fixed_order(len(cases))]


def fixed_order(count: int) -> np.ndarray:
    """A permutation that is the same in every run and, unlike a Generator's, in every NumPy version."""
    return np.random.RandomState(0).permutation(count)
