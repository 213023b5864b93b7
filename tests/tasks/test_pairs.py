from collections import Counter

import pytest

from segbench.tasks.pairs import random_pairs


@pytest.mark.parametrize(
    ("size", "count"), [(0, 3), (1, 3), (2, 1), (2, 9), (5, 5), (5, 13), (5, 99), (40, 15)]
)
def test_pairs_differ_and_share_the_targets_out(size, count):
    pairs = random_pairs(size, count, seed=0, group="cat")
    assert len(set(pairs)) == len(pairs) == min(count, size * (size - 1))
    assert all(0 <= example < size and example != target for example, target in pairs)
    turns = Counter(target for _, target in pairs)
    assert all(len(pairs) // size <= turns[target] <= len(pairs) // size + 1 for target in range(size))


def test_pairs_depend_on_seed_and_class_and_grow_with_the_count():
    pairs = random_pairs(30, 15, seed=0, group="cat")
    assert pairs == random_pairs(30, 15, seed=0, group="cat")
    assert random_pairs(30, 15, seed=1, group="cat") != pairs != random_pairs(30, 15, seed=0, group="dog")
    assert set(pairs) < set(random_pairs(30, 50, seed=0, group="cat"))
