"""A table, and its Markdown, booktabs LaTeX and CSV."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import pandas as pd

from segbench.reports.render.escaping import for_csv, for_html, for_markdown
from segbench.reports.render.latex import latex_parts
from segbench.reports.statistics import Estimate
from segbench.tasks.base import Metric

MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    signs: str = ""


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
    marks : those of the scores, which are columns of the CSV; see `segbench.datasets.benchmark.MARKS`.
    signs : what follows some cells' text, such as a dagger; indexed like ``bold``.
    notes : the sentences that LaTeX prints under the table, where the caption is just a comment.
    keys : how many leading columns say what a row is. LaTeX repeats them in each panel.
    spans : for some columns, the heading that they share in LaTeX, and their own under it.
    unprinted : columns that LaTeX leaves out.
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
    signs: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: Sequence[str] = ()
    keys: int = 1
    spans: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    unprinted: Collection[str] = ()
    formats: tuple[str, ...] = ("md", "tex", "csv")

    @cached_property
    def headings(self) -> list[str]:
        return [
            f"{name} (paper)" if name in self.paper and "paper" not in str(name).lower() else str(name)
            for name in self.frame.columns
        ]

    @cached_property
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
            signs = self.signs[name] if name in self.signs else [""] * len(column)
            columns.append(
                [
                    Cell(_text(value, digits), stressed is True, after)
                    for value, stressed, after in zip(column, bold, signs, strict=True)
                ]
            )
        return [list(row) for row in zip(*columns, strict=True)]

    def markdown(self) -> str:
        rule = ["---:" if right else ":---" for right in self.right_aligned]
        rows = [list(map(for_markdown, self.headings)), rule, *self._rows(for_markdown, "**{}**")]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts = [self.title and f"**{for_markdown(self.title)}**", body, for_markdown(self.caption)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        """A ``tabular`` to ``\\input``, or several if it takes more than a page; see `latex_parts`."""
        return "\n".join(latex_parts([self]))

    def html(self) -> str:
        """For a notebook, which brings its own style."""
        sides = [f' style="text-align: {"right" if right else "left"}"' for right in self.right_aligned]

        def row(tag: str, texts: Iterable[str]) -> str:
            cells = (f"<{tag}{side}>{text}</{tag}>" for side, text in zip(sides, texts, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        head = row("th", map(for_html, self.headings))
        body = "\n".join(row("td", texts) for texts in self._rows(for_html, "<b>{}</b>"))
        return (
            f"<p><b>{for_html(self.title)}</b></p>\n<table><thead>{head}</thead><tbody>\n{body}\n"
            f"</tbody></table>\n<p><small>{for_html(self.caption)}</small></p>"
        )

    def csv(self) -> str:
        frame = self.frame.set_axis(self.headings, axis="columns") if self.data is None else self.data
        return to_csv(frame, "%.6g", self.marks)

    def _rows(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [
                (bold if cell.bold else "{}").format(escape(cell.text)) + (cell.signs and f" {cell.signs}")
                for cell in row
            ]
            for row in self.cells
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
