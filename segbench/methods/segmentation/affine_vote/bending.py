"""The last alignment: an affine pose plus a smooth displacement, fitted to texture and outline together.

A point p of the template goes to ``pose(p + basis(p) @ bend)``. The basis holds polynomials up to the second
degree, for perspective, and Gaussian bumps. It is scaled so that the prior on ``bend`` is a unit normal.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from segbench.methods.segmentation.affine_vote.texture import (
    Pyramid,
    agreement,
    blurred,
    dot,
    level_of,
    local_dot,
    slopes,
    texture,
)
from segbench.methods.segmentation.affine_vote.views import Renderer, extended
from segbench.methods.segmentation.affine_vote.warping import pixel_grid, sampled, warped
from segbench.methods.segmentation.scaling import map_points

#: In units of the object's size, the root of its area: the prior's standard deviation for the affine terms,
#: the quadratic terms and the bumps, and the bumps' width and spacing.
_AFFINE, _QUADRATIC, _BUMP, _WIDTH = 0.1, 0.03, 0.03, 0.45
#: What a pixel is worth as an independent measurement.
_WORTH = 0.1
#: The displacement is evaluated on this many cells to the object's size, and interpolated.
_CELLS = 16
#: The object is drawn with at least this many pixels.
_LEAST_AREA = 2000


@dataclass(frozen=True)
class Fit:
    """A warp, and the mean `agreement` that it gives within the object and along its outline."""

    pose: np.ndarray
    bend: np.ndarray
    interior: float = 0.0
    outline: float = 0.0


@dataclass(frozen=True)
class _Frame:
    """The object drawn in a fit's pose, at a working scale, and the basis at the centres of its cells."""

    image: np.ndarray
    cover: np.ndarray
    from_template: np.ndarray
    to_picture: np.ndarray
    cells: np.ndarray
    basis: np.ndarray

    def shifts(self, bend: np.ndarray) -> np.ndarray:
        """The displacement of each pixel of the frame."""
        coarse = (self.basis @ bend @ self.from_template[:2, :2].T).reshape(*self.cells[::-1], 2)
        return cv2.resize(coarse.astype(np.float32), self.cover.shape[::-1])


