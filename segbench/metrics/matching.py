"""The quality of a flow: (H, W, 2), x first, from the reference's pixels into the target."""

import cv2
import numpy as np

#: An end point within this many pixels of the true one is correct.
PCK_RADIUS = 3.0


def matching_scores(
    reference: np.ndarray, target: np.ndarray, flow: np.ndarray, truth: np.ndarray | None = None
) -> dict[str, float]:
    """The metrics that apply: ``matching_ratio`` needs two silhouettes, ``epe`` and ``pck`` the truth.

    All but ``matching_ratio`` are taken over the pixels whose true flow is known (not NaN) and which,
    in a silhouette, lie on the object.
    """
    scores = {}
    region = np.ones(reference.shape[:2], bool)
    silhouettes = is_silhouette(reference) and is_silhouette(target)
    if silhouettes:
        region = reference > 0
        scores["matching_ratio"] = matching_ratio(region, target > 0, flow)
    if truth is not None:
        region = region & np.isfinite(truth[..., 0]) & np.isfinite(truth[..., 1])
    if not region.any():
        return scores
    if truth is not None:
        errors = end_point_errors(flow, truth)[region]
        scores |= {"epe": float(errors.mean(dtype=float)), "pck": float(np.mean(errors <= PCK_RADIUS))}
    scores["folds"], scores["collapsed"] = folds(flow, region)
    scores["photometric"] = photometric(reference, target, flow, region, zero_outside=silhouettes)
    return scores


def is_silhouette(image: np.ndarray) -> bool:
    """Whether a picture is one channel of nothing but 0 and 1."""
    return image.ndim == 2 and bool(((image == 0) | (image == 1)).all())


def destinations(flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x and y in the target of every reference pixel."""
    height, width = flow.shape[:2]
    x, y = np.arange(width, dtype=flow.dtype), np.arange(height, dtype=flow.dtype)
    return flow[..., 0] + x, flow[..., 1] + y[:, None]


def end_point_errors(flow: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The distance between the predicted and the true destination of each pixel."""
    return np.sqrt(np.square(flow[..., 0] - truth[..., 0]) + np.square(flow[..., 1] - truth[..., 1]))


def matching_ratio(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> float:
    """P of Liu et al. (CVPR 2014), Eq. 17, for two bool masks and one forward map.

    Each object pixel goes to its rounded destination. P is the mean of the share of them that land on
    the target's object, and the share of the target's object that is hit.
    """
    if not (reference.any() and target.any()):
        return float(reference.any() == target.any())
    x, y = (np.rint(axis[reference]) for axis in destinations(flow))
    inside = (x >= 0) & (x < target.shape[1]) & (y >= 0) & (y < target.shape[0])
    landed = y[inside].astype(int), x[inside].astype(int)
    hit = np.zeros(target.shape, bool)
    hit[landed] = True
    forward = np.count_nonzero(target[landed]) / len(x)
    return float(forward + np.count_nonzero(hit & target) / np.count_nonzero(target)) / 2


def folds(flow: np.ndarray, region: np.ndarray) -> tuple[float, float]:
    """The shares of triangles that the flow turns over, and that it flattens to no area.

    Each cell of four pixels has four corner triangles; those wholly in ``region`` count.
    """
    x, y = destinations(flow)
    across = np.diff(x, axis=1), np.diff(y, axis=1), region[:, 1:] & region[:, :-1]
    down = np.diff(x, axis=0), np.diff(y, axis=0), region[1:] & region[:-1]
    total = turned = flat = 0
    for rows in (np.s_[:-1], np.s_[1:]):
        for columns in (np.s_[:, :-1], np.s_[:, 1:]):
            area = across[0][rows] * down[1][columns] - across[1][rows] * down[0][columns]
            counted = across[2][rows] & down[2][columns]
            total += int(np.count_nonzero(counted))
            turned += int(np.count_nonzero(counted & (area < 0)))
            flat += int(np.count_nonzero(counted & (area == 0)))
    return (turned / total, flat / total) if total else (0.0, 0.0)


def photometric(
    reference: np.ndarray, target: np.ndarray, flow: np.ndarray, region: np.ndarray, *, zero_outside: bool
) -> float:
    """Mean absolute difference between the reference and the target, sampled bilinearly at the destinations.

    Outside the target lies 0 if ``zero_outside``, else its nearest pixel.
    """
    x, y = destinations(flow.astype(np.float32, copy=False))
    x, y = x.clip(-2, target.shape[1] + 1), y.clip(-2, target.shape[0] + 1)
    border = cv2.BORDER_CONSTANT if zero_outside else cv2.BORDER_REPLICATE
    pulled = cv2.remap(target.astype(np.float32, copy=False), x, y, cv2.INTER_LINEAR, borderMode=border)
    difference = np.abs(np.atleast_3d(pulled) - np.atleast_3d(reference))
    return float(difference.mean(dtype=float, where=region[..., None]))
