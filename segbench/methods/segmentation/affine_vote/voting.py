"""Poses from single matches: a match's frames give a whole affine map, and matches vote for each other."""

import numba
import numpy as np

from segbench.methods.segmentation.features import Features

#: A voter's place may miss by the first share of its distance, and its linear map differ by the second.
_MISS, _CHANGE = 0.3, 0.45
#: Places within this share of a spot's radius are the same, and vote once.
_SAME = 0.3
_MOST_VOTES = 40


def vote(sources: Features, targets: Features) -> tuple[np.ndarray, np.ndarray]:
    """Each match's pose (N, 3, 3), fitted to the matches that vote for it, and their number (N,).

    The fit is by least squares, to the voters' places and the tips of their frames. Matches should come
    best first, since each takes the first voters that it finds.
    """
    linears = targets.frames @ np.linalg.inv(sources.frames)
    slack = _SAME**2 * (targets.frames[:, :, 0] ** 2).sum(axis=1)
    table = np.vstack([sources.points.T, targets.points.T, linears.reshape(-1, 4).T, slack])
    places = np.column_stack([sources.points, np.ones(len(sources)), targets.points])
    tips = np.concatenate([sources.frames, np.zeros((len(sources), 1, 2)), targets.frames], axis=1)
    moments = places[:, :3, None] * places[:, None] + tips[:, :3] @ tips.swapaxes(1, 2)
    sums = _sum_over_voters(np.ascontiguousarray(table, np.float32), moments.reshape(-1, 15)).reshape(
        -1, 3, 5
    )
    poses = np.tile(np.eye(3), (len(sources), 1, 1))
    poses[:, :2] = np.linalg.solve(sums[..., :3], sums[..., 3:]).swapaxes(1, 2)
    return poses, sums[:, 2, 2]


@numba.njit(cache=True, fastmath=True)
def _sum_over_voters(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    u, v, x, y, a, b, c, d = table[0], table[1], table[2], table[3], table[4], table[5], table[6], table[7]
    slack = table[8]
    sums = np.zeros(rows.shape)
    agrees = np.empty(len(rows), np.bool_)
    voters = np.empty(_MOST_VOTES, np.int64)
    for i in range(len(rows)):
        allowed = np.float32(_CHANGE**2) * (a[i] ** 2 + b[i] ** 2 + c[i] ** 2 + d[i] ** 2)
        for j in range(len(rows)):
            du, dv, dx, dy = u[j] - u[i], v[j] - v[i], x[j] - x[i], y[j] - y[i]
            miss = (a[i] * du + b[i] * dv - dx) ** 2 + (c[i] * du + d[i] * dv - dy) ** 2
            change = (a[j] - a[i]) ** 2 + (b[j] - b[i]) ** 2 + (c[j] - c[i]) ** 2 + (d[j] - d[i]) ** 2
            agrees[j] = (miss <= slack[i] + np.float32(_MISS**2) * (dx * dx + dy * dy)) & (change <= allowed)
        count = 0
        for j in range(len(rows)):
            if agrees[j] and count < _MOST_VOTES:
                for k in range(count):
                    if (x[j] - x[voters[k]]) ** 2 + (y[j] - y[voters[k]]) ** 2 < slack[i]:
                        break
                else:
                    voters[count] = j
                    count += 1
                    for k in range(rows.shape[1]):
                        sums[i, k] += rows[j, k]
    return sums
