"""The DDM paper's first stage: orders in which to make moves on a `LabelMRF`."""

from itertools import product

import numpy as np

from segbench.methods.models.mrf import LabelMRF, Window


def all_labels(dimensions: int, radius: int) -> np.ndarray:
    """The label set of Eq. 7, one label a row."""
    return np.array(list(product(range(-radius, radius + 1), repeat=dimensions)))


def full_sweeps(mrf: LabelMRF, sweeps: int = 5, seed: int = 0) -> None:
    """The paper's schedule: expand every label in random order, until a sweep gains nothing."""
    labels, generator = all_labels(mrf.dimensions, mrf.radius), np.random.default_rng(seed)
    for _ in range(sweeps):
        before = mrf.energy
        for label in generator.permutation(labels):
            mrf.expand(label)
        if mrf.energy == before:
            break


def local_rounds(mrf: LabelMRF, rounds: int = 4, margin: int = 3, tolerance: float = 0.01) -> None:
    """The fast schedule, for labels that are roughly right: unit jumps, then the labels in use.

    Each label in use is expanded within ``margin`` nodes of where it is. It stops after a round that gains
    no more than ``tolerance`` of the energy.
    """
    steps = [step for step in all_labels(mrf.dimensions, min(mrf.radius, 1)) if step.any()]
    for _ in range(rounds):
        before = mrf.energy
        for step in steps:
            mrf.jump(step)
        for label, window in _labels_in_use(mrf.labels, margin):
            mrf.expand(label, window)
        if before - mrf.energy <= tolerance * before:
            break


def _labels_in_use(labels: np.ndarray, margin: int) -> list[tuple[np.ndarray, Window]]:
    """Each label with the bounding box of its nodes, widened by ``margin``."""
    from scipy.ndimage import find_objects

    height, width, dimensions = labels.shape
    shifted = labels - labels.min()
    numbers = np.ravel_multi_index(tuple(np.moveaxis(shifted, -1, 0)), (shifted.max() + 1,) * dimensions)
    _, first, regions = np.unique(numbers, return_index=True, return_inverse=True)
    windows = [
        (
            max(y.start - margin, 0),
            max(x.start - margin, 0),
            min(y.stop + margin, height),
            min(x.stop + margin, width),
        )
        for y, x in find_objects(regions.reshape(height, width) + 1)
    ]
    return list(zip(labels.reshape(-1, dimensions)[first], windows, strict=True))
