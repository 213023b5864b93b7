"""From log-odds to a region: a contrast-sensitive graph cut."""

import cv2
import numpy as np

from segbench.methods.segmentation.affine_vote.texture import blurred

#: The cost, in log-odds, of a pixel's length of outline where the picture has no edge.
_SMOOTHNESS = 4.0
#: Pieces that cover less of the expected region than this share of what the best piece covers are dropped.
_STRAY = 0.15


def cut(image: np.ndarray, log_odds: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The likeliest region, less its pieces that miss ``expected``; or ``expected`` if none is left."""
    import maxflow

    lab = blurred(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), 0.5)
    graph = maxflow.GraphFloat(log_odds.size, 4 * log_odds.size)
    nodes = graph.add_grid_nodes(log_odds.shape)
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        step = (lab - np.roll(lab, (-down, -across), (0, 1))) ** 2 @ np.ones(3, np.float32)
        weights = (0.05 + np.exp(-step / (2 * step.mean() + 1e-6))) * _SMOOTHNESS / np.hypot(down, across)
        neighbour = np.zeros((3, 3))
        neighbour[1 + down, 1 + across] = 1
        graph.add_grid_edges(nodes, weights, neighbour, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(-log_odds, 0), np.maximum(log_odds, 0))
    graph.maxflow()
    count, pieces = cv2.connectedComponents(graph.get_grid_segments(nodes).astype(np.uint8))
    cover = np.bincount(pieces[expected & (pieces > 0)], minlength=count)
    return (cover > _STRAY * cover.max())[pieces] if cover.any() else expected


def depth(region: np.ndarray) -> np.ndarray:
    """The distance from a region's outline, positive inside, in units of the root of its area, within ±2."""
    inside, outside = (
        cv2.distanceTransform(part.astype(np.uint8), cv2.DIST_L2, 3) for part in (region, ~region)
    )
    size = max(int(region.sum()), 1) ** 0.5
    return (np.minimum(inside, 2 * size) - np.minimum(outside, 2 * size)) / size
