"""Measures the intervals' coverage and the tests' false alarms: ``python -m benchmarks.calibration``."""

import numpy as np

from segbench.reports.statistics import ALPHA, estimate, holm, paired_tests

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


def error_rate_coverage(trials, cases, rate):
    """The same for the error rate of a classifier."""
    errors = np.random.default_rng(2).random((trials, cases)) < rate
    scores = [estimate(row, categorical=True) for row in errors]
    return np.mean([score.low <= rate <= score.high for score in scores])


def false_alarms(trials, methods, groups, *, cases=4, categorical=False, respect_groups=True):
    """The share of leaderboards of equally good methods on which any pair is called apart."""
    rng, alarms = np.random.default_rng(3), 0
    for _ in range(trials):
        values, labels = grouped(rng, methods, groups, cases)
        scores = values > 1.3 if categorical else SHAPES["skewed"][0](values)
        p_values = paired_tests(scores, labels if respect_groups else None, categorical=categorical)
        alarms += holm(p_values).min() < ALPHA
    return alarms / trials


def main(trials=1000):
    print(f"| Groups | {' | '.join(SHAPES)} |\n| ---: |{' ---: |' * len(SHAPES)}")
    for groups in (3, 5, 10, 25, 100):
        print(f"| {groups} | {' | '.join(f'{coverage(trials, groups, shape):.1%}' for shape in SHAPES)} |")
    print(f"\n25 groups, ignored: {coverage(trials, 25, 'normal', respect_groups=False):.1%}")
    for cases, rate in ((50, 0.02), (600, 0.03)):
        print(f"{rate:.0%} errors in {cases} cases: {error_rate_coverage(trials, cases, rate):.1%}")
    print("\n| False alarms | Rate |\n| :--- | ---: |")
    for name, rate in {
        "2 methods, 25 groups": false_alarms(trials, 2, 25),
        "6 methods, 25 groups": false_alarms(trials, 6, 25),
        "6 classifiers, 2000 cases": false_alarms(trials, 6, 2000, cases=1, categorical=True),
    }.items():
        print(f"| {name} | {rate:.1%} |")


if __name__ == "__main__":
    main()
