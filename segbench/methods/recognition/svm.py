"""A support vector machine on pixel values."""

from typing import Any

import numpy as np

from segbench.methods.recognition.inputs import as_queries, training_set
from segbench.methods.registry import method
from segbench.ranges import check_real
from segbench.tasks.base import Predictor


@method(
    "recognition",
    kind="library",
    citation="scikit-learn's SVC (LIBSVM)",
    departures=["Trained again with shifted copies of its support vectors, unless virtual=false"],
)
def svm(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    c: float = 10.0,
    gamma: float = 1.0,
    virtual: bool = True,
) -> Predictor:
    """Support vector machine with a Gaussian kernel on pixel values.

    Parameters
    ----------
    c : the price of a margin violation.
    gamma : the kernel's coefficient, in units of 1 / (pixels x variance of the training values).
    virtual : train again on the support vectors and their copies shifted by a pixel in four directions.
    """
    from sklearn.svm import SVC

    check_real("c", c, 1e-9, 1e9)
    check_real("gamma", gamma, 1e-9, 1e9)
    images, labels = training_set(train_images, train_labels)
    top = float(images.max())
    classes, codes = np.unique(labels, return_inverse=True)
    machine = SVC(C=c, gamma=gamma / (images[0].size * (float(images.var()) or 1)))
    if len(classes) > 1:
        machine.fit(_rows(images), codes)
        if virtual:
            copies = shifted_copies(images[machine.support_])
            machine.fit(_rows(np.concatenate(copies)), np.tile(codes[machine.support_], len(copies)))

    def predict(test_images: Any) -> np.ndarray:
        queries = as_queries(test_images, images.shape[1:], top)
        if len(classes) == 1 or not len(queries):
            return classes[np.zeros(len(queries), int)]
        return classes[machine.predict(_rows(queries))]

    return predict


def shifted_copies(images: np.ndarray) -> list[np.ndarray]:
    """The images, and the same moved by a pixel in each of four directions, with background coming in."""
    _, height, width = images.shape
    wide = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    return [wide[:, y : y + height, x : x + width] for y, x in ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2))]


def _rows(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1)
