from collections import Counter

import numpy as np
import pytest

import segbench
from segbench.datasets.base import Dataset
from segbench.datasets.benchmark import Benchmark
from segbench.runner.selection import fair_sample
from segbench.tasks.base import Case


def listed(sizes, average="case"):
    cases = [Case(str(group), str(index), None) for group, size in enumerate(sizes) for index in range(size)]
    return Dataset("matching", cases, benchmark=Benchmark(average=average))


def test_a_larger_limit_contains_a_smaller_one():
    dataset = listed([1, 7, 3, 12])
    samples = [fair_sample(dataset, limit) for limit in range(1, 25)]
    assert [len(sample) for sample in samples] == [*range(1, 24), 23]
    assert all(map(set.issubset, samples, samples[1:]))


@pytest.mark.parametrize(("groups", "size"), [(25, 4), (1, 200), (200, 1), (30, 7), (10, 100)])
@pytest.mark.parametrize("limit", [6, 10, 25, 50])
def test_a_sample_is_spread_over_groups_and_within_them(groups, size, limit):
    places = np.array(list(fair_sample(listed([size] * groups), limit)), int) + 0.5
    assert (places / [groups, size]).mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.04 + 0.6 / limit)
    assert len(set(places[:, 0])) == min(groups, limit)


@pytest.mark.parametrize(("average", "counts"), [("case", [2, 18]), ("group", [10, 10])])
def test_groups_give_as_many_cases_as_they_weigh(average, counts):
    taken = Counter(group for group, _ in fair_sample(listed([10, 90], average), 20))
    assert [taken["0"], taken["1"]] == counts


def test_a_few_cases_of_rising_occlusion_have_occlusion():
    names = {name for _, name in fair_sample(segbench.open_dataset("leaves-occlusion"), 6)}
    assert len(names) >= 4
