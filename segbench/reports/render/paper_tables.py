"""The table that a paper needs: methods down, datasets and metrics across."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import mark_sentences, marked
from segbench.reports.boards import Board, Standing
from segbench.reports.render.board_tables import means
from segbench.reports.render.tables import (
    MISSING,
    Table,
    format_interval,
    format_score,
    format_seconds,
    scale,
)
from segbench.spec import format_value, listed, split_spec

TIED, FAILED, ASIDE = "≈", "†", "‡"
_TESTS = "(paired tests, corrected, 5% level)"
#: Datasets that a note names before it counts the rest.
_NAMED = 4


@dataclass(frozen=True)
class Column:
    """A board's score or, if ``timed``, its times.

    Attributes
    ----------
    dataset, measure : what the headings call it and its metric.
    marks : those of the dataset, of which the board may be a part.
    """

    board: Board
    dataset: str
    measure: str
    marks: Mapping[str, str]
    timed: bool = False

    @property
    def title(self) -> str:
        return marked(self.dataset, self.marks)

    @property
    def heading(self) -> str:
        better = "↑" if self.board.metric.higher_is_better and not self.timed else "↓"
        return f"{self.measure} {better}"


@dataclass(frozen=True)
class _Entry:
    """``marks`` put ``best`` and ``signs`` in words. ``apart`` is significantly not the best."""

    text: str = MISSING
    value: float = np.nan
    best: bool = False
    signs: str = ""
    marks: str = ""
    low: float = np.nan
    high: float = np.nan
    spread: float = np.nan
    apart: bool = False


def paper_table(
    columns: Sequence[Column],
    order: Sequence[str] = (),
    names: Mapping[str, str] | None = None,
    *,
    intervals: bool = False,
    published: bool = False,
) -> Table:
    """The methods of one task, in ``order`` or the best first. Variants of one method get their parameters.

    ``names`` are those to show in place of the methods' own.
    """
    names = names or {}
    standings = {item.method: item for column in columns for item in column.board.standings}
    methods = [name for name in order if name in standings] or _best_first(columns)
    rows = _settings([standings[name] for name in methods], ordered=bool(order))
    title = columns[0].board.task.name.capitalize()
    if len(rows.columns):
        title += f": variants of {split_spec(methods[0])[0]}"
    if not len(rows.columns) or rows.duplicated().any() or names.keys() & set(methods):
        rows.insert(0, "Method", [names.get(name, name) for name in rows.index], allow_duplicates=True)
    entries = [[found.get(name, _Entry()) for name in rows.index] for found in _entries(columns, intervals)]
    notes, keys = _notes(columns, entries, names, intervals), rows.to_numpy().tolist()
    sources = _add_published(columns, keys, entries) if published else []

    headings = [f"{column.title}: {column.heading}" for column in columns]
    frame = pd.DataFrame(keys, columns=rows.columns)

    def of_entries(attribute: str, suffix: str = "") -> pd.DataFrame:
        pairs = zip(headings, entries, strict=True)
        return pd.DataFrame({name + suffix: [getattr(x, attribute) for x in own] for name, own in pairs})

    details = [of_entries("low", ": low"), of_entries("high", ": high")] if intervals else []
    details += [of_entries("spread", ": SD over seeds"), of_entries("marks", ": marks")]
    one_each = len({column.title for column in columns}) == len(columns) > 1
    return Table(
        frame.join(of_entries("text")),
        title,
        " ".join(notes + sources),
        bold=of_entries("best"),
        footer=len(keys) - len(rows),
        figures=headings,
        data=frame.join(of_entries("value")).join([part.dropna(axis=1, how="all") for part in details]),
        signs=of_entries("signs"),
        notes=notes + sources,
        keys=len(rows.columns),
        spans={
            name: (column.heading, column.title) if one_each else (column.title, column.heading)
            for name, column in zip(headings, columns, strict=True)
        },
    )


def _best_first(columns: Sequence[Column]) -> list[str]:
    """By their mean place, as a share of each board, with those that are ranked nowhere last."""
    places: dict[str, list[float]] = defaultdict(list)
    for board in (column.board for column in columns if not column.timed):
        for item in board.standings:
            places[item.method] += [] if item.rank is None else [item.rank / (len(board.ranked) + 1)]
    methods = {item.method for column in columns for item in column.board.standings}
    return sorted(methods, key=lambda name: (np.mean(places[name] or [1]), name))


def _settings(standings: Sequence[Standing], *, ordered: bool) -> pd.DataFrame:
    """By method, the parameters that tell variants of one method apart. Other methods have no columns."""
    if len({split_spec(item.method)[0] for item in standings}) > 1:
        return pd.DataFrame(index=[item.method for item in standings])
    values = {item.method: item.record.parameters for item in standings}
    texts = pd.DataFrame(
        [{key: format_value(v) for key, v in own.items()} for own in values.values()], [*values]
    )
    texts = texts.fillna(MISSING)
    texts = texts.loc[:, texts.nunique() > 1]

    def place(method: str) -> list[tuple[float, str]]:
        own = (values[method].get(key) for key in texts)
        return [(v, "") if isinstance(v, int | float) else (np.inf, format_value(v)) for v in own]

    return texts if ordered else texts.loc[sorted(values, key=place)]


def _entries(columns: Sequence[Column], intervals: bool) -> list[dict[str, _Entry]]:
    """Each column's cells by method."""
    found = []
    for column in columns:
        board = column.board
        best = means(board)[1].iloc[:, 0]
        found.append(
            {
                item.method: _time(board, item) if column.timed else _score(board, item, bool(top), intervals)
                for item, top in zip(board.standings, best, strict=True)
            }
        )
    return found


