"""k-nearest-neighbour classification under any `Distance`, with a shortlist from a quicker one."""

from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.methods.recognition.distances import DDM, IDM, Distance, Euclidean
from segbench.methods.recognition.inputs import as_queries, batches, training_set, white_of
from segbench.methods.recognition.search import EuclideanSearch, IDMSearch, Ranking, nearest_first
from segbench.ranges import check_whole
from segbench.tasks.base import Extras

# Queries are taken so many at a time that their distances to all images, or their pixels, number this.
_BATCH_SIZE = 2**23


class NearestNeighbours:
    """A predictor for the recognition task.

    Parameters
    ----------
    distance : what ranks the training images.
    k : how many of them vote. A tie goes to the class with the nearest image.
    shortlist : only this many images are ranked, the nearest under ``screen``. With 0, all are.

    Attributes
    ----------
    given, images : the training images, and the same with ink up to 1 if the distance depends on that.
    """

    def __init__(
        self,
        images: Any,
        labels: Any,
        distance: Distance,
        k: int = 1,
        shortlist: int = 0,
        screen: IDM | Euclidean | None = None,
    ) -> None:
        check_whole("k", k, 1)
        check_whole("shortlist", shortlist, 0)
        self.given, self.labels = training_set(images, labels)
        self._top = float(self.given.max())
        needs_unit_ink = isinstance(distance, DDM) or getattr(distance, "features", "") == "saturated"
        self._white = white_of(self._top) if needs_unit_ink else 1
        self.images = self._scaled(self.given)
        self.distance, self.k, self.shortlist = distance, k, shortlist
        self._codes = np.unique(self.labels, return_inverse=True)[1]
        searched = screen if shortlist else distance
        self._search: IDMSearch | EuclideanSearch | None = None
        if isinstance(searched, IDM):
            self._search = IDMSearch(self.images, searched)
        elif isinstance(searched, Euclidean):
            self._search = EuclideanSearch(self.images)

    def __call__(self, test_images: Any, exclude: Any = None) -> tuple[np.ndarray, Extras]:
        """The labels, and as the extra ``neighbour`` the index of the nearest image that has each.

        ``exclude`` gives each test image a training index to leave out. A shortlist of one class decides the
        label, so it is not ranked again, and the neighbour is its first.
        """
        indices = self._rank(test_images, self.k, exclude, unanimous_too=False)[1]
        codes = self._codes[indices]
        votes = np.array([np.bincount(row)[row] for row in codes]).reshape(codes.shape)
        winners = indices[np.arange(len(indices)), votes.argmax(axis=1)]
        return self.labels[winners], {"neighbour": winners}

    def kneighbors(self, test_images: Any, count: int, exclude: Any = None) -> Ranking:
        """The distances and indices of the ``count`` nearest, in order. A shorter shortlist is extended."""
        check_whole("the number of neighbours", count, 1)
        return self._rank(test_images, count, exclude, unanimous_too=True)

    def distances(self, test_images: Any) -> np.ndarray:
        """The distance from every test image to every training image."""
        queries = self._queries(test_images)
        distances = np.empty((len(queries), len(self.images)))
        for batch in self._batches(queries):
            distances[batch] = self.distance.measure_all(queries[batch], self.images)
        return distances

    def _queries(self, test_images: Any) -> np.ndarray:
        return self._scaled(as_queries(test_images, self.images.shape[1:], self._top))

    def _scaled(self, images: np.ndarray) -> np.ndarray:
        return images if self._white == 1 else images / np.float32(self._white)

    def _batches(self, queries: np.ndarray) -> list[slice]:
        return batches(len(queries), max(len(self.images), 8 * self.images[0].size), _BATCH_SIZE)

    def _rank(self, test_images: Any, count: int, exclude: Any, unanimous_too: bool) -> Ranking:
        queries = self._queries(test_images)
        left_out = self._left_out(exclude, len(queries))
        available = len(self.images) - (exclude is not None)
        if count > available:
            raise InputError(f"{count} neighbours are asked for, but there are {available} training images.")
        distances, indices = np.empty((len(queries), count)), np.empty((len(queries), count), np.intp)
        for batch in self._batches(queries):
            some, out = queries[batch], left_out[batch]
            if self._search is None:
                everyone = np.tile(np.arange(available), (len(some), 1))
                candidates = everyone + ((everyone >= out[:, None]) & (out[:, None] >= 0))
                measured = np.zeros(candidates.shape)
            else:
                measured, candidates = self._search.nearest(
                    some, min(max(count, self.shortlist), available), out
                )
            if self.shortlist or self._search is None:
                codes = self._codes[candidates]
                ranked = (codes != codes[:, :1]).any(axis=1) | unanimous_too | (self._search is None)
                measured[ranked] = self.distance.measure(some[ranked], self.images, candidates[ranked])
            distances[batch], indices[batch] = nearest_first(measured, candidates, count)
        return distances, indices

    def _left_out(self, exclude: Any, queries: int) -> np.ndarray:
        if exclude is None:
            return np.full(queries, -1)
        indices = np.asarray(exclude)
        valid = indices.shape == (queries,) and indices.dtype.kind in "iu"
        if not valid or ((indices < 0) | (indices >= len(self.images))).any():
            raise InputError("exclude must hold one training index for each test image.")
        return indices.astype(np.intp)
