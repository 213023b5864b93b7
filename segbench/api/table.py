"""``segbench.table``."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from segbench.api.choosing import Names, as_list, display_names, find_dataset, find_method, refuse_namesakes
from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike, writing
from segbench.ranges import check_real
from segbench.reports.averages import known_metrics, ranked_by
from segbench.reports.boards import Board
from segbench.reports.leaderboard import leaderboards, split
from segbench.reports.render.board_tables import by_group, paired
from segbench.reports.render.latex import PART, WIDTH, latex_parts, part_name
from segbench.reports.render.paper_tables import Column, paper_table
from segbench.reports.render.tables import Table, to_csv
from segbench.spec import split_spec
from segbench.store.merging import Part, merge
from segbench.store.packing import unpacked
from segbench.store.results import COLUMNS, Results, load_results

#: What asks for a column of times, in place of a metric's name.
TIME = "time"
#: The most values of a case attribute that get columns of their own.
MAX_VALUES = 100
_SUFFIXES = (".tex", ".md", ".csv")


@dataclass(frozen=True)
class Tables:
    """What `table` made: a table for each task, and the ``files`` that it wrote. A notebook shows it."""

    tables: list[Table] = field(repr=False)
    files: list[Path]
    width: float = field(default=WIDTH, repr=False)

    @property
    def frame(self) -> pd.DataFrame:
        """What the CSV file holds: the scores as numbers, in the printed units, and their marks."""
        frames = [item.data.assign(**item.marks) for item in self.tables if item.data is not None]
        if len(frames) == 1:
            return frames[0]
        titled = pd.concat(frames, keys=[item.title for item in self.tables], names=["Table", None])
        return titled.reset_index("Table").reset_index(drop=True)

    def latex(self) -> str:
        return "\n".join(latex_parts(self.tables, self.width))

    def markdown(self) -> str:
        return "\n".join(item.markdown() for item in self.tables)

    def csv(self) -> str:
        return to_csv(self.frame, "%.6g")

    def __str__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        return "\n".join(item.html() for item in self.tables)


def table(
    folders: Results | PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    datasets: str | Iterable[str] | None = None,
    methods: str | Iterable[str] | None = None,
    metrics: str | Iterable[str] | None = None,
    names: Names | None = None,
    ablation: str | None = None,
    by: str | None = None,
    tests: bool = False,
    intervals: bool = False,
    published: bool = False,
    width: float = WIDTH,
) -> Tables:
    """A paper's table: methods in rows, datasets and metrics in columns, and the best of each in bold.

    The methods that it holds are ranked and tested as if the folders held no others. Nothing is run.

    Parameters
    ----------
    folders : result folders, which are only read, or what `segbench.run` returned.
    out : a file that ends in ``.tex``, ``.md`` or ``.csv``. LaTeX that takes more than a page is continued
        in ``NAME.part2.tex`` and so on.
    datasets, methods : which to show, in this order. By default all, and the best method first.
    metrics : any that the results have, a user's too, and "time". By default, each dataset's ranking metric.
    names : what to call methods, datasets and metrics, as in ``{"mine": "Ours"}``.
    ablation : a method, whose variants are shown. Wherever all rows are variants of one method, each
        parameter that varies gets a column.
    by : a case attribute, such as "family", for a column for each of its values; or "group", for a row
        for each group and a column for each method.
    tests : give the corrected p-value of each pair of methods instead.
    intervals : add the 95% intervals.
    published : add others' scores, where a whole benchmark has them.
    width : the points that LaTeX may take.
    """
    file = None if out is None else Path(out).expanduser()
    if file and file.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{file}: a table's name must end in one of {', '.join(_SUFFIXES)}.")
    check_real("width", width, 150, 2000)
    if tests and by:
        raise InputError("the tests are of whole datasets, so they cannot be split by an attribute.")
    everything = folders if isinstance(folders, Results) else _merged(folders, as_list(datasets))
    if everything.scores.empty:
        raise InputError(f"there are no results on {' or '.join(as_list(datasets)) or 'any dataset'}.")
    measures = [name.strip() for text in as_list(metrics) for name in text.split(",")]
    wanted = as_list(find_dataset(everything, spec) for spec in as_list(datasets))
    order = as_list(find_method(everything, spec) for spec in as_list(methods))
    results = _selected(everything, wanted, order, ablation)
    known = {name: None for record in everything.datasets.values() for name in [*known_metrics(record), TIME]}
    shown = display_names(names, [*dict.fromkeys(n for key in everything.methods for n in key), *known])
    refuse_namesakes(results.datasets, shown)
    refuse_namesakes(measures, shown)
    refuse_namesakes((method for _, method in results.methods), shown)

    columns = _columns(results, measures, wanted, shown)
    if tests or by == "group":
        boards = [_renamed(column, shown) for column in columns if not column.timed]
        tables = [_tests(board) if tests else by_group(board, board.metric) for board in boards]
    else:
        tasks: dict[str, list[Column]] = {}
        for column in _split(columns, by) if by else columns:
            tasks.setdefault(column.board.task.name, []).append(column)
        tables = [
            paper_table(own, order, shown, intervals=intervals, published=published and not by)
            for own in tasks.values()
        ]
    if not tables:
        raise InputError("times are neither tested nor shown by group. Choose a metric.")
    made = Tables(tables, [], width)
    return replace(made, files=_write(made, file)) if file else made


def _merged(folders: PathLike | Iterable[PathLike], datasets: list[str]) -> Results:
    """The folders need not agree on other datasets than those asked for."""
    bases = {Path(split_spec(spec)[0]).name for spec in datasets}

    def wanted(name: str) -> bool:
        return not bases or Path(split_spec(name)[0]).name in bases

    given = [folders] if isinstance(folders, str | os.PathLike) else list(folders)
    paths = list({path.resolve(): path for path in (Path(item).expanduser() for item in given)}.values())
    if not paths:
        raise InputError("name a result folder.")
    with ExitStack() as stack:
        parts = [Part(stack.enter_context(unpacked(path)), path) for path in paths]
        if len(parts) == 1:
            return load_results(parts[0].folder)
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        merge(parts, scratch, predictions=False, wanted=wanted)
        return load_results(scratch)


def _selected(results: Results, datasets: list[str], methods: list[str], ablation: str | None) -> Results:
    """Nothing that was asked for is left out in silence."""
    if ablation and methods:
        raise InputError("an ablation takes all variants of its method. To choose some, name just those.")
    pairs = [key for key in results.methods if not datasets or key[0] in datasets]
    if ablation:
        bases = {method: split_spec(method)[0] for _, method in pairs}
        if ablation not in bases.values():
            raise unknown("method", ablation, dict.fromkeys(bases.values()))
        methods = [method for method, base in bases.items() if base == ablation]
        if len(methods) < 2:
            raise InputError(f"{ablation} has just one variant here. Run others, as {ablation}:KEY=VALUE.")
    pairs = [key for key in pairs if not methods or key[1] in methods]
    for side, (names, others) in enumerate(((datasets, methods), (methods, datasets))):
        for name in (name for name in names if all(key[side] != name for key in pairs)):
            raise InputError(f"{name} has no results with {' or '.join(others)}.")
    if len(pairs) == len(results.methods):
        return results
    return results.select(pd.MultiIndex.from_frame(results.scores[["dataset", "method"]]).isin(pairs))


def _columns(
    results: Results, metrics: Sequence[str], datasets: Sequence[str], names: Mapping[str, str]
) -> list[Column]:
    """Each is a board that its own metric ranks. Datasets without any of the metrics are left out."""
    found: dict[str, list[Column]] = {name: [] for name in datasets}
    own = {name for record in results.datasets.values() for name in known_metrics(record)}
    for metric in dict.fromkeys(metrics) or [""]:
        timed = metric in (TIME, "seconds") and metric not in own
        ranking = None if timed else metric or None
        for board in _boards(results, ranking):
            if board.metrics and ranking in (None, board.metric.name):
                name, title = (TIME, "Time") if timed else (board.metric.name, board.metric.title)
                column = Column(
                    board, names.get(board.name, board.name), names.get(name, title), board.marks, timed
                )
                found.setdefault(board.name, []).append(column)
    if any(not column.timed for columns in found.values() for column in columns):
        found = {name: own if any(not c.timed for c in own) else [] for name, own in found.items()}
    for name in (name for name in datasets if not found[name]):
        raise InputError(f"{name} has no values of {' or '.join(metrics) or 'any metric'}.")
    if not any(found.values()):
        raise InputError("these results have no scores, since their cases have no truth.")
    kept = [columns for columns in found.values() if columns]
    if not datasets:  # those with one metric stand together, under its name
        leading = [columns[0].measure for columns in kept]
        kept.sort(key=lambda columns: leading.index(columns[0].measure))
    return [column for columns in kept for column in columns]


def _boards(results: Results, metric: str | None) -> list[Board]:
    """Those that this metric ranks, or each dataset's own. No time goes into the datasets that lack it."""
    ranked, scores = ranked_by(results, metric), results.scores
    if metric is None or (having := scores[metric].notna().groupby(scores["dataset"]).transform("any")).all():
        return leaderboards(ranked)
    return leaderboards(ranked.select(having))


