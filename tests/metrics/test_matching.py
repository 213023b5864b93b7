import numpy as np
import pytest
from scipy import ndimage

from segbench.datasets.registry import open_dataset
from segbench.metrics.matching import matching_scores
from segbench.tasks.base import Sample
from segbench.tasks.matching import TASK


def square(left, shape=(20, 30)):
    image = np.zeros(shape, np.float32)
    image[5:15, left : left + 10] = 1
    return image


def shift(x, y, shape=(20, 30)):
    return np.broadcast_to(np.float32([x, y]), (*shape, 2)).copy()


def test_the_planted_shift_is_perfect_and_x_comes_first():
    scores = matching_scores(square(2), square(6), shift(4, 0), shift(4, 0))
    perfect = {m.name: float(m.higher_is_better) for m in TASK.metrics if m.name in scores}
    assert scores == perfect | {"points": 100} and {"matching_ratio", "epe", "pck", "fl", "folds"} < set(
        scores
    )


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


def test_what_cannot_be_measured_is_absent():
    photo, noise = np.random.default_rng(0).random((2, 20, 30, 3), np.float32)
    sparse = np.full((20, 30, 2), np.nan, np.float32)
    sparse[::2, ::2] = 1
    scores = matching_scores(
        photo, photo, 50 * noise[..., :2], sparse, {"occluded": np.zeros((20, 30), bool)}
    )
    assert {"epe", "epe_matched", "epe_slow"} < set(scores)
    assert not {"folds", "collapsed", "epe_unmatched", "epe_medium", "epe_fast"} & set(scores)
    assert matching_scores(0 * square(2), 0 * square(2), shift(0, 0)) == {}
    assert "matching_ratio" not in matching_scores(square(2), 0 * square(2), shift(0, 0))


def test_a_failure_scores_as_no_motion_but_earns_no_folds():
    scores = TASK.score(Sample((square(2),), square(6), shift(4, 0)), None)
    assert scores["epe"] == 4 and not {"folds", "collapsed"} & set(scores)


@pytest.mark.parametrize(("speed", "error", "fl"), [(0, 3, 0), (0, 3.1, 1), (100, 4.9, 0), (100, 5.1, 1)])
def test_an_outlier_is_wrong_by_3_pixels_and_by_5_percent(speed, error, fl):
    assert matching_scores(square(2), square(6), shift(speed, error), shift(speed, 0))["fl"] == fl


def test_pck_image_takes_the_targets_longer_side():
    for width, right in ((100, 1), (99, 0)):
        scores = matching_scores(square(2), square(6, (20, width)), shift(0, 0), shift(3, 4))
        assert (scores["pck_image"], scores["pck_5"], scores["pck"]) == (right, 1, 0)


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_pool_to_the_whole(seed):
    rng = np.random.default_rng(seed)
    photo = rng.random((20, 30), np.float32)
    truth = rng.normal(0, 25, (20, 30, 2)).astype(np.float32)
    flow = truth + rng.normal(0, 3, truth.shape).astype(np.float32)
    truth[rng.random((20, 30)) < 0.3] = np.nan
    occluded, foreground = rng.random((2, 20, 30)) < 0.4
    scores = matching_scores(photo, photo, flow, truth, {"occluded": occluded, "foreground": foreground})

    weights = {metric.name: metric.weight for metric in TASK.metrics}
    for whole, *parts in [
        ["epe", "matched", "unmatched"],
        ["epe", "slow", "medium", "fast"],
        ["fl", "bg", "fg"],
    ]:
        total = sum(scores[f"{whole}_{part}"] * scores[weights[f"{whole}_{part}"]] for part in parts)
        assert total == pytest.approx(scores[whole] * scores[weights[whole]])
    errors, speeds = np.linalg.norm(flow - truth, axis=2), np.linalg.norm(truth, axis=2)
    assert scores["epe_unmatched"] == pytest.approx(np.nanmean(errors[occluded]))
    assert scores["epe_fast"] == pytest.approx(errors[speeds > 40].mean())
    assert scores["epe_slow"] == pytest.approx(errors[speeds < 10].mean())
    assert scores["points_fg"] == np.isfinite(errors[foreground]).sum()


def test_the_targets_mask_is_pulled_back_along_the_flow():
    photo = np.full((20, 30), 0.5, np.float32)
    masks = {"reference_mask": square(2) > 0, "target_mask": square(6, (20, 16)) > 0}
    jaccards = [
        matching_scores(photo, photo[:, :16], shift(x, 0), None, masks)["mask_jaccard"]
        for x in (4, 0, -4, 99)
    ]
    assert jaccards == [1, 6 / 14, 2 / 18, 0]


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
