"""The search for the object's affine pose, from large objects to small."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from segbench.methods.segmentation.affine_vote.aligning import Aligner
from segbench.methods.segmentation.affine_vote.neighbours import closest
from segbench.methods.segmentation.affine_vote.spots import spots
from segbench.methods.segmentation.affine_vote.texture import STEPS, Pyramid, level_of
from segbench.methods.segmentation.affine_vote.views import Renderer
from segbench.methods.segmentation.affine_vote.voting import vote
from segbench.methods.segmentation.features import Features
from segbench.methods.segmentation.scaling import View

#: The object's pixels in the views that are matched: as in the template, within these limits.
_AREAS = 600, 2000
#: Descriptors are cut down to this many principal components of the template's.
_COMPONENTS = 39
#: Of the matches in each square of `_TILE` pixels the best vote, and the most voted are aligned roughly.
_TILE, _VOTERS, _PROPOSED = 512, 800, 150
#: Poses that go on to the fine alignment, and that are returned.
_SHORTLIST, _KEPT = 30, 3
#: The score that chance gives is the median of the shortlist's distinct losers, within these limits.
_LEAST_BY_CHANCE, _MOST_BY_CHANCE = 0.04, 0.35
#: The object is sought between these multiples of its size in the template; the second grows with the frame.
_SMALLEST, _BIGGEST = 0.3, 4.0
#: The most pixels in a level: where the object would be much smaller than in the template, and anywhere.
_SPECULATIVE, _LARGEST = 250_000, 14_000_000
_MOST_TILT = 6.0


@dataclass(frozen=True)
class Candidate:
    """A 3x3 pose, the score that wrong poses reach in this picture, and its own score's lead over that."""

    pose: np.ndarray
    lead: float
    chance: float


