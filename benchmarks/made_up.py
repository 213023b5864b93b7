"""Result folders with made-up scores, for timing and testing reports without running any method."""

from dataclasses import dataclass, field

import numpy as np

from segbench.provenance.digests import digest
from segbench.store.codec import encode_array
from segbench.store.database import lock, writing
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
    prediction = {"extras": "", "array": encode_array(np.zeros(1))}
    with lock(folder), writing(folder) as store, store.transaction():
        run = store.insert("runs", {"record": {"started": "2020-01-01", "segbench": "0", "python": "3"}})
        dataset = store.insert("datasets", {"name": name, "record": {"task": task, **defaults, **record}})
        cases = []
        for index in range(size):
            row = {"dataset": dataset, "group": groups[index], "name": f"{index:03d}", "position": index}
            row |= {
                "support": groups[index],
                "inputs": digest(name, index),
                "truth": digest(index),
                "scorer": "s",
            }
            row["attributes"] = {key: values[index] for key, values in (attributes or {}).items()}
            cases.append(store.insert("cases", row | (digests or {})))
        for number, (method, entry) in enumerate(entries.items(), 1):
            about = {"kind": "user", "summary": method, "citation": method, "departures": [], "libraries": {}}
            row = {"dataset": dataset, "name": method, "key": entry.key}
            links = {
                "entry": store.insert("entries", row | {"record": about | {"parameters": entry.parameters}})
            }
            links |= {
                "run": run,
                "machine": store.machine(entry.machine),
                "batch": "",
                "protocol": entry.protocol,
            }
            for index, score in enumerate(entry.scores):
                if score is None:
                    continue
                reason = score if isinstance(score, str) else ""
                label = (
                    "" if reason or not get_task(task).categorical else "other" if score else groups[index]
                )
                row = {"case": cases[index], "status": "error" if reason else "ok", "label": label}
                row |= {"seconds": number / (100 + index % 97), "prepare_seconds": 0.0}
                row |= {"metrics": dict.fromkeys(metrics, miss if reason else float(score))}
                outcome = store.insert("outcomes", links | row | {"reason": reason, "traceback": reason})
                if not reason:
                    store.insert("predictions", {"outcome": outcome, **prediction})
                if picture and (image := picture(method, index)):
                    store.insert("pictures", {"outcome": outcome, "image": image})
    return folder
