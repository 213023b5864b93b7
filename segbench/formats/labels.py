"""Predicted labels: a CSV file with the columns ``case`` and ``label``, as spreadsheets save it."""

from segbench.errors import InputError
from segbench.formats.files import PathLike
from segbench.formats.tables import read_table

_COLUMNS = ("case", "label")


def read_labels(path: PathLike) -> dict[str, str]:
    """The label of each case, both as text. A case with an empty label is left out."""
    table = read_table(path, _COLUMNS)
    places = [table.header.index(name) for name in _COLUMNS]
    labels: dict[str, str] = {}
    for line, cells in table.rows.items():
        case, label = (cells[place] for place in places)
        if not label:
            continue
        if not case:
            raise InputError(f"{path}, line {line}: the label {label!r} has no case.")
        if labels.setdefault(case, label) != label:
            raise InputError(
                f"{path}, line {line}: case {case!r} is labelled both {labels[case]!r} and {label!r}."
            )
    return labels
