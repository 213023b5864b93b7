"""Writes the report of a result folder: scores, tables, plots and pages."""

import gzip
from collections.abc import Mapping
from pathlib import Path

from segbench.reports.boards import Board
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render import gallery
from segbench.reports.render.board_plots import board_plots
from segbench.reports.render.board_tables import board_tables
from segbench.reports.render.colours import Look, looks
from segbench.reports.render.escaping import slug
from segbench.reports.render.files import Files
from segbench.reports.render.sections import Section, identify
from segbench.reports.render.site import write_site
from segbench.reports.render.tables import to_csv
from segbench.store.packing import refuse_packed
from segbench.store.results import Results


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
    write_site(results, sections, files, scores_file)
    files.finish()


def write_scores(results: Results, files: Files, *, packed: bool = False) -> str:
    """Write ``scores.csv``, or ``scores.csv.gz``, and return its name."""
    text = to_csv(results.scores).encode(errors="replace")
    name = "scores.csv.gz" if packed else "scores.csv"
    files.write(name, gzip.compress(text, mtime=0) if packed else text)
    return name


def _section(results: Results, board: Board, palette: Mapping[str, Look], files: Files) -> Section:
    stem, identity = slug(board.name), identify(board)
    tables, plots = board_tables(board), board_plots(board, identity.name, palette)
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
    pictures = gallery.write_gallery(results, board, files)
    return Section(board, identity, stem, palette, tables, plots, pictures, confusions)
