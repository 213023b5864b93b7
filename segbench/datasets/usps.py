"""The USPS digits, told apart from their look-alikes."""

import hashlib
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.usps_files import TRAINING_IMAGES, read_usps
from segbench.errors import InputError
from segbench.tasks.recognition.labelled import SPLIT_NOTES, Labelled, split_cases

# Of the canonical training and test sets, in that order; see `_digest`.
_LABELS = "88e297aec6321c5dfb075aad26edd2c9af546d1b76a53d65c1e00f41ea2559a1"
_PIXELS = "1c5d862b0aef47f4ad01557075267f81d610442ad3cbdaab548649ca5b80942b"
# The mean step between neighbouring pixels is 0.164 in the canonical set and 0.119 in the blurred one.
_BLURRED_STEP = 0.119


@dataset("recognition")
def usps(*, path: str = "", split: Literal["test", "dev", "loo"] = "test") -> Dataset:
    """The USPS handwritten digits, 16 x 16: 7291 for training, 2007 for testing.

    path : a folder, or one file, in ESL, HDF5, LIBSVM or MATLAB form.
    split : "test"; or for tuning, "dev" (the last fifth of the training images) or "loo" (leave one out).
    """
    try:
        place = locate("usps", path)
    except InputError as error:
        raise InputError(f"{error} `segbench fetch usps` downloads it.") from None
    train, test = read_usps(place)
    name, note = identify(train, test)
    return Dataset(
        "recognition",
        split_cases(train, test, split),
        note=f"{note} {SPLIT_NOTES[split]}".strip(),
        paper=name == "usps" and split == "test",
        name=name,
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
