"""The rigid match: search, check each promising pose against the outline, and refine the winner."""

from dataclasses import dataclass

import numpy as np

from segbench.methods.segmentation.affine_vote.bending import Bender, Fit
from segbench.methods.segmentation.affine_vote.searching import Candidate, Search
from segbench.methods.segmentation.affine_vote.texture import Pyramid
from segbench.methods.segmentation.affine_vote.views import Renderer
from segbench.methods.segmentation.scaling import template_view

#: A pose with less lead never ends the search.
_PROMISING = 0.1
#: The object's pixels and the number of steps: for the check, then for each stage of refinement.
_CHECK, _STAGES = (2000, 4), ((3000, 3), (10_000, 3))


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
        self._view = template_view(template, mask, margin=4)
        renderer = Renderer(self._view.image, self._view.mask)
        self._search, self._bender = Search(renderer, mask), Bender(renderer)

    def match(self, pyramid: Pyramid, enough: float) -> Match | None:
        """The first match with ``enough`` evidence, or else the best, if there is any."""
        fits: dict[bytes, Fit] = {}

        def checked(candidate: Candidate) -> Match:
            key = candidate.pose.tobytes()
            if key not in fits:
                fits[key] = self._bender.refine(self._bender.unbent(candidate.pose), pyramid, *_CHECK)
            joint = np.sqrt(max(candidate.lead, 0) * max(fits[key].outline, 0))
            return Match(fits[key], float(joint - candidate.chance))

        candidates: list[Candidate] = []
        for candidates in self._search(pyramid):
            if candidates and candidates[0].lead > _PROMISING:
                match = checked(candidates[0])
                if match.evidence > enough:
                    return match
        return max(map(checked, candidates), key=lambda match: match.evidence, default=None)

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