class Bender:
    """Fits warps of one template."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer, self._size = renderer, np.sqrt(renderer.area)
        corners = (renderer.hull - renderer.centre) / self._size
        self._width = width = max(_WIDTH, np.ptp(corners, axis=0).max() / 8)
        self._knots = [np.arange(side.min() - width / 2, side.max() + width, width) for side in corners.T]

    def unbent(self, pose: np.ndarray) -> Fit:
        return Fit(pose, np.zeros((6 + len(self._knots[0]) * len(self._knots[1]), 2)))

    def refine(self, fit: Fit, pyramid: Pyramid, area: float, steps: int, outlined: bool = True) -> Fit:
        """The fit after some Gauss-Newton steps, with the object drawn on at most ``area`` pixels.

        The outline pulls only if the object is ``outlined``, and not a mere region of a larger surface.
        """
        frame = self._frame(fit, area)
        zoom = np.linalg.det(frame.to_picture) ** -0.5
        source = pyramid.view(max(int(level_of(1.12 * zoom)), 0))
        picture = warped(source.image, np.linalg.inv(frame.to_picture) @ source.to_full, frame.cover.shape)
        grid, seen, bend = pixel_grid(picture.shape), texture(picture), fit.bend
        soft = blurred(frame.cover, 1.2)
        model = _Model(texture(_staged(frame, soft, sampled(picture, grid + frame.shifts(bend)))))
        support = np.minimum(4 * soft, 1) if outlined else (blurred(soft, 1.5) > 0.95).astype(np.float32)
        for _ in range(steps):
            terms = model.normal_terms(sampled(seen, grid + frame.shifts(bend)), support)
            bend = bend - _step(frame, terms, bend)
        found = sampled(seen, grid + frame.shifts(bend))
        interior = agreement(texture(frame.image), found)[soft >= 0.9 * soft.max()].mean()
        outline = np.average(agreement(model.texture, found), weights=soft * (1 - soft).clip(0) + 1e-9)
        return Fit(*self._absorbed(fit.pose, bend), float(interior), float(outline))

    def carry(self, fit: Fit, mask: np.ndarray, to_mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """``mask`` warped into a picture of ``shape``. ``to_mask`` maps the template's pixels to its own."""
        frame = self._frame(fit, 10_000, margin=0.25)
        shifts = frame.shifts(fit.bend)
        places = grid = pixel_grid(shifts.shape)
        for _ in range(4):  # Inverts the displacement.
            places = grid - sampled(shifts, places)
        places = cv2.transform(places, (to_mask @ np.linalg.inv(frame.from_template))[:2])
        places = cv2.warpAffine(places, frame.to_picture[:2], shape[1::-1], borderValue=(-1e9, -1e9))
        return cv2.remap(mask.astype(np.uint8) * np.uint8(255), places, None, cv2.INTER_LINEAR) > 127

    def _frame(self, fit: Fit, area: float, margin: float = 0.08) -> _Frame:
        linear = fit.pose[:2, :2]
        actual = self._renderer.area * np.linalg.det(linear)
        area = min(area, max(actual, _LEAST_AREA))
        size = np.sqrt(area)
        image, cover, affine = self._renderer.render(np.sqrt(area / actual) * linear, int(margin * size) + 4)
        sides = np.array(cover.shape[::-1])
        cells = np.ceil(sides * _CELLS / size).astype(int).clip(2, 4 * _CELLS)
        back = np.linalg.inv(affine)
        centres = map_points(back, (pixel_grid(tuple(cells[::-1])) + 0.5) * sides / cells - 0.5)
        return _Frame(image, cover, affine, fit.pose @ back, cells, self._basis(centres.reshape(-1, 2)))

    def _basis(self, points: np.ndarray) -> np.ndarray:
        x, y = ((points - self._renderer.centre) / self._size).T
        across, down = (
            np.exp(-(((z[:, None] - knots) / self._width) ** 2))
            for z, knots in zip((x, y), self._knots, strict=True)
        )
        affine, quadratic = np.column_stack([x, y, np.ones_like(x)]), np.column_stack([x * x, x * y, y * y])
        bumps = (across[:, :, None] * down[:, None]).reshape(len(x), -1)
        return self._size * np.hstack([_AFFINE * affine, _QUADRATIC * quadratic, _BUMP * bumps])

    def _absorbed(self, pose: np.ndarray, bend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same warp with the bend's affine terms moved into the pose, unless they nearly flatten it."""
        change = np.eye(3)
        change[:2, :2] += _AFFINE * bend[:2].T
        change[:2, 2] = _AFFINE * (self._size * bend[2] - self._renderer.centre @ bend[:2])
        if np.linalg.det(change) < 0.3:
            return pose, bend
        rest = bend @ np.linalg.inv(change[:2, :2]).T
        rest[:3] = 0
        return pose @ change, rest


class _Model:
    """The texture that the picture should show, with what every step needs of it."""

    def __init__(self, expected: np.ndarray) -> None:
        self.texture, self._slopes = expected, slopes(expected)
        self._tensor = [dot(self._slopes[i], self._slopes[j]) for i, j in ((0, 0), (0, 1), (1, 1))]
        self._energy = local_dot(expected, expected) + 0.01

    def normal_terms(self, found: np.ndarray, support: np.ndarray) -> list[np.ndarray]:
        """Each pixel's xx, xy, yy, x and y terms of the normal equations, weighted by local correlation."""
        product, energy = local_dot(found, self.texture), local_dot(found, found) + 0.01
        correlation = product / np.sqrt(self._energy * energy)
        trust = correlation.clip(0.05, 0.9) ** 2
        weight = support * trust / (1 - trust)
        residual = found - self.texture * cv2.merge([product / self._energy] * 3)
        gain = np.sqrt(energy / self._energy) * np.maximum(correlation, 0.5)
        return [
            term * weight
            for term in (*self._tensor, *(dot(slope, residual) / gain for slope in self._slopes))
        ]


def _step(frame: _Frame, terms: list[np.ndarray], bend: np.ndarray) -> np.ndarray:
    basis, linear = frame.basis, frame.from_template[:2, :2]
    worth = _WORTH * frame.cover.size / len(basis)
    xx, xy, yy, x, y = (
        worth * cv2.resize(term, frame.cells, interpolation=cv2.INTER_AREA).reshape(-1, 1) for term in terms
    )
    tensors = linear.T @ np.hstack([xx, xy, xy, yy]).reshape(-1, 2, 2) @ linear
    blocks = [basis.T @ (tensors[:, i, j, None] * basis) for i, j in ((0, 0), (0, 1), (1, 1))]
    hessian = np.block([blocks[:2], blocks[1:]]) + np.eye(bend.size)
    pull = basis.T @ np.hstack([x, y]) @ linear + bend
    return np.linalg.solve(hessian, pull.T.ravel()).reshape(2, -1).T


def _staged(frame: _Frame, soft: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The object in the picture's light and before the picture's background, so that its outline counts."""
    inside = frame.cover >= 0.9 * frame.cover.max()
    own, seen = (np.median(image[inside][::7], axis=0) + 0.02 for image in (frame.image, picture))
    alpha = cv2.merge([frame.cover] * 3)
    return alpha * cv2.transform(frame.image, np.diag(seen / own)) + (1 - alpha) * extended(
        picture, soft < 0.1
    )
