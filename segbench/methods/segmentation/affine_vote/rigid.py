"""The rigid match: search, check each promising pose against the outline, and refine the winner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segbench.methods.segmentation.affine_vote.bending import Bender, Fit
from segbench.methods.segmentation.affine_vote.searching import Candidate, Search
from segbench.methods.segmentation.affine_vote.texture import Pyramid
from segbench.methods.segmentation.affine_vote.views import Renderer
from segbench.methods.segmentation.features import Features, grey_bytes, sift
from segbench.methods.segmentation.ransac import distinctive_matches, fit_affine
from segbench.methods.segmentation.scaling import homogeneous, resized, template_view

#: A pose with less lead never ends the search.
_PROMISING = 0.1
#: The object's pixels and the number of steps: for the check, then for each stage of refinement.
_CHECK, _STAGES = (2000, 4), ((3000, 3), (10_000, 3))
#: The most evidence that is taken off a small pose, and the scales between which that falls to nothing.
_SURCHARGE, _SHRUNKEN = 0.1, (0.3, 0.45)
#: SIFT's most pixels and most tilt; the inliers that chance gives it, and the evidence of each one more.
_SIFT_AREA, _SIFT_TILT, _BY_CHANCE, _INLIER = 1_000_000, 2.5, 4, 0.025


@dataclass(frozen=True)
class Match:
    """A fit and the evidence for it, which is near zero for a wrong one.

    The evidence is the geometric mean of the pose's lead and its outline's agreement, less the score that
    chance gives. The search ignores the outline, so the two are seldom both high by accident.
    """

    fit: Fit
    evidence: float


class RigidModel:
    """A template prepared for matching under an affine map and a slight bend."""

    def __init__(self, template: np.ndarray, mask: np.ndarray) -> None:
        self._view = template_view(template, mask, margin=12)
        renderer = Renderer(self._view.image, self._view.mask)
        self._search, self._bender = Search(renderer, self._view), Bender(renderer)

    def match(self, pyramid: Pyramid, enough: float) -> Match | None:
        """The first match with ``enough`` evidence, or else the best, if there is any."""
        fits: dict[bytes, Fit] = {}

        def checked(candidate: Candidate) -> Match:
            key = candidate.pose.tobytes()
            if key not in fits:
                fits[key] = self._bender.refine(self._bender.unbent(candidate.pose), pyramid, *_CHECK)
            joint = np.sqrt(max(candidate.lead, 0) * max(fits[key].outline, 0))
            return Match(fits[key], float(joint - candidate.chance - self._surcharge(candidate.pose)))

        candidates: list[Candidate] = []
        for candidates in self._search(pyramid):
            if candidates and candidates[0].lead > _PROMISING:
                match = checked(candidates[0])
                if match.evidence > enough:
                    return match
        return max(map(checked, candidates), key=lambda match: match.evidence, default=None)

    def _surcharge(self, pose: np.ndarray) -> float:
        """The further evidence that a much shrunken object needs: a picture has many more places for it."""
        scale = np.sqrt(np.linalg.det(pose) / np.linalg.det(self._view.to_full))
        return float(np.interp(scale, _SHRUNKEN, (_SURCHARGE, 0)))

    def match_keypoints(self, pyramid: Pyramid) -> Match | None:
        """A last resort: SIFT sees finer detail than the search, and finds a clean, mostly hidden object."""
        picture = resized(
            pyramid.image, min(self._view.scale, np.sqrt(_SIFT_AREA / pyramid.image[..., 0].size))
        )
        found = sift(grey_bytes(picture.image), contrast=0.02, root=True)
        if min(len(found), len(self._keypoints)) < _BY_CHANCE:
            return None
        affine, inliers = fit_affine(*distinctive_matches(self._keypoints, found, 0.8), 3.0)
        if inliers <= _BY_CHANCE or np.linalg.cond(affine[:, :2]) > _SIFT_TILT:
            return None
        return Match(
            self._bender.unbent(picture.to_full @ homogeneous(affine)), _INLIER * (inliers - _BY_CHANCE)
        )

    @cached_property
    def _keypoints(self) -> Features:
        return sift(grey_bytes(self._view.image), self._view.mask, contrast=0.02, root=True)

    def refined(self, match: Match, pyramid: Pyramid, outlined: bool) -> Match:
        """The match at a finer scale. ``outlined`` is as for `Bender.refine`."""
        fit = match.fit
        for area, steps in _STAGES:
            fit = self._bender.refine(fit, pyramid, area, steps, outlined)
        return Match(fit, match.evidence)

    def pose(self, match: Match) -> np.ndarray:
        """The match's 3x3 affine map from the whole template to the picture."""
        return match.fit.pose @ np.linalg.inv(self._view.to_full)

    def mask(self, match: Match, shape: tuple[int, ...]) -> np.ndarray:
        return self._bender.carry(match.fit, self._view.full_mask, self._view.to_full, shape)
