import numpy as np
import pytest

from segbench.datasets.deform.photographs import _halves, _picture
from segbench.datasets.photos import photo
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


def test_no_two_groups_share_a_pixel():
    dev, test = ({c.group for c in open_dataset(f"deform-colour:split={s}").cases} for s in ("dev", "test"))
    photographs = {group.partition("-")[0] for group in test}
    assert (len(dev), len(test)) == (4, 20) and not dev & photographs
    for name in ("coffee", "astronaut"):
        halves = [np.asarray(_picture(f"{name}-{half}")) for half in _halves(name)]
        assert np.array_equal(np.concatenate(halves, axis=int(name == "coffee")), photo(name))


def test_version_2_is_fixed(samples):
    """A change here needs a new version of the dataset."""
    assert open_dataset("deform-colour").version == "2"
    rows = [[s.query.mean(), s.query.std(), np.nanmean(np.linalg.norm(s.truth, axis=2))] for s in samples]
    np.testing.assert_allclose(
        np.reshape(rows, (20, 4, 3)).mean(axis=0),
        [
            [0.3765, 0.1859, 4.5003],
            [0.3786, 0.187, 8.9755],
            [0.3757, 0.1859, 13.0693],
            [0.377, 0.1829, 17.963],
        ],
        rtol=2e-3,
    )
