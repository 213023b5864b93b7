"""Writes the report of a result folder."""

from pathlib import Path

from segbench.reports.files import Files
from segbench.reports.tables import to_csv
from segbench.runner.results import Results


def write_report(results: Results, folder: Path) -> None:
    """Write ``scores.csv`` into ``folder``."""
    files = Files(folder)
    files.write("scores.csv", to_csv(results.scores))
    files.finish()
