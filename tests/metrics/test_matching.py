import numpy as np
import pytest
from scipy import ndimage

from segbench.datasets.registry import open_dataset
from segbench.metrics.matching import matching_scores


def square(left, shape=(20, 30)):
    image = np.zeros(shape, np.float32)
    image[5:15, left : left + 10] = 1
    return image


def shift(x, y, shape=(20, 30)):
    return np.broadcast_to(np.float32([x, y]), (*shape, 2)).copy()


def test_the_planted_shift_is_perfect_and_x_comes_first():
    scores = matching_scores(square(2), square(6), shift(4, 0), shift(4, 0))
    assert scores == {"matching_ratio": 1, "epe": 0, "pck": 1, "folds": 0, "collapsed": 0, "photometric": 0}


def test_hand_computed_identity():
    scores = matching_scores(square(2), square(6), shift(0, 0), shift(4, 0))
    assert [scores[name] for name in ("matching_ratio", "epe", "pck", "photometric")] == [0.6, 4, 0, 0.4]


def test_landing_outside_the_target_is_a_miss():
    assert matching_scores(square(2), square(2, (20, 12)), shift(-5, 0))["matching_ratio"] == 0.5


def test_mirror_folds_everything_and_a_point_collapses_everything():
    y, x = np.indices((20, 30), dtype=np.float32)
    assert matching_scores(square(2), square(6), np.dstack([29 - 2 * x, 0 * y]))["folds"] == 1
    scores = matching_scores(square(2), square(6), np.dstack([8 - x, 8 - y]))
    assert (scores["folds"], scores["collapsed"], scores["matching_ratio"]) == (0, 1, 0.505)


def test_metrics_that_do_not_apply_are_absent():
    photo = np.random.default_rng(0).random((20, 30, 3), np.float32)
    assert set(matching_scores(photo, photo, shift(0, 0))) == {"folds", "collapsed", "photometric"}


@pytest.mark.parametrize("seed", range(8))
def test_against_scipy_with_unknown_flow_left_out(seed):
    rng = np.random.default_rng(seed)
    reference, target = (ndimage.gaussian_filter(rng.random((24, w), np.float32), 1) for w in (30, 27))
    flow, truth = rng.normal(0, 3, (2, 24, 30, 2)).astype(np.float32)
    known = rng.random((24, 30)) < 0.8
    truth[~known] = np.nan
    scores = matching_scores(reference, target, flow, truth)

    errors = np.linalg.norm(flow - truth, axis=-1)[known]
    assert (scores["epe"], scores["pck"]) == pytest.approx((errors.mean(), np.mean(errors <= 3)))
    places = np.indices(known.shape) + np.moveaxis(flow, -1, 0)[::-1]
    pulled = ndimage.map_coordinates(target, places, order=1, mode="nearest")
    assert scores["photometric"] == pytest.approx(np.abs(pulled - reference)[known].mean(), abs=1e-3)
    flow[~known] = 500
    assert matching_scores(reference, target, flow, truth) == scores


def test_a_meaningless_map_beats_the_truth_on_p_but_not_on_end_point_error():
    """The cheat: send the k-th object pixel, in raster order, to the target's pixel of proportional rank."""
    cheats, truths = [], []
    for case in list(open_dataset("deform:split=dev").cases)[::9]:
        sample = case.load()
        reference, target = sample.support[0], sample.query
        source, goal = np.argwhere(reference > 0), np.argwhere(target > 0)
        cheat = np.zeros((*reference.shape, 2), np.float32)
        cheat[reference > 0] = (goal[np.arange(len(source)) * len(goal) // len(source)] - source)[:, ::-1]
        cheats.append(matching_scores(reference, target, cheat, sample.truth))
        truths.append(matching_scores(reference, target, np.nan_to_num(sample.truth), sample.truth))
    cheat_p, truth_p = (np.mean([s["matching_ratio"] for s in scores]) for scores in (cheats, truths))
    assert cheat_p > 0.97 > truth_p
    assert np.mean([s["epe"] for s in cheats]) > 5
