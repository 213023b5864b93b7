"""The method, and its choice between the rigid match and learnt appearance."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Literal

import cv2
import numpy as np
from scipy.special import expit

from segbench.methods.registry import method
from segbench.methods.segmentation.affine_vote.appearance import Appearance
from segbench.methods.segmentation.affine_vote.rigid import Match, RigidModel
from segbench.methods.segmentation.affine_vote.scene import Scene
from segbench.methods.segmentation.affine_vote.texture import Pyramid
from segbench.tasks.base import Extras

Result = tuple[np.ndarray, Extras]

#: Above this `Scene.resemblance`, the picture shows the template's scene, and appearance is reliable.
_SAME_SCENE = 0.6
#: The evidence that ends the search in another scene, and in the same. A match may fall `_DOUBT` short.
_ENOUGH_ELSEWHERE, _ENOUGH_HERE, _DOUBT = 0.47, 0.62, 0.12
#: A match leaves nothing to reshape if its outline agrees this well, or if its surroundings do.
_WHOLE_OUTLINE, _ONE_SURFACE = 0.72, 0.15
#: Appearance is learnt upright, and holds up to this turn in degrees and this tilt.
_MOST_TURN, _MOST_TILT = 40, 2.0


@method("segmentation", kind="ours")
def affine_vote(
    template: np.ndarray, mask: np.ndarray, *, model: Literal["auto", "rigid", "appearance"] = "auto"
) -> Callable[[np.ndarray], Result]:
    """Affine voting and a slight bend, or learnt appearance and a graph cut where the pose has changed.

    The extras are ``confidence``, from 0 to 1, and ``outcome``: "matched", "reshaped", "by appearance" or
    "no match".

    Parameters
    ----------
    model : "rigid" always warps the template's mask, hidden parts included. "appearance" always cuts out
        what is visible. "auto" chooses for each picture.
    """
    in_colour = _Segmenter(template, mask, model)
    in_grey = cache(lambda: in_colour if _is_grey(template) else _Segmenter(_greyed(template), mask, model))

    def segment(image: np.ndarray) -> Result:
        return in_grey()(_greyed(image)) if _is_grey(template) or _is_grey(image) else in_colour(image)

    return segment


class _Segmenter:
    def __init__(self, template: np.ndarray, mask: np.ndarray, model: str) -> None:
        self._template, self._mask = template, mask
        self._rigid, self._scene = RigidModel(template, mask), Scene(template, mask)
        # Without a background there is nothing to tell the object's appearance from.
        self._model = "rigid" if mask.all() else model

    @cached_property
    def _appearance(self) -> Appearance:
        return Appearance(self._template, self._mask)

    def __call__(self, image: np.ndarray) -> Result:
        pyramid = Pyramid(image)
        resemblance = self._scene.resemblance(pyramid)
        enough = _ENOUGH_HERE if resemblance > _SAME_SCENE else _ENOUGH_ELSEWHERE
        match = None if self._model == "appearance" else self._rigid.match(pyramid, enough)
        if match and (self._model == "rigid" or match.evidence > enough - _DOUBT):
            confidence = expit((match.evidence - enough + _DOUBT) / 0.1)
            match = self._rigid.refined(match, pyramid)
            if self._model == "auto" and resemblance > _SAME_SCENE and self._has_changed(match, pyramid):
                region, support = self._appearance.segment(image, self._rigid.pose(match))
                if support:
                    return _result(region, "reshaped", (confidence + support) / 2)
            return _result(self._rigid.mask(match, image.shape), "matched", confidence)
        if self._model != "rigid":
            region, support = self._appearance.segment(image)
            if support:
                return _result(region, "by appearance", support * resemblance)
        return _result(np.zeros(image.shape[:2], bool), "no match", 0)

    def _has_changed(self, match: Match, pyramid: Pyramid) -> bool:
        """Whether this is an upright object, apart from its background, with an outline that is new."""
        pose = self._rigid.pose(match)
        turn = np.degrees(np.arctan2(pose[1, 0] - pose[0, 1], pose[0, 0] + pose[1, 1]))
        return bool(
            abs(turn) < _MOST_TURN
            and np.linalg.cond(pose[:2, :2]) < _MOST_TILT
            and match.fit.outline < _WHOLE_OUTLINE
            and self._scene.follows(pyramid, pose) < _ONE_SURFACE
        )


def _result(mask: np.ndarray, outcome: str, confidence: float) -> Result:
    return mask, {"outcome": outcome, "confidence": float(confidence)}


def _is_grey(image: np.ndarray) -> bool:
    return bool(np.abs(np.diff(image[::4, ::4])).max() < 0.01)


def _greyed(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
