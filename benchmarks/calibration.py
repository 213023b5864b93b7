"""Measures intervals' coverage, and tests' false alarms and power: ``python -m benchmarks.calibration``."""

import numpy as np
import pandas as pd
from scipy import stats

from segbench.reports.averages import DESCRIPTIONS, average, weights
from segbench.reports.statistics import ALPHA, corrected_tests, estimate
from segbench.tasks.base import Metric

WEIGHED = Metric("score", "Score", higher_is_better=True, weight="union")
#: Scores from a standard normal value, and their true mean.
SHAPES = {
    "normal": (lambda z: z, 0.0),
    "skewed": (lambda z: np.exp(0.6 * z), float(np.exp(0.18))),
    "hit or miss": (lambda z: 0.95 * (z > -0.5244), 0.95 * 0.7),
}


def grouped(rng, methods, groups, cases):
    """Standard normal values, half of whose variance is shared within a group, and their groups."""
    shared = np.repeat(rng.standard_normal((methods, groups)), cases, axis=1)
    values = (shared + rng.standard_normal(shared.shape)) / np.sqrt(2)
    return values, np.repeat(np.arange(groups), cases)


def coverage(trials, groups, shape, *, cases=4, respect_groups=True):
    """The share of intervals that hold the true mean."""
    transform, truth = SHAPES[shape]
    values, labels = grouped(np.random.default_rng(1), trials, groups, cases)
    scores = [estimate(transform(row), labels if respect_groups else None) for row in values]
    return np.mean([score.low <= truth <= score.high for score in scores])


def averaged_coverage(trials, groups, how):
    """The same for each way of averaging, on groups of 1 to 7 cases whose weights differ."""
    rng = np.random.default_rng(4)
    truth = average(uneven(rng, 200_000)[0], WEIGHED, how)
    hits = 0
    for _ in range(trials):
        (rows,) = uneven(rng, groups)
        score = estimate(rows["score"], rows["group"], weights=weights(rows, WEIGHED, how))
        hits += score.low <= truth <= score.high
    return hits / trials


def uneven(rng, groups, methods=1):
    """Rows of equally good methods. As with Jaccard and the union, each method has weights of its own."""
    group = np.repeat(np.arange(groups), rng.integers(1, 8, groups))
    size = np.exp(0.5 * rng.standard_normal(groups))[group]
    tables = []
    for _ in range(methods):
        z = (rng.standard_normal(groups)[group] + rng.standard_normal(len(group))) / np.sqrt(2)
        score = 1 / (1 + np.exp(-1 - z - np.log(size)))
        tables.append(pd.DataFrame({"group": group, "score": score, "union": size * (2 - score)}))
    return tables


def averaged_false_alarms(trials, methods, groups, how):
    rng, alarms = np.random.default_rng(5), 0
    for _ in range(trials):
        tables = uneven(rng, groups, methods)
        values, shares = [rows["score"] for rows in tables], [weights(rows, WEIGHED, how) for rows in tables]
        alarms += corrected_tests(values, tables[0]["group"], weights=shares).min() < ALPHA
    return alarms / trials


def error_rate_coverage(trials, cases, rate, seeds=1):
    """The same for a classifier's error rate. A hard case is wrong under half of several seeds."""
    rng = np.random.default_rng(2)
    chance = 1 if seeds == 1 else 0.5
    hard = rng.random((trials, cases)) < rate / chance
    scores = [estimate(row, categorical=True) for row in rng.binomial(seeds, hard * chance) / seeds]
    return np.mean([score.low <= rate <= score.high for score in scores])


def false_alarms(trials, methods, groups, *, cases=4, categorical=False, seeds=1):
    """The share of leaderboards of equally good methods on which any pair is called apart."""
    rng, alarms = np.random.default_rng(3), 0
    for _ in range(trials):
        values, labels = grouped(rng, methods, groups, cases)
        if categorical:
            scores = rng.binomial(seeds, stats.norm.cdf(2 * values - 3)) / seeds
        else:
            scores = SHAPES["skewed"][0](values)
        alarms += corrected_tests(scores, labels, categorical=categorical).min() < ALPHA
    return alarms / trials


def power(trials, methods, groups, lead):
    """Half of the methods lead by so many standard deviations of a case.

    Returns the share of the truly different pairs that are called apart, and the share of leaderboards on
    which an equal pair is.
    """
    rng, found, alarms = np.random.default_rng(6), 0, 0
    ahead = np.arange(methods) % 2
    different = ahead[:, None] != ahead
    for _ in range(trials):
        values, labels = grouped(rng, methods, groups, 4)
        apart = corrected_tests(values + lead * ahead[:, None], labels) < ALPHA
        found += apart[different].mean()
        alarms += apart[~different].any()
    return found / trials, alarms / trials


def table(headings, rows):
    print(f"\n| {' | '.join(headings)} |\n|{' ---: |' * len(headings)}")
    for name, *shares in rows:
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def main(trials=1000):
    table(["Groups", *SHAPES], ([n, *(coverage(trials, n, s) for s in SHAPES)] for n in (3, 5, 10, 25, 100)))
    print(f"\n25 groups, ignored: {coverage(trials, 25, 'normal', respect_groups=False):.1%}")
    table(
        ["Average", "Coverage, 10 groups", "25 groups", "False alarms, 6 methods on 12 groups"],
        (
            [
                how,
                *(averaged_coverage(trials, n, how) for n in (10, 25)),
                averaged_false_alarms(trials, 6, 12, how),
            ]
            for how in DESCRIPTIONS
        ),
    )
    table(
        ["Errors", "Coverage, one seed", "Mean of 3 seeds"],
        (
            [f"{rate:.0%} of {cases}", *(error_rate_coverage(trials, cases, rate, seeds) for seeds in (1, 3))]
            for cases, rate in ((50, 0.02), (600, 0.03))
        ),
    )
    sizes = ((2, 25), (6, 25), (10, 6), (40, 12))
    rows = [[f"{m} methods, {n} groups", false_alarms(trials, m, n)] for m, n in sizes]
    rows += [
        [
            f"6 classifiers, 500 cases, seeds={seeds}",
            false_alarms(trials, 6, 500, cases=1, categorical=True, seeds=seeds),
        ]
        for seeds in (1, 3)
    ]
    table(["Equal methods", "False alarms"], rows)
    table(
        ["Methods on 12 groups", "Found, lead of 1.5", "False alarms", "Found, lead of 3", "False alarms"],
        ([m, *power(trials, m, 12, 1.5), *power(trials, m, 12, 3)] for m in (2, 10, 40)),
    )


if __name__ == "__main__":
    main()