def _score(board: Board, item: Standing, best: bool, intervals: bool) -> _Entry:
    metric = board.metric
    value, spread = item.averages[metric.name], board.spread(item)
    if np.isnan(value):
        return _Entry()
    text = format_score(value, metric)
    text += "" if np.isnan(spread) else f" ± {format_score(spread, metric)}"
    text += f" {format_interval(item.score, metric)}" if intervals and not np.isnan(item.score.low) else ""
    tied = not best and any(board.ranked[0].method == name for name in board.tied_with(item))
    lacking = max(item.failed, item.gaps.get(metric.name, 0))
    marks = {
        "best": best,
        "tied with the best": tied,
        f"too few {board.unit_name} to test": board.significance and not board.tested and not item.aside,
        f"{lacking} of {len(item.rows)} cases failed or have no value": lacking,
        f"not ranked: {item.aside}": item.aside,
    }
    signs = [sign for sign, applies in ((TIED, tied), (FAILED, lacking), (ASIDE, item.aside)) if applies]
    low, high, spread = (number * scale(metric) for number in (item.score.low, item.score.high, spread))
    words = "; ".join(mark for mark, applies in marks.items() if applies)
    apart = board.tested and not (best or tied or item.aside)
    return _Entry(text, value * scale(metric), best, "".join(signs), words, low, high, spread, apart)


def _time(board: Board, item: Standing) -> _Entry:
    """Preparation counts, or a method would gain by moving its work there."""
    seconds = item.seconds + np.nan_to_num(item.prepare_seconds)
    signs = (FAILED if item.failed else "") + (ASIDE if item.aside else "")
    return _Entry(format_seconds(seconds), seconds, signs=signs, marks="; ".join(item.machines))


def _notes(
    columns: Sequence[Column], entries: list[list[_Entry]], names: Mapping[str, str], intervals: bool
) -> list[str]:
    """What each mark in the table means. Datasets of which the same is to be said are named together."""
    cells = [entry for own in entries for entry in own]
    signs = "".join(entry.signs for entry in cells)
    scored = [column for column in columns if not column.timed]
    notes = ["The best of each column is bold."] if any(entry.best for entry in cells) else []
    if TIED in signs:
        notes.append(f"{TIED} Not significantly different from it {_TESTS}.")
    elif any(column.board.tested for column in scored):
        where = "All" if all(column.board.tested for column in scored) else "Where tested, all"
        if any(entry.apart for entry in cells):
            notes.append(f"{where} other ranked scores differ from it significantly {_TESTS}.")
    untested: dict[str, list[str]] = defaultdict(list)
    about: dict[str, list[str]] = defaultdict(list)
    aside: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in columns:
        board = column.board
        if board.significance and not board.tested and not column.timed:
            untested[board.unit_name].append(column.dataset)
        for sentence in mark_sentences(column.marks):
            about[sentence].append(column.dataset)
        for item in (item for item in board.standings if item.aside):
            aside[names.get(item.method, item.method), item.aside].append(column.dataset)
    notes += [f"Too few {unit} to test on {listed(own, most=None)}." for unit, own in untested.items()]
    if intervals:
        few = [column.dataset for column in scored if column.board.few_units]
        doubt = f", which on {listed(few, most=None)} rest on too few groups to trust" if few else ""
        notes.append(f"Brackets hold 95% intervals{doubt}.")
    if any(not np.isnan(entry.spread) for entry in cells):
        notes.append("± is the standard deviation over seeds.")
    if FAILED in signs:
        notes.append(f"{FAILED} Has cases that failed or have no value. It ranks below all that completed.")
    if machines := {name for column in columns if column.timed for name in column.board.machines}:
        doubt = " They come from different machines, and are not comparable." if len(machines) > 1 else ""
        notes.append(f"Times are means per case, with preparation.{doubt}")
    for datasets, pairs in groupby(about.items(), lambda pair: listed(pair[1], most=None)):
        notes.append(f"{datasets}: {' '.join(sentence for sentence, _ in pairs)}")
    notes += [
        f"{ASIDE} {name} is not ranked on {listed(own, most=_NAMED)}: {why}."
        for (name, why), own in aside.items()
    ]
    return notes


def _add_published(
    columns: Sequence[Column], keys: list[list[str]], entries: list[list[_Entry]]
) -> list[str]:
    """Append a row for each of others' methods, and return the note on their sources."""
    found: dict[tuple[str, str], dict[int, _Entry]] = defaultdict(dict)
    for index, column in enumerate(columns):
        metric = column.board.metric
        for row in () if column.timed else column.board.published:
            if (value := row.scores.get(metric.name)) is not None:
                entry = _Entry(format_score(value, metric), value * scale(metric), marks=f"from {row.source}")
                found[row.method, row.source.rstrip(".")][index] = entry
    sources = list(dict.fromkeys(source for _, source in found))
    for (method, source), cells in found.items():
        keys.append([f"{method} [{sources.index(source) + 1}]", *[""] * (len(keys[0]) - 1)])
        for index, own in enumerate(entries):
            own.append(cells.get(index, _Entry()))
    listed = "; ".join(f"[{number}] {source}" for number, source in enumerate(sources, 1))
    return (
        [f"Scores under the rule were published, not measured here, and are not ranked: {listed}."]
        if found
        else []
    )
