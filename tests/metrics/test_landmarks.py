import numpy as np
import pytest
from scipy import ndimage

from segbench.metrics.landmarks import carried, landmark_scores


def test_hand_computed():
    starts = np.array([[0, 0], [10, 0], [20, 10], [40, 20]])
    goals = starts + np.array([[0, 0], [3, 0], [0, 5], [0, 12]])
    scores = landmark_scores(np.zeros((30, 50, 2)), np.hstack([starts, goals]), (60, 80, 3))
    assert scores == {
        "epe": 5,
        "rtre": 0.04,
        "points": 4,
        "pck_box_5": 0.25,
        "pck_box": 0.5,
        "pck_box_15": 0.75,
    }


def test_one_landmark_has_no_box():
    assert set(landmark_scores(np.zeros((9, 9, 2)), np.array([[1.0, 2, 3, 4]]), (9, 9))) == {
        "epe",
        "rtre",
        "points",
    }


def test_pck_box_reads_the_nearest_pixel():
    flow = np.full((9, 9, 2), 100.0)
    flow[2, 1] = flow[8, 7] = 0
    assert landmark_scores(flow, np.tile([[1.4, 1.5], [6.6, 8.7]], 2), (9, 9))["pck_box"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_flow_is_interpolated_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    flow, points = rng.normal(0, 5, (12, 17, 2)), rng.uniform(-1, (17, 12), (200, 2))
    moves = [
        ndimage.map_coordinates(flow[..., axis], points.T[::-1], order=1, mode="nearest") for axis in (0, 1)
    ]
    np.testing.assert_allclose(carried(flow, points), points + np.transpose(moves), atol=1e-9)
