"""Searches of a whole training set, under the two distances that are quick enough for it."""

import math

import numpy as np

from segbench.methods.models.idm_lanes import block_distances
from segbench.methods.models.lanes import aligned_zeros, lanes_of
from segbench.methods.recognition.distances import IDM, Euclidean
from segbench.methods.recognition.features import CHANNELS
from segbench.methods.recognition.inputs import batches

#: Feature maps are kept up to this size. Those of further images are made again for each batch of queries.
KEPT_BYTES = 2**29
_PART_PIXELS = 2**18
# Room for rounding: in ranks that are not by the distance itself, and in long sums of float32.
_SPARE_RANKS = 7
_SLACK = 1.001
_LANES = lanes_of(np.uint16)
# Features become whole numbers from 0 to twice this.
_REACH = 2**14 - 1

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
    """The exact nearest images under IDM.

    Every image is tried in 16-bit integers, which bound its distance from below, and is dropped once it
    cannot be among the nearest. The few that are left are measured in floating point. Like images share a
    block, so that they are dropped together. That, the integers' scale and the first limit, which comes from
    the query's Euclidean neighbours, affect the time and never the result.
    """

    def __init__(self, images: np.ndarray, distance: IDM) -> None:
        self.images, self.distance = images, distance
        self._euclidean = EuclideanSearch(images)
        sample = distance.query_maps(images[:: -(-images.size // _PART_PIXELS)])
        self._scale = _REACH / (float(np.median(np.abs(sample).max(axis=(1, 2, 3)))) or 1)
        self._order = _like_together(images)
        blocks = batches(-(-len(images) // _LANES), _LANES * images[0].size, _PART_PIXELS)
        self._parts = [slice(part.start * _LANES, min(part.stop * _LANES, len(images))) for part in blocks]
        self._kept = [self._blocks(self._parts[0])]
        self._kept += map(self._blocks, self._parts[1 : KEPT_BYTES // self._kept[0].nbytes])

    def nearest(self, queries: np.ndarray, count: int, exclude: np.ndarray) -> Ranking:
        seeds = self._euclidean.candidates(queries, 16 + 2 * count, exclude)
        limits = np.sort(self.distance.measure(queries, self.images, seeds))[:, count - 1]
        bounds = self._lower_bounds(queries, self._in_integers(limits))
        bounds[self._order == exclude[:, None]] = np.nan  # which sorts last, and is under no limit
        spare = min(count + _SPARE_RANKS, len(self.images) - int((exclude >= 0).any()))
        likely = np.stack([self._order[np.argpartition(row, spare - 1)[:spare]] for row in bounds])
        distances, indices = self._measured(queries, likely, count)
        possible = bounds <= self._in_integers(np.minimum(limits, distances[:, -1]))[:, None]
        for row in np.flatnonzero(possible.sum(axis=1) > spare):
            one = slice(row, row + 1)
            distances[one], indices[one] = self._measured(
                queries[one], self._order[possible[row]][None], count
            )
        return distances, indices

    def _measured(self, queries: np.ndarray, candidates: np.ndarray, count: int) -> Ranking:
        return nearest_first(self.distance.measure(queries, self.images, candidates), candidates, count)

    def _lower_bounds(self, queries: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The `block_distances` of the integers, to the images in their blocks' order."""
        maps, window = self._integers(self.distance.query_maps(queries)), self.distance
        bounds = np.empty((len(queries), len(self.images)), np.float32)
        for number, part in enumerate(self._parts):
            blocks = self._kept[number] if number < len(self._kept) else self._blocks(part)
            found = block_distances(maps, blocks, limits, window.warp, window.context)
            bounds[:, part] = found[:, : part.stop - part.start]
        return bounds

    def _in_integers(self, distances: np.ndarray) -> np.ndarray:
        """The most that the integers can make of these distances.

        Rounding moves each difference by at most 1, and so the root of a sum of n squares by at most the root
        of n. Clipping, and the kernel's own rounding and saturation, only lower the sum.
        """
        terms = self.images[0].size * (2 * self.distance.context + 1) ** 2 * CHANNELS[self.distance.features]
        return (self._scale * np.sqrt(distances) + math.sqrt(terms)) ** 2 / 2**16 * _SLACK

    def _blocks(self, part: slice) -> np.ndarray:
        return self._integers(self.distance.blocks(self.images, self._order[part], _LANES))

    def _integers(self, maps: np.ndarray) -> np.ndarray:
        integers = aligned_zeros(maps.shape, np.uint16)
        top = _REACH / self._scale
        integers[...] = np.clip(maps, -top, top) * self._scale + (_REACH + 0.5)
        return integers


def _like_together(images: np.ndarray) -> np.ndarray:
    """An order in which each block of images is alike, by repeated cuts across the principal axis."""
    rows = images.reshape(len(images), -1)
    sample = rows[:: -(-len(rows) // 256)].astype(float)
    sample -= sample.mean(axis=0)
    axes = np.linalg.eigh(sample @ sample.T)[1][:, -16:].T @ sample
    axes /= np.linalg.norm(axes, axis=1, keepdims=True) + np.finfo(float).tiny
    points = (rows @ axes.T.astype(np.float32)).astype(float)
    order, spans = np.arange(len(rows)), [(0, len(rows))]
    while spans:
        start, stop = spans.pop()
        if stop - start > _LANES:
            members = order[start:stop]
            centred = points[members] - points[members].mean(axis=0)
            order[start:stop] = members[np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])]
            middle = start + -(-(stop - start) // (2 * _LANES)) * _LANES
            spans += [(start, middle), (middle, stop)]
    return order
