"""The method, and its choice between following the very object and finding one of its kind."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from segbench.methods.networks import dinov2, sam2
from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.registry import method
from segbench.methods.segmentation.affine_vote.method import Result, Segmenter, in_colour_or_grey
from segbench.methods.segmentation.affine_vote.rigid import Match
from segbench.methods.segmentation.dinov2 import THRESHOLD, likeness_model, strongest_pieces
from segbench.methods.segmentation.locate_zoom.following import Follower, Sighting
from segbench.methods.segmentation.locate_zoom.voting import vote
from segbench.metrics.segmentation import jaccard

#: A part of a rigid surface agrees with the template better than this.
_RIGID = 0.6
#: Another object of the same kind can be matched with up to this evidence.
_WEAK = 0.3
#: Above this quality by its own estimate, SAM's first mask needs no second opinion.
_SURE = 0.85
#: Between these values of `Scene.resemblance`, the presence at which SAM is believed falls between these.
_RESEMBLANCES, _PRESENCES = (0.5, 0.8), (6.0, 0.0)
#: The likeness at which DINOv2 suggests a place. It is high, since a crop can grow.
_LIKELY = 0.55
#: Two guesses with this Jaccard index are one.
_ALIKE = 0.5


@method("segmentation", kind="ours", **PRETRAINED)
def locate_zoom(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    locate_size: int = 448,
    zoom_size: int = 672,
    sam_model: str = sam2.MODEL,
    dino_model: str = dinov2.MODEL,
) -> Callable[[np.ndarray], Result]:
    """A rigid match; or else SAM 2 or DINOv2 locates the object, and SAM 2 outlines it in a crop.

    The extras are as for ``affine-vote``.

    Parameters
    ----------
    locate_size : the side of the square that SAM 2 sees while it searches, a multiple of 32.
    zoom_size : the same when it outlines the object.
    sam_model, dino_model : names on Hugging Face, or folders.
    """
    sam2.check_size(locate_size, "locate_size")
    sam2.check_size(zoom_size, "zoom_size")
    sizes = locate_size, zoom_size
    return in_colour_or_grey(template, lambda shown: _Zoomer(shown, mask, sizes, sam_model, dino_model))


class _Zoomer(Segmenter):
    """``affine-vote`` with networks in place of its graph cut. None is loaded until a picture needs it."""

    #: Chance gives a part of another object up to 0.13, and the networks are a good way out.
    elsewhere = 0.14, 0.15

    def __init__(
        self, template: np.ndarray, mask: np.ndarray, sizes: tuple[int, int], sam_model: str, dino_model: str
    ) -> None:
        super().__init__(template, mask, "auto")
        self._coarse, self._fine = (Follower(template, mask, size, sam_model) for size in sizes)
        self._dino_model = dino_model

    @cached_property
    def _likeness(self) -> Callable[[np.ndarray], np.ndarray]:
        return likeness_model(self._template, self._mask, model=self._dino_model)

    def may_have_changed(self, match: Match, outlined: bool, same_scene: bool, upright: bool) -> bool:
        """SAM also follows an object that has turned, and is worth asking about any weak, upright match.

        Under a still camera the surroundings follow any object, so there its own texture must fit too.
        """
        outlined = outlined or (upright and match.fit.interior < _RIGID)
        changed = super().may_have_changed(match, outlined, same_scene, upright=True)
        return changed or (upright and match.evidence < _WEAK)

    def by_appearance(
        self, image: np.ndarray, pose: np.ndarray | None, resemblance: float
    ) -> tuple[np.ndarray, float]:
        least_presence = np.interp(resemblance, _RESEMBLANCES, _PRESENCES)
        first = self._coarse.locate(image)
        core = first.core
        if first.masks.quality > _SURE and first.masks.presence > least_presence:
            return _answer(self._fine.zoom(image, core, passes=2))
        likeness = self._likeness(image)
        guesses = [core] if core.any() else []
        suggested = strongest_pieces(likeness, _LIKELY)
        if jaccard(core, suggested) < _ALIKE or not guesses:
            guesses.append(suggested)
        closer = [self._coarse.zoom(image, guess, passes=2) for guess in guesses]
        rough = first.region, strongest_pieces(likeness, THRESHOLD)
        best = max(closer, key=lambda seen: _merit(seen, rough))
        if best.masks.presence > least_presence:
            return _answer(best)
        return vote(image, likeness, [first, *closer], self._fine.encoded)


def _merit(seen: Sighting, rough: tuple[np.ndarray, ...]) -> float:
    """SAM's estimate of quality, which is as high for a clean part as for the whole, times the support."""
    return seen.masks.quality * sum(jaccard(seen.region, region) for region in rough)


def _answer(seen: Sighting) -> tuple[np.ndarray, float]:
    return seen.region, seen.masks.quality * bool(seen.region.any())
