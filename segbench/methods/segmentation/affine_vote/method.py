"""The method, and its choice between the rigid match and learnt appearance."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Literal

import cv2
import numpy as np

from segbench.methods.registry import method
from segbench.methods.segmentation.affine_vote.appearance import Appearance
from segbench.methods.segmentation.affine_vote.rigid import Match, RigidModel
from segbench.methods.segmentation.affine_vote.scene import Scene
from segbench.methods.segmentation.affine_vote.texture import Pyramid
from segbench.metrics.segmentation import jaccard
from segbench.tasks.base import Extras

Result = tuple[np.ndarray, Extras]

#: Above this `Scene.resemblance`, the picture shows the template's scene. Any two grey scenes are alike.
_SAME_SCENE, _SAME_GREY_SCENE = 0.6, 0.85
#: The evidence at which a match is accepted, and at which it ends the search. In the template's own scene
#: appearance is reliable, so more is asked.
_ELSEWHERE, _SAME = (0.07, 0.15), (0.14, 0.28)
#: A match leaves nothing to reshape if its outline agrees this well, or if its surroundings do.
_WHOLE_OUTLINE, _ONE_SURFACE = 0.72, 0.15
#: A region with no higher Jaccard index with a match is of something else, and does not replace it.
_SAME_PLACE = 0.25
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
    return in_colour_or_grey(template, partial(Segmenter, mask=mask, model=model))


def in_colour_or_grey(
    template: np.ndarray, prepare: Callable[[np.ndarray], "Segmenter"]
) -> Callable[[np.ndarray], Result]:
    """A predictor that compares in grey whenever the template or the picture has no colour."""
    in_colour = prepare(template)
    in_grey = cache(lambda: in_colour if _is_grey(template) else prepare(_greyed(template)))

    def segment(image: np.ndarray) -> Result:
        return in_grey()(_greyed(image)) if _is_grey(template) or _is_grey(image) else in_colour(image)

    return segment


class Segmenter:
    """Chooses for each picture between the rigid match and `by_appearance`."""

    #: The evidence that accepts a match in another scene than the template's, and that ends the search.
    elsewhere = _ELSEWHERE

    def __init__(self, template: np.ndarray, mask: np.ndarray, model: str) -> None:
        self._template, self._mask = template, mask
        self._rigid, self._scene = RigidModel(template, mask), Scene(template, mask)
        self._same_scene = _SAME_GREY_SCENE if _is_grey(template) else _SAME_SCENE
        # Without a background there is nothing to tell the object's appearance from.
        self._model = "rigid" if mask.all() else model

    @cached_property
    def _appearance(self) -> Appearance:
        return Appearance(self._template, self._mask)

    def by_appearance(
        self, image: np.ndarray, pose: np.ndarray | None, resemblance: float
    ) -> tuple[np.ndarray, float]:
        """The mask where no rigid match will do, and its support from 0 to 1.

        ``pose`` is a hint, and ``resemblance`` is the `Scene`'s.
        """
        return self._appearance.segment(image, pose)

    def may_have_changed(self, match: Match, outlined: bool, same_scene: bool, upright: bool) -> bool:
        """Whether `by_appearance` should outline a matched object again."""
        return same_scene and upright and outlined and match.fit.outline < _WHOLE_OUTLINE

    def __call__(self, image: np.ndarray) -> Result:
        pyramid = Pyramid(image)
        resemblance = self._scene.resemblance(pyramid)
        same_scene = resemblance > self._same_scene
        least, enough = _SAME if same_scene else self.elsewhere
        match = None if self._model == "appearance" else self._match(pyramid, least, enough)
        if match and (self._model == "rigid" or match.evidence > least):
            confidence = 1 - 1 / (1 + (max(match.evidence, 0) / least) ** 2)
            pose = self._rigid.pose(match)
            outlined = self._scene.follows(pyramid, pose) < _ONE_SURFACE
            match = self._rigid.refined(match, pyramid, outlined)
            warped = self._rigid.mask(match, image.shape)
            upright = _is_upright(pose)
            if self._model == "auto" and self.may_have_changed(match, outlined, same_scene, upright):
                region, support = self.by_appearance(image, pose, resemblance)
                if support and jaccard(warped, region) > _SAME_PLACE:
                    return _result(region, "reshaped", (confidence + support) / 2)
            return _result(warped, "matched", confidence)
        if self._model != "rigid":
            region, support = self.by_appearance(image, self._hint(match), resemblance)
            if support:
                return _result(region, "by appearance", support * resemblance)
        return _result(np.zeros(image.shape[:2], bool), "no match", 0)

    def _match(self, pyramid: Pyramid, least: float, enough: float) -> Match | None:
        match = self._rigid.match(pyramid, enough)
        if match and match.evidence > least:
            return match
        second = self._rigid.match_keypoints(pyramid)
        return second if second and second.evidence > least else match

    def _hint(self, match: Match | None) -> np.ndarray | None:
        """A weak match's pose, if it is upright, as few wrong ones are."""
        if match is None or match.evidence < _ELSEWHERE[0]:
            return None
        pose = self._rigid.pose(match)
        return pose if _is_upright(pose) else None


def _is_upright(pose: np.ndarray) -> bool:
    turn = np.degrees(np.arctan2(pose[1, 0] - pose[0, 1], pose[0, 0] + pose[1, 1]))
    return bool(abs(turn) < _MOST_TURN and np.linalg.cond(pose[:2, :2]) < _MOST_TILT)


def _result(mask: np.ndarray, outcome: str, confidence: float) -> Result:
    return mask, {"outcome": outcome, "confidence": float(confidence)}


def _is_grey(image: np.ndarray) -> bool:
    return bool(np.abs(np.diff(image[::4, ::4])).max() < 0.01)


def _greyed(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
