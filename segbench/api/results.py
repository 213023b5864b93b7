"""``segbench.load_results`` and ``segbench.results``."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import marked
from segbench.reports.averages import average, detailed, leading_metric
from segbench.reports.history import Inventory
from segbench.reports.notebook import RankedResults
from segbench.reports.render.tables import format_score
from segbench.store.database import Row, reading
from segbench.store.entries import read_entries
from segbench.store.packing import unpacked
from segbench.store.results import read_results
from segbench.store.upkeep import holdings, stored_bytes

_COLUMNS = "dataset method version seed state cases failed metric score printed scores predictions bytes date"


def load_results(folder: str | os.PathLike[str]) -> RankedResults:
    """Each name's newest version in a result folder, published ones included. No code from it runs."""
    path = Path(folder).expanduser()
    with unpacked(path) as place, reading(place) as store:
        return replace(RankedResults(**vars(read_results(store))), folder=path)


def results(folder: str | os.PathLike[str] = "results") -> Inventory:
    """What a result folder holds: every version and seed with its score and size, and the failures."""
    path = Path(folder).expanduser()
    with unpacked(path) as place, reading(place) as store:
        held, shown = holdings(store), read_results(store)
        entries = read_entries(store, {row["id"] for row in held})
        # Results hold one version of each name, so they are read in layers.
        layers: list[dict[tuple[str, str], Row]] = []
        for row in held:
            key, record = (row["dataset"], row["method"]), entries[row["id"]].record
            newest = shown.methods.get(key)
            state = "older version" if not newest or newest.version != record.version else "shown"
            if state == "shown" and newest:
                state = (
                    "other seed"
                    if row["seed"] not in newest.seeds
                    else f"outdated: {newest.outdated}"
                    if newest.outdated
                    else state
                )
            row |= {
                "version": record.version,
                "state": state,
                "cases": 0,
                "failed": 0,
                "metric": "",
                "score": np.nan,
                "printed": "",
            }
            if all(key in layer for layer in layers):
                layers.append({})
            next(layer for layer in layers if key not in layer)[key] = row
        for layer in layers:
            found = read_results(store, {row["id"]: [row["seed"]] for row in layer.values()})
            for key, rows in detailed(found).groupby(["dataset", "method"]):
                layer[key] |= {"cases": len(rows), "failed": int((rows["status"] != "ok").sum())}
                if metric := leading_metric(found.datasets[key[0]], rows):
                    score = average(rows, metric, found.datasets[key[0]].benchmark.average)
                    layer[key] |= {
                        "metric": metric.title,
                        "score": score,
                        "printed": format_score(score, metric),
                    }
        titles = {row["dataset"]: row["dataset"] for row in held}
        for name, dataset in shown.datasets.items():
            cases = max(row["cases"] for row in held if row["dataset"] == name)
            titles[name] = marked(name, dataset.benchmark.marks(cases, dataset.size))
        return Inventory(
            path, stored_bytes(store), pd.DataFrame(held, columns=_COLUMNS.split()), shown.failures, titles
        )
