"""Gauss-Newton alignment of many affine poses at once, by the correlation of texture.

The object is divided into parts, each with its own gain and weighted by its own correlation, so that
hidden parts do not pull. Steps are inverse compositional: all derivatives are the template's, taken once.
"""

import numba
import numpy as np

from segbench.methods.segmentation.affine_vote.texture import Pyramid, level_of, slopes
from segbench.methods.segmentation.affine_vote.views import Tilted

_ROWS, _COLUMNS = 4, 3


class Aligner:
    """The texture at ``count`` pixels of each part of each view. The views have one scale."""

    def __init__(self, views: list[Tilted], count: int) -> None:
        # Axes: view, part, pixel; then x, y, and three channels each of value, x-slope and y-slope.
        self._probes = np.array([_probes(view, count) for view in views], np.float32)
        self._to_views = np.array([view.from_template for view in views])
        self._from_views = np.linalg.inv(self._to_views)
        probes = self._probes.astype(float)
        parts = (*probes.shape[:2], -1)
        places = np.concatenate([probes[..., :2], np.ones_like(probes[..., :1])], axis=-1)[..., None, :]
        changes = [probes[..., 5:8, None] * places, probes[..., 8:11, None] * places]
        columns = np.concatenate([*changes, probes[..., 2:5, None]], axis=-1).reshape(*parts, 7)
        self._moments = columns.swapaxes(2, 3) @ columns

    def align(
        self, pyramid: Pyramid, finest: int, poses: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The poses after some steps, and the mean over each one's parts of the signed squared correlation.

        Each pose is compared in the view that it distorts least, at the level, no finer than ``finest``,
        that has the view's scale.
        """
        linears, back = poses[:, :2, :2], self._from_views[:, :2, :2]
        stretch = (linears.swapaxes(1, 2) @ linears).reshape(-1, 4)
        views = (stretch @ (back @ back.swapaxes(1, 2)).reshape(-1, 4).T).argmin(axis=1)
        poses = poses @ self._from_views[views]
        levels = np.maximum(level_of(np.abs(np.linalg.det(poses)) ** -0.5), finest)
        scores = np.zeros(len(poses))
        for level in np.unique(levels):
            chosen, to_full = levels == level, pyramid.view(level).to_full
            local = np.linalg.inv(to_full) @ poses[chosen]
            image = pyramid.texture(level)
            scores[chosen] = _align(image, local, views[chosen], self._probes, self._moments, steps)
            poses[chosen] = to_full @ local
        return poses @ self._to_views[views], scores


def _probes(view: Tilted, count: int) -> np.ndarray:
    y, x = np.nonzero(view.inner)
    chosen = np.sort(np.resize(np.random.default_rng(0).permutation(len(x)), _ROWS * _COLUMNS * count))
    rows = chosen.reshape(_ROWS, -1)
    parts = np.take_along_axis(rows, np.argsort(x[rows], kind="stable"), 1).reshape(-1, count)
    x, y = x[parts], y[parts]
    return np.dstack([x, y, *(layer[y, x] for layer in (view.texture, *slopes(view.texture)))])


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _align(
    image: np.ndarray,
    poses: np.ndarray,
    views: np.ndarray,
    probes: np.ndarray,
    moments: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Move ``poses`` in place, and return their scores."""
    height, width = image.shape[:2]
    scores = np.zeros(len(poses))
    system = np.empty((6, 7))
    for n in range(len(poses)):
        pose = poses[n]
        for step in range(steps + 1):
            a, b, e = np.float32(pose[0, 0]), np.float32(pose[0, 1]), np.float32(pose[0, 2])
            c, d, f = np.float32(pose[1, 0]), np.float32(pose[1, 1]), np.float32(pose[1, 2])
            system.fill(0)
            score = 0.0
            for part in range(probes.shape[1]):
                probe, moment = probes[views[n], part], moments[views[n], part]
                product = energy = xu = xv = x1 = yu = yv = y1 = np.float32(0)
                for k in range(len(probe)):
                    u, v = probe[k, 0], probe[k, 1]
                    x, y = a * u + b * v + e, c * u + d * v + f
                    if x < 0 or y < 0 or x >= width - 1 or y >= height - 1:
                        continue
                    top, left = np.uint32(y), np.uint32(x)
                    bottom, right = np.uint32(top + 1), np.uint32(left + 1)
                    s, t = x - np.float32(left), y - np.float32(top)
                    along = down = np.float32(0)
                    for i in range(3):
                        upper = image[top, left, i] + s * (image[top, right, i] - image[top, left, i])
                        lower = image[bottom, left, i] + s * (
                            image[bottom, right, i] - image[bottom, left, i]
                        )
                        value = upper + t * (lower - upper)
                        product += value * probe[k, 2 + i]
                        energy += value * value
                        along += value * probe[k, 5 + i]
                        down += value * probe[k, 8 + i]
                    xu, xv, x1 = xu + along * u, xv + along * v, x1 + along
                    yu, yv, y1 = yu + down * u, yv + down * v, y1 + down
                own = moment[6, 6] + 1e-3
                correlation = product / np.sqrt(energy * own + 1e-6)
                score += correlation * abs(correlation)
                weight = max(correlation + 0.1, 0.05) ** 2
                gain = np.sqrt(energy / own + 1e-6) * max(correlation, 0.4)
                pull = xu, xv, x1, yu, yv, y1
                for i in range(6):
                    system[i, 6] += weight * (pull[i] - moment[i, 6] * product / own) / gain
                    for j in range(6):
                        system[i, j] += weight * moment[i, j]
            scores[n] = score / probes.shape[1]
            if step == steps:
                break
            for i in range(6):  # Gauss-Jordan elimination, slightly damped
                system[i, i] += 1e-3
                for j in range(6):
                    if j != i:
                        factor = system[j, i] / system[i, i]
                        for k in range(i, 7):
                            system[j, k] -= factor * system[i, k]
            for i in range(3):
                across, downward = system[i, 6] / system[i, i], system[i + 3, 6] / system[i + 3, i + 3]
                pose[0, i] -= a * across + b * downward
                pose[1, i] -= c * across + d * downward
    return scores
