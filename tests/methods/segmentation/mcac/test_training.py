import numpy as np
import pytest
from scipy.special import expit

from segbench.errors import InputError
from segbench.methods.segmentation.mcac.shape import ShapeModel
from segbench.methods.segmentation.mcac.training import (
    SIGMAS,
    FittingError,
    dense_centres,
    sigma_scores,
    train_shape,
)


@pytest.fixture
def scattered(silhouette):
    rng = np.random.default_rng(0)
    return rng.permutation(np.argwhere(silhouette)[:, ::-1])[:25] + rng.random((25, 2))


def test_the_error_is_eq_3_and_its_gradient_appendix_a(silhouette, scattered, differences):
    def plain(parameters):
        model = ShapeModel(scattered, parameters[:-1], parameters[-1], 8.0, silhouette.shape)
        phi = model.decision(np.argwhere(np.ones_like(silhouette))[:, ::-1])
        return np.square(expit(4 * phi) - silhouette.ravel()).sum() / silhouette.sum()

    parameters = np.append(np.random.default_rng(1).normal(1, 0.3, 25), -0.5)
    value, gradient = FittingError(silhouette, scattered, 8.0)(parameters)
    assert value == pytest.approx(plain(parameters), rel=1e-4)
    np.testing.assert_allclose(gradient, differences(plain, parameters), atol=1e-5)


def test_sigma_is_the_best_of_the_papers_candidates_before_training(silhouette, scattered):
    start = np.append(np.ones(25), -2)
    expected = [1 - FittingError(silhouette, scattered, sigma)(start)[0] for sigma in SIGMAS[::19]]
    np.testing.assert_allclose(sigma_scores(silhouette, scattered, stride=1)[::19], expected, atol=1e-4)
    np.testing.assert_allclose(np.diff(SIGMAS), 0.1)
    chosen = train_shape(silhouette, scattered, steps=1).model.sigma
    assert chosen == SIGMAS[sigma_scores(silhouette, scattered).argmax()]


@pytest.mark.parametrize("optimiser", ["lbfgs", "gradient"])
def test_training_lowers_the_error(silhouette, scattered, optimiser):
    errors = train_shape(silhouette, scattered, optimiser=optimiser).errors
    assert (np.diff(errors) <= 0).all()
    assert errors[-1] < 0.8 * errors[0]


def test_dense_centres_fit_closely(silhouette, shape):
    assert (shape.mask() != silhouette).sum() < 0.02 * silhouette.sum()


def test_a_line_between_the_grids_rows_gets_centres():
    line = np.zeros((20, 60), bool)
    line[5, 3:57] = True
    assert len(dense_centres(line)) > 10


def test_an_empty_mask_is_refused():
    with pytest.raises(InputError, match="not empty"):
        train_shape(np.zeros((9, 9), bool))
