"""Section 5.5, Fig. 23-24: occlusion."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from skimage.draw import polygon2mask

from segbench.metrics.segmentation import jaccard
from segbench.papers.mcac.measuring import (
    GOOD_START,
    PRINTED,
    WIDE,
    Segmentations,
    cause,
    drop,
    gain,
    mean_of,
    run_mcac,
    variant,
)
from segbench.papers.mcac.pictures import KEY, draw, loops, show_result
from segbench.papers.panels import panels, show
from segbench.papers.study import Blame, Claim, Difference, Exhibit, Section, Study, Verdict, with_interval
from segbench.reports.statistics import FEW_UNITS
from segbench.tasks.base import Extras
from segbench.tasks.own_metrics import metric

OURS, AS_PRINTED, WIDER = "mcac", "printed matching", "printed matching, wide g"
_VARIANTS = {OURS: "mcac", AS_PRINTED: variant(**PRINTED), WIDER: variant(**PRINTED, **WIDE)}
#: Our reading of "greatly", as a loss of J; and the least J of a start that is on the object.
_GREATLY, _ON_OBJECT = 0.1, 0.5
#: Of the six contours that mcac keeps of its descent, those that Fig. 24 shows between the ends.
_ON_THE_WAY = {"early_jaccard": 1, "late_jaccard": 3}


def reproduce(study: Study) -> Section:
    settings = "0/30,templates=2" if study.quick else "0/15/30/45/60,templates=20"
    on_the_way = [_jaccard_at(name, step) for name, step in _ON_THE_WAY.items()]
    experiment = run_mcac(
        study, f"leaves-occlusion:percents={settings}", _VARIANTS.values(), metrics=on_the_way
    )
    series = {name: experiment.of(method) for name, method in _VARIANTS.items()}
    exhibits = [_pictures(study, experiment), _by_level(study, series), *_evolution(study, experiment)]
    return [*exhibits, _recoveries(study, series)], judge(series)


def judge(series: dict[str, pd.DataFrame]) -> list[Claim]:
    """The claims, given each variant's rows."""
    losses = {name: _start_lost(rows) for name, rows in series.items()}
    poor = {name: _poor_starts(rows) for name, rows in series.items()}

    def recovers(name: str) -> Verdict:
        if poor[name]["group"].nunique() < FEW_UNITS:
            return Verdict.INCONCLUSIVE
        return Verdict.of_bound(mean_of(poor[name]), GOOD_START)

    def ends(name: str) -> str:
        rows = poor[name]
        way = f"{rows['initial_jaccard'].mean():.3f} to {with_interval(mean_of(rows))}" if len(rows) else ""
        return f"{len(rows)} poor starts{way and ', which go from '}{way}"

    hidden = _hidden(series[OURS])
    # Too few poor starts are no failure of the contour. Then it is their lack that has a cause.
    more_starts = poor[OURS]["group"].nunique() < FEW_UNITS <= poor[AS_PRINTED]["group"].nunique()
    return [
        Claim(
            "Occlusion greatly affects the initial contour.",
            "Fig. 23",
            Verdict.of_bound(losses[OURS], _GREATLY),
            f"Behind the boxes, the start loses {with_interval(losses[OURS])} of its J. We ask for "
            f"{_GREATLY}.",
            paper="Black boxes on one leaf spoil the start. It shows pictures, and gives no J.",
            exhibit="mcac-occlusion",
            cause=cause(
                f"With the printed matching, it loses {with_interval(losses[AS_PRINTED])}.",
                "mcac-occlusion",
                (Blame.IMPLEMENTATION, Verdict.of_bound(losses[AS_PRINTED], _GREATLY)),
            ),
        ),
        Claim(
            "Under occlusion, the active contour still drives a poor start to the boundary.",
            "Fig. 23-24",
            recovers(OURS),
            f"In {len(hidden)} occluded cases, mcac has {ends(OURS)}. We ask for {FEW_UNITS} leaves with "
            f"such starts, and an end above {GOOD_START}. Over all those cases it gains "
            f"{with_interval(gain(hidden))}.",
            paper="The contour reaches the right boundary in each picture shown. It gives no J.",
            exhibit="mcac-recovery",
            cause=cause(
                f"The printed matching gives {ends(AS_PRINTED)}: on those, the claim is "
                f"{recovers(AS_PRINTED)}. With a wide g, there are {ends(WIDER)}.",
                "mcac-recovery",
                (Blame.IMPLEMENTATION, Verdict.of(more_starts)),
                (Blame.IMPLEMENTATION, recovers(AS_PRINTED)),
                (Blame.SETTING, recovers(WIDER)),
            ),
        ),
    ]


