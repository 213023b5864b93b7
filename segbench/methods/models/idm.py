"""The image distortion model (IDM): every pixel takes its cheapest shift, whatever its neighbours do.

Keysers, Deselaers, Gollan and Ney, "Deformation models for image recognition", TPAMI 2007.
"""

import numpy as np
from numba import njit

from segbench.methods.models.local_costs import LocalCosts


def idm_match(costs: LocalCosts) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's least cost ``(rows, columns, pairs)``, and its shift along one more axis, x first.

    Among shifts of equal cost the shortest wins.
    """
    rows, columns, pairs = costs.shape
    best = np.full((rows, columns * pairs), np.inf, np.float32)
    shifts = np.zeros((2, *best.shape), np.int32)
    for shift_x, slab in enumerate(costs.slabs(), -costs.warp):
        _keep_cheapest(slab.reshape(rows, -1, columns * pairs), shift_x, best, *shifts)
    return best.reshape(costs.shape), np.moveaxis(shifts, 0, -1).reshape(*costs.shape, 2)


@njit(cache=True)
def _keep_cheapest(slab: np.ndarray, shift_x: int, best: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> None:
    rows, band, length = slab.shape
    for y in range(rows):
        for shift in range(band):
            new_x, new_y = np.int32(shift_x), np.int32(shift - band // 2)
            reach = np.int32(new_x * new_x + new_y * new_y)
            for i in range(length):
                cost, old, old_x, old_y = slab[y, shift, i], best[y, i], xs[y, i], ys[y, i]
                better = (cost < old) | ((cost == old) & (reach < np.int32(old_x * old_x + old_y * old_y)))
                best[y, i] = min(cost, old)
                xs[y, i] = new_x if better else old_x
                ys[y, i] = new_y if better else old_y
