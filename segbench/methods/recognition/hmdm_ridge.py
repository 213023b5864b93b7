"""Our best recogniser: two different judges of the same shortlist, whose scores are added."""

import math
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from skimage.measure import block_reduce

from segbench.methods.recognition.directions import COPIES, direction_features, upright
from segbench.methods.recognition.distances import Distance, Pseudo2D
from segbench.methods.recognition.nearest import default_idm, default_warp
from segbench.methods.recognition.neighbours import NearestNeighbours
from segbench.methods.registry import method
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Extras

MAX_SHORTLIST = 256
_RIDGE = 0.01
# Larger images are averaged down for the regression, whose features are coarser still.
_LONGEST_SIDE = 48
# A lead in the log of the distance beyond which the regression is not asked.
_CLEAR_LEAD = 0.6


def ridge_votes(query: np.ndarray, neighbours: np.ndarray, copies: int) -> np.ndarray:
    """Each neighbour's weight in the kernel ridge regression that is fitted to them and read at the query.

    A class's score is the sum over its members. The kernel is Gaussian, on the `direction_features` of an
    image both as it is and `upright`, and every neighbour brings so many virtual copies.
    """
    features = _both_views(neighbours, copies)
    kernel = np.exp(features @ features.T / 2 - 1)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    likeness = np.exp(features @ _both_views(query[None], 1)[0] / 2 - 1)
    return cho_solve(cho_factor(kernel), likeness).reshape(-1, copies).sum(axis=1)


def _both_views(images: np.ndarray, copies: int) -> np.ndarray:
    step = math.ceil(max(images.shape[1:]) / _LONGEST_SIDE)
    if step > 1:
        images = block_reduce(images, (1, step, step), np.mean)
    views = [direction_features(view, copies) for view in (images, upright(images))]
    return np.concatenate(views, axis=2).reshape(len(images) * copies, -1)


class RidgeNeighbours(NearestNeighbours):
    """Scores a class by ``weight`` times its `ridge_votes`, less the log of its mean distance.

    The mean is over its ``k`` nearest in the shortlist; any that it lacks count as the shortlist's farthest.
    """

    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        distance: Distance,
        k: int,
        shortlist: int,
        weight: float,
        copies: int,
    ) -> None:
        check_whole("shortlist", shortlist, 1, MAX_SHORTLIST)
        check_real("weight", weight, 0, 1e6)
        super().__init__(images, labels, distance, k, shortlist, default_idm(images))
        self.weight, self.copies = weight, copies

    def __call__(self, test_images: Any, exclude: Any = None) -> tuple[np.ndarray, Extras]:
        queries = self._queries(test_images)
        count = max(1, min(self.shortlist, len(self.images) - (exclude is not None)))
        ranking = self._rank(test_images, count, exclude, unanimous_too=False)
        winners = np.array([self._judge(*case) for case in zip(queries, *ranking, strict=True)], np.intp)
        return self.labels[winners], {"neighbour": winners}

    def _judge(self, query: np.ndarray, distances: np.ndarray, indices: np.ndarray) -> int:
        """The nearest image of the best class, given the shortlist in order of distance."""
        classes, firsts, members = np.unique(self._codes[indices], return_index=True, return_inverse=True)
        if len(classes) == 1 or distances[0] == 0:
            return indices[0]
        scores = np.zeros(len(classes))
        for number in range(len(classes)):
            nearest = distances[members == number][: self.k]
            scores[number] -= np.log(nearest.sum() + (self.k - len(nearest)) * distances[-1])
        second, first = np.sort(scores)[-2:]
        if self.weight and first - second < _CLEAR_LEAD:
            scores += self.weight * np.bincount(
                members, ridge_votes(query, self.images[indices], self.copies)
            )
        return indices[firsts[scores.argmax()]]


@method("recognition", kind="ours")
def hmdm_ridge(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    warp: int | None = None,
    shortlist: int = 64,
    k: int = 2,
    weight: float = 2.0,
    virtual: bool = True,
) -> NearestNeighbours:
    """HMDM distance to each class, combined with a kernel regression fitted to the nearest images.

    Parameters
    ----------
    warp : as for `hmdm`.
    shortlist : how many neighbours under the default `idm` are judged.
    k : a class's distance is the mean over this many of its images.
    weight : that of the regression's score, against the log of the distance.
    virtual : the regression also sees shifted, stretched, slanted and turned copies of the neighbours.
    """
    distance = Pseudo2D(default_warp(train_images) if warp is None else warp, 1, "saturated", pad=3, stray=1)
    return RidgeNeighbours(
        train_images, train_labels, distance, k, shortlist, weight, len(COPIES) if virtual else 1
    )
