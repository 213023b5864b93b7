"""The cases of ``segbench check``: plainly different figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from segbench.tasks.planted import Finding, Planted

LABELS = (3, 5, 8)


def cases() -> Iterator[Planted]:
    random = np.random.default_rng(0)
    strokes = np.zeros((3, 16, 16))
    strokes[0, 3:13, 7:9] = strokes[1, 7:9, 3:13] = strokes[2, 3:13, 3:13] = 0.8
    strokes[2, 5:11, 5:11] = 0

    def drawn(*counts: int) -> tuple[np.ndarray, np.ndarray]:
        kinds = random.permutation(np.repeat([0, 1, 2], counts))
        images = (strokes[kinds] + 0.2 * random.random((len(kinds), 16, 16))).astype(np.float32)
        return images, np.array(LABELS)[kinds]

    def planted(title: str, *counts: int) -> Planted:
        images, truth = drawn(*counts)
        return Planted(title, train, list(images), partial(_diagnose_labels, truth), hints)

    train = drawn(20, 20, 20)
    hints = {"among the training labels": f"The labels here are {LABELS}: return them, not their positions."}
    # The classes differ in size, so that mistaking one for another is not taken for a wrong order.
    retrials = [planted("", 2, 4, 9), planted("", 5, 8, 3)]
    yield replace(planted("12 test images", 6, 4, 2), retrials=retrials)
    yield planted("one test image", 1, 0, 0)


def _diagnose_labels(truth: np.ndarray, answers: np.ndarray) -> Finding | None:
    wrong = np.count_nonzero(answers != truth)
    if wrong <= len(truth) // 4:
        return None
    if np.array_equal(np.sort(answers), np.sort(truth)):
        return Finding("the labels are the right ones, but not in the order of the test images")
    return Finding(f"it gets {wrong} of {len(truth)} plainly different figures wrong", slip=False)
