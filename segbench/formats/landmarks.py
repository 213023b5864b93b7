"""Landmarks in CSV files: a pair's in one, or each picture's in its own, as BIRL and ImageJ write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, writing
from segbench.formats.tables import Table, read_table

PAIR_COLUMNS = ("x", "y", "target_x", "target_y")
POINT_COLUMNS = ("x", "y")
#: Of one file's rows.
MAX_LANDMARKS = 1_000_000
# What the column that numbers or names the landmarks may be called. ImageJ's "Label" names the picture.
_ID_COLUMNS = ("name", "landmark", "point", "id", "index", "number", "no", "no.", "#", "", "unnamed:_0")
# The rows that ImageJ's "Summarize" and spreadsheets append.
_SUMMARIES = {"mean", "sd", "min", "max", "total", "average"}
# What a row of units holds, and one that marks no landmark.
_UNITS = {"", "-", "px", "pixel", "pixels"}
# No picture to match has a side of six digits.
_THOUSANDS = r"[-+]?[1-9][0-9]?{mark}[0-9]{{3}}"
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True)
class Points:
    """One picture's landmarks: x and y by the landmark's id, or by its row if the file gives no ids."""

    file: Path
    places: dict[str, np.ndarray]
    has_ids: bool


def read_landmarks(path: PathLike) -> np.ndarray:
    """A pair's landmarks as (N, 4): x and y in the reference, then in the target."""
    return _coordinates(path, read_table(path, PAIR_COLUMNS), PAIR_COLUMNS)[1]


def write_landmarks(path: PathLike, landmarks: np.ndarray) -> None:
    """Save a pair's landmarks, exactly."""
    lines = [PAIR_COLUMNS, *landmarks.tolist()]
    with writing(path) as file:
        file.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")


def read_points(path: Path) -> Points:
    """One picture's landmarks."""
    table = read_table(path, POINT_COLUMNS)
    lines, coordinates = _coordinates(path, table, POINT_COLUMNS)
    columns = [place for name in _ID_COLUMNS for place, found in enumerate(table.header) if found == name]
    filled = [place for place in columns if all(table.rows[line][place] for line in lines)]
    places: dict[str, np.ndarray] = {}
    for row, (line, point) in enumerate(zip(lines, coordinates, strict=True), 1):
        given = table.rows[line][filled[0]] if filled else str(row)
        whole = re.fullmatch(r"([0-9]{1,18})(?:[.,]0*)?", given)
        if places.setdefault(str(int(whole[1])) if whole else given.casefold(), point) is not point:
            raise InputError(f"{path}, line {line}: a second landmark is called {given}.")
    return Points(path, places, bool(filled))


def common_ids(points: Sequence[Points]) -> list[str]:
    """The landmarks that all these files have. Refuses files whose rows may not correspond."""
    first, *others = points
    for other in others:
        where = f"{first.file} and {other.file}"
        if len(first.places) != len(other.places) and not (first.has_ids and other.has_ids):
            raise InputError(
                f"{where}: hold {len(first.places)} and {len(other.places)} landmarks. "
                "Number them in a first column, so that they can be paired."
            )
        if ("0" in first.places) != ("0" in other.places):
            raise InputError(f"{where}: only one has a landmark 0. Number both from the same start.")
        if not first.places.keys() & other.places.keys():
            raise InputError(f"{where}: no landmark has the same number or name in both.")
    return [name for name in first.places if all(name in other.places for other in others)]


def _coordinates(path: PathLike, table: Table, columns: Sequence[str]) -> tuple[list[int], np.ndarray]:
    """The lines that hold a landmark, and their numbers in these columns."""
    places = [table.header.index(name) for name in columns]
    rows = {
        line: [cells[place] for place in places]
        for line, cells in table.rows.items()
        if not all(cells[place].strip("()[]").lower() in _UNITS for place in places)
        and _SUMMARIES.isdisjoint(map(str.lower, cells))
    }
    if not 0 < len(rows) <= MAX_LANDMARKS:
        raise InputError(f"{path}: holds {len(rows):,} landmarks; it must hold 1 to {MAX_LANDMARKS:,}.")
    decimal = _decimal_mark(path, rows, table.delimiter)
    separators = rf"[{'.' if decimal == ',' else ','}\s'\u2019]"
    grouped = re.compile(_THOUSANDS.format(mark=separators) + r"\b")
    numbers = []
    for line, cells in rows.items():
        for name, cell in zip(columns, cells, strict=True):
            text = cell.replace("\N{MINUS SIGN}", "-")
            if found := grouped.match(text):
                text = found[0][:-4] + text[found.end() - 3 :]
            if (decimal == "," and "." in text) or not _NUMBER.fullmatch(text := text.replace(decimal, ".")):
                raise InputError(f"{path}, line {line}: {name} is {cell!r}, not a number like 12{decimal}5.")
            numbers.append(float(text))
    return list(rows), np.reshape(numbers, (-1, len(columns)))


def _decimal_mark(path: PathLike, rows: dict[int, list[str]], delimiter: str) -> str:
    """The point or the comma, settled for the whole file."""
    cells = [(line, cell) for line, row in rows.items() for cell in row]
    doubtful = []
    for mark in ".,":
        thousands = re.compile(_THOUSANDS.format(mark=re.escape(mark)) + r"(?![0-9])")
        marked = [(line, cell) for line, cell in cells if mark in cell]
        if not all(thousands.match(cell) for _, cell in marked):
            return mark
        # Spreadsheets that put points between thousands put semicolons between cells.
        doubtful += marked[:1] if mark == "," or delimiter == ";" else []
    for line, cell in doubtful:
        raise InputError(
            f"{path}, line {line}: {cell} may have decimals or a separator of thousands. "
            "Save the file with commas between cells, decimal points, and no such separators."
        )
    return "."
