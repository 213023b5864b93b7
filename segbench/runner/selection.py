"""Which of a dataset's cases a run takes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from segbench.datasets.base import Dataset
from segbench.errors import InputError, unknown
from segbench.runner.feed import Feed, Key


def round_robin(dataset: Dataset, limit: int) -> set[Key]:
    """The first case of each group, then the second of each, and so on."""
    seen: Counter[str] = Counter()
    ranked = []
    for position, case in enumerate(dataset.cases):
        ranked.append((seen[case.group], position, case.group, case.name))
        seen[case.group] += 1
    return {(group, name) for _, _, group, name in sorted(ranked)[:limit]}


def named_cases(datasets: Sequence[Dataset], names: Sequence[str]) -> list[set[Key]]:
    """For each dataset, the cases that are named as ``GROUP/CASE``, or just ``CASE``."""
    spellings: list[dict[str, set[Key]]] = []
    for dataset in datasets:
        spellings.append({})
        for case in dataset.cases:
            for text in (f"{case.group}/{case.name}", case.name):
                spellings[-1].setdefault(text, set()).add((case.group, case.name))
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
    return [{key for name in names for key in known.get(name, ())} for known in spellings]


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