class Search:
    """A template's spots and textures in all views. The renderer draws from ``template``."""

    def __init__(self, renderer: Renderer, template: View) -> None:
        full_area, self._template_pixels = renderer.area / template.scale**2, np.prod(template.full_shape)
        self._renderer, self._area = renderer, float(np.clip(full_area, *_AREAS))
        self._expected = np.sqrt(self._area / full_area)
        views = renderer.views(self._area)
        self._rough, self._fine = Aligner(renderer.views(0.4 * self._area), 16), Aligner(views, 60)
        self._spots = Features.join(
            [spots(view.texture, 0.5, view.inner).mapped(np.linalg.inv(view.from_template)) for view in views]
        )
        descriptors = self._spots.descriptors
        self._axes = np.linalg.eigh(descriptors.T @ descriptors)[1][:, -_COMPONENTS:]
        self._descriptors = descriptors @ self._axes

    def __call__(self, pyramid: Pyramid) -> Iterator[list[Candidate]]:
        """After each round: the best distinct poses so far, best first."""
        if not len(self._spots):
            return
        poses, scores, chance = np.empty((0, 3, 3)), np.empty(0), _LEAST_BY_CHANCE
        matches: list[tuple[Features, np.ndarray, np.ndarray]] = []
        for levels in self._rounds(pyramid.image.shape):
            matches = matches[-1:] + [self._match(pyramid, level) for level in levels]
            proposed = self._propose(matches, _TILE * 2 ** (levels[-1] / STEPS))
            proposed = proposed[self._plausible(proposed, pyramid)]
            if not len(proposed):
                continue
            finest = levels[-1] - 1
            moved, rough = self._rough.align(pyramid, finest, proposed, 4)
            shortlist = np.concatenate([proposed[:5], moved[self._best(moved, rough, pyramid, _SHORTLIST)]])
            moved, fine = self._fine.align(pyramid, finest, shortlist, 6)
            losers = fine[self._best(moved, fine, pyramid, _SHORTLIST)[1:]]
            if len(losers) >= _SHORTLIST // 4:
                chance = float(np.clip(np.median(losers), chance, _MOST_BY_CHANCE))
            poses, scores = np.concatenate([poses, moved]), np.append(scores, fine)
            kept = self._best(poses, scores, pyramid, _KEPT)
            poses, scores = poses[kept], scores[kept]
            yield [Candidate(pose, score - chance, chance) for pose, score in zip(poses, scores, strict=True)]

    def _most_area(self, pixels: int) -> float:
        """The most that the object may cover of a picture of so many pixels."""
        grown = self._area * (_BIGGEST / self._expected) ** 2 * max(pixels / self._template_pixels, 1)
        return min(grown, 1.5 * pixels)

    def _rounds(self, shape: tuple[int, ...]) -> Iterator[range]:
        """Runs of levels, coarse to fine. Small levels are cheap, and are taken together."""
        pixels = shape[0] * shape[1]

        def level_with(area: float) -> int:
            return int(level_of(np.sqrt(area / pixels)))

        wanted = min(int(level_of(self._expected / _SMALLEST)), max(level_with(_SPECULATIVE / 4), 0))
        affordable = min(level_with(_SPECULATIVE), int(level_of(1.6 * self._expected)))
        finest = max(wanted, affordable, level_with(_LARGEST), -2)
        level = int(level_of(max(np.sqrt(self._area / self._most_area(pixels)), 8 / min(shape[:2]))))
        while level >= finest:
            count = 2 if level > level_with(60_000) else 1
            last = min(level - count + 1, level_with(12_000))
            yield range(level, max(last, finest) - 1, -1)
            level = last - 1

    def _match(self, pyramid: Pyramid, level: int) -> tuple[Features, np.ndarray, np.ndarray]:
        """A level's spots without descriptors, each one's nearest in the template, and its distance."""
        found = spots(pyramid.texture(level), 0.85).mapped(pyramid.view(level).to_full)
        indices, _ = closest(found.descriptors @ self._axes, self._descriptors)
        distances = 1 - np.einsum("ij,ij->i", found.descriptors, self._spots.descriptors[indices])
        return (
            Features(found.points, found.frames, np.empty((len(found), 0)), found.strengths),
            indices,
            distances,
        )

    def _propose(self, matches: list[tuple[Features, np.ndarray, np.ndarray]], tile: float) -> np.ndarray:
        """The poses with the most votes in each tile, most voted first."""
        parts, *columns = zip(*matches, strict=True)
        targets, (indices, distances) = Features.join(list(parts)), map(np.concatenate, columns)
        tiles = (targets.points.clip(0) // tile) @ (1, 1 << 16)
        order = np.lexsort((distances, tiles))
        poses, counts = [], []
        for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
            fitted, votes = vote(self._spots[indices[members[:_VOTERS]]], targets[members[:_VOTERS]])
            best = np.argsort(-votes, kind="stable")[:_PROPOSED]
            poses.append(fitted[best])
            counts.append(votes[best])
        return np.concatenate(poses)[np.argsort(-np.concatenate(counts), kind="stable")]

    def _plausible(self, poses: np.ndarray, pyramid: Pyramid) -> np.ndarray:
        """Which poses neither mirror nor flatten the object, nor make it tiny or huge."""
        determinants = np.linalg.det(poses)
        areas = determinants * self._renderer.area
        rounded = (poses[:, :2, :2] ** 2).sum(axis=(1, 2)) < (_MOST_TILT + 1 / _MOST_TILT) * determinants
        return rounded & (areas > self._area / 6) & (areas < 2 * self._most_area(pyramid.image[..., 0].size))

    def _best(self, poses: np.ndarray, scores: np.ndarray, pyramid: Pyramid, count: int) -> np.ndarray:
        """The indices of the best plausible poses, leaving out any that nearly repeats a better one."""
        order = np.argsort(-scores, kind="stable")
        order = order[self._plausible(poses[order], pyramid)][: 5 * count + _SHORTLIST]
        size = np.sqrt(self._renderer.area)
        marks = self._renderer.centre + size / 2 * np.array([[1, 0], [-0.5, 0.87], [-0.5, -0.87]])
        places = (poses[order, :2] @ np.column_stack([marks, np.ones(3)]).T).reshape(-1, 6)
        apart = cdist(places, places, "sqeuclidean") / 3
        repeated = np.tril(apart < (0.07 * size) ** 2 * np.linalg.det(poses[order]), -1).any(axis=1)
        return order[~repeated][:count]
