"""CSV files as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from segbench.errors import InputError
from segbench.formats.files import PathLike, read_text, reading
from segbench.spec import listed

_HEADER_ROWS = 20
_HEADER_CHARACTERS = 100_000


@dataclass(frozen=True)
class Table:
    """The columns' names in lower case, and the rows that are not empty, by line and with a cell for each."""

    header: list[str]
    rows: dict[int, list[str]]
    delimiter: str


def read_table(path: PathLike, columns: Sequence[str]) -> Table:
    """The table whose header names these columns, among others and in any order.

    Commas, semicolons, tabs or bars may separate the columns. Titles above the header, empty rows, repeats
    of the header and its capitals do not matter, and "Target X (px)" names the column target_x.
    """
    text = read_text(path)
    table: dict[int, list[str]] = {}
    with reading(path, "CSV"):
        if not (found := _find_header(text, columns)):
            first = text.lstrip()[:60].partition("\n")[0]
            raise InputError(
                f"{path}: no header with the columns {listed(columns)}. The file begins {first!r}."
            )
        delimiter, start, header = found
        if sum(map(header.count, columns)) > len(columns):
            raise InputError(f"{path}: more than one column is called {listed(columns, 'or')}.")
        places = {name: header.index(name) for name in columns}
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in islice(rows, start + 1, None):
            cells = [_clean(cell) for cell in row] + [""] * (len(header) - len(row))
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {rows.line_num}: {len(row)} cells under a header of {len(header)}."
                )
            if any(cells) and not all(_name(cells[place]) == name for name, place in places.items()):
                table[rows.line_num] = cells[: len(header)]
    return Table(header, table, delimiter)


def has_columns(path: PathLike, columns: Sequence[str]) -> bool:
    """Whether the file is a table with these columns."""
    try:
        return _find_header(read_text(path), columns) is not None
    except (InputError, csv.Error):
        return False


def _find_header(text: str, columns: Sequence[str]) -> tuple[str, int, list[str]] | None:
    """The delimiter, the header's row and its names."""
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:_HEADER_CHARACTERS]), delimiter=delimiter, skipinitialspace=True)
        for index, row in enumerate(islice(rows, _HEADER_ROWS)):
            header = [_name(_clean(cell)) for cell in row]
            if all(name in header for name in columns):
                return delimiter, index, header
    return None


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", re.sub(r"[(\[](px|pixels?)[)\]]$", "", cell.lower()).rstrip())
