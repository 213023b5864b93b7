import numpy as np
import pytest
from scipy import stats

from benchmarks import calibration
from segbench.reports.statistics import corrected_tests, estimate, holm, paired_test, units_needed


def test_the_mean_is_over_cases_and_the_interval_over_groups():
    score = estimate([0, 0, 0, 1], list("aaab"))
    assert (score.mean, score.low, score.high) == (0.25, 0, 1)


def test_one_group_is_resampled_by_case():
    values = np.random.default_rng(0).normal(size=400)
    score = estimate(values, ["only"] * 400)
    assert score == estimate(values)
    assert score.high - score.low == pytest.approx(2 * 1.96 * stats.sem(values), rel=0.1)


def test_one_case_has_no_interval_and_no_test():
    assert np.isnan(estimate([0.5]).low)
    assert paired_test([0], [1]) == 1


def test_no_mistakes_do_not_mean_certainty():
    assert estimate(np.zeros(50), categorical=True).high == pytest.approx(1 - 0.025 ** (1 / 50))


def test_few_groups_get_the_exact_permutation_test():
    first, second = np.random.default_rng(0).random((2, 8, 3))
    expected = stats.permutation_test(
        (first.sum(1), second.sum(1)), lambda a, b: np.mean(a - b), permutation_type="samples"
    )
    assert paired_test(first.ravel(), second.ravel(), np.repeat(range(8), 3)) == pytest.approx(
        expected.pvalue
    )


def test_many_cases_agree_with_the_t_test():
    first, second = np.random.default_rng(4).normal(size=(2, 5000))
    second += np.mean(first - second) + 0.04
    assert paired_test(first, second) == pytest.approx(stats.ttest_rel(first, second).pvalue, abs=0.025)


def test_mcnemar_counts_only_disagreements():
    first, second = np.array([[1, 0]] * 9 + [[0, 1]] * 2 + [[1, 1], [0, 0]] * 50).T
    assert paired_test(first, second, categorical=True) == pytest.approx(stats.binomtest(2, 11).pvalue)
    assert paired_test(first, first, categorical=True) == 1


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_forty_methods_on_twelve_groups_are_told_apart():
    values = np.arange(40)[:, None] + np.random.default_rng(0).random((40, 12)) / 10
    assert corrected_tests(values)[np.triu_indices(40, 1)].max() < 0.05
    found, alarms = calibration.power(20, 40, 12, 3)
    assert found > 0.9
    assert alarms <= 0.15


def test_a_corrected_p_value_is_never_below_the_plain_one():
    values = np.random.default_rng(0).random((4, 10)) + np.arange(4)[:, None] / 5
    corrected = corrected_tests(values)
    for first, second in zip(*np.triu_indices(4, 1), strict=True):
        assert corrected[first, second] >= paired_test(values[first], values[second])
    assert corrected_tests(values[:2])[0, 1] == paired_test(*values[:2])


def test_a_pooled_score_is_tested_by_swapping_sums_and_weights():
    scores, unions = np.random.default_rng(0).random((2, 2, 8))
    joint = (scores * unions).sum() / unions.sum()

    def excess(one, other):  # of the first method's intersections over what the joint score gives
        parts = (unions * (scores - joint)).ravel()
        return parts[one.astype(int)].sum() - parts[other.astype(int)].sum()

    expected = stats.permutation_test(np.arange(16).reshape(2, 8), excess, permutation_type="samples")
    assert paired_test(*scores, weights=unions) == pytest.approx(expected.pvalue)


def test_intervals_and_tests_follow_the_weights():
    first, second, weights = np.tile([[1, 0], [0, 0.5], [1, 9]], 10)
    groups = np.repeat(range(10), 2)
    assert estimate(first, groups, weights=weights).high == pytest.approx(0.1)
    assert estimate(second, groups, weights=weights).low == pytest.approx(0.45)
    assert paired_test(first, second, groups, weights=[1, 2] * 10) == 1


def test_errors_that_are_fractions_get_intervals_and_tests():
    errors = np.array([1 / 3] * 2 + [0] * 98)
    assert estimate(np.zeros(100), categorical=True).high < estimate(errors, categorical=True).high < 0.06
    assert paired_test([0.5] * 50, [0.5] * 50, categorical=True) == 1
    assert paired_test([1 / 3] * 8 + [0] * 9, [2 / 3] * 8 + [0] * 9, categorical=True) == 2 / 2**8
    assert calibration.error_rate_coverage(100, 400, 0.04, seeds=3) >= 0.9
    assert calibration.false_alarms(100, 4, 200, cases=1, categorical=True, seeds=3) <= 0.09


@pytest.mark.parametrize("how", ["pooled", "pooled-by-group"])
def test_intervals_and_tests_hold_for_other_averages(how):
    assert calibration.averaged_coverage(150, 25, how) >= 0.88
    assert calibration.averaged_false_alarms(150, 4, 10, how) <= 0.085


@pytest.mark.parametrize("tests", [1, 6])
def test_the_units_needed_are_just_enough(tests):
    count = units_needed(tests)
    assert tests * paired_test(np.ones(count), np.zeros(count)) < 0.05
    assert tests * paired_test(np.ones(count - 1), np.zeros(count - 1)) >= 0.05


@pytest.mark.parametrize(("groups", "shape"), [(10, "normal"), (25, "hit or miss")])
def test_intervals_cover_the_truth(groups, shape):
    assert 0.91 <= calibration.coverage(300, groups, shape) <= 0.98


def test_intervals_that_ignore_groups_do_not():
    assert calibration.coverage(100, 25, "normal", respect_groups=False) < 0.87


def test_intervals_of_error_rates_cover_the_truth():
    assert calibration.error_rate_coverage(100, 400, 0.04) >= 0.9


def test_equal_methods_are_rarely_called_apart():
    assert 0.01 <= calibration.false_alarms(300, 4, 10) <= 0.075
    assert 0.01 <= calibration.false_alarms(150, 4, 300, cases=1, categorical=True) <= 0.085
