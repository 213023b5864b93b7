"""The 8 x 8 digits that come with scikit-learn. They are not USPS."""

from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset
from segbench.tasks.recognition.labelled import SPLIT_NOTES, split_cases

TRAINING_IMAGES = 1200


@dataset("recognition")
def digits(*, split: Literal["test", "dev", "loo"] = "test") -> Dataset:
    """scikit-learn's 8 x 8 handwritten digits: 1200 for training, 597 for testing.

    split : "test"; or for tuning, "dev" (the last fifth of the training images) or "loo" (leave one out).
    """
    from sklearn.datasets import load_digits

    bundled = load_digits()
    images = np.rint(bundled.images * (255 / 16)).astype(np.float32) / 255
    labels = bundled.target.astype(np.int64)
    train = images[:TRAINING_IMAGES], labels[:TRAINING_IMAGES]
    test = images[TRAINING_IMAGES:], labels[TRAINING_IMAGES:]
    note = f"The UCI optical digits of Alpaydin and Kaynak, not USPS. {SPLIT_NOTES[split]}".strip()
    return Dataset("recognition", split_cases(train, test, split), generated=True, note=note)
