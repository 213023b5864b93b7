"""Searches of a whole training set, under the two distances that are quick enough for it."""

from collections.abc import Iterator

import numpy as np

from segbench.methods.models.idm_lanes import block_distances
from segbench.methods.models.lanes import LANES
from segbench.methods.recognition.distances import IDM, Euclidean
from segbench.methods.recognition.inputs import batches

#: Feature maps are kept up to this size. Those of further images are made again for each batch of queries.
KEPT_BYTES = 2**27
_PART_PIXELS = 2**18
# Room for rounding: in ranks by matrix product, and in a distance that is computed twice.
_SPARE_RANKS = 7
_SLACK = 1 + 1e-5

Ranking = tuple[np.ndarray, np.ndarray]


def nearest_first(distances: np.ndarray, candidates: np.ndarray, count: int) -> Ranking:
    """The ``count`` least distances of each row and their candidates. Ties go to the lowest index."""
    order = np.lexsort((candidates, distances))[:, :count]
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(candidates, order, axis=1)


class EuclideanSearch:
    """Nearest images by one matrix product. ``exclude`` gives each query an index to leave out, or -1."""

    def __init__(self, images: np.ndarray) -> None:
        self.images = images
        self._rows = rows = images.reshape(len(images), -1)
        self._mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        parts = batches(len(rows), rows.shape[1], _PART_PIXELS)
        self._halves = np.concatenate([np.square(rows[part] - self._mean).sum(axis=1) / 2 for part in parts])

    def candidates(self, queries: np.ndarray, count: int, exclude: np.ndarray) -> np.ndarray:
        """The nearest images but for rounding, in no order: ``count`` of them, or all that there are."""
        count = min(count, len(self.images) - int((exclude >= 0).any()))
        scores = (self._mean - queries.reshape(len(queries), -1)) @ self._rows.T
        scores += self._halves
        scores[exclude >= 0, exclude[exclude >= 0]] = np.inf
        return np.stack([np.argpartition(row, count - 1)[:count].copy() for row in scores])

    def nearest(self, queries: np.ndarray, count: int, exclude: np.ndarray) -> Ranking:
        candidates = self.candidates(queries, count + _SPARE_RANKS, exclude)
        return nearest_first(Euclidean().measure(queries, self.images, candidates), candidates, count)


class IDMSearch:
    """The exact nearest images under IDM: every image is tried, and dropped once it cannot be among them.

    Like images share a block, so that they are dropped together. The first limit comes from the query's
    Euclidean neighbours; that affects the time and never the result.
    """

    def __init__(self, images: np.ndarray, distance: IDM) -> None:
        self.images, self.distance = images, distance
        self._euclidean = EuclideanSearch(images)
        order = _like_together(images)
        part_blocks = batches(-(-len(images) // LANES), LANES * images[0].size, _PART_PIXELS)
        self._parts = [order[part.start * LANES : part.stop * LANES] for part in part_blocks]
        self._kept = [distance.blocks(images, self._parts[0])]
        for part in self._parts[1 : KEPT_BYTES // self._kept[0].nbytes]:
            self._kept.append(distance.blocks(images, part))

    def nearest(self, queries: np.ndarray, count: int, exclude: np.ndarray) -> Ranking:
        seeds = self._euclidean.candidates(queries, LANES * (1 + count // 8), exclude)
        limits = np.sort(self.distance.measure(queries, self.images, seeds))[:, count - 1] * _SLACK
        best, indices = np.full((len(queries), count), np.inf), np.zeros((len(queries), count), np.intp)
        for part, found in self.sweep(queries, limits):
            found[part == exclude[:, None]] = np.inf
            near = found <= limits[:, None]
            rows, columns = np.flatnonzero(near.any(axis=1)), np.flatnonzero(near.any(axis=0))
            distances = np.hstack([best[rows], found[np.ix_(rows, columns)]])
            candidates = np.hstack([indices[rows], np.tile(part[columns], (len(rows), 1))])
            best[rows], indices[rows] = nearest_first(distances, candidates, count)
            np.minimum(limits, best[:, -1], out=limits)
        return best, indices

    def sweep(self, queries: np.ndarray, limits: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Part by part, training indices and the `block_distances` to them under the latest limits."""
        maps, distance = self.distance.query_maps(queries), self.distance
        for number, part in enumerate(self._parts):
            blocks = self._kept[number] if number < len(self._kept) else distance.blocks(self.images, part)
            yield part, block_distances(maps, blocks, limits, distance.warp, distance.context)[:, : len(part)]


def _like_together(images: np.ndarray) -> np.ndarray:
    """An order in which each run of `LANES` images is alike, by repeated cuts across the principal axis."""
    rows = images.reshape(len(images), -1)
    sample = rows[:: -(-len(rows) // 256)].astype(float)
    sample -= sample.mean(axis=0)
    axes = np.linalg.eigh(sample @ sample.T)[1][:, -16:].T @ sample
    axes /= np.linalg.norm(axes, axis=1, keepdims=True) + np.finfo(float).tiny
    points = (rows @ axes.T.astype(np.float32)).astype(float)
    order, spans = np.arange(len(rows)), [(0, len(rows))]
    while spans:
        start, stop = spans.pop()
        if stop - start > LANES:
            members = order[start:stop]
            centred = points[members] - points[members].mean(axis=0)
            order[start:stop] = members[np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])]
            middle = start + -(-(stop - start) // (2 * LANES)) * LANES
            spans += [(start, middle), (middle, stop)]
    return order
