"""Intervals and paired tests that respect groups. ``docs/statistics.md`` explains the choices.

Every function is seeded, so equal scores give equal answers. ``groups`` has one label for each case; None,
or a single group, makes each case a unit of its own. So does ``categorical``, under which groups are classes.
With ``weights``, which are shaped like the values, a method's score is the weighted mean of its values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
RESAMPLES = 2000
PERMUTATIONS = 10_000
#: Beyond so many units, signs are flipped in blocks. The test stays valid, and its cost stops growing.
BLOCKS = 1009
#: With fewer mistakes (or successes) than this, the bootstrap of an error rate is too coarse.
FEW_EVENTS = 10
#: With fewer units than this, no bootstrap interval comes near its stated coverage.
FEW_UNITS = 5
_BATCH_VALUES = 2_000_000


@dataclass(frozen=True)
class Estimate:
    """An average and its 95 % interval, which is NaN for a single case."""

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


def estimate(
    values: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike = 1, categorical: bool = False
) -> Estimate:
    """One method's score, with its interval."""
    return bootstrap([np.asarray(values)], groups, weights=weights, categorical=categorical)[0][0]


def bootstrap(
    values: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike = 1, categorical: bool = False
) -> tuple[list[Estimate], np.ndarray]:
    """Each row's estimate, and the scores (rows, resamples) behind it. All rows share each resample.

    The percentiles are widened as Student's t widens a normal interval, since the plain ones are too
    narrow where units are few.
    """
    scores = np.asarray(values, float)
    shares = np.broadcast_to(np.asarray(weights, float), scores.shape)
    sums, sizes = _totals(scores, shares, None if categorical else groups)
    count, means = sums.shape[1], sums.sum(axis=1) / sizes.sum(axis=1)
    if count < 2:
        return [Estimate(float(mean), math.nan, math.nan) for mean in means], means[:, None]

    def resampled_means(drawn: np.ndarray, axis: int) -> np.ndarray:
        rows = drawn.reshape(-1, count).astype(int)
        places = rows + count * np.arange(len(rows))[:, None]
        times = np.bincount(places.ravel(), minlength=rows.size).reshape(rows.shape).T.astype(float)
        below = sizes @ times
        found = np.divide(sums @ times, below, out=np.tile(means[:, None], len(rows)), where=below > 0)
        return found.reshape(len(sums), *drawn.shape[:-1])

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
    for row, share, mean, low, high in zip(scores, shares, means, *result.confidence_interval, strict=True):
        trials = share.sum() ** 2 / (share**2).sum()  # so many equal cases would tell as much
        if categorical and row.min() >= 0 and row.max() <= 1 and trials * min(mean, 1 - mean) < FEW_EVENTS:
            low, high = _clopper_pearson(trials * mean, trials)
        estimates.append(Estimate(float(mean), float(min(low, mean)), float(max(high, mean))))
    return estimates, result.bootstrap_distribution


def paired_test(
    first: ArrayLike,
    second: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    weights: ArrayLike = 1,
    categorical: bool = False,
    among: int = 1,
) -> float:
    """The two-sided p-value for equal scores of two methods on the same cases, without correction.

    It is that of a permutation test that swaps the methods within units, and draws enough permutations for
    a correction ``among`` that many tests. Where all differences are of one size, as between classifiers,
    it is computed exactly, and is McNemar's.
    """
    (differences,) = unit_differences([np.asarray(first), np.asarray(second)], groups, weights, categorical)
    changes = differences[differences != 0]
    if len(changes) and np.allclose(np.abs(changes), abs(changes[0]), rtol=1e-9, atol=0):
        return float(stats.binomtest(int((changes > 0).sum()), len(changes)).pvalue)
    return float(_max_t(differences[None], max(PERMUTATIONS, math.ceil(5 * among / ALPHA)))[0])


def corrected_tests(
    values: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike = 1, categorical: bool = False
) -> np.ndarray:
    """The p-value of every pair of rows, as a symmetric matrix, corrected for all pairs by max-T."""
    count = len(np.asarray(values))
    p_values = np.ones((count, count))
    if count > 1:
        differences = unit_differences(values, groups, weights, categorical, BLOCKS)
        p_values[np.triu_indices(count, 1)] = _max_t(differences, PERMUTATIONS)
    return np.minimum(p_values, p_values.T)


