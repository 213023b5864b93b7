"""A table, and its Markdown, booktabs LaTeX and CSV."""

import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import pandas as pd

from segbench.datasets.benchmark import mark_sentences
from segbench.reports.render.escaping import for_csv, for_latex, for_markdown, one_line
from segbench.reports.statistics import Estimate
from segbench.tasks.base import Metric

MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Table:
    """The columns of ``frame``, without its index.

    Attributes
    ----------
    digits : the decimals of floats, for all columns or by column (3 for one that is not named).
    paper : the columns that hold a paper's own figures. Their headings say so.
    bold : True for the cells to stress, with the index of ``frame`` and some of its columns; see `best`.
    footer : how many rows at the end, such as a mean, stand under a rule.
    figures : columns of text that are aligned as numbers are.
    data : what the CSV holds, if not ``frame``.
    marks : those of the scores, which every format shows; see `segbench.datasets.benchmark.MARKS`.
    formats : the endings of the files that a report writes of it.
    """

    frame: pd.DataFrame
    title: str = ""
    caption: str = ""
    digits: int | Mapping[str, int] = 3
    paper: Collection[str] = ()
    bold: pd.DataFrame = field(default_factory=pd.DataFrame)
    footer: int = 0
    figures: Collection[str] = ()
    data: pd.DataFrame | None = None
    marks: Mapping[str, str] = field(default_factory=dict)
    formats: tuple[str, ...] = ("md", "tex", "csv")

    @property
    def headings(self) -> list[str]:
        return [
            f"{name} (paper)" if name in self.paper and "paper" not in str(name).lower() else str(name)
            for name in self.frame.columns
        ]

    @property
    def right_aligned(self) -> list[bool]:
        return [
            name in self.figures or any(isinstance(value, Real) and pd.notna(value) for value in column)
            for name, column in self.frame.items()
        ]

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """The rows as they are printed."""
        columns = []
        for name, column in self.frame.items():
            digits = self.digits if isinstance(self.digits, int) else self.digits.get(name, 3)
            bold = self.bold[name].reindex(column.index) if name in self.bold else [False] * len(column)
            columns.append(
                [Cell(_text(value, digits), mark is True) for value, mark in zip(column, bold, strict=True)]
            )
        return [list(row) for row in zip(*columns, strict=True)]

    def markdown(self) -> str:
        rule = ["---:" if right else ":---" for right in self.right_aligned]
        rows = [list(map(for_markdown, self.headings)), rule, *self._rows(for_markdown, "**{}**")]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts = [self.title and f"**{for_markdown(self.title)}**", body, for_markdown(self.caption)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        """A ``tabular`` to ``\\input``. It needs booktabs alone; the title and caption are comments."""
        rows = [list(map(for_latex, self.headings)), *self._rows(for_latex, r"\textbf{{{}}}")]
        lines = [" & ".join(row) + r" \\" for row in rows]
        if self.footer:
            lines.insert(-self.footer, r"\midrule")
        long = [any(len(cell.text) > 60 for cell in column) for column in zip(*self.cells, strict=True)]
        paragraph = f"p{{{0.7 / max(sum(long), 1):.2f}\\linewidth}}"
        alignment = "".join(
            "r" if right else paragraph if long and long[index] else "l"
            for index, right in enumerate(self.right_aligned)
        )
        comments = [f"% {one_line(text)}" for text in (self.title, self.caption) if text]
        opening = [f"\\begin{{tabular}}{{{alignment}}}", r"\toprule", lines[0], r"\midrule"]
        notes = [
            f"\\multicolumn{{{len(self.headings)}}}{{l}}{{\\footnotesize {for_latex(line)}}} \\\\"
            for sentence in mark_sentences(self.marks)
            for line in textwrap.wrap(sentence, 70)
        ]
        return "\n".join([*comments, *opening, *lines[1:], r"\bottomrule", *notes, r"\end{tabular}", ""])

    def csv(self) -> str:
        frame = self.frame.set_axis(self.headings, axis="columns") if self.data is None else self.data
        return to_csv(frame, "%.6g", self.marks)

    def _rows(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [(bold if cell.bold else "{}").format(escape(cell.text)) for cell in row] for row in self.cells
        ]


def best(values: pd.DataFrame, *, higher_is_better: bool, digits: int = 9) -> pd.DataFrame:
    """True for the best of each row, and for whatever equals it at so many decimals."""
    rounded = values.astype(float).round(digits)
    return rounded.eq(rounded.max(axis=1) if higher_is_better else rounded.min(axis=1), axis=0)


def to_csv(
    frame: pd.DataFrame, float_format: str | None = None, marks: Mapping[str, str] | None = None
) -> str:
    """The columns as CSV in which no text is a formula. Each of ``marks`` is a further column."""
    if marks:
        frame = pd.concat([frame, pd.DataFrame(dict(marks), frame.index)], axis="columns")
    columns = [
        column
        if pd.api.types.is_numeric_dtype(column)
        else column.map({text: for_csv(text) if isinstance(text, str) else text for text in column.unique()})
        for _, column in frame.reset_index(drop=True).items()
    ]
    headings = [for_csv(str(name)) for name in frame.columns]
    table = pd.concat(columns, axis="columns")
    return table.to_csv(index=False, header=headings, lineterminator="\n", float_format=float_format)


def in_label_order(labels: Iterable[str]) -> list[str]:
    """Class labels sorted with 2 before 10, and the empty one last."""
    return sorted(set(labels), key=lambda name: (not name, len(name) * name.isdigit(), name))


def scale(metric: Metric) -> int:
    """The factor from a metric's stored values to its printed ones."""
    return 100 if metric.percent else 1


def format_score(value: float, metric: Metric) -> str:
    return _text(float(value) * scale(metric), metric.digits)


def format_interval(score: Estimate, metric: Metric) -> str:
    if pd.isna(score.low):
        return MISSING
    return f"[{format_score(score.low, metric)}, {format_score(score.high, metric)}]"


def format_seconds(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    if pd.isna(seconds):
        return MISSING
    rounded = float(f"{seconds:.3g}")
    if rounded < 1e-7:
        return "0"
    if rounded >= 1:
        return f"{rounded:g} s"
    return f"{rounded * 1e3:g} ms" if rounded >= 1e-3 else f"{round(rounded * 1e6, 1):g} µs"


def format_p(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _text(value: Any, digits: int) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:z.{digits}f}" if abs(float(value)) < 1e7 else f"{value:.2e}"
    return str(value)
