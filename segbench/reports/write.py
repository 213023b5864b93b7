"""Writes the report of a result folder: scores, tables, plots and the page."""

import gzip
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from segbench.reports.leaderboard import Board, leaderboards
from segbench.reports.render import gallery
from segbench.reports.render.board_plots import Plot, board_plots
from segbench.reports.render.board_tables import board_tables, ending_of
from segbench.reports.render.colours import Look, looks
from segbench.reports.render.escaping import slug
from segbench.reports.render.files import Files
from segbench.reports.render.html import provenance, render_page
from segbench.reports.render.plots import DPI
from segbench.reports.render.tables import Table, to_csv
from segbench.store.packing import refuse_packed
from segbench.store.records import MethodRecord
from segbench.store.results import Results
from segbench.tasks.base import Metric


@dataclass(frozen=True)
class Section:
    """What the page shows of one dataset. ``stem`` begins the names of its files."""

    board: Board
    stem: str
    tables: dict[str, Table]
    plots: dict[str, Plot]
    pictures: dict[str, list[gallery.Picture]]
    failures: Table | None
    confusions: dict[str, pd.DataFrame | Table]

    @property
    def by_group(self) -> dict[Metric, str]:
        """The ending of each metric's table by group."""
        return {
            metric: ending_of(metric) for metric in self.board.metrics if ending_of(metric) in self.tables
        }

    def bar(self, value: float) -> str:
        """Where a score lies among all of the board's intervals, in percent."""
        scores = [item.score for item in self.board.standings]
        ends = [end for score in scores for end in (score.low, score.mean, score.high) if np.isfinite(end)]
        low, high = min(ends), max(ends)
        return f"{100 * (value - low) / (high - low) if high > low else 50:.1f}"


def write_report(results: Results, folder: Path, *, publishing: bool = False, packed: bool = False) -> None:
    """Write the report into a folder whose lock is held. If ``packed``, ``scores.csv`` is compressed.

    Equal results give equal bytes. Plots whose data have not changed are not drawn again.
    """
    if not publishing:
        refuse_packed(folder)
    files = Files(folder)
    scores_file = write_scores(results, files, packed=packed)
    if len(results.by_seed):
        files.write(
            "tables/seeds.csv",
            to_csv(
                results.by_seed[
                    [
                        "seed",
                        *results.scores.columns.drop("seed", errors="ignore").intersection(
                            results.by_seed.columns, sort=False
                        ),
                    ]
                ]
            ),
        )
    if len(results.failures):
        files.write("tables/failures.csv", to_csv(results.failures.drop(columns=["traceback", "output"])))
    if len(results.metric_failures):
        files.write("tables/metric-failures.csv", to_csv(results.metric_failures))
    palette = looks(method for _, method in results.methods)
    sections = [_section(results, board, palette, files) for board in leaderboards(results)]
    page = render_page(
        "report",
        generated_pictures=any(
            part.board.record.generated and any(part.pictures.values()) for part in sections
        ),
        sections=sections,
        palette=palette,
        methods=_methods(results),
        provenance=provenance(results),
        scores_file=scores_file,
        dpi=DPI,
    )
    files.page(page)
    files.finish()


def write_scores(results: Results, files: Files, *, packed: bool = False) -> str:
    """Write ``scores.csv``, or ``scores.csv.gz``, and return its name."""
    text = to_csv(results.scores).encode(errors="replace")
    name = "scores.csv.gz" if packed else "scores.csv"
    files.write(name, gzip.compress(text, mtime=0) if packed else text)
    return name


def _section(results: Results, board: Board, palette: Mapping[str, Look], files: Files) -> Section:
    stem = slug(board.name)
    tables, plots = board_tables(board), board_plots(board, palette)
    for ending, table in tables.items():
        files.table(f"tables/{stem}.{ending}", table)
    for ending, plot in plots.items():
        files.figure(f"plots/{stem}.{ending}", plot.key, plot.render)
    confusions = {}
    if board.task.categorical and board.metrics:
        counts = gallery.confusions(board)
        files.write(f"tables/{stem}.confusion.csv", to_csv(counts, marks=board.marks))
        for method, own in counts.groupby("method"):
            matrix = gallery.confusion_matrix(own)
            confusions[method] = gallery.commonest_confusions(own) if matrix is None else matrix
    pictures = {item.method: gallery.pictures(results, board, item, files) for item in board.standings}
    return Section(board, stem, tables, plots, pictures, gallery.failures(board), confusions)


def _methods(results: Results) -> dict[tuple[str, str], list[tuple[MethodRecord, list[str]]]]:
    """By task and name: each version of the method, with the datasets that it ran on."""
    versions: dict[tuple[str, str], dict[str, tuple[MethodRecord, list[str]]]] = {}
    for (dataset, name), record in results.methods.items():
        known = versions.setdefault((results.datasets[dataset].task, name), {})
        known.setdefault(record.key, (record, []))[1].append(dataset)
    return {key: list(versions[key].values()) for key in sorted(versions)}
