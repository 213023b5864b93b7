"""Which of a dataset's cases a run takes."""

import math
from collections.abc import Iterable, Sequence

from segbench.datasets.base import Dataset
from segbench.errors import InputError, unknown
from segbench.runner.feed import Feed, Key

# Multiples of these, modulo 1, are spread evenly however many are taken, and independently of each other.
_STEP, _TURN = (math.sqrt(5) - 1) / 2, math.sqrt(2) - 1


def fair_sample(dataset: Dataset, limit: int) -> set[Key]:
    """The (group, name) of ``limit`` cases. They are always the same, and a larger limit has them too.

    Each group gives one case, and then as many as it weighs in the dataset's average. Datasets often run
    from easy to hard, so the groups that come first are spread over the dataset, the cases that come first
    are spread over their group, and each group starts at another place.
    """
    groups: dict[str, list[str]] = {}
    for case in dataset.cases:
        groups.setdefault(case.group, []).append(case.name)
    equal = dataset.benchmark.average.endswith("group")
    turns = [
        (taken if equal else taken / len(groups[group]), place, group, name)
        for place, group in enumerate(_spread(list(groups), 0.5))
        for taken, name in enumerate(_spread(groups[group], (0.5 + place * _TURN) % 1))
    ]
    return {(group, name) for _, _, group, name in sorted(turns)[:limit]}


def _spread(items: list[str], start: float) -> list[str]:
    """In an order whose every beginning is spread over the list. The first lies at ``start``, from 0 to 1."""
    first = int(start * len(items))
    return [
        items[index] for index in sorted(range(len(items)), key=lambda index: (index - first) * _STEP % 1)
    ]


def named_cases(datasets: Sequence[Dataset], names: Sequence[str]) -> list[set[Key]]:
    """For each dataset, the cases that are named as ``GROUP/CASE``, or just ``CASE``."""
    listed = [[(case.group, case.name) for case in dataset.cases] for dataset in datasets]
    return list(map(set, find_cases(listed, names)))


def find_cases(listed: Sequence[Sequence[Key]], names: Sequence[str]) -> list[list[Key]]:
    """Those of each list's cases that are named, in the order of the names."""
    spellings: list[dict[str, list[Key]]] = []
    for cases in listed:
        spellings.append({})
        for group, case in cases:
            for text in (f"{group}/{case}", case):
                spellings[-1].setdefault(text, []).append((group, case))
    for name in names:
        if not any(name in known for known in spellings):
            full = [
                text
                for known in spellings
                for text, keys in known.items()
                if text not in {n for _, n in keys}
            ]
            error = str(unknown("case", name, full[:10_000])).partition(" Choose from:")[0]
            raise InputError(f"{error} A case is written like {full[0]}." if full else error)
    return [list(dict.fromkeys(key for name in names for key in known.get(name, ()))) for known in spellings]


def worst_cases(feed: Feed, methods: Iterable[str], count: int) -> set[Key]:
    """Each method's worst cases as it last ran them, failures first."""
    by_name = {metric.name: metric for metric in feed.scorer.metrics}
    metrics = [by_name[name] for name in feed.dataset.benchmark.metrics] or feed.scorer.metrics
    chosen: set[Key] = set()
    for method in methods:
        rows = feed.ledger.latest_values(method)
        metric = next((m for m in metrics if any(m.name in values for *_, values in rows)), metrics[0])
        sign = 1 if metric.higher_is_better else -1
        rows.sort(key=lambda row: (not row[2], metric.name not in row[3], sign * row[3].get(metric.name, 0)))
        chosen |= {(group, name) for group, name, _, _ in rows[:count]}
    if not chosen:
        raise InputError(
            f"{feed.name} has no results of these methods yet, so there are no worst cases. Run them first."
        )
    return chosen
