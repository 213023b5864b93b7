import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from segbench import DeformationClassifier, InputError, pairwise_distances

DISTANCES = ["euclidean", "tangent", "idm", "hmm", "hmdm", "hungarian", "ddm"]


@pytest.mark.parametrize("model", [*DISTANCES, "hmdm-ridge"])
def test_it_passes_the_checks_of_scikit_learn(model):
    check_estimator(DeformationClassifier(model), on_skip=None)


def test_one_grid_spans_several_models(digits):
    grid = {"model": ["euclidean", "idm", "hmdm"], "warp": np.arange(1, 3), "n_neighbors": [1, 3]}
    search = GridSearchCV(DeformationClassifier(), grid, cv=2, error_score="raise")
    search.fit(digits[0][:300], digits[1][:300])
    assert search.best_score_ > 0.85
    assert len(set(search.cv_results_["mean_test_score"])) > 3


def test_rows_and_stacks_are_the_same_images(digits):
    images, labels, queries = digits[0][:200, :, 1:6], digits[1][:200], digits[2][:20, :, 1:6]
    stacked = DeformationClassifier().fit(images, labels)
    flat = DeformationClassifier(image_shape=(8, 5)).fit(images.reshape(200, -1), labels)
    np.testing.assert_array_equal(stacked.kneighbors(queries, 3), flat.kneighbors(queries.reshape(20, -1), 3))
    assert DeformationClassifier().fit(digits[0].reshape(-1, 64), digits[1]).image_shape_ == (8, 8)
    with pytest.raises(InputError, match="shape"):
        stacked.predict(queries.swapaxes(1, 2))
    with pytest.raises(InputError, match="image_shape"):
        DeformationClassifier(image_shape=(8, 8)).fit(images.reshape(200, -1), labels)


def test_without_queries_each_image_is_left_out_as_in_scikit_learn():
    rows, labels = np.random.default_rng(0).random((60, 9), np.float32), np.arange(60) % 3
    ours, theirs = (
        DeformationClassifier("euclidean").fit(rows, labels),
        KNeighborsClassifier(1).fit(rows, labels),
    )
    np.testing.assert_allclose(ours.kneighbors(n_neighbors=4), theirs.kneighbors(n_neighbors=4), rtol=1e-5)
    np.testing.assert_array_equal(ours.predict(None), theirs.predict(None))


@pytest.mark.parametrize("model", DISTANCES)
def test_distances_of_any_size_are_zero_only_from_an_image_to_itself(model):
    distances = pairwise_distances(np.random.default_rng(0).random((3, 70, 45)), model=model)
    np.testing.assert_array_equal(distances > 1e-3, ~np.eye(3, dtype=bool))


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="hmdm"):
        pairwise_distances(np.zeros((1, 4, 4)), model="hdmm")
    with pytest.raises(InputError, match="warp"):
        pairwise_distances(np.zeros((1, 4, 4)), wrap=1)
