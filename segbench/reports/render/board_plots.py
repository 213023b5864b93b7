"""The plots of one dataset. Each is a function and its plain arguments, so that a digest can stand for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from segbench.datasets.benchmark import marked
from segbench.provenance.digests import digest, file_digest
from segbench.reports.averages import average, group_averages
from segbench.reports.boards import Board
from segbench.reports.render import plots
from segbench.reports.render.colours import Look
from segbench.reports.render.escaping import for_plot
from segbench.reports.render.tables import format_seconds, scale

#: The case attributes that get a curve wherever they vary.
CURVES = {"noise": "Noise", "hidden": "Occlusion (share hidden)", "tilt": "Tilt"}
WIDTH = 6.0
_LEVELS = 25


@dataclass(frozen=True)
class Plot:
    """``draw(title, size, *arguments)`` makes the figure."""

    title: str
    caption: str
    size: tuple[float, float]
    draw: Callable[..., Figure]
    arguments: tuple[Any, ...]

    @property
    def key(self) -> str:
        return digest(_code(), self.draw.__name__, self.title, self.size, self.arguments)

    def render(self) -> dict[str, bytes]:
        with plots.style():
            return plots.render(self.draw(self.title, self.size, *self.arguments))


def board_plots(board: Board, name: str, palette: Mapping[str, Look]) -> dict[str, Plot]:
    """Every plot of a board, headed ``name``, by the ending of its file name."""
    if not board.metrics:
        return {}
    metric, items = board.metric, board.standings
    title = marked(for_plot(name, 36 if board.marks else 60), board.marks)
    size = WIDTH, max(3.2, 0.9 + 0.24 * len(items))
    own = {item.label: palette[item.method] for item in items}

    values = {}
    for item in items:
        column = (
            group_averages(item.rows, metric, board.average)
            if board.task.categorical
            else item.rows[metric.name]
        )
        values[item.label] = (column * scale(metric)).tolist()
    means = [item.score.mean * scale(metric) for item in items]
    over = "classes" if board.task.categorical else "cases"
    caption = f"The spread over {over}: quartiles and median. The diamond is the score."
    found = {"boxplot": Plot(title, caption, size, _boxplot, (values, means, metric.title, own))}

    points = [
        (
            item.label + board.machine_mark(item),
            max(item.seconds + np.nan_to_num(item.prepare_seconds), 1e-7),
            [value * scale(metric) for value in (item.score.low, item.score.mean, item.score.high)],
            palette[item.method],
        )
        for item in items
        if np.isfinite(item.seconds)
    ]
    if points:
        label = "Time per case, with preparation" + (
            "\n(different machines: not comparable)" if len(board.machines) > 1 else ""
        )
        caption = "Accuracy, with its 95% interval, against time."
        found["time"] = Plot(title, caption, size, _against_time, (points, label, metric.title))

    for attribute, label in CURVES.items():
        if lines := _lines(board, attribute):
            caption = f"The score against {label.split()[0].lower()}."
            found[attribute] = Plot(title, caption, size, _curves, (lines, label, metric.title, own))
    return found


def _lines(board: Board, attribute: str) -> dict[str, tuple[list[float], list[float]]]:
    """Scores at each level of an attribute or, where it is continuous, in bins of equally many cases."""
    peers, metric = [item for item in board.standings if not item.aside], board.metric
    if not peers or attribute not in peers[0].rows:
        return {}
    x = pd.to_numeric(peers[0].rows[attribute], errors="coerce").replace([-np.inf, np.inf], np.nan)
    x = x.reset_index(drop=True)
    if x.nunique() < 2:
        return {}
    continuous = x.nunique() > _LEVELS or x.nunique() > max(8, x.count() / 2)
    levels = pd.qcut(x, np.clip(x.count() // 20, 3, 10), labels=False, duplicates="drop") if continuous else x
    return {
        item.label: (
            x.groupby(levels).mean().tolist(),
            [
                average(rows, metric, board.average) * scale(metric)
                for _, rows in item.rows.groupby(levels.to_numpy())
            ],
        )
        for item in peers
    }


def _titled(title: str, size: tuple[float, float]) -> tuple[Figure, Any]:
    figure, axes = plots.new_figure(size=size)
    axes.set_title(title, loc="left")
    return figure, axes


def _boxplot(
    title: str,
    size: tuple[float, float],
    values: dict[str, list[float]],
    means: list[float],
    label: str,
    palette: dict[str, Look],
) -> Figure:
    figure, axes = _titled(title, size)
    plots.boxplot(axes, values, label, means=means, palette=palette)
    return figure


def _against_time(
    title: str,
    size: tuple[float, float],
    points: list[tuple[str, float, list[float], Look]],
    x_label: str,
    y_label: str,
) -> Figure:
    figure, axes = _titled(title, size)
    axes.set_xscale("log")
    for _, seconds, (low, _, high), look in points:
        axes.plot([seconds, seconds], [low, high], color=look.colour, linewidth=1.2, alpha=0.7)
    lines = {name: ([seconds], [score[1]]) for name, seconds, score, _ in points}
    plots.curves(axes, lines, x_label, y_label, palette={name: look for name, _, _, look in points})
    decades = np.log10([seconds for _, seconds, _, _ in points])
    axes.set_xlim(10 ** np.floor(decades.min() - 0.05), 10 ** np.ceil(decades.max() + 0.05))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: format_seconds(seconds)))
    axes.minorticks_off()
    return figure


def _curves(
    title: str,
    size: tuple[float, float],
    lines: dict[str, tuple[list[float], list[float]]],
    x_label: str,
    y_label: str,
    palette: dict[str, Look],
) -> Figure:
    figure, axes = _titled(title, size)
    plots.curves(axes, lines, x_label, y_label, palette=palette)
    return figure


@cache
def _code() -> str:
    files = [file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    return digest(files, metadata.version("matplotlib"), metadata.version("pillow"))
