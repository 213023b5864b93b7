"""The quality of a flow at landmarks: (N, 4), with x and y in the reference and then in the target."""

import numpy as np

#: The shares of the landmarks' box within which a landmark is correct.
BOX_SHARES = {"pck_box_5": 0.05, "pck_box": 0.1, "pck_box_15": 0.15}


def landmark_scores(
    flow: np.ndarray, landmarks: np.ndarray, target_shape: tuple[int, ...]
) -> dict[str, float]:
    """``epe``, ``rtre`` (Borovec et al., ICIP 2018) and the ``pck_box`` family (Ham et al., CVPR 2016).

    The PCKs read the flow at the nearest pixel, as their authors' code does, and need a box with a size.
    """
    starts, goals = landmarks[:, :2], landmarks[:, 2:]
    errors = np.hypot(*(carried(flow, starts) - goals).T)
    scores = {
        "epe": float(errors.mean()),
        "rtre": float(np.median(errors) / np.hypot(target_shape[0], target_shape[1])),
        "points": float(len(errors)),
    }
    if side := np.ptp(goals, axis=0).max():
        errors = np.hypot(*(starts + _vectors(flow, np.floor(starts + 0.5)) - goals).T)
        scores |= {name: float(np.mean(errors <= share * side)) for name, share in BOX_SHARES.items()}
    return scores


def carried(flow: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where the flow, interpolated bilinearly, takes points (N, 2) of the reference."""
    corner = np.floor(points)
    moved = points.astype(float)
    for step in np.ndindex(2, 2):
        weights = (1 - np.abs(points - corner - step)).prod(axis=1, keepdims=True)
        moved += weights * _vectors(flow, corner + step)
    return moved


def _vectors(flow: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The flow at whole x and y. Beyond the picture, it is that of the nearest pixel."""
    x, y = pixels.clip(0, np.subtract(flow.shape[1::-1], 1)).astype(int).T
    return flow[y, x]
