"""The energies of Eq. 10. Each is called with a pose [A b], and returns its value and its 2x3 gradient.

By Eq. 9 the contour at a pose is the template's contour, mapped. So the contour energies are sums over
that polygon, differentiated exactly, which is the discrete form of Eq. 16 and 17.
"""

from collections.abc import Callable

import numpy as np

Energy = Callable[[np.ndarray], tuple[float, np.ndarray]]


class MatchingEnergy:
    """E = -sum_ij c^_ij g_ij (Eq. 12) with g_ij = exp(-r_ij^2 / epsilon^2), and its gradient (Eq. 18, 19).

    The printed gradients are those of -E, and lack the factor 2 / epsilon^2 and the normalisation.

    Parameters
    ----------
    points : (N, 2), the template's features.
    targets, affinities : (N, K, 2) and (N, K), each one's candidates in the picture and their c^_ij.
    normalise : make each point's g_ij sum to 1, as in Eq. 11. This flattens E, since a point then
        scores however far it is from every candidate.
    """

    def __init__(
        self,
        points: np.ndarray,
        targets: np.ndarray,
        affinities: np.ndarray,
        epsilon: float,
        *,
        normalise: bool = False,
    ) -> None:
        self._points = _with_ones(points)
        self._targets = np.ascontiguousarray(targets.transpose(2, 0, 1))
        self._affinities, self._epsilon, self._normalise = affinities, epsilon, normalise

    def __call__(self, pose: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = (pose @ self._points.T)[:, :, None] - self._targets
        exponents = (offsets[0] ** 2 + offsets[1] ** 2) / self._epsilon**2
        if self._normalise:
            exponents -= exponents.min(axis=1, keepdims=True)
        closeness = np.exp(-np.minimum(exponents, 60))
        if self._normalise:
            closeness /= closeness.sum(axis=1, keepdims=True)
        terms = self._affinities * closeness
        slopes = terms - closeness * terms.sum(axis=1, keepdims=True) if self._normalise else terms
        gradient = np.einsum("nk,ank->an", slopes, offsets) @ self._points
        return -float(terms.sum()), 2 / self._epsilon**2 * gradient


class GeodesicEnergy:
    """J = the integral of the edge indicator ``g`` along the outline; with ``mean``, over its length.

    The integral is least for a contour that shrinks to nothing. The mean has no such bias.
    """

    def __init__(self, outline: list[np.ndarray], g: np.ndarray, *, mean: bool = False) -> None:
        self._middles, self._sides = _segments(outline)
        self._g, self._mean = g[:, :, None], mean

    def __call__(self, pose: np.ndarray) -> tuple[float, np.ndarray]:
        g, slope = _bilinear(self._g, self._middles @ pose.T)
        sides = self._sides @ pose.T
        lengths = np.hypot(*sides.T)
        value, total = float(g[:, 0] @ lengths), float(lengths.sum())
        level = value / total if self._mean else 0.0
        gradient = (slope[:, :, 0] * lengths) @ self._middles + (
            sides * (g - level)
        ).T / lengths @ self._sides
        return (level, gradient / total) if self._mean else (value, gradient)


class ChanVeseEnergy:
    """J = the squared distance of every pixel from the mean colour of its side of the outline.

    Green's theorem turns the sums over the inside into sums along the outline.
    """

    def __init__(self, outline: list[np.ndarray], image: np.ndarray) -> None:
        self._middles, self._sides = _segments(outline)
        colours = image.reshape(*image.shape[:2], -1).astype(float)
        colours -= colours.mean(axis=(0, 1))
        self._variance, self._pixels = float(np.square(colours).sum()), image.shape[0] * image.shape[1]
        # Running sums of 1 and of each channel along the rows, with nothing outside the picture.
        layers = np.dstack([np.ones(image.shape[:2]), colours])
        self._running = np.pad(layers, ((1, 1), (1, 0), (0, 0))).cumsum(axis=1)

    def __call__(self, pose: np.ndarray) -> tuple[float, np.ndarray]:
        running, slope = _bilinear(self._running, self._middles @ pose.T + (0.5, 1))
        rises = self._sides @ pose[1]
        sums = rises @ running
        area, colour = abs(sums[0]), sums[1:]
        if not 1 < area < self._pixels - 1:
            return self._variance, np.zeros((2, 3))
        factor, contrast = 1 / area + 1 / (self._pixels - area), colour @ colour
        by_area = np.sign(sums[0]) * contrast * (1 / area**2 - 1 / (self._pixels - area) ** 2)
        by_sums = np.append(by_area, -2 * factor * colour)
        gradient = (slope @ by_sums * rises) @ self._middles
        gradient[1] += running @ by_sums @ self._sides
        return self._variance - float(factor * contrast), gradient


def _with_ones(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _segments(outline: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The midpoints and the vectors of the sides of closed loops, in homogeneous coordinates."""
    starts = _with_ones(np.concatenate([loop[:-1] for loop in outline]))
    ends = _with_ones(np.concatenate([loop[1:] for loop in outline]))
    return (starts + ends) / 2, ends - starts


def _bilinear(field: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values (N, C) of a field (H, W, C) that extends its border, and their exact slopes (2, N, C)."""
    corner = np.floor(points)
    across, down = (points - corner).T[:, :, None]
    last = field.shape[1] - 1, field.shape[0] - 1
    (x0, y0), (x1, y1) = (np.minimum(np.maximum(corner + step, 0), last).astype(np.intp).T for step in (0, 1))
    top_left, bottom_left = field[y0, x0], field[y1, x0]
    top_slope, bottom_slope = field[y0, x1] - top_left, field[y1, x1] - bottom_left
    top = top_left + across * top_slope
    rise = bottom_left + across * bottom_slope - top
    return top + down * rise, np.array([top_slope + down * (bottom_slope - top_slope), rise])