def _split(columns: list[Column], attribute: str) -> list[Column]:
    """Columns for each value of a case attribute. A dataset that lacks it stays whole."""

    def attributes(board: Board) -> list[str]:
        rows, taken = board.standings[0].rows, {*COLUMNS, *known_metrics(board.record)}
        taken |= {metric.weight for metric in known_metrics(board.record).values()}
        return [name for name in rows if name not in taken and " " not in name and rows[name].notna().any()]

    if all(attribute not in attributes(column.board) for column in columns):
        raise unknown(
            "attribute", attribute, ["group", *{a: 0 for c in columns for a in attributes(c.board)}]
        )
    several = len({column.board.name for column in columns}) > 1
    parts: dict[tuple[str, str], list[Column]] = {}
    for column in columns:
        if attribute not in attributes(column.board):
            parts.setdefault((column.board.name, ""), []).append(column)
            continue
        values = column.board.standings[0].rows[attribute].dropna()
        if values.nunique() > MAX_VALUES:
            raise InputError(f"{attribute} has {values.nunique()} values; the limit is {MAX_VALUES}.")
        boards = split(column.board, attribute)
        numeric = pd.api.types.is_numeric_dtype(values)
        for value in sorted(boards, key=float) if numeric and values.dtype != bool else boards:
            text = f"{attribute} {float(value):g}" if numeric and values.dtype != bool else value
            if boards[value].metrics[:1] == column.board.metrics[:1]:
                part = replace(
                    column, board=boards[value], dataset=f"{column.dataset}, {text}" if several else text
                )
                parts.setdefault((column.board.name, value), []).append(part)
    return [column for own in parts.values() for column in own]


