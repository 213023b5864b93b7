"""The rigid match: search, check each promising pose against the outline, and refine the winner."""

from dataclasses import dataclass

import numpy as np

from segbench.methods.segmentation.affine_vote.bending import Bender, Fit
from segbench.methods.segmentation.affine_vote.searching import Search
from segbench.methods.segmentation.affine_vote.texture import Pyramid
from segbench.methods.segmentation.affine_vote.views import Renderer
from segbench.methods.segmentation.scaling import template_view

#: A pose is checked once its lead is this share of the evidence that would end the search.
_PROMISING = 0.15
#: The object's pixels and the number of steps: for the check, then for each stage of refinement.
_CHECK, _STAGES = (2000, 4), ((3000, 3), (10_000, 3))


@dataclass(frozen=True)
class Match:
    """A fit, and its pose's lead over chance in the search."""

    fit: Fit
    lead: float

    @property
    def evidence(self) -> float:
        """Texture and outline together. The search ignores the outline, so the two seldom agree by chance."""
        return self.lead + self.fit.outline


class RigidModel:
    """A template prepared for matching under an affine map and a slight bend."""

    def __init__(self, template: np.ndarray, mask: np.ndarray) -> None:
        self._view = template_view(template, mask, margin=4)
        renderer = Renderer(self._view.image, self._view.mask)
        self._search, self._bender = Search(renderer, np.count_nonzero(mask)), Bender(renderer)

    def match(self, pyramid: Pyramid, enough: float) -> Match | None:
        """The first match with ``enough`` evidence, or else the best; None if nothing resembles the object."""
        fits: dict[bytes, Fit] = {}

        def checked(pose: np.ndarray, lead: float) -> Match:
            key = pose.tobytes()
            if key not in fits:
                fits[key] = self._bender.refine(self._bender.unbent(pose), pyramid, *_CHECK)
            return Match(fits[key], float(lead))

        candidates = []
        for poses, leads in self._search(pyramid):
            candidates = list(zip(poses, leads, strict=True))
            if candidates and leads[0] > _PROMISING * enough and checked(*candidates[0]).evidence > enough:
                return checked(*candidates[0])
        return max((checked(*each) for each in candidates), key=lambda match: match.evidence, default=None)

    def refined(self, match: Match, pyramid: Pyramid) -> Match:
        fit = match.fit
        for area, steps in _STAGES:
            fit = self._bender.refine(fit, pyramid, area, steps)
        return Match(fit, match.lead)

    def pose(self, match: Match) -> np.ndarray:
        """The match's 3x3 affine map from the whole template to the picture."""
        return match.fit.pose @ np.linalg.inv(self._view.to_full)

    def mask(self, match: Match, shape: tuple[int, ...]) -> np.ndarray:
        return self._bender.carry(match.fit, self._view.full_mask, self._view.to_full, shape)
