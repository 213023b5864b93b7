"""The page that shows the papers' chapters and the verdicts on their claims."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from segbench.papers.study import Chapter, Verdict
from segbench.reports.render.files import Files, front_page
from segbench.reports.render.html import provenance, write_assets, write_html
from segbench.reports.render.tables import Table, to_csv
from segbench.store.results import Results

DATA_NOTE = (
    "Only USPS is the papers' own data. Their other pictures are not public, so everything else is measured "
    "on stand-ins, where a verdict says whether the same holds here. The papers' figures appear only where "
    "they are marked as the paper's."
)


def claims_table(chapters: Mapping[str, Chapter]) -> Table:
    rows = [
        (name.upper(), claim.where, claim.statement, str(claim.verdict), claim.evidence)
        for name, chapter in chapters.items()
        for claim in chapter.claims
    ]
    frame = pd.DataFrame(rows, columns=["Paper", "Where", "Claim", "Verdict", "Evidence"])
    return Table(frame, "The papers' claims", DATA_NOTE, keys=2)


def tally(chapters: Mapping[str, Chapter]) -> str:
    """How many claims have each verdict."""
    counts = Counter(claim.verdict for chapter in chapters.values() for claim in chapter.claims)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)


def write_page(
    files: Files,
    chapters: Mapping[str, Chapter],
    measured: Sequence[Results],
    failures: pd.DataFrame,
    *,
    scores_file: str,
    quick: bool,
) -> Path:
    """Write the claims and the page, and return the page's path."""
    files.table("tables/claims", claims_table(chapters))
    if len(failures):
        files.write("tables/paper-failures.csv", to_csv(failures.drop(columns="traceback")))
    write_assets(files)
    leaderboard = front_page(files.folder, "report") or front_page(files.folder.resolve().parent, "report")
    write_html(
        files,
        files.front,
        "paper.html",
        leaderboard=leaderboard and os.path.relpath(leaderboard.resolve(), files.folder.resolve()),
        generated_pictures=True,
        chapters=chapters,
        data_note=DATA_NOTE,
        tally=tally(chapters),
        quick=quick,
        failed=len(failures),
        provenance=sorted({line for results in measured for line in provenance(results)}),
        scores_file=scores_file,
    )
    return files.folder / files.front
