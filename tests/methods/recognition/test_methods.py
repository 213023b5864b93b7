import numpy as np
import pytest

import segbench
from segbench.methods.recognition.directions import COPIES, direction_features, upright
from segbench.methods.recognition.hmdm_ridge import hmdm_ridge
from segbench.methods.recognition.nearest import ddm, euclidean, hmdm, hmm, hungarian, idm, tangent
from segbench.methods.recognition.svm import svm
from segbench.methods.recognition.tangent import tangent_planes

NEAREST = [euclidean, tangent, idm, hmm, hmdm, hungarian, ddm, hmdm_ridge]


def labels_of(returned):
    return returned[0] if isinstance(returned, tuple) else returned


@pytest.mark.parametrize("method", [*NEAREST, svm])
def test_the_error_on_digits(digits, method):
    images, labels, queries, truth = digits
    assert (labels_of(method(images, labels)(queries[::3])) != truth[::3]).mean() < 0.06


@pytest.mark.parametrize("method", NEAREST)
def test_an_excluded_image_is_as_good_as_absent(digits, method):
    images, labels = digits[0][:100], np.array(list("abcdefghij"))[digits[1][:100]]
    found, extras = method(images, labels)(images[:6], exclude=np.arange(6))
    assert (labels[extras["neighbour"]] == found).all()
    for index in range(6):
        others = np.delete(np.arange(100), index)
        alone = method(images[others], labels[others])(images[index : index + 1])[1]["neighbour"]
        assert extras["neighbour"][index] == others[alone[0]]


@pytest.mark.parametrize("method", [*NEAREST, svm])
@pytest.mark.parametrize(("count", "shape"), [(1, (4, 4)), (3, (1, 1)), (5, (1, 9)), (4, (40, 23))])
def test_small_blank_and_odd_inputs(method, count, shape):
    images = np.random.default_rng(0).random((count, *shape))
    images[0] = 0
    predict = method(images, np.arange(count))
    assert set(labels_of(predict(images * 0.99))) <= set(range(count))
    assert labels_of(predict(images[:0])).shape == (0,)
    if method is not svm:
        assert predict(images)[0].tolist() == list(range(count))


@pytest.mark.parametrize("method", [tangent, hmm, hmdm, hungarian, ddm])
@pytest.mark.parametrize("shortlist", [0, 60])
def test_a_whole_shortlist_ranks_by_the_pairwise_distance(digits, method, shortlist):
    images, labels = digits[0][:50], digits[1][:50]
    plain = segbench.pairwise_distances(images[:5], images, method.__name__)
    np.fill_diagonal(plain, np.inf)
    distances, indices = method(images, labels, shortlist=shortlist).kneighbors(images[:5], 3, np.arange(5))
    np.testing.assert_array_equal(indices, np.argsort(plain)[:, :3])
    np.testing.assert_allclose(distances, np.sort(plain)[:, :3], rtol=1e-4)


def test_skipping_shortlists_of_one_class_changes_no_label(digits):
    images, labels, queries, _ = digits
    predict = hmm(images, labels)
    np.testing.assert_array_equal(predict(queries)[0], labels[predict.kneighbors(queries, 1)[1][:, 0]])


@pytest.mark.parametrize(("k", "label", "neighbour"), [(1, "c", 0), (2, "c", 0), (3, "b", 1), (5, "b", 1)])
def test_the_majority_wins_and_a_tie_goes_to_the_nearest(k, label, neighbour):
    found, extras = euclidean(np.arange(5.0).reshape(5, 1, 1), list("cbbaa"), k=k)(np.zeros((1, 1, 1)))
    assert (found[0], extras["neighbour"][0]) == (label, neighbour)


def test_tangent_distance_is_the_least_squares_between_planes(digits):
    first, second = tangent_planes(digits[0][:2], 0.5).astype(float)
    residual = np.linalg.lstsq(np.vstack([first[1:], second[1:]]).T, first[0] - second[0])[1]
    found = segbench.pairwise_distances(digits[0][:1], digits[0][1:2], "tangent", smoothing=0.5)
    assert found[0, 0] == pytest.approx(np.sqrt(residual[0]), rel=1e-3)


@pytest.mark.parametrize("optimiser", ["icm", "two-stage"])
def test_both_optimisers_undo_most_of_a_shift(digits, optimiser):
    images = np.pad(digits[0][:3], ((0, 0), (2, 2), (2, 2)))
    pair = images, np.roll(images, 1, axis=2), "ddm"
    rigid = segbench.pairwise_distances(*pair, warp=0).diagonal()
    assert (segbench.pairwise_distances(*pair, warp=2, optimiser=optimiser).diagonal() < 0.05 * rigid).all()


def test_upright_undoes_a_shift_and_a_slant():
    y, x = np.indices((32, 32)) - 15.5
    strokes = np.exp(-(np.stack([x, x - 0.3 * y - 2]) ** 2) / 8 - y**2 / 60).astype(np.float32)
    assert np.abs(np.diff(upright(strokes), axis=0)).max() < 0.05


def test_a_virtual_copy_has_the_features_of_the_moved_image():
    images = np.pad(np.random.default_rng(0).random((3, 12, 12), np.float32), ((0, 0), (2, 2), (2, 2)))
    moved = direction_features(np.roll(images, -1, axis=2))[:, 0]
    np.testing.assert_allclose(direction_features(images, len(COPIES))[:, 1], moved, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        (idm, {"warp": -1}),
        (idm, {"warp": 1.5}),
        (idm, {"context": 9}),
        (idm, {"features": "colour"}),
        (hmm, {"shortlist": -1}),
        (hungarian, {"pad": 99}),
        (euclidean, {"k": 0}),
        (ddm, {"warp": 11}),
        (ddm, {"kt": np.nan}),
        (tangent, {"smoothing": "much"}),
        (svm, {"gamma": 0}),
        (hmdm_ridge, {"shortlist": 0}),
    ],
)
def test_a_setting_out_of_range_is_named(digits, method, setting):
    with pytest.raises(segbench.InputError, match=next(iter(setting))):
        method(digits[0][:20], digits[1][:20], **setting)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((1, 8, 9)),), "shape"),
        ((np.zeros((8, 8)),), "shape"),
        (([np.zeros((8, 8)), np.zeros((7, 8))],), "one size"),
        ((np.full((1, 8, 8), np.nan),), "NaN"),
        ((np.zeros((1, 8, 8)), [20]), "exclude"),
    ],
)
def test_bad_queries_are_refused(digits, arguments, cause):
    with pytest.raises(segbench.InputError, match=cause):
        idm(digits[0][:20], digits[1][:20])(*arguments)
