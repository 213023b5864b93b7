"""What the two generators share: their options and their random streams."""

import numpy as np

from segbench.ranges import check_whole


def check_options(size: int, seed: int) -> None:
    """Refuse a size or a seed that is out of range."""
    check_whole("size", size, 32, 4096)
    check_whole("seed", seed, 0)


def generator(*key: str | int) -> np.random.Generator:
    """The random stream that belongs to a key, and to nothing else."""
    return np.random.default_rng(list("/".join(map(str, key)).encode()))
