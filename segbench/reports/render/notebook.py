"""Results as HTML that a notebook keeps: each leaderboard, and the methods' pictures of a few cases."""

import base64
from contextlib import ExitStack, suppress
from dataclasses import replace

import pandas as pd

from segbench.errors import InputError
from segbench.reports.boards import Board
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.board_tables import leaderboard
from segbench.reports.render.escaping import for_html
from segbench.reports.render.tables import MISSING, format_score
from segbench.runner.gallery import remark_of
from segbench.store.packing import unpacked
from segbench.store.results import Results

#: Of each board: so many cases, as its first methods did them.
CASES, METHODS = 3, 6
#: Once a display's pictures take this many characters, further boards have none.
PICTURE_TEXT = 2_000_000


def results_html(results: Results) -> str:
    """Pictures are those that the run stored, so there are none once its folder is gone."""
    boards = leaderboards(results)
    galleries = dict.fromkeys((board.name for board in boards), "")
    with ExitStack() as stack, suppress(InputError):
        stored = replace(results, folder=stack.enter_context(unpacked(results.folder)))
        for board in boards:
            full = sum(map(len, galleries.values())) > PICTURE_TEXT
            galleries[board.name] = "<p>Its pictures are left out.</p>" if full else _gallery(stored, board)
    parts = [leaderboard(board).html() + galleries[board.name] for board in boards]
    notes = [f"<p>{for_html(note)}</p>" for note in results.notes]
    return "\n".join([*(parts or ["<p>There are no results.</p>"]), *notes])


def picture_html(image: bytes, kind: str, text: str, style: str = "max-width: 100%") -> str:
    """A picture within the page. ``text`` stands for it where it cannot be seen."""
    source = f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
    return f'<img src="{source}" alt="{text}" style="{style}">'


def _gallery(results: Results, board: Board) -> str:
    standings = board.standings[:METHODS]
    rows = pd.concat([item.rows for item in standings])
    images = results.pictures(rows.index.tolist())
    pictured = rows[rows.index.isin(list(images))]
    if pictured.empty or not board.metrics:
        return ""
    counts = pictured.groupby(["group", "case"], sort=False).size()
    cases = counts.nlargest(CASES).index.tolist()
    lines = [["", *(for_html("/".join(filter(None, key))) for key in cases)]]
    first = [pictured.index[(pictured["group"] == g) & (pictured["case"] == c)][0] for g, c in cases]
    if inputs := results.case_pictures(first):
        lines.append(["", *(_thumbnail(inputs[row], "The case") if row in inputs else "" for row in first)])
    for item in standings:
        own = {(row.group, row.case): row.Index for row in item.rows[["group", "case"]].itertuples()}
        found = (own.get(key) for key in cases)
        cells = [_cell(board, item.rows.loc[row], images[row]) if row in images else MISSING for row in found]
        lines.append([for_html(item.label), *cells])
    body = "\n".join(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in lines)
    legend = (
        f"{board.task.case_legend} Below: {board.task.legend} segbench.show draws any case for any method."
    )
    return f"\n<table>\n{body}\n</table>\n<p><small>{for_html(legend)}</small></p>"


def _cell(board: Board, row: pd.Series, image: bytes) -> str:
    score = row["label"] if board.task.categorical else format_score(row[board.metric.name], board.metric)
    words = [score if row["status"] == "ok" else row["status"], remark_of(image)]
    return f"{_thumbnail(image, 'The prediction')}<br>{for_html(', '.join(filter(None, words)))}"


def _thumbnail(image: bytes, text: str) -> str:
    return picture_html(image, "webp", text, "max-width: 100%; max-height: 140px")
