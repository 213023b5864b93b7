"""Matching photographs that share no surface, such as two stains or two cars, by where their edges run."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from segbench.methods.matching.arap.descriptors import Likeness, Trust
from segbench.methods.matching.arap.elasticity import Material
from segbench.methods.matching.arap.scenes import quick_search
from segbench.methods.matching.pictures import grey, pixel_grid, pulled, resize, resize_flow

PATCHES, PATCH = 1200, 7  #: how many patches a picture has, and each one's side in pixels
BINS = 6
FAINT = 0.3  #: edges below this strength are not normalised
AGREEMENT = 2.0  #: in patches. The flow shrinks where the reverse fit misses its start by more
HOLD = 0.01  #: the weight of the mesh's flow, beside 1 for a search that agrees with its reverse all round
#: Edges are weak evidence, so the mesh is stiff, and is held to its start.
TRUST = Trust(0.1, rivalry=0.25, reach=(5.0, 1.5), material=Material(0.5, 0.5, 1.0), caution=3, anchor=0.003)


def match_edges(reference: np.ndarray, target: np.ndarray, stiffness: float) -> np.ndarray:
    """A cautious, smooth flow, which starts by stretching one picture over the other."""
    sides = np.array(reference.shape[:2])
    grid = tuple(map(int, np.rint(sides * np.sqrt(PATCHES / sides.prod())).clip(2, PATCHES // 2)))
    first, second = (resize(grey(image), (PATCH * grid[0], PATCH * grid[1])) for image in (reference, target))
    own, other = _described(first, grid), _described(second, grid)
    flow, back = (_fitted(*pair, first.shape, stiffness) for pair in ((own, other), (other, own)))
    gaps = ((flow + pulled(back, pixel_grid(first.shape) + flow)) ** 2).sum(axis=2)
    flow *= 1 - (1 - _blurred(np.exp(-gaps / (AGREEMENT * PATCH) ** 2), 6 * PATCH)[..., None]) ** 2
    flow = _polished(first, second, flow)
    stretch = np.divide(target.shape[1::-1], reference.shape[1::-1], dtype=np.float32)
    centres = pixel_grid(reference.shape) + 0.5
    return (centres + resize_flow(flow, reference.shape)) * stretch - centres


def _fitted(own: np.ndarray, other: np.ndarray, shape: tuple[int, ...], stiffness: float) -> np.ndarray:
    likeness = Likeness(own, other, TRUST)
    return likeness.flow(likeness.fit(likeness.rest, stiffness).places, shape, shape)


def _polished(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The flow, drawn to two searches wherever they agree with their own reverse, as in stained sections.

    One builds on the flow and ignores contrast; the other starts afresh.
    """
    grid = pixel_grid(first.shape)
    pull, total = np.zeros_like(flow), np.zeros_like(first)
    for own, other, start in ((_levelled(first), _levelled(second), flow), (first, second, 0 * flow)):
        moved = pulled(other, grid + start)
        there, back = quick_search(own, moved), quick_search(moved, own)
        returned = np.exp(-((there + pulled(back, grid + there)) ** 2).sum(axis=2) / 2)
        weight = returned * _blurred(returned, 6) ** 2
        pull += weight[..., None] * (there + pulled(start, grid + there) - flow)
        total += weight
    return flow + _blurred(pull, 4) / (_blurred(total, 4)[..., None] + HOLD)


def _levelled(picture: np.ndarray) -> np.ndarray:
    """The picture with the same brightness and contrast everywhere."""
    detail = picture - _blurred(picture, 8)
    return (0.5 + 0.2 * detail / np.sqrt(_blurred(detail**2, 16) + 1e-4)).clip(0, 1)


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _described(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For each patch of a grid of ``shape``, a unit vector: 5 x 5 histograms of the edges' directions.

    The sign of an edge is dropped, since an object may be lighter than its ground in only one picture.
    """
    length, angle = cv2.cartToPolar(cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1))
    bins = np.linspace(0, np.pi, BINS, endpoint=False, dtype=np.float32)
    votes = _blurred(resize(length[..., None] * np.cos(angle[..., None] - bins) ** 8, shape), 0.8)
    votes = np.sqrt(votes / (_blurred(votes.sum(axis=2), 3)[..., None] + FAINT))
    votes = np.pad(votes - votes.mean(axis=(0, 1)), [(4, 4), (4, 4), (0, 0)], mode="edge")
    vectors = sliding_window_view(votes, (9, 9), axis=(0, 1))[..., ::2, ::2].reshape(*shape, -1)
    return vectors / (np.linalg.norm(vectors, axis=2, keepdims=True) + 1e-6)
