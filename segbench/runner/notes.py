"""What a run tells its user about the data, the disk, and what it would do."""

import shutil
from collections import Counter
from collections.abc import Sequence

from segbench.runner.feed import Feed
from segbench.runner.pairing import Pairing
from segbench.spec import counted
from segbench.tasks.base import Task

#: A run says so beforehand if its predictions may take more than this.
MANY_BYTES = 2e9


def size_warning(pairings: Sequence[Pairing]) -> list[str]:
    """From each dataset's first case, which is loaded only if the task's predictions can be large."""
    total, unknown = 0.0, False
    for feed in dict.fromkeys(pairing.feed for pairing in pairings):
        size = 1000 if feed.total is None else feed.total
        own = [pairing for pairing in pairings if pairing.feed is feed]
        count = sum(
            max(0, size * len(p.seeds) - (0 if p.force else feed.ledger.count_scores(p.entry))) for p in own
        )
        if (
            count >= 10
            and type(feed.task).prediction_bytes is not Task.prediction_bytes
            and (first := next(iter(feed.dataset.cases), None))
        ):
            total += count * feed.task.prediction_bytes(first.load())
            unknown |= feed.total is None
    if total < MANY_BYTES:
        return []
    folder = pairings[0].feed.ledger.store.folder.absolute()
    free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    return [
        f"The predictions may take up to {total / 1e9:.0f} GB{' for every 1,000 cases' if unknown else ''}, "
        "and "
        f"{free / 1e9:.0f} GB are free. Afterwards, `segbench prune --predictions` keeps just the scores."
    ]


def dataset_notes(feed: Feed, gone: int) -> list[str]:
    """How a dataset differs from what the store had, given how many of its cases are ``gone``."""
    changed, facts = Counter(feed.changed.values()), []
    if feed.old_reading:
        facts.append(f"its files were last read as {feed.old_reading}")
    if changed["inputs"]:
        facts.append(f"the inputs of {counted(changed['inputs'], 'case')} changed")
    if changed["truth"]:
        facts.append(f"the truth of {counted(changed['truth'], 'case')} changed")
    elif feed.rescored:
        facts.append("a metric is new or has changed")
    if feed.rescored:
        facts[-1] += (
            f", so {counted(feed.rescored, 'stored outcome')} {'would be' if feed.dry else 'had to be'} "
            "rescored"
        )
    if gone:
        facts.append(f"it lacks {counted(gone, 'case')} that it had")
    kept = " The earlier results stay in the store." if changed or gone else ""
    return [f"{feed.name}: {'; '.join(facts)}.{kept}"] if facts else []


def forecast(pairing: Pairing) -> str:
    """What a dry run found for one method on one dataset."""
    counts = [f"{count} to compute ({why})" for why, count in pairing.reasons.most_common()]
    counts += [f"{pairing.reused} to reuse"] if pairing.reused else []
    return f"{pairing.name} on {pairing.feed.name}: {', '.join(counts)}."
