"""Spots: the extrema of a texture's brightness, each with the colour pattern round it.

They have one size, so a match holds only between pictures at about the same scale. Against SIFT, they
use colour and take no derivatives, which keeps them recognisable in noise.
"""

import cv2
import numba
import numpy as np
from scipy.linalg import circulant

from segbench.methods.segmentation.affine_vote.texture import blurred
from segbench.methods.segmentation.features import Features

_RADIUS, _FAINTEST, _DIRECTIONS = 7.0, 0.2, 16


def _ring(radius: float, count: int) -> np.ndarray:
    return radius * np.exp(2j * np.pi * np.arange(count) / count)


_COMPASS = np.concatenate([_ring(3, _DIRECTIONS), _ring(4.8, _DIRECTIONS)])
_PATTERN = np.concatenate([[0], _ring(_RADIUS / 3, 6), _ring(2 * _RADIUS / 3, 11), _ring(_RADIUS, 14)])
_WEIGHTS = np.exp(-0.5 * np.abs(_PATTERN / _RADIUS) ** 2).astype(np.float32).repeat(3)
_NEIGHBOURS = circulant([2, 1, *[0] * (_DIRECTIONS - 3), 1])
#: From the samples on `_COMPASS` to a smooth profile of mean zero over the directions.
_PROFILE = np.tile(_NEIGHBOURS - _NEIGHBOURS.mean(), (2, 1)).astype(np.float32)


def spots(texture: np.ndarray, rival: float, mask: np.ndarray | None = None) -> Features:
    """The spots on ``mask``. Each points to where its surroundings differ most from it.

    It is repeated for every other direction that is at least ``rival`` times as marked.
    """
    smooth = blurred(texture, 0.7)
    grey = cv2.extractChannel(smooth, 0)
    peaks = (grey == cv2.dilate(grey, None)) & (grey > _FAINTEST)
    peaks |= (grey == cv2.erode(grey, None)) & (grey < -_FAINTEST)
    if mask is not None:
        peaks &= mask
    y, x = np.nonzero(peaks[1:-1, 1:-1])
    y, x = y + 1, x + 1
    middle = grey[y, x]
    places = x + _vertex(grey[y, x - 1], middle, grey[y, x + 1])
    places = places + 1j * (y + _vertex(grey[y - 1, x], middle, grey[y + 1, x]))

    around = sample(grey.reshape(*grey.shape, 1), places, np.ones_like(places), _COMPASS)
    profile = around @ _PROFILE * -np.sign(middle)[:, None]
    before, after = np.roll(profile, 1, 1), np.roll(profile, -1, 1)
    marked = (profile > before) & (profile >= after) & (profile >= rival * profile.max(axis=1, keepdims=True))
    owners, bins = np.nonzero(marked)
    angles = (bins + _vertex(before[marked], profile[marked], after[marked])) * 2 * np.pi / _DIRECTIONS
    places, turns = places[owners], np.exp(1j * angles)

    descriptors = sample(smooth, places, turns, _PATTERN) * _WEIGHTS
    descriptors /= np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))[:, None] + 1e-9
    frames = _RADIUS * np.column_stack([turns.real, -turns.imag, turns.imag, turns.real]).reshape(-1, 2, 2)
    return Features(np.column_stack([places.real, places.imag]), frames, descriptors, np.abs(middle[owners]))


def _vertex(before: np.ndarray, middle: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The offset of the extremum of the parabola through three values."""
    return (0.5 * (before - after) / (before - 2 * middle + after + 1e-12)).clip(-0.5, 0.5)


@numba.njit(cache=True, fastmath=True)
def sample(image: np.ndarray, places: np.ndarray, turns: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """A row for each place: the picture at ``place + turn * pattern``, with points as x + iy."""
    height, width, channels = image.shape
    values = np.empty((len(places), len(pattern) * channels), np.float32)
    for n in range(len(places)):
        for k in range(len(pattern)):
            point = places[n] + turns[n] * pattern[k]
            x, y = min(max(point.real, 0.0), width - 1.001), min(max(point.imag, 0.0), height - 1.001)
            top, left = np.uint32(y), np.uint32(x)
            bottom, right = np.uint32(top + 1), np.uint32(left + 1)
            s, t = np.float32(x - left), np.float32(y - top)
            for c in range(channels):
                upper = image[top, left, c] + s * (image[top, right, c] - image[top, left, c])
                lower = image[bottom, left, c] + s * (image[bottom, right, c] - image[bottom, left, c])
                values[n, k * channels + c] = upper + t * (lower - upper)
    return values
