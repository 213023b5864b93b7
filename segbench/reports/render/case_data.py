"""The data behind a dataset's pages of cases, as a script: a page from a folder may not fetch JSON."""

import json
from typing import Any

import numpy as np
import pandas as pd

from segbench.reports.averages import known_metrics
from segbench.reports.boards import Board, Standing
from segbench.reports.render.escaping import shortened
from segbench.reports.render.gallery import Key, last_lines
from segbench.reports.render.sections import Section
from segbench.reports.render.tables import scale
from segbench.reports.statistics import ALPHA
from segbench.runner.gallery import evenly
from segbench.store.results import COLUMNS
from segbench.tasks.base import Metric

#: The most cases that a page lists, and the most numbers that it holds: one a case, method and metric.
MAX_CASES, MAX_VALUES = 10_000, 150_000
#: The most attributes of a case, and failures of a method whose reason and output are given.
MAX_ATTRIBUTES, MAX_REASONS = 30, 100
_KEY = ["group", "case"]


class CaseData:
    """The cases that are listed: all or, of a large dataset, the pictured, the worst and an even sample.

    Attributes
    ----------
    total : how many cases any method ran on.
    listed : the numbers of those that are listed.
    metrics : as many of the board's as fit.
    attributes : those that vary among the listed cases.
    """

    def __init__(self, section: Section, columns: pd.Index) -> None:
        """``columns`` are those of the scores, among which are the cases' attributes."""
        self._section, board = section, section.board
        taken = (*COLUMNS, *known_metrics(board.record))
        rows = pd.concat([item.rows[_KEY] for item in board.standings])
        self._numbers = rows.groupby(_KEY, sort=False).ngroup()
        self._keys = rows.drop_duplicates()
        self.total = len(self._keys)
        self._losses = np.array([self._loss(item) for item in board.standings])
        self.listed = self._choose(int(np.clip(MAX_VALUES // len(board.standings), 100, MAX_CASES)))
        self.metrics = board.metrics[: max(1, MAX_VALUES // (len(self.listed) * len(board.standings)))]
        self.attributes = self._varying([name for name in columns if name not in taken])

    def script(self) -> str:
        """Users' text is only ever a string's value in it, never a key."""
        board, gallery = self._section.board, self._section.gallery
        cases = self._keys.iloc[self.listed]
        keys: list[Key] = list(zip(cases["group"], cases["case"], strict=True))
        data = {
            "alpha": ALPHA,
            "categorical": board.task.categorical,
            "groups": cases["group"].tolist(),
            "names": cases["case"].tolist(),
            "pictures": {n: gallery.cases[key].source for n, key in enumerate(keys) if key in gallery.cases},
            "attributes": self.attributes,
            "metrics": [
                {"name": m.name, "title": m.title, "digits": m.digits, "higher": m.higher_is_better}
                for m in self.metrics
            ],
            "methods": [self._method(item, index) for index, item in enumerate(board.standings)],
        }
        return f"const CASES = {json.dumps(data, separators=(',', ':'), allow_nan=False)};\n"

    def _loss(self, item: Standing) -> np.ndarray:
        """On each of all the cases: NaN without a score, and infinite for a failure."""
        metric, losses = self._section.board.metric, np.full(self.total, np.nan)
        if metric.name in item.rows:
            own = metric.as_loss(item.rows[metric.name])
            losses[self._numbers[item.rows.index]] = own.mask(item.rows["status"] != "ok", np.inf)
        return losses

    def _choose(self, most: int) -> np.ndarray:
        if self.total <= most:
            return np.arange(self.total)
        gallery = self._section.gallery
        needed = self._numbers[[*gallery.outputs, *(row for own in gallery.worst.values() for row in own)]]
        examples = [failure.first for own in self._section.failures.values() for failure in own]
        firsts = np.flatnonzero(pd.MultiIndex.from_frame(self._keys).isin(examples)) if examples else needed
        worst = np.argsort(-self._losses, kind="stable")[:, : most // 4 // len(self._losses)]
        chosen = np.unique(np.concatenate([needed, firsts, worst.ravel()]))
        return np.union1d(chosen, evenly(max(0, most - len(chosen)), self.total))

    def _varying(self, names: list[str]) -> list[dict[str, Any]]:
        """Each is all numbers or all text."""
        rows = self._keys.index[self.listed]
        parts = [item.rows.loc[item.rows.index.isin(rows), names] for item in self._section.board.standings]
        found = []
        for name, column in pd.concat(parts).loc[rows].infer_objects().items():
            if column.nunique(dropna=False) > 1:
                numeric = column.dtype.kind in "iuf"
                texts = (None if pd.isna(value) else str(value) for value in column)
                found.append(
                    {"name": name, "numeric": numeric, "values": _plain(column) if numeric else [*texts]}
                )
        return found[:MAX_ATTRIBUTES]

    def _method(self, item: Standing, index: int) -> dict[str, Any]:
        board, outputs = self._section.board, self._section.gallery.outputs
        places = pd.Index(self.listed).get_indexer(self._numbers[item.rows.index])
        rows = item.rows.assign(row=item.rows.index)[places >= 0].set_axis(places[places >= 0])
        failed = rows[rows["status"] != "ok"]
        common = failed.duplicated(["status", "reason"]) & ~failed["row"].isin(outputs)
        told = failed.iloc[np.argsort(common.to_numpy(), kind="stable")[:MAX_REASONS]]
        whole = rows.reindex(range(len(self.listed)))
        return {
            "name": item.method,
            "label": item.label,
            "page": self._section.method_page(item.method),
            "colour": self._section.palette[item.method].colour,
            "values": [_values(whole, metric) for metric in self.metrics],
            "labels": whole["label"].fillna("").tolist() if board.task.categorical else None,
            "failures": failed["status"].to_dict(),
            "reasons": {r.Index: [shortened(r.reason, 500), last_lines(r.output)] for r in told.itertuples()},
            "pictures": {
                place: [outputs[row].source, outputs[row].remark]
                for place, row in rows["row"].items()
                if row in outputs
            },
            "against": _against(board, item, self._losses[index], self._losses),
        }


def _against(board: Board, item: Standing, own: np.ndarray, losses: np.ndarray) -> list[list[Any]]:
    """For each method: on how many of all cases this one is better, and equal; and the test's p-value."""
    tested = item.method in board.p_values
    p_values = (board.p_values[item.method] if tested else pd.Series(dtype=float)).reindex(
        [other.method for other in board.standings]
    )
    better, equal = (own < losses).sum(axis=1).tolist(), (own == losses).sum(axis=1).tolist()
    return [list(each) for each in zip(better, equal, _plain(p_values), strict=True)]


def _values(rows: pd.DataFrame, metric: Metric) -> list[float | None]:
    return _plain(rows[metric.name] * scale(metric)) if metric.name in rows else [None] * len(rows)


def _plain(numbers: pd.Series) -> list[float | None]:
    """Short in JSON: whole numbers as they are, others to six figures, and None for the non-finite."""
    return [
        (int(value) if value.is_integer() else float(f"{value:.6g}")) if np.isfinite(value) else None
        for value in numbers.astype(float).tolist()
    ]