def _jaccard_at(name: str, step: int) -> Callable[..., float | None]:
    def value(truth: np.ndarray, prediction: np.ndarray, extras: Extras) -> float | None:
        """The Jaccard index of mcac's contour, part of the way through its descent."""
        if "contour_history" not in extras:
            return None
        line = extras["contour_history"][step]
        parts = np.split(line, np.flatnonzero(np.isnan(line[:, 0])))
        insides = [polygon2mask(truth.shape, part[np.isfinite(part[:, 0]), ::-1]) for part in parts]
        return jaccard(truth, np.logical_xor.reduce(insides))

    return metric("segmentation", higher_is_better=True, name=name)(value)


def _hidden(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["hidden"] > 0]


def _poor_starts(rows: pd.DataFrame) -> pd.DataFrame:
    hidden = _hidden(rows)
    return hidden[hidden["initial_jaccard"].between(_ON_OBJECT, GOOD_START)]


def _start_lost(rows: pd.DataFrame) -> Difference:
    """Each occluded case's start, against that of the same scene without a box."""
    hidden = _hidden(rows)
    bare = rows[rows["hidden"] == 0].set_index("group").loc[hidden["group"]].reset_index()
    return drop(bare, hidden, "initial_jaccard")


def _by_level(study: Study, series: dict[str, pd.DataFrame]) -> Exhibit:
    columns = {}
    for name in (OURS, AS_PRINTED):
        levels = series[name].groupby(series[name]["case"].str.removeprefix("hidden-").astype(int))
        starts = {f"{level} %": with_interval(mean_of(rows, "initial_jaccard")) for level, rows in levels}
        columns[f"Start, {name}"] = starts | {"Loss behind boxes": with_interval(_start_lost(series[name]))}
        columns[f"Final, {name}"] = {f"{level} %": rows["jaccard"].mean() for level, rows in levels}
    return study.table(
        "mcac-occlusion",
        pd.DataFrame(columns).rename_axis("Hidden"),
        title="Occlusion",
        caption=f"Mean J over {series[OURS]['group'].nunique()} leaves, with 95 % intervals. The loss is the "
        "mean over all sizes of box.",
        footer=1,
    )


def _recoveries(study: Study, series: dict[str, pd.DataFrame]) -> Exhibit:
    table = {}
    for name, rows in series.items():
        hidden, poor = _hidden(rows), _poor_starts(rows)
        table[name] = {
            "Occluded cases": str(len(hidden)),
            "Their gain": with_interval(gain(hidden)),
            "Poor starts": str(len(poor)),
        }
        if len(poor):
            start, end = poor["initial_jaccard"].mean(), mean_of(poor)
            table[name] |= {"Their start": f"{start:.3f}", "Their end": with_interval(end)}
    return study.table(
        "mcac-recovery",
        pd.DataFrame(table).rename_axis("Under occlusion"),
        title="Recovery under occlusion",
        caption=f"A poor start has a J of {_ON_OBJECT} to {GOOD_START}. Means have 95 % intervals.",
    )


def _pictures(study: Study, experiment: Segmentations) -> Exhibit:
    rows = _hidden(experiment.of("mcac"))
    shown = experiment.outcomes(rows[rows["group"] == rows["group"].iloc[0]])
    figure, grid = panels(2, len(shown))
    for column, outcome in zip(grid.T, shown, strict=True):
        show_result(column[0], outcome, f"{outcome.row['hidden']:.0%} hidden", initial=True)
        show_result(column[1], outcome, "final")
    caption = f"The first leaf, with mcac's start above and its result below. {KEY}"
    return study.figure("mcac-fig23", figure, title="Fig. 23: occlusion", caption=caption)


def _evolution(study: Study, experiment: Segmentations) -> list[Exhibit]:
    ranked = _poor_starts(experiment.of(_VARIANTS[AS_PRINTED])).sort_values("jaccard")
    if ranked.empty:
        return []
    steps = {"initial_jaccard": 0, **_ON_THE_WAY, "jaccard": 5}
    shown = experiment.outcomes(ranked.iloc[[-1, len(ranked) // 2, 0]])
    figure, grid = panels(len(shown), len(steps))
    for row, name, outcome in zip(grid, ("best", "median", "worst"), shown, strict=True):
        row[0].set_ylabel(name)
        for axes, (column, step) in zip(row, steps.items(), strict=True):
            show(axes, outcome.sample.query, f"J = {outcome.row[column]:.3f}")
            draw(axes, outcome.extras["contour_history"][step], loops(outcome.truth))
    caption = f"mcac's contour from start (left) to end, on the poor starts of the printed matching. {KEY}"
    return [study.figure("mcac-fig24", figure, title="Fig. 24: the contour's evolution", caption=caption)]