def _renamed(column: Column, names: Mapping[str, str]) -> Board:
    board = column.board
    return replace(
        board,
        name=column.dataset,
        standings=[replace(item, method=names.get(item.method, item.method)) for item in board.standings],
        p_values=board.p_values.rename(index=names, columns=names),
    )


def _tests(board: Board) -> Table:
    if not board.tested:
        raise InputError(f"{board.name}: {board.significance or 'Tests need two ranked methods.'}")
    return paired(board)


def _write(made: Tables, file: Path) -> list[Path]:
    if file.suffix.lower() == ".tex":
        parts = latex_parts(made.tables, made.width)
    else:
        parts = [made.csv() if file.suffix.lower() == ".csv" else made.markdown()]
    files = [file, *(file.with_name(part_name(file.stem, number)) for number in range(2, len(parts) + 1))]
    for path, text in zip(files, parts, strict=True):
        with writing(path):
            path.write_text(text, encoding="utf-8", errors="replace")
    for number in count(len(parts) + 1) if file.suffix.lower() == ".tex" else ():
        # A paper that still inputs a part of a longer table would show old scores.
        stale = file.with_name(part_name(file.stem, number))
        if not stale.is_file() or not stale.read_bytes().startswith(PART.encode()):
            break
        stale.unlink()
    return files
