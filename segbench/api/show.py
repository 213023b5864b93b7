"""``segbench.show``."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segbench.api.choosing import Names, as_list, display_names, find_dataset, find_method, refuse_namesakes
from segbench.api.results import load_results
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike, writing
from segbench.ranges import check_real, check_whole
from segbench.reports.averages import ranked_by
from segbench.reports.boards import Board, Standing
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.case_figure import SUFFIXES, DrawnCase, Grid, Output, case_figure, figure_bytes
from segbench.reports.render.latex import WIDTH
from segbench.reports.render.notebook import picture_html
from segbench.reports.render.tables import format_score
from segbench.runner.feed import Key
from segbench.runner.gallery import evenly
from segbench.runner.reopening import case_name, checked_samples, reopen
from segbench.runner.selection import find_cases
from segbench.store.results import Results
from segbench.tasks.base import Extras, Sample, Task

#: How many cases are shown unless they are named or counted.
CASES = 3
#: The most that one figure holds, as cases times methods. A page has room for about a hundred.
MAX_OUTPUTS = 500
# In points: the widest cell, and the same for the small images of a categorical task.
_WIDEST, _WIDEST_SMALL = 160, 44

Prediction = tuple[np.ndarray | None, Extras]


@dataclass(frozen=True)
class Shown:
    """What `show` made. A notebook shows it.

    Attributes
    ----------
    cases : as ``GROUP/CASE``, from the top.
    caption : how the cases were chosen, and how to read the pictures.
    figure : matplotlib's.
    """

    cases: list[str]
    methods: list[str]
    caption: str
    file: Path | None
    figure: Figure = field(repr=False)

    def _repr_html_(self) -> str:
        return picture_html(figure_bytes(self.figure, ".png", 200), "png", "The same cases across methods")


def show(
    folder: Results | PathLike,
    dataset: Any,
    out: PathLike | None = None,
    *,
    methods: str | Iterable[str] | None = None,
    cases: str | Iterable[str] | None = None,
    worst: int | None = None,
    loses_to: str | None = None,
    metric: str | None = None,
    views: str | Iterable[str] | None = None,
    names: Names | None = None,
    data: Any = None,
    width: float = WIDTH,
) -> Shown:
    """A paper's figure: the same cases across methods, drawn from the stored predictions. No method runs.

    Parameters
    ----------
    folder : a result folder, or what `segbench.run` returned.
    dataset : its name in the results, or what was given to `segbench.run`.
    out : a file that ends in ``.pdf``, ``.png``, ``.svg`` or ``.jpg``.
    methods : which to show, in this order. By default all, by rank.
    cases : as ``GROUP/CASE``. Without these and ``worst``, three are spread over the dataset.
    worst : so many of the worst cases of the first of ``methods`` or, if none is named, of all on average.
    loses_to : a method. The worst cases are then those where the first of ``methods`` loses most to it.
    metric : the one that chooses and captions the cases, in place of the dataset's ranking metric.
    views : which of the task's panels to show, such as "warped", "lattice" and "error" for a flow.
    names : what to call methods, as in ``{"mine": "Ours"}``.
    data : the dataset, if it has moved or is made by your code. It must be what the methods ran on.
    width : of the figure, in points.
    """
    file = None if out is None else Path(out).expanduser()
    if file and file.suffix.lower() not in SUFFIXES:
        raise InputError(f"{file}: a figure's name must end in one of {', '.join(SUFFIXES)}.")
    check_real("width", width, 100, 2000)
    if worst is not None:
        check_whole("worst", worst, 1)
    results = folder if isinstance(folder, Results) else load_results(folder)
    name, data = _named(results, dataset, data)
    results = ranked_by(results.select(results.scores["dataset"] == name), metric)
    board = leaderboards(results)[0]
    if not board.task.draws:
        raise InputError(f"the task {board.task.name} is not installed, or draws no pictures.")
    order = as_list(find_method(results, spec) for spec in as_list(methods))
    rival = loses_to and find_method(results, loses_to)
    if rival and order[:1] in ([], [rival]):
        raise InputError(f"name the method that loses to {rival} first among the methods.")
    by_name = {item.method: item for item in board.standings}
    standings = [by_name[method] for method in as_list([*order, *filter(None, [rival])]) or by_name]
    shown = display_names(names, list(by_name))
    refuse_namesakes((item.method for item in standings), shown)

    rows = pd.concat(
        {item.method: item.rows.index.to_series(_keys(item.rows)) for item in standings}, axis=1, sort=False
    )
    keys, choice = _chosen(board, rows, as_list(cases), worst, order[0] if order else "", rival, shown)
    if len(keys) * len(standings) > MAX_OUTPUTS:
        raise InputError(
            f"that is {len(keys)} cases of {len(standings)} methods; the limit is {MAX_OUTPUTS} in all."
        )
    rows = rows.loc[keys]
    predictions = _predictions(results, rows)
    digests = {
        key: tuple(results.details.loc[own.dropna().iloc[0], ["inputs", "truth"]])
        for key, own in rows.iterrows()
    }
    samples = checked_samples(reopen(results.folder, name, data), digests)

    grid = _grid(board.task, samples, as_list(views), len(standings), width)
    drawn = [_drawn(board, standings, key, samples[key], rows.loc[key], predictions, grid) for key in keys]
    headings = [
        shown.get(x.method, x.method) + (" (outdated)" if x.record.outdated else "") for x in standings
    ]
    figure = case_figure(drawn, headings, grid)
    if file:
        with writing(file):
            file.write_bytes(figure_bytes(figure, file.suffix.lower()))
    under = "its label" if board.task.categorical else f"its {board.metric.title}"
    only = f" Shown here: {', '.join(grid.views)}." if views else ""
    caption = f"{choice} {board.task.legend}{only}" + (f" Under each is {under}." if board.metrics else "")
    return Shown(list(map(case_name, keys)), [item.method for item in standings], caption, file, figure)


def _named(results: Results, dataset: Any, data: Any) -> tuple[str, Any]:
    """The dataset's name in the results, and what to open. A path or a function that is given is that."""
    if not isinstance(dataset, str | Path):
        opened = open_dataset(dataset)
        return find_dataset(results, opened.name), opened if data is None else data
    spec = str(dataset)
    if spec in results.datasets or not Path(spec.partition(":")[0]).expanduser().exists():
        return find_dataset(results, spec), data
    opened = open_dataset(dataset)
    by_place = [k for k, record in results.datasets.items() if record.origin == opened.origin != ""]
    name = by_place[0] if len(by_place) == 1 else find_dataset(results, spec if by_place else opened.name)
    return name, dataset if data is None else data


