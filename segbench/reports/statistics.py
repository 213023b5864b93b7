"""Intervals and paired tests that respect groups. ``docs/statistics.md`` explains the choices.

Every function is seeded, so equal scores give equal answers. ``groups`` has one label for each case; None,
or a single group, makes each case a unit of its own.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
RESAMPLES = 2000
#: Beyond so many units, signs are flipped in blocks. The test stays exact, and its cost stops growing.
BLOCKS = 251
#: With fewer mistakes (or successes) than this, the bootstrap of an error rate is too coarse.
FEW_EVENTS = 10
#: With fewer units than this, no bootstrap interval comes near its stated coverage.
FEW_UNITS = 5
_BATCH_VALUES = 2_000_000


@dataclass(frozen=True)
class Estimate:
    """A mean over cases and its 95 % interval, which is NaN for a single case."""

    mean: float
    low: float
    high: float


def units(groups: ArrayLike | None, cases: int) -> np.ndarray:
    """For each case, the number of the independent unit that it belongs to."""
    if groups is not None:
        codes, labels = pd.factorize(np.asarray(groups))
        if len(labels) > 1:
            return codes
    return np.arange(cases)


def estimate(values: ArrayLike, groups: ArrayLike | None = None, *, categorical: bool = False) -> Estimate:
    """The mean of one method's scores, with its interval."""
    return bootstrap([np.asarray(values)], groups, categorical=categorical)[0][0]


def bootstrap(
    values: ArrayLike, groups: ArrayLike | None = None, *, categorical: bool = False
) -> tuple[list[Estimate], np.ndarray]:
    """Each row's estimate, and the means (rows, resamples) behind it. All rows share each resample.

    The percentiles are widened as Student's t widens a normal interval, since the plain ones are too
    narrow where units are few. ``categorical`` scores are 0 or 1, and their cases are independent.
    """
    scores = np.asarray(values, float)
    unit = units(None if categorical else groups, scores.shape[1])
    sums, sizes = _totals(scores, unit), np.bincount(unit)
    count, means = len(sizes), scores.mean(axis=1)
    if count < 2:
        return [Estimate(float(mean), math.nan, math.nan) for mean in means], means[:, None]

    def resampled_means(drawn: np.ndarray, axis: int) -> np.ndarray:
        rows = drawn.reshape(-1, count).astype(int)
        places = rows + count * np.arange(len(rows))[:, None]
        weights = np.bincount(places.ravel(), minlength=rows.size).reshape(rows.shape).astype(float)
        return (sums @ weights.T / (weights @ sizes)).reshape(len(sums), *drawn.shape[:-1])

    tail = stats.norm.sf(math.sqrt(count / (count - 1)) * stats.t.isf(ALPHA / 2, count - 1))
    result = stats.bootstrap(
        (np.arange(count),),
        resampled_means,
        n_resamples=RESAMPLES,
        batch=max(1, _BATCH_VALUES // count),
        confidence_level=1 - 2 * max(tail, 1e-9),
        method="percentile",
        rng=np.random.default_rng(0),
    )
    estimates = []
    for row, mean, low, high in zip(scores, means, *result.confidence_interval, strict=True):
        if categorical and min(events := int(row.sum()), count - events) < FEW_EVENTS:
            low, high = stats.binomtest(events, count).proportion_ci(1 - ALPHA)
        estimates.append(Estimate(float(mean), float(min(low, mean)), float(max(high, mean))))
    return estimates, result.bootstrap_distribution


def paired_test(
    first: ArrayLike, second: ArrayLike, groups: ArrayLike | None = None, *, categorical: bool = False
) -> float:
    """The two-sided p-value for equal means of two methods on the same cases, without correction."""
    return float(paired_tests([np.asarray(first), np.asarray(second)], groups, categorical=categorical)[0])


def paired_tests(
    values: ArrayLike, groups: ArrayLike | None = None, *, categorical: bool = False, among: int = 1
) -> np.ndarray:
    """The p-value of every pair of rows, in the order of `numpy.triu_indices`, without correction.

    The test is exact McNemar for ``categorical`` scores, and else a permutation test that swaps the two
    methods within units. It draws enough permutations for a correction ``among`` that many tests.
    """
    scores = np.asarray(values, float)
    first, second = np.triu_indices(len(scores), 1)
    if categorical:
        only = scores @ (1 - scores).T
        wins, losses = only[first, second], only[second, first]
        return np.minimum(1, 2 * stats.binom.cdf(np.minimum(wins, losses), wins + losses, 0.5))
    sums = _totals(scores, units(groups, scores.shape[1]) % BLOCKS)
    if sums.shape[1] < 2 or not len(first):
        return np.ones(len(first))
    differences = sums[first] - sums[second]
    # Whole numbers add up exactly in any order, so equal sums compare as equal on every machine.
    differences = np.round(differences * 2.0**40 / max(np.abs(sums).max(), 1e-300))
    resamples = max(9999, math.ceil(5 * max(among, len(first)) / ALPHA))
    step = max(1, 10 * _BATCH_VALUES // resamples)
    return np.concatenate(
        [_flip_signs(differences[start : start + step], resamples) for start in range(0, len(first), step)]
    )


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down correction of a family of p-values."""
    raw = np.asarray(p_values, float)
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1)


def units_needed(tests: int) -> int:
    """The fewest units with which one of so many corrected tests can come out significant."""
    return math.floor(math.log2(2 * tests / ALPHA)) + 1


def _flip_signs(differences: np.ndarray, resamples: int) -> np.ndarray:
    count = differences.shape[1]
    return stats.permutation_test(
        (np.ones(count),),
        lambda signs, axis: np.abs(signs @ differences.T),
        permutation_type="samples",
        vectorized=True,
        n_resamples=resamples,
        batch=_BATCH_VALUES // BLOCKS,
        alternative="greater",
        rng=np.random.default_rng(0),
    ).pvalue


def _totals(scores: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(unit, row) for row in scores])
