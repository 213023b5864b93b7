"""``locate-zoom``: ``affine-vote``'s rigid match where that holds, and two passes of networks elsewhere."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from segbench.methods.networks import sam2
from segbench.methods.networks.loading import PRETRAINED
from segbench.methods.registry import method
from segbench.methods.segmentation.affine_vote.method import Result, Segmenter, in_colour_or_grey
from segbench.methods.segmentation.dinov2 import share_model, strongest_pieces
from segbench.ranges import check_real

#: What is added on every side of a mask's box, as a share of its longer side.
MARGIN = 0.35
#: SAM's logits count up to this size against DINOv2's share, which keeps a say where SAM is sure and wrong.
SURE = 8.0
#: Above this `Scene.resemblance`, the picture is taken to show the template's very object.
SAME_SCENE = 0.8


@method("segmentation", kind="ours", **PRETRAINED)
def locate_zoom(
    template: np.ndarray, mask: np.ndarray, *, size: int = 512, weight: float = 16.0
) -> Callable[[np.ndarray], Result]:
    """A rigid match; or else SAM 2 or DINOv2 locates the object, and SAM 2 outlines it in a crop.

    The extras are as for ``affine-vote``.

    Parameters
    ----------
    size : the side of the square that SAM 2 sees, a multiple of 32.
    weight : in another scene than the template's, how many of SAM's logits DINOv2's share of 1 is worth.
    """
    sam2.check_size(size)
    check_real("weight", weight, 0, 1000)
    return in_colour_or_grey(template, partial(_Zoomer, mask=mask, size=size, weight=weight))


class _Zoomer(Segmenter):
    """Each network sees the template only once a picture needs it."""

    def __init__(self, template: np.ndarray, mask: np.ndarray, size: int, weight: float) -> None:
        super().__init__(template, mask, "auto")
        self._size, self._weight = size, weight

    @cached_property
    def _track(self) -> Callable[[np.ndarray], np.ndarray]:
        return sam2.tracker(self._template, self._mask, size=self._size)

    @cached_property
    def _track_close(self) -> Callable[[np.ndarray], np.ndarray]:
        crop = window(self._mask)
        return sam2.tracker(self._template[crop], self._mask[crop], size=self._size)

    @cached_property
    def _share(self) -> Callable[[np.ndarray], np.ndarray]:
        return share_model(self._template, self._mask)

    def by_appearance(
        self, image: np.ndarray, pose: np.ndarray | None, resemblance: float
    ) -> tuple[np.ndarray, float]:
        """The mask, and its Jaccard index with the first pass.

        SAM 2 follows the very object, and DINOv2 its kind: so the one locates it in the template's scene, and
        the other elsewhere.
        """
        if resemblance > SAME_SCENE:
            first, prior = self._track(image) > 0, np.zeros(image.shape[:2], np.float32)
        else:
            share = self._share(image)
            first, prior = strongest_pieces(share), self._weight * (share.clip(0, 1) - 0.5)
        crop, region = window(first), np.zeros_like(first)
        region[crop] = self._track_close(image[crop]).clip(-SURE, SURE) + prior[crop] > 0
        if not (region & first).any():
            region = first
        return region, float((region & first).sum() / max((region | first).sum(), 1))


def window(mask: np.ndarray) -> tuple[slice, slice]:
    """The mask's box with its margin, or all for an empty mask. Such crops of two pictures match in scale."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return slice(None), slice(None)
    margin = int(MARGIN * (max(np.ptp(rows), np.ptp(columns)) + 1)) + 1
    down, across = (
        slice(max(along.min() - margin, 0), along.max() + margin + 1) for along in (rows, columns)
    )
    return down, across
