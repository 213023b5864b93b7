"""The USPS digits, told apart from their look-alikes."""

import hashlib
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.usps_files import TRAINING_IMAGES, read_usps
from segbench.tasks.recognition.labelled import SPLIT_NOTES, Labelled, split_cases

# Of the canonical training and test sets, in that order; see `_digest`.
_LABELS = "88e297aec6321c5dfb075aad26edd2c9af546d1b76a53d65c1e00f41ea2559a1"
_PIXELS = "1c5d862b0aef47f4ad01557075267f81d610442ad3cbdaab548649ca5b80942b"
# The mean step between neighbouring pixels is 0.164 in the canonical set and 0.119 in the blurred one.
_BLURRED_STEP = 0.119
#: Table 2 of the DDM paper: the error in percent.
TABLE_2 = {"euclidean": 5.6, "svm": 4.0, "hmm": 2.7, "idm": 2.4, "hungarian": 2.2, "ddm": 1.9, "hmdm": 1.9}
_PUBLISHED = tuple(
    Published(
        method.upper() if len(method) < 5 else method.title(),
        {"error": error / 100},
        "Liu et al. (CVPR 2014), table 2",
    )
    for method, error in TABLE_2.items()
)


@dataset("recognition")
def usps(*, path: str = "", split: Literal["test", "dev", "loo"] = "test") -> Dataset:
    """The USPS handwritten digits, 16 x 16: 7291 for training, 2007 for testing.

    path : a folder, or one file, in ESL, HDF5, LIBSVM or MATLAB form.
    split : "test"; or for tuning, "dev" (the last fifth of the training images) or "loo" (leave one out).
    """
    train, test = read_usps(locate("usps", path))
    name, note = identify(train, test)
    subset = "" if name == "usps" else "not the canonical images"
    if split != "test":
        subset = "training images, not the test set"
    tuned_on = "" if split == "test" else "all the training images"
    return Dataset(
        "recognition",
        split_cases(train, test, split),
        note=f"{note} {SPLIT_NOTES[split]}".strip(),
        paper=name == "usps" and split == "test",
        name=name,
        benchmark=Benchmark(subset=subset, tuned_on=tuned_on, published=_PUBLISHED),
    )


def identify(train: Labelled, test: Labelled) -> tuple[str, str]:
    """What a set really is, by its content: a name, and a warning unless it is the canonical one."""
    images, labels = (np.concatenate(halves) for halves in zip(train, test, strict=True))
    warning = "Scores cannot be compared with published ones on USPS."
    if len(labels) == 11000:
        return "usps-11000", f"An 11000-image set, split here {len(train[1])}/{len(test[1])}. {warning}"
    if len(train[1]) != TRAINING_IMAGES or _digest(labels) != _LABELS:
        sizes = f"{len(train[1])}/{len(test[1])}"
        return "usps-variant", f"Not the canonical labels in their order and split ({sizes} here). {warning}"
    if _digest(images * 2000) == _PIXELS:
        return "usps", ""
    if abs(np.abs(np.diff(images)).mean() - _BLURRED_STEP) < 0.002:
        return "usps-blurred", f"The canonical split with blurred pixels, as LIBSVM has it. {warning}"
    return "usps-variant", f"The canonical split, but with other pixel values. {warning}"


def _digest(values: np.ndarray) -> str:
    return hashlib.sha256(np.rint(values).astype("<i2").tobytes()).hexdigest()
