"""Seeded random pairs of an example and a target within a class."""

from hashlib import sha256

import numpy as np


def random_pairs(size: int, count: int, *, seed: int, group: str) -> list[tuple[int, int]]:
    """``count`` different (example, target) pairs among ``size`` pictures, or all that there are.

    No picture is its own example, and each is the target once before any is again. A class's pairs depend
    on its name and the seed, not on the other classes, and a larger ``count`` keeps those of a smaller.
    They are sorted, so that pairs with one example are adjacent.
    """
    # RandomState, unlike a Generator, gives the same numbers in every NumPy version.
    random = np.random.RandomState(np.frombuffer(sha256(f"{seed}/{group}".encode()).digest(), "<u4"))
    targets = random.permutation(size).tolist()
    count = min(count, size * (size - 1))
    pairs: set[tuple[int, int]] = set()
    while len(pairs) < count:
        target = targets[len(pairs) % size]
        pairs.add(((target + random.randint(1, size)) % size, target))
    return sorted(pairs)
