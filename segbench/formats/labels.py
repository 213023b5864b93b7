"""Predicted labels: a CSV file with the columns ``case`` and ``label``, as spreadsheets save it."""

import csv
import io
import unicodedata
from itertools import islice

from segbench.errors import InputError
from segbench.formats.files import PathLike, read_text, reading

_HEADER_ROWS = 20


def read_labels(path: PathLike) -> dict[str, str]:
    """The label of each case, both as text. A case with an empty label is left out.

    Commas, semicolons, tabs or bars may separate the columns. Titles above the header, empty rows, other
    columns, the columns' order and the header's capitals do not matter.
    """
    text = read_text(path)
    labels: dict[str, str] = {}
    with reading(path, "CSV"):
        delimiter, start, header = _find_header(path, text)
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        columns = header.index("case"), header.index("label")
        for row in islice(rows, start + 1, None):
            cells = [_clean(cell) for cell in row] + [""] * (len(header) - len(row))
            case, label = (cells[column] for column in columns)
            where = f"{path}, line {rows.line_num}"
            if any(cells[len(header) :]):
                raise InputError(f"{where}: {len(row)} cells under a header of {len(header)}.")
            if not label or (case.lower(), label.lower()) == ("case", "label"):
                continue
            if not case:
                raise InputError(f"{where}: the label {label!r} has no case.")
            if labels.setdefault(case, label) != label:
                raise InputError(f"{where}: case {case!r} is labelled both {labels[case]!r} and {label!r}.")
    return labels


def _find_header(path: PathLike, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, the header's row and its cells."""
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        for index, row in enumerate(islice(rows, _HEADER_ROWS)):
            header = [_clean(cell).lower() for cell in row]
            if "case" in header and "label" in header:
                if header.count("case") + header.count("label") > 2:
                    raise InputError(f"{path}: more than one column is called case or label.")
                return delimiter, index, header
    first = text.lstrip()[:60].partition("\n")[0]
    raise InputError(f"{path}: no header with the columns case and label. The file begins {first!r}.")


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())
