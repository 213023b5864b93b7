import numpy as np
import pytest
from scipy import ndimage

from segbench.datasets.deform.outlines import fill
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.metrics.matching import folds, matching_ratio

TABLE_1 = """legbent pushup situp1 situp2 curvature pullup basketball bone comma delphis device elephant
football glass goose horse pose1 pose2 pose3 jump jumpjack longjump run step walk"""


@pytest.fixture(scope="module")
def samples():
    return [case.load() for case in open_dataset("deform").cases]


def lengths(sample):
    return np.linalg.norm(sample.truth[sample.support[0] > 0], axis=1)


def test_groups_are_those_of_table_1(samples):
    names = [(case.group, case.name) for case in open_dataset("deform").cases]
    assert names == [(group, level) for group in TABLE_1.split() for level in "1234"]
    assert [sample.attributes["level"] for sample in samples] == [1, 2, 3, 4] * 25
    families = [sample.attributes["family"] for sample in samples]
    assert (families.count("articulated"), families.count("elastic")) == (72, 28)


def test_pictures_are_whole_silhouettes_with_flow_on_the_object(samples):
    for sample in samples:
        (reference,) = sample.support
        assert max(reference.shape) == 80
        for picture in (reference, sample.query):
            assert picture.dtype == np.float32
            assert set(np.unique(picture)) == {0, 1}
            assert picture[1:-1, 1:-1].sum() == picture.sum()
        assert np.array_equal(np.isfinite(sample.truth).all(axis=2), reference > 0)
        assert folds(np.nan_to_num(sample.truth), reference > 0)[0] < 0.002


def test_deformation_rises_within_the_papers_range(samples):
    assert max(lengths(sample).max() for sample in samples) <= 20
    assert (np.diff(np.reshape([lengths(sample).mean() for sample in samples], (25, 4))) > 0).all()
    ratios = [matching_ratio(s.support[0] > 0, s.query > 0, np.zeros_like(s.truth)) for s in samples]
    by_level = np.reshape(ratios, (25, 4)).mean(axis=0)
    assert (np.diff(by_level) < 0).all()
    assert 0.45 < by_level[-1] < by_level[0] < 0.77


def test_true_flow_carries_each_reference_onto_its_target():
    for case in open_dataset("deform:size=320").cases:
        sample = case.load()
        reference, target = sample.support[0] > 0, sample.query > 0
        y, x = (np.argwhere(reference) + sample.truth[reference][:, ::-1]).T
        hit = np.zeros_like(target)
        hit[np.rint(y).astype(int), np.rint(x).astype(int)] = True
        assert ndimage.distance_transform_edt(~target)[hit].max() <= 2, case
        assert ndimage.distance_transform_edt(~hit)[target].max() <= 3, case
        assert target[hit].mean() > 0.98, case


def test_every_size_shows_the_same_motion(samples):
    large = open_dataset("deform:size=1040").cases[63].load()
    assert np.array_equal(large.query[6::13, 6::13], samples[63].query)
    np.testing.assert_allclose(large.truth[6::13, 6::13] / 13, samples[63].truth, atol=1e-4)


@pytest.mark.parametrize("options", ["split=dev", "seed=1"])
def test_other_splits_and_seeds_have_other_figures(samples, options):
    for case, sample in zip(open_dataset(f"deform:{options}").cases[::4], samples[::4], strict=True):
        assert not np.array_equal(case.load().support[0], sample.support[0])


def test_the_train_split_has_any_number_of_new_figures(samples):
    cases = open_dataset("deform:split=train,templates=1000").cases
    assert len({case.group for case in cases}) == 1000 and cases[-1].group == "walk-40"
    seen = [*samples, *(case.load() for case in open_dataset("deform:split=dev").cases[::4])]
    figures = {sample.support[0].tobytes() for sample in seen}
    for case in cases[::148]:
        sample = case.load()
        assert sample.support[0].tobytes() not in figures and 0 < lengths(sample).max() <= 20
        assert sample.query[1:-1, 1:-1].sum() == sample.query.sum()
        figures.add(sample.support[0].tobytes())


def test_version_1_is_fixed(samples):
    """A change here needs a new version of the dataset."""
    assert open_dataset("deform").version == "1"
    rows = [[s.support[0].sum(), s.query.sum(), lengths(s).mean(), lengths(s).max()] for s in samples]
    by_level = np.reshape(rows, (25, 4, 4)).mean(axis=0)
    np.testing.assert_allclose(
        by_level,
        [
            [808.64, 809.0, 2.338, 6.873],
            [808.64, 802.96, 3.557, 9.302],
            [808.64, 796.92, 4.769, 12.922],
            [808.64, 804.96, 6.055, 16.061],
        ],
        rtol=2e-3,
    )


@pytest.mark.parametrize("spec", ["deform:size=8", "deform:size=99999", "deform-colour:seed=-1"])
def test_options_out_of_range_are_refused(spec):
    with pytest.raises(InputError, match="must"):
        open_dataset(spec)


def test_fill_takes_pixel_centres_and_keeps_overlaps():
    square = np.array([0.5 + 0.5j, 3.5 + 0.5j, 3.5 + 2.5j, 0.5 + 2.5j])
    expected = np.zeros((4, 5), bool)
    expected[1:3, 1:4] = expected[2:4, 3:] = True
    assert np.array_equal(fill([square, square + 2 + 1j], (4, 5)), expected)
