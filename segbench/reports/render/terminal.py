"""Leaderboards as plain text, for a terminal of 80 to 100 columns."""

import math
import textwrap
from collections.abc import Sequence

from segbench.reports.boards import Board, Standing
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.escaping import one_line, shortened
from segbench.reports.render.tables import format_interval, format_score, format_seconds
from segbench.store.results import Results

WIDTH, WIDEST = 80, 100
_REASONS, _OWN_COLUMNS = 2, 3


def summary(results: Results) -> str:
    """A compact leaderboard for each dataset, with its failures and their commonest reasons."""
    return "\n\n".join(map(board_text, leaderboards(results))) or "There are no results."


def columns(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Rows of text as aligned lines. The columns ``left`` are flush left, and empty ones are dropped."""
    widths = [max(map(len, column)) * any(column[1:]) for column in zip(*rows, strict=True)]
    return [
        "".join(
            f"  {text:{'<' if index in left else '>'}{width}}"
            for index, (text, width) in enumerate(zip(row, widths, strict=True))
            if width
        ).rstrip()
        for row in rows
    ]


def wrapped(text: str, first: str = "  ", later: str = "") -> list[str]:
    """A note as lines, which begin with ``first`` and then with ``later``, by default twice that."""
    return textwrap.TextWrapper(WIDTH, first, later or 2 * first, break_on_hyphens=False).wrap(one_line(text))


def board_text(board: Board) -> str:
    """One dataset's part of `summary`."""
    heading = ["#", "method", board.metric.title, "95% interval", "ties", "time", "prepare", "failed"]
    published = [row for row in board.published if board.metric.name in row.scores]
    sources = list(dict.fromkeys(row.source for row in published))
    rows = [_row(board, item) for item in board.standings]
    for row in published:
        score = format_score(row.scores[board.metric.name], board.metric)
        rows.append(["", row.method, score, f"published [{sources.index(row.source) + 1}]", *[""] * 4])
    own = [metric for metric in board.metrics[1:] if metric.own][:_OWN_COLUMNS]
    heading += [shortened(metric.title, 16) for metric in own]
    scores = [*(item.averages for item in board.standings), *(row.scores for row in published)]
    for cells, values in zip(rows, scores, strict=True):
        cells += [format_score(values.get(metric.name, math.nan), metric) for metric in own]
    lines = [one_line(f"{board.name} ({', '.join([board.task.name, board.extent, *board.tags])})")]
    rest = max(map(len, columns([[cells[0], *cells[2:]] for cells in (heading, *rows)]))) + 2
    for cells in rows:
        cells[1] = shortened(cells[1], min(max(WIDEST - rest, 16), 40))
    lines += columns([heading, *rows], left=(0, 1, 4))
    notes = [
        board.significance if board.tested else "",
        "" if board.average == "case" else board.averaging,
        board.record.reading and f"Read as: {board.record.reading}",
        *(
            f"{item.method}, read as: {item.record.reading}"
            for item in board.standings
            if item.record.reading
        ),
        board.record.note,
        *(note for note in board.cautions() if not note.startswith("Partial")),
        *(f"[{number}] {source}" for number, source in enumerate(sources, 1)),
    ]
    for item in board.standings:
        reasons = item.reasons()
        for status, reason, count in reasons[:_REASONS]:
            notes.append(f"{item.method}: {count} x {status}: {shortened(reason, 200)}")
        if rest := sum(count for _, _, count in reasons[_REASONS:]):
            notes.append(f"{item.method}: {rest} more, for other reasons")
    return "\n".join(lines + [line for note in notes for line in wrapped(note)])


def _row(board: Board, item: Standing) -> list[str]:
    return [
        item.rank_text,
        item.label,
        format_score(item.score.mean, board.metric),
        format_interval(item.score, board.metric),
        item.letters,
        format_seconds(item.seconds) + board.machine_mark(item),
        format_seconds(item.prepare_seconds),
        str(item.failed or ""),
    ]
