"""The page that shows the papers' chapters and the verdicts on their claims."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from segbench.papers.study import Chapter
from segbench.papers.verdicts import MEANINGS, Verdict
from segbench.reports.render.files import Files, front_page
from segbench.reports.render.html import provenance, write_assets, write_html
from segbench.reports.render.tables import Table, to_csv
from segbench.store.results import Results

DATA_NOTE = (
    "Only USPS is the papers' own data. They name other public picture sets, which we could not obtain, and "
    "DDM's silhouettes have no public copy that we know of. So all else is measured on generated pictures "
    "and on other public sets, where a verdict says whether the same holds there. The papers' figures appear "
    "only where they are marked as the paper's."
)


def claims_table(chapters: Mapping[str, Chapter]) -> Table:
    rows = [
        (name.upper(), claim.where, claim.statement, str(claim.verdict), claim.paper, claim.found)
        + ((str(claim.cause.blame), claim.cause.experiment) if claim.shows_cause else ("", ""))
        for name, chapter in chapters.items()
        for claim in chapter.claims
    ]
    long = "The paper found", "We found", "Experiment on the cause"
    columns = ["Paper", "Where", "Claim", "Verdict", *long[:2], "Cause", long[2]]
    return Table(pd.DataFrame(rows, columns=columns), "The papers' claims", DATA_NOTE, keys=2, unprinted=long)


def tally(chapters: Mapping[str, Chapter]) -> str:
    """How many claims have each verdict."""
    return ", ".join(f"{count} {verdict}" for verdict, count in _counts(chapters).items())


def _counts(chapters: Mapping[str, Chapter]) -> dict[Verdict, int]:
    counts = Counter(claim.verdict for chapter in chapters.values() for claim in chapter.claims)
    return {verdict: counts[verdict] for verdict in Verdict}


def write_page(
    chapters: Mapping[str, Chapter],
    measured: Sequence[Results],
    terms: Mapping[str, str],
    files: Files,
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
        counts=_counts(chapters),
        meanings=MEANINGS,
        terms=terms,
        quick=quick,
        failed=len(failures),
        provenance=sorted({line for results in measured for line in provenance(results)}),
        scores_file=scores_file,
    )
    return files.folder / files.front
