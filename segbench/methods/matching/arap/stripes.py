"""A search along stripes, where a small patch cannot tell how far it has slid."""

import cv2
import numpy as np

from segbench.methods.matching.arap.neighbours import best_of
from segbench.methods.matching.arap.variational import slopes
from segbench.methods.matching.pictures import pixel_grid, pulled, within

BLUR = 1.3  #: in pixels. Fine stripes alias, and then fit best at whole pixels, however wrong
WINDOW, SHADE = 19, 61  #: the sides over which misfits are averaged, and changes of light
STRIPED = 0.6  #: the least coherence of the slopes' directions
REACH, STEP = 24, 1.5  #: of the search, in pixels
MARGIN = 0.7  #: a slide must bring a window's misfit below this share,
TYPICAL = 3.0  #: and below this many times the picture's median, as a chance match is not,
BROAD = 19  #: over a square of this side
SPREAD = 61  #: the side of the square over which what was found may spread
WORST = 0.05  #: the most that a pixel costs


def slid(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The flow between pictures (H, W, C), moved along stripes to where their faint markings fit best."""
    first, second = (cv2.GaussianBlur(image.mean(axis=2), (0, 0), BLUR) for image in (reference, target))
    along, striped = _directions(first)
    grid = pixel_grid(flow.shape)

    def misfit(moves: np.ndarray) -> np.ndarray:
        gaps = pulled(second, grid + moves, cv2.INTER_CUBIC) - first
        return _averaged(np.minimum(abs(gaps - _averaged(gaps, SHADE)), WORST), WINDOW)

    own = misfit(flow)
    least = enough = MARGIN * own
    best = np.zeros_like(first)
    for slide in np.arange(-REACH, REACH + STEP, STEP).tolist():
        cost = misfit(flow + slide * along)
        best[cost < least] = slide
        least = np.minimum(least, cost)
    moved = flow + best[..., None] * along
    seen = within(grid + flow, target.shape) & within(grid + moved, target.shape)
    better = (least < np.minimum(enough, TYPICAL * np.median(own))) & striped & seen
    found = cv2.morphologyEx(better.astype(np.uint8), cv2.MORPH_OPEN, np.ones((BROAD, BROAD), np.uint8))
    if not found.any():
        return flow
    spread = best_of(first[..., None], second[..., None], np.where(found[..., None], moved, flow), [])
    near = cv2.dilate(found, np.ones((SPREAD, SPREAD), np.uint8))
    return np.where(near[..., None], spread, flow)


def _directions(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unit vectors along which a grey picture changes least, and where it is striped."""
    x, y = slopes(picture[..., None])
    moments = _averaged(np.dstack([x**2 - y**2, 2 * x * y, x**2 + y**2]), WINDOW)
    length, doubled = cv2.cartToPolar(moments[..., 0], moments[..., 1])
    along = np.dstack([-np.sin(doubled / 2), np.cos(doubled / 2)])
    along *= np.sign(along[..., :1] + 2 * along[..., 1:])  # upright and level stripes each point one way
    return along, length > STRIPED * moments[..., 2]


def _averaged(values: np.ndarray, side: int) -> np.ndarray:
    return cv2.blur(values, (side, side))