def unit_differences(
    values: ArrayLike, groups: ArrayLike | None, weights: ArrayLike, categorical: bool, most: int = 0
) -> np.ndarray:
    """For each pair of rows, each unit's part in their difference. Swapping the two there turns its sign.

    Weights may differ between methods, as unions do, so each total is taken relative to the pair's joint
    score, which no swap changes. Units on which all agree are left out, and the rest are joined into
    ``most`` blocks.
    """
    scores = np.asarray(values, float)
    shares = np.broadcast_to(np.asarray(weights, float), scores.shape)
    sums, sizes = _totals(scores, shares, None if categorical else groups)
    first, second = np.triu_indices(len(scores), 1)
    above, below = sums.sum(axis=1), sizes.sum(axis=1)
    joint = (above[first] + above[second]) / (below[first] + below[second])
    telling = np.ptp(sums, axis=0) + np.ptp(sizes, axis=0) > 0
    sums, sizes = (_in_blocks(totals[:, telling], most) for totals in (sums, sizes))
    differences = sums[first] - sums[second] - joint[:, None] * (sizes[first] - sizes[second])
    rounding = 1e-12 * (np.abs(sums[first]) + np.abs(sums[second]) + np.abs(joint[:, None]) * sizes[first])
    return np.where(np.abs(differences) > rounding, differences, 0)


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


def _max_t(differences: np.ndarray, permutations: int) -> np.ndarray:
    """Westfall and Young's step-down p-values for rows that sum to 0, over sign flips that all rows share.

    Each row's standardised sum is held against the largest among itself and the weaker rows.
    """
    differences = _in_blocks(differences[:, differences.any(axis=0)], BLOCKS)
    lengths = np.linalg.norm(differences, axis=1, keepdims=True)
    if not lengths.any():
        return np.ones(len(differences))
    directions = differences / np.where(lengths > 0, lengths, 1)
    observed = np.abs(directions.sum(axis=1))
    order = np.argsort(observed, kind="stable")
    directions, reached, drawn = directions[order], np.zeros(len(order)), 0
    for signs in _signs(directions.shape[1], permutations, max(1, _BATCH_VALUES // max(directions.shape))):
        largest = np.maximum.accumulate(np.abs(signs @ directions.T), axis=1)
        reached += (largest >= observed[order] - 1e-9).sum(axis=0)
        drawn += len(signs)
    p_values = np.empty(len(order))
    p_values[order] = np.maximum.accumulate(reached[::-1] / drawn)[::-1]
    return p_values


def _signs(count: int, most: int, batch: int) -> Iterator[np.ndarray]:
    """Batches of sign vectors: all but their negatives if they are few, else random ones and the identity."""
    if 2 ** (count - 1) <= most:
        for start in range(0, 2 ** (count - 1), batch):
            numbers = np.arange(start, min(start + batch, 2 ** (count - 1)))
            yield 1.0 - 2 * (numbers[:, None] >> np.arange(count) & 1)
        return
    yield np.ones((1, count))
    random = np.random.default_rng(0)
    for start in range(1, most, batch):
        yield np.where(random.random((min(batch, most - start), count), np.float32) < 0.5, 1.0, -1.0)


def _clopper_pearson(events: float, trials: float) -> tuple[float, float]:
    """The exact binomial interval. It holds for fractions too, which vary less than zeros and ones do."""
    return (
        stats.beta.ppf(ALPHA / 2, events, trials - events + 1) if events > 0 else 0.0,
        stats.beta.isf(ALPHA / 2, events + 1, trials - events) if events < trials else 1.0,
    )


def _totals(
    scores: np.ndarray, shares: np.ndarray, groups: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each row and unit, the weighted sum of its scores, and the sum of its weights."""
    unit = units(groups, scores.shape[1])
    return _summed(scores * shares, unit), _summed(shares, unit)


def _in_blocks(rows: np.ndarray, most: int) -> np.ndarray:
    return _summed(rows, np.arange(rows.shape[1]) % most) if 0 < most < rows.shape[1] else rows


def _summed(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(labels, row) for row in rows])