def _keys(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["group", "case"]])


def _chosen(
    board: Board,
    rows: pd.DataFrame,
    named: list[str],
    worst: int | None,
    first: str,
    rival: str | None,
    names: Mapping[str, str],
) -> tuple[list[Key], str]:
    """The cases to show, and a sentence on how they were chosen. ``rows`` has each method's row of each."""
    keys = [key for found in find_cases([rows.index.tolist()], named) for key in found]
    if not (worst or rival):
        counts = rows.count(axis="columns")
        shared = rows.index[counts == counts.max()]
        spread = f"Cases from all over {board.title}."
        return (
            (keys, f"Cases of {board.title}.")
            if keys
            else (shared[evenly(CASES, len(shared))].tolist(), spread)
        )
    if not board.metrics:
        raise InputError(f"{board.name} has no scores, so no case is worse than another.")
    metric, losses = board.metric, {}
    for item in (item for item in board.standings if item.method in rows):
        loss = metric.as_loss(item.rows[metric.name])
        losses[item.method] = loss.set_axis(_keys(item.rows)).reindex(rows.index)
    if rival:
        margin = losses[first] - losses[rival]
        loss, words = (
            margin[margin > 0],
            f"where {names.get(first, first)} loses most to {names.get(rival, rival)}",
        )
        if loss.empty:
            raise InputError(f"{first} loses to {rival} on no case of {board.name}, by {metric.name}.")
    elif first:
        loss, words = losses[first], f"that are worst for {names.get(first, first)}"
    else:
        loss, words = pd.DataFrame(losses).mean(axis="columns"), "that are worst on average"
    found = loss.dropna().sort_values(ascending=False, kind="stable").index[: worst or CASES].tolist()
    start = "Chosen cases, and those" if keys else "The cases"
    return list(dict.fromkeys([*keys, *found])), f"{start} of {board.title} {words}."


def _predictions(results: Results, rows: pd.DataFrame) -> dict[int, Prediction]:
    """By row. That of a failed case is None."""
    found: dict[int, Prediction] = {}
    for method, own in rows.items():
        for key, row in own.dropna().astype(int).items():
            if results.scores.at[row, "status"] != "ok":
                found[row] = None, {}
                continue
            try:
                found[row] = results.prediction(row)
            except InputError:
                if not results.folder.is_dir():
                    raise
                raise InputError(
                    f"{results.folder} holds no prediction of {method} for {case_name(key)}: it was pruned, "
                    "or the folder is a published one. Run the cases that you need into a new folder; "
                    "`segbench run` takes --case too."
                ) from None
    return found


def _grid(task: Task, samples: Mapping[Key, Sample], views: list[str], methods: int, width: float) -> Grid:
    """Cases may differ in their truth, and so in their panels. Tiny sketches tell which they have."""
    known = as_list(view for sample in samples.values() for view in task.panels(sample, None, {}, 16))
    for view in (view for view in views if view not in known):
        raise unknown("view", view, known)
    inputs = max(len(task.case_panels(sample, 16)) for sample in samples.values())
    grid = Grid.fitted(views or known, inputs, methods, width, _WIDEST_SMALL if task.categorical else _WIDEST)
    return grid.on_one_page([_shape(sample) for sample in samples.values()])


def _shape(sample: Sample) -> tuple[int, ...]:
    return sample.query.shape if sample.query.ndim > 1 else (1, 1)


def _drawn(
    board: Board,
    standings: Sequence[Standing],
    key: Key,
    sample: Sample,
    rows: pd.Series,
    predictions: Mapping[int, Prediction],
    grid: Grid,
) -> DrawnCase:
    task, outputs = board.task, []
    height = grid.pixels(_shape(sample))
    for item in standings:
        if pd.isna(rows[item.method]):
            outputs.append(Output({}, "not run"))
            continue
        prediction, extras = predictions[row := int(rows[item.method])]
        # Over several seeds the score is their mean, but the prediction is that of one.
        scores = (item.by_seed if row in item.by_seed.index else item.rows).loc[row]
        if prediction is None:
            outputs.append(Output({}, f"failed ({scores['status']})"))
            continue
        score = format_score(scores[board.metric.name], board.metric) if board.metrics else ""
        words = [scores["label"] if task.categorical else score, task.remark(sample, prediction)]
        outputs.append(
            Output(task.panels(sample, prediction, extras, height), ", ".join(filter(None, words)))
        )
    return DrawnCase(case_name(key), task.case_panels(sample, height), outputs)
