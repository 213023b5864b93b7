import numpy as np
import pytest

from segbench.datasets.registry import open_dataset
from segbench.metrics.matching import matching_scores


@pytest.fixture(scope="module")
def samples():
    return [case.load() for case in open_dataset("deform-colour").cases]


def test_true_flow_carries_each_reference_onto_its_target(samples):
    def score(sample, shift):
        return matching_scores(
            *sample.support, sample.query, np.nan_to_num(sample.truth) + shift, sample.truth
        )

    for sample in samples:
        assert sample.query.shape == (144, 192, 3)
        assert np.array_equal(
            sample.query, np.rint(sample.query * 255).astype(np.uint8).astype(np.float32) / 255
        )
        assert np.isfinite(sample.truth).mean() > 0.6
        exact = score(sample, 0)
        assert exact["photometric"] < 0.03
        assert exact["folds"] == 0
        for shift in ([0.3, 0], [-0.3, 0], [0, 0.3], [0, -0.3]):
            assert score(sample, shift)["photometric"] > exact["photometric"] - 1e-4


def test_splits_share_no_photograph():
    dev, test = ({c.group for c in open_dataset(f"deform-colour:split={s}").cases} for s in ("dev", "test"))
    assert dev
    assert not dev & test


def test_version_1_is_fixed(samples):
    """A change here needs a new version of the dataset."""
    assert open_dataset("deform-colour").version == "1"
    rows = [[s.query.mean(), s.query.std(), np.nanmean(np.linalg.norm(s.truth, axis=2))] for s in samples]
    np.testing.assert_allclose(
        np.reshape(rows, (12, 4, 3)).mean(axis=0),
        [
            [0.3637, 0.2217, 4.3246],
            [0.3652, 0.2192, 8.896],
            [0.3687, 0.218, 13.0951],
            [0.3689, 0.2191, 18.7711],
        ],
        rtol=2e-3,
    )
