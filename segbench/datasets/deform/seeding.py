"""What the two generators share: their options and their random streams."""

import numpy as np

from segbench.errors import InputError

SIZES = range(32, 4097)


def check_options(name: str, size: int, seed: int) -> None:
    """Refuse a size or a seed that is out of range."""
    if size not in SIZES:
        raise InputError(f"{name}: size must be from {SIZES[0]} to {SIZES[-1]}, not {size}.")
    if seed < 0:
        raise InputError(f"{name}: seed must not be negative, but is {seed}.")


def generator(*key: str | int) -> np.random.Generator:
    """The random stream that belongs to a key, and to nothing else."""
    return np.random.default_rng(list("/".join(map(str, key)).encode()))
