"""What a folder holds beside its leaderboards: earlier versions, other seeds, and failures in full."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from segbench.reports.averages import average, detailed, leading_metric
from segbench.reports.render.escaping import one_line, shortened
from segbench.reports.render.tables import format_score
from segbench.reports.render.terminal import columns, wrapped
from segbench.spec import counted
from segbench.store.results import Results

_CASE = ["group", "case", "inputs", "truth"]
#: So many kinds of failure are shown for each method, each with so many of its last lines.
_KINDS, _LINES = 3, 12


def movements(old: Results, new: Results) -> Iterator[str]:
    """For each method, how its score moved from the version in ``old``, on the cases that both have."""
    earlier = dict(iter(detailed(old).groupby(["dataset", "method"])))
    for key, rows in detailed(new).groupby(["dataset", "method"]):
        record = new.datasets[key[0]]
        if key not in earlier or not (metric := leading_metric(record, rows)):
            continue
        pair = [table.dropna(subset=metric.name).set_index(_CASE) for table in (earlier[key], rows)]
        if len(shared := pair[0].index.intersection(pair[1].index)):
            before, after = (
                average(t.loc[shared].reset_index(), metric, record.benchmark.average) for t in pair
            )
            gains = (pair[1].loc[shared, metric.name] - pair[0].loc[shared, metric.name]) * (
                1 if metric.higher_is_better else -1
            )
            yield (
                f"{key[1]} on {key[0]}: {metric.title} {format_score(before, metric)} -> "
                f"{format_score(after, metric)} "
                f"({'-' if after < before else '+'}{format_score(abs(after - before), metric)}) against its "
                "previous "
                f"version, on the {counted(len(shared), 'case')} that they share: {(gains > 0).sum()} "
                "better, "
                f"{(gains < 0).sum()} worse."
            )


def bytes_text(size: float) -> str:
    unit, scale = next(((u, s) for u, s in (("GB", 1e9), ("MB", 1e6)) if size >= s), ("kB", 1e3))
    return f"{size / scale:.1f} {unit}"


@dataclass(frozen=True)
class Inventory:
    """What a result folder holds.

    Attributes
    ----------
    size : of its store, in bytes.
    table : one row for each dataset, method, version and seed. ``state`` says whether reports show it.
    failures : those of the versions that reports show, as in `Results.failures`.
    titles : each dataset's name with its marks.
    """

    folder: Path
    size: int
    table: pd.DataFrame = field(repr=False)
    failures: pd.DataFrame = field(repr=False)
    titles: dict[str, str] = field(repr=False)

    @property
    def text(self) -> str:
        lines = [
            one_line(
                f"{self.folder}: {counted(int(self.table['scores'].sum()), 'score')} in "
                f"{bytes_text(self.size)}"
            )
        ]
        for dataset, rows in self.table.groupby("dataset", sort=False):
            heading = [
                "method",
                "version",
                "seed",
                "cases",
                "failed",
                rows["metric"].max(),
                "predictions",
                "date",
                "",
            ]
            cells = [
                [
                    shortened(row.method, 40),
                    *map(str, (row.version, row.seed, row.cases, row.failed or "")),
                    row.printed,
                    bytes_text(row.bytes) if row.predictions else "none",
                    row.date[:10],
                    one_line(row.state),
                ]
                for row in rows.itertuples()
            ]
            lines += ["", one_line(self.titles[dataset]), *columns([heading, *cells], left=(0, 8))]
        for (dataset, method), rows in self.failures.groupby(["dataset", "method"]):
            kinds = sorted(
                rows.groupby(["status", "reason"]), key=lambda kind: (kind[0][0] == "skipped", -len(kind[1]))
            )
            lines += ["", one_line(f"{method} failed on {counted(len(rows), 'case')} of {dataset}")]
            for (status, reason), alike in kinds[:_KINDS]:
                first = alike.iloc[0]
                lines += wrapped(f"{len(alike)} x {status}, first {first['group']}/{first['case']}: {reason}")
                for margin, text in (("    ", first["traceback"]), ("    | ", first["output"])):
                    lines += [
                        margin + one_line(line.expandtabs())
                        if margin.strip()
                        else textwrap.indent(line, margin)
                        for line in text.splitlines()[-_LINES:]
                    ]
            if rest := sum(len(alike) for _, alike in kinds[_KINDS:]):
                lines.append(f"  {rest} more, for other reasons")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text
