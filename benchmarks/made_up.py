"""Result folders with made-up scores, for timing and testing reports without running any method."""

from dataclasses import asdict, dataclass, field

import numpy as np

from segbench.provenance.digests import digest
from segbench.store.codec import encode_array
from segbench.store.database import writing
from segbench.store.ledger import add_array
from segbench.store.locks import lock
from segbench.store.records import metric_versions
from segbench.tasks import get_task


@dataclass
class Entry:
    """A method's score for each case: None where it did not run, and text (the reason) where it failed."""

    scores: list
    key: str = "key"
    machine: str = "desk"
    protocol: str = ""
    parameters: dict = field(default_factory=dict)


def add_dataset(
    folder,
    methods,
    *,
    name="toy",
    task="segmentation",
    groups=None,
    attributes=None,
    metrics=None,
    digests=None,
    picture=None,
    **record,
):
    """Add a dataset, given each method's `Entry` or plain scores. Every metric gets the same score.

    By default each two cases form a group. ``picture(method, index)`` gives an outcome's picture, or None.
    """
    entries = {key: item if isinstance(item, Entry) else Entry(list(item)) for key, item in methods.items()}
    size = max(len(entry.scores) for entry in entries.values())
    groups = groups or [f"g{index // 2}" for index in range(size)]
    metrics = metrics or [metric.name for metric in get_task(task).metrics]
    miss = float(not get_task(task).ranked_by.higher_is_better)
    defaults = {"version": "1", "generated": True, "note": "", "paper": False, "origin": "", "size": size}
    defaults["metrics"] = list(map(asdict, get_task(task).metrics))
    with lock(folder), writing(folder) as store, store.transaction():
        prediction = {"extras": "", "array": add_array(store, "zero", encode_array(np.zeros(1)))}
        scorer = store.intern("scorers", metric_versions(get_task(task).metrics))
        run = store.insert("runs", {"record": {"started": "2020-01-01", "segbench": "0", "python": "3"}})
        dataset = store.insert("datasets", {"name": name, "record": {"task": task, **defaults, **record}})
        cases = []
        for index in range(size):
            row = {"dataset": dataset, "group": groups[index], "name": f"{index:03d}", "position": index}
            row |= {
                "support": groups[index],
                "inputs": digest(name, index),
                "truth": digest(index),
                "current": 1,
            }
            row["attributes"] = {key: values[index] for key, values in (attributes or {}).items()}
            cases.append(store.insert("cases", row | (digests or {})))
        for number, (method, entry) in enumerate(entries.items(), 1):
            about = {"kind": "user", "summary": method, "citation": method, "departures": [], "libraries": {}}
            version = store.insert("versions", {"key": entry.key, "code": entry.key})
            row = {"dataset": dataset, "name": method, "version": version, "used": version}
            home = store.insert("entries", row | {"record": about | {"parameters": entry.parameters}})
            links = {
                "version": version,
                "reads": 0,
                "inputs": "",
                "seed": 0,
                "batch": "",
                "run": run,
                "output": "",
            }
            links |= {"machine": store.intern("machines", entry.machine), "protocol": entry.protocol}
            for index, score in enumerate(entry.scores):
                if score is None:
                    continue
                reason = score if isinstance(score, str) else ""
                label = (
                    "" if reason or not get_task(task).categorical else "other" if score else groups[index]
                )
                row = {"status": "error" if reason else "ok", "label": label}
                row |= {"seconds": number / (100 + index % 97), "prepare_seconds": 0.0}
                outcome = store.insert("outcomes", links | row | {"reason": reason, "traceback": reason})
                row = {"case": cases[index], "entry": home, "seed": 0, "outcome": outcome, "scorer": scorer}
                values = dict.fromkeys(metrics, miss if reason else float(score))
                scored = store.insert("scores", row | {"metrics": values})
                if not reason:
                    store.insert("predictions", {"outcome": outcome, **prediction})
                if picture and (image := picture(method, index)):
                    store.insert("pictures", {"score": scored, "image": image})
    return folder
