"""Published scores from a user's CSV file: a row for each method, with its source and its scores."""

import re
from collections.abc import Mapping
from decimal import Decimal

import pandas as pd

from segbench.datasets.benchmark import Published
from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike
from segbench.formats.tables import read_table
from segbench.reports.averages import known_metrics
from segbench.store.results import Results
from segbench.tasks.base import Metric

#: Of one file.
MAX_ROWS = 10_000
_NUMBER = re.compile(r"([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,2})?)\s*(%?)")
_BLANK = re.compile(r"[-\u2013\u2014]*|#?n/?a|nan|null|none", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def read_published(path: PathLike, results: Results) -> tuple[dict[str, list[Published]], list[str]]:
    """The rows for each dataset of ``results``, and notes for the user.

    The column ``dataset`` is needed where there are several.
    """
    table = read_table(path, ("method", "source"))
    if not 0 < len(table.rows) <= MAX_ROWS:
        raise InputError(f"{path}: holds {len(table.rows):,} rows; it must hold 1 to {MAX_ROWS:,}.")
    if "dataset" not in table.header and len(results.datasets) != 1:
        raise InputError(f"{path}: needs a column dataset, to choose among {', '.join(results.datasets)}.")
    metrics = {name: known_metrics(record) for name, record in results.datasets.items()}
    columns = {name: _columns(path, table.header, known) for name, known in metrics.items()}
    scores = dict(iter(results.scores.groupby("dataset")))
    shares = {
        (name, metric.name)
        for name, found in columns.items()
        for metric in found.values()
        if _is_share(metric, scores[name])
    }
    found: dict[str, dict[tuple[str, str], Published]] = {}
    for line, cells in table.rows.items():
        named = dict(zip(table.header, cells, strict=True))
        try:
            dataset = _dataset(named.get("dataset", next(iter(results.datasets))), results)
            if absent := [key for key in ("method", "source") if not named[key]]:
                raise InputError(f"has no {absent[0]}.")
            values = {
                metric.name: _value(
                    cells[place],
                    table.header[place],
                    metric,
                    (dataset, metric.name) in shares,
                    table.delimiter,
                )
                for place, metric in columns[dataset].items()
                if not _BLANK.fullmatch(cells[place])
            }
            if not values:
                raise InputError(f"has no score. The metrics of {dataset} are {', '.join(metrics[dataset])}.")
            row = Published(named["method"], values, named["source"])
            if found.setdefault(dataset, {}).setdefault((row.method, row.source), row) != row:
                raise InputError(f"{row.method} has other scores from the same source further up.")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    used = {place for dataset in found for place in columns[dataset]}
    ignored = [
        heading
        for place, heading in enumerate(table.header)
        if place not in used and heading not in ("dataset", "method", "source", "")
    ]
    notes = (
        [f"{path}: these columns are no metrics, and are left out: {', '.join(ignored)}."] if ignored else []
    )
    return {dataset: list(rows.values()) for dataset, rows in found.items()}, notes


def _dataset(name: str, results: Results) -> str:
    for known in sorted(results.datasets, key=lambda known: known != name):
        if known.casefold() == name.casefold():
            return known
    raise unknown("dataset", name, results.datasets)


def _columns(path: PathLike, header: list[str], metrics: Mapping[str, Metric]) -> dict[int, Metric]:
    """By place, the metrics that the headings name, as ``scores.csv`` or the leaderboard does."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", re.sub(r"\(px\)$", "", text.lower()))

    names = {letters(m.title): m for m in metrics.values()} | {letters(m.name): m for m in metrics.values()}
    found = {place: names[letters(text)] for place, text in enumerate(header) if letters(text) in names}
    for metric in found.values():
        if list(found.values()).count(metric) > 1:
            raise InputError(f"{path}: more than one column holds {metric.name}.")
    return found


def _is_share(metric: Metric, scores: pd.DataFrame) -> bool:
    """Whether it runs from 0 to 1, as Jaccard does, so that a paper's 90.4 can only be a percentage."""
    measured = scores[metric.name].dropna() if metric.name in scores else pd.Series()
    return metric.percent or (metric.higher_is_better and bool(measured.between(0, 1).all()))


def _value(cell: str, heading: str, metric: Metric, share: bool, delimiter: str) -> float:
    """In the units of ``scores.csv``. Only a percent sign, in the cell or its heading, makes a percentage."""
    if not (number := _NUMBER.fullmatch(cell.replace("\N{MINUS SIGN}", "-"))):
        raise InputError(f"{metric.name} is {cell!r}, which is not a number.")
    if delimiter != ";" and _THOUSANDS.fullmatch(number[1]):
        raise InputError(
            f"{cell} may have decimals or a separator of thousands. Write it with a point, or none."
        )
    value = float(number[1].replace(",", "."))
    if number[2] or "%" in heading:
        if not share:
            raise InputError(f"{metric.name} is given in percent, but it is no share.")
        value = float(Decimal(number[1].replace(",", ".")) / 100)
    elif metric.percent or (share and value > 1):
        raise InputError(
            f"{metric.name} is {cell}, which may be a share or a percentage. Give it in percent, and "
            f"head the column {metric.name} (%)."
        )
    if share and not 0 <= value <= 1:
        raise InputError(f"{metric.name} is {cell}, but it runs from 0 to 100 %.")
    return value
