"""The outcome of a parameter sweep: the pick, its table and its plot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segbench.datasets.benchmark import marked
from segbench.reports.boards import Board, Standing
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render import plots
from segbench.reports.render.board_tables import leaderboard
from segbench.reports.render.colours import in_order
from segbench.reports.render.escaping import for_plot, slug
from segbench.reports.render.files import Files
from segbench.reports.render.tables import format_interval, format_score, scale
from segbench.reports.render.terminal import board_text, wrapped
from segbench.spec import format_value
from segbench.store.results import Results


@dataclass(frozen=True)
class Sweep:
    """A finished sweep.

    Attributes
    ----------
    best, pick : the best settings of the swept parameters, and the method's name with them.
    dev : the results of every setting.
    test : the results of the pick alone on the test set, if there is one.
    table : for each setting, best first: the parameters, the score, its interval, rank, ties and marks.
    plot : the PNG file of the score against the first parameter. A PDF and the table lie beside it.
    text : all that for a terminal.
    """

    best: dict[str, Any]
    pick: str
    dev: Results = field(repr=False)
    test: Results | None = field(repr=False)
    table: pd.DataFrame = field(repr=False)
    plot: Path
    text: str = field(repr=False)

    @property
    def failures(self) -> pd.DataFrame:
        """The failed cases of both sets."""
        return pd.concat([results.failures for results in (self.dev, self.test) if results is not None])

    def __str__(self) -> str:
        return self.text


def write_sweep(
    method: str, settings: Mapping[str, dict[str, Any]], board: Board, dev: Results, test: Results | None
) -> Sweep:
    """Write the plot and the table. ``settings`` has the swept values of each name on ``board``."""
    pick = board.ranked[0]
    notes = [f"Pick: {pick.method}, the best of {len(settings)} on {board.title}."]
    if tied := board.tied_with(pick):
        notes.append(f"The tests do not tell it apart from {len(tied)} of the others.")
    notes += _verdict(dev, test)

    stem = slug(f"{board.name}-{method}-{'-'.join(settings[pick.method])}")
    files = Files(dev.folder / "sweeps", stem)
    files.table(stem, leaderboard(board))
    with plots.style():
        files.figure(stem, "", lambda: plots.render(_figure(method, settings, board, pick)))
    files.finish()

    parts = [board_text(board), *(map(board_text, leaderboards(test)) if test else [])]
    parts.append("\n".join(line for note in notes for line in wrapped(note, "")))
    table = pd.DataFrame(
        [
            {
                board.metric.name: item.score.mean,
                "low": item.score.low,
                "high": item.score.high,
                "rank": item.rank,
                "ties": item.letters,
                **board.marks,
            }
            for item in board.standings
        ],
        pd.Index([item.method for item in board.standings], name="method"),
    )
    swept = pd.DataFrame([settings[name] for name in table.index], table.index)
    plot = files.folder / f"{stem}.png"
    return Sweep(
        settings[pick.method],
        pick.method,
        dev,
        test,
        swept.rename(columns={name: f"{name}_setting" for name in table}).join(table),
        plot,
        "\n\n".join(parts),
    )


def _verdict(dev: Results, test: Results | None) -> list[str]:
    if test is None:
        return [
            "It was picked on the very cases that it is scored on, so its score is optimistic. "
            "Name a test set for one to report."
        ]
    board = leaderboards(test)[0]
    score = board.standings[0].score
    shown = f"{format_score(score.mean, board.metric)} {format_interval(score, board.metric)}"
    notes = [f"On {board.title}, it scores {shown} ({board.metric.title})."]
    if seen := int(test.details["inputs"].isin(set(dev.details["inputs"])).sum()):
        notes.append(
            f"It was picked on {seen} of these very {board.cases} cases, so that score is optimistic."
        )
    return notes


def _figure(method: str, settings: Mapping[str, dict[str, Any]], board: Board, pick: Standing) -> Figure:
    """The first parameter runs across, and each setting of the others has a line."""
    first, *others = settings[pick.method]
    levels = list({format_value(values[first]): values[first] for values in settings.values()}.values())
    numeric = all(isinstance(v, Real) and not isinstance(v, bool) and np.isfinite(float(v)) for v in levels)
    labels = list(map(format_value, levels))
    places = dict(zip(labels, levels if numeric else range(len(levels)), strict=True))

    def point(item: Standing) -> list[float]:
        scores = (item.score.mean, item.score.low, item.score.high)
        return [
            places[format_value(settings[item.method][first])],
            *(s * scale(board.metric) for s in scores),
        ]

    series: dict[str, list[list[float]]] = {}
    standings = {item.method: item for item in board.standings}
    for name, values in settings.items():
        key = ", ".join(f"{other}={format_value(values[other])}" for other in others) or method
        series.setdefault(key, []).append(point(standings[name]))
    lines = {key: np.array(sorted(points)).T for key, points in series.items()}

    figure, axes = plots.new_figure(size=(6.4, max(3.6, 1 + 0.18 * len(lines))))
    palette = in_order(lines)
    for key, (x, _, low, high) in lines.items():
        axes.vlines(x, low, high, color=palette[key].colour, alpha=0.35, linewidth=2)
    plots.curves(
        axes,
        {key: (x, y) for key, (x, y, _, _) in lines.items()},
        for_plot(first),
        board.metric.title,
        palette=palette,
    )
    axes.plot(*point(pick)[:2], "o", markersize=12, fillstyle="none", color="#222222")
    for item in board.standings:
        if item.failed:
            axes.annotate("†", point(item)[:2], xytext=(4, 4), textcoords="offset points")
    if numeric and min(levels) > 0 and max(levels) >= 16 * min(levels):
        axes.set_xscale("log")
        axes.minorticks_off()
    if not numeric or len(levels) <= 8:
        axes.set_xticks(list(places.values()), [for_plot(label, 14) for label in labels])
    axes.set_title(
        marked(for_plot(f"{method} on {board.name}", 50), board.marks)
        + "\n95% intervals; the pick is ringed",
        loc="left",
    )
    return figure
