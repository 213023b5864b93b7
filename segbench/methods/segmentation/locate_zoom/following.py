"""SAM 2 as it follows the template's very object: in the whole picture, or in a crop round a guess."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from segbench.methods.networks.sam2 import Encoded, Masks

Window = tuple[slice, slice]

#: The margin of a crop round the object, and round a mask that the last crop cut off.
_CLOSE, _WIDE = 0.16, 0.5
#: A mask whose own crop has less than this share of the last crop's area is looked at again.
_LOOSE = 0.5
#: The least margin in pixels, which gives a speck some surroundings.
_LEAST_MARGIN = 8
#: Look-alikes get lower logits than the object. A piece of a mask must reach the first share of the highest
#: logit to stay, and the second to guide a crop.
_FAINT, _FIRM = 0.3, 0.5
#: The logit of all that lies outside a crop.
_OUTSIDE = -10.0


@dataclass(frozen=True)
class Sighting:
    """SAM's masks in a window of a picture of this shape."""

    masks: Masks
    window: Window
    shape: tuple[int, ...]

    def placed(self, logits: np.ndarray) -> np.ndarray:
        """Logits of the window, as those of the whole picture."""
        whole = np.full(self.shape[:2], _OUTSIDE, np.float32)
        whole[self.window] = logits
        return whole

    @cached_property
    def logits(self) -> np.ndarray:
        return self.placed(self.masks.best)

    @cached_property
    def region(self) -> np.ndarray:
        return self._pieces_reaching(_FAINT)

    @property
    def core(self) -> np.ndarray:
        return self._pieces_reaching(_FIRM)

    def _pieces_reaching(self, share: float) -> np.ndarray:
        found = self.logits > 0
        _, pieces = cv2.connectedComponents(found.astype(np.uint8))
        return np.isin(pieces, np.unique(pieces[found & (self.logits >= share * self.logits.max())]))

    def is_cut_off(self) -> bool:
        """Whether the mask reaches a side of the window that is not a side of the picture."""
        outside = np.ones(self.shape[:2], np.uint8)
        outside[self.window] = 0
        return bool(cv2.dilate(outside, np.ones((3, 3), np.uint8))[self.region].any())


class Follower:
    """SAM 2 at one size. It sees the template only once a picture needs that."""

    def __init__(self, template: np.ndarray, mask: np.ndarray, size: int, model: str) -> None:
        self._template, self._mask, self._size, self._model = template, mask, size, model

    def encoded(self, picture: np.ndarray) -> Encoded:
        return Encoded(picture, self._size, self._model)

    @cached_property
    def _track_whole(self) -> Callable[[Encoded], Masks]:
        return self.encoded(self._template).tracker(self._mask)

    @cached_property
    def _track_close(self) -> Callable[[Encoded], Masks]:
        window = window_round(self._mask, _CLOSE)
        return self.encoded(self._template[window]).tracker(self._mask[window])

    def locate(self, image: np.ndarray) -> Sighting:
        return Sighting(self._track_whole(self.encoded(image)), (slice(None), slice(None)), image.shape)

    def zoom(self, image: np.ndarray, guess: np.ndarray, passes: int) -> Sighting:
        """The object near ``guess``. Template and picture are cropped alike, so that their scales match.

        Up to ``passes`` crops are tried, until one fits the mask that it gives.
        """
        window = window_round(guess, _CLOSE)
        seen = Sighting(self._track_close(self.encoded(image[window])), window, image.shape)
        if passes == 1 or not seen.region.any():
            return seen
        if seen.is_cut_off():
            wider = np.zeros_like(guess)
            wider[window_round(seen.region, _WIDE - _CLOSE)] = True
            return self.zoom(image, wider, passes - 1)
        if guess[window_round(seen.region, _CLOSE)].size < _LOOSE * guess[window].size:
            return self.zoom(image, seen.region, passes - 1)
        return seen


def window_round(region: np.ndarray, margin: float) -> Window:
    """A region's box with a margin, or all for an empty region.

    Along each axis, ``margin`` is a share of the mean of that side and the longer side.
    """
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    if not width:
        return slice(None), slice(None)

    def span(start: int, side: int) -> slice:
        extra = max(int(margin * (side + max(width, height)) / 2) + 1, _LEAST_MARGIN)
        return slice(max(start - extra, 0), start + side + extra)

    return span(top, height), span(left, width)
