"""Shows a table of paired tests as letters, which two methods share exactly if they are tied."""

from itertools import groupby
from string import ascii_lowercase

import numpy as np


def letters(tied: np.ndarray) -> list[str]:
    """Each method's letters, given which pairs are tied. "c-f" stands for c, d, e and f.

    A letter is a set of methods that are all tied with each other, grown from a pair that has none yet.
    """
    count = len(tied)
    tied = tied | np.eye(count, dtype=bool)
    covered, cliques = np.zeros_like(tied), []
    while len(open_pairs := np.argwhere(tied & ~covered)):
        members = list(open_pairs[0])
        for other in range(count):
            if tied[other, members].all():
                members.append(other)
        covered[np.ix_(members, members)] = True
        cliques.append(set(members))
    cliques.sort(key=sorted)
    between = "" if len(cliques) <= len(ascii_lowercase) else ","
    return [
        _spelled([number for number, clique in enumerate(cliques) if method in clique], between)
        for method in range(count)
    ]


def _spelled(numbers: list[int], between: str) -> str:
    parts = []
    for _, neighbours in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [_letter(number) for _, number in neighbours]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 3 else run
    return between.join(parts)


def _letter(number: int) -> str:
    """After z comes aa."""
    rounds, place = divmod(number, len(ascii_lowercase))
    return (_letter(rounds - 1) if rounds else "") + ascii_lowercase[place]
