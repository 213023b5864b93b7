"""Locally affine matching by linear programming (Li, Kim, Huang and He, CVPR 2010): MCAC's first matches.

With costs C, scene points S and soft assignments X whose rows sum to 1, it minimises

    sum_ij C_ij X_ij + stiffness * |(I - W) X S|_1,

where W writes each template point as an affine combination of its neighbours. The second term is
zero for any affine map.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.spatial import ConvexHull, Delaunay, QhullError
from scipy.spatial.distance import cdist

#: The half-width of the last trust region, in pixels, and the ratio of each to the next.
_LAST_REGION, _SHRINK = 12.0, 2.0
#: Up to this many candidates, the solver is quicker with all of them than a convex hull is.
_FEW = 16


def affine_weights(points: np.ndarray) -> np.ndarray:
    """W: each point as the least-norm affine combination of its Delaunay neighbours.

    Where those are too few or collinear, its nearest points are added until they are not. The row of a
    point that no others can express is that of the identity, so it goes unpenalised.
    """
    starts, neighbours = Delaunay(points, qhull_options="QJ").vertex_neighbor_vertices
    weights = np.eye(len(points))
    for index, by_distance in enumerate(cdist(points, points).argsort(axis=1)):
        for added in range(len(points)):
            around = np.union1d(neighbours[starts[index] : starts[index + 1]], by_distance[1 : added + 1])
            system = np.vstack([(points[around] - points[index]).T, np.ones(len(around))])
            solution, _, rank, _ = np.linalg.lstsq(system, np.array([0.0, 0, 1]), rcond=1e-6)
            if rank == 3:
                weights[index, index], weights[index, around] = 0, solution
                break
    return weights


def lower_hull(points: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Indices that include all the vertices of the lower convex hull of (x, y, cost).

    No other candidate can be part of an optimum: a mixture of these lies at the same place and is cheaper.
    """
    if len(points) > _FEW:
        try:
            hull = ConvexHull(np.column_stack([points, costs]))
        except QhullError:  # All lie in one plane.
            return np.arange(len(points))
        return np.unique(hull.simplices[hull.equations[:, 2] < 0])
    return np.arange(len(points))


def relaxed_positions(
    weights: np.ndarray, scene: np.ndarray, costs: np.ndarray, candidates: list[np.ndarray], stiffness: float
) -> np.ndarray:
    """Solve the linear programme over each point's candidates with HiGHS, and return the positions X S."""
    count = len(candidates)
    rows, columns = np.repeat(np.arange(count), list(map(len, candidates))), np.concatenate(candidates)
    sums = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
    identity, residual = sparse.eye_array(2 * count), sparse.csr_array(np.eye(count) - weights)
    # The variables are X, the positions (x, then y), and the positive and negative parts of the residuals.
    matrix = sparse.block_array(
        [
            [sums, None, None, None],
            [sparse.vstack([sums * axis for axis in scene[columns].T]), -identity, None, None],
            [None, sparse.block_diag([residual, residual]), -identity, identity],
        ]
    )
    sides = np.repeat([1.0, 0.0], [count, 4 * count])
    objective = np.concatenate([costs[rows, columns], np.zeros(2 * count), np.full(4 * count, stiffness)])
    solved = milp(objective, constraints=LinearConstraint(matrix, sides, sides), options={"presolve": False})
    if not solved.success:
        raise RuntimeError(f"the matching programme was not solved: {solved.message}")
    return solved.x[len(rows) : len(rows) + 2 * count].reshape(2, count).T


def match_locally_affine(
    points: np.ndarray, scene: np.ndarray, costs: np.ndarray, *, stiffness: float = 0.05
) -> np.ndarray:
    """For each of four or more template points, the index of its match among the scene's points.

    The relaxation is solved over the whole scene, then in ever smaller trust regions round its answer.
    ``stiffness`` is the cost of a pixel's departure from the locally affine.
    """
    weights = affine_weights(points)
    scene = scene - scene.min(axis=0)  # The programme's variables are not negative.
    reach = scene.max()
    positions = np.zeros_like(points)
    while True:
        candidates = []
        for distances, row in zip(cdist(positions, scene, "chebyshev"), costs, strict=True):
            near = np.flatnonzero(distances <= max(reach, distances.min()))
            candidates.append(near[lower_hull(scene[near], row[near])])
        positions = relaxed_positions(weights, scene, costs, candidates, stiffness)
        if reach <= _LAST_REGION * np.sqrt(_SHRINK):
            return (costs + 2 * stiffness * cdist(positions, scene)).argmin(axis=1)
        reach /= _SHRINK**2 if reach == scene.max() else _SHRINK
