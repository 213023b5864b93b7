"""What the active contour gains from starts as poor as those of Table 1, on leaves and on photographs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from segbench.datasets.base import Dataset, locate
from segbench.errors import InputError
from segbench.papers.mcac.cases import PAPER_FINAL, PAPER_INITIAL
from segbench.papers.mcac.measuring import PRINTED, WIDE, Outcome, cause, gain, run_mcac, variant
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.mcac.stand_ins import search_cases
from segbench.papers.panels import panels
from segbench.papers.study import Blame, Claim, Exhibit, Section, Study, Verdict, open_real, with_interval
from segbench.reports.render.plots import new_figure
from segbench.reports.render.tables import MISSING

#: The contours that are tried. The last is not the paper's energy; its blur was chosen on the dev split.
CONTOURS: dict[str, dict[str, Any]] = {
    "mcac": {},
    "wide g": WIDE,
    "mean of g": {"energy": "mean-geodesic", "blur": 8},
}
#: On photographs the start is the best match, so the constraint binds. These are tried there without it.
FREED = {f"{name}, free": CONTOURS[name] | {"tolerance": 1} for name in ("wide g", "mean of g")}
LEAVES, PLAIN, PHOTOGRAPHS = "leaves in clutter", "leaves on a plain ground", "photographs"
#: The ways to a poor start. On the dev split, this displacement gives the paper's mean start.
_STARTS: dict[str, dict[str, Any]] = {"printed matching": PRINTED, "displaced": {"displace": 0.3}}
_LOW, _HIGH = min(PAPER_INITIAL), max(PAPER_INITIAL)
_BANDS = 0.0, 0.3, _LOW, _HIGH, 0.9, 1.0
_PAPER_GAINS = np.subtract(PAPER_FINAL, PAPER_INITIAL)
#: The least mean gain that we take for the paper's effect. Six of its seven cases gain more.
_CLEAR = 0.05
_DAVIS_CASES = 60
_TERMS = {
    "displaced": "The start is mcac's own, spoilt by a random affine map that moves it by 0.3 of its radius: "
    f"{variant(**_STARTS['displaced'])}.",
    "wide g": f"The paper's contour with g blurred by 4 pixels, where mcac has 0.5: {variant(**WIDE)}.",
    "mean of g": "A contour that is not the paper's: its energy is divided by its length, so that shrinking "
    f"does not pay, and g is blurred by 8 pixels: {variant(**CONTOURS['mean of g'])}.",
}


def reproduce(study: Study) -> Section:
    study.explain(_TERMS)
    lacking, parts, examples = [], [], {}
    for name, (kind, dataset, starts) in _sources(study.quick).items():
        if isinstance(dataset, str):
            lacking.append(dataset)
            continue
        methods = {
            (start, contour): variant(**_STARTS.get(start, {}), **settings)
            for start in starts
            for contour, settings in (CONTOURS | FREED if kind == PHOTOGRAPHS else CONTOURS).items()
        }
        limit = 2 if study.quick else _DAVIS_CASES if name == "davis345" else None
        experiment = run_mcac(study, dataset, methods.values(), limit=limit)
        for (start, contour), method in methods.items():
            rows = experiment.of(method)
            source = f"{name}, {start}" if start else name
            parts.append(rows.assign(kind=kind, source=source, contour=contour, group=name + rows["group"]))
        if len(poor := _poor(experiment.of(methods[starts[-1], "mcac"]))):
            gains = (poor["jaccard"] - poor["initial_jaccard"]).sort_values()
            typical = poor.loc[gains.index[len(gains) // 2], ["group", "case"]]
            rows = experiment.scores[(experiment.scores[["group", "case"]] == typical).all(axis=1)]
            examples[name] = (
                dataset.generated,
                [
                    experiment.outcomes(rows[rows["method"] == methods[starts[-1], contour]])[0]
                    for contour in CONTOURS
                ],
            )
    scores = pd.concat(parts)
    exhibits: list[Exhibit | str] = [
        *lacking,
        _plot(study, scores),
        _by_band(study, scores),
        _by_source(study, scores),
    ]
    exhibits += _without_constraint(study, scores)
    return [*exhibits, *_examples(study, examples)], judge(scores)


def judge(scores: pd.DataFrame) -> list[Claim]:
    """The claims, given rows with the ``kind`` of picture and the ``contour``."""
    poor = _poor(scores)
    cells = dict(iter(poor.groupby(["kind", "contour"])))
    gains = {key: gain(rows) for key, rows in cells.items()}

    def verdict(kind: str, contour: str) -> Verdict:
        found = gains.get((kind, contour))
        return Verdict.of_bound(found, _CLEAR) if found else Verdict.INCONCLUSIVE

    def text(kind: str, contour: str) -> str:
        return with_interval(gains[kind, contour]) if (kind, contour) in gains else "nothing measured"

    def others(kind: str) -> str:
        return f"A wide g gains {text(kind, 'wide g')}, and the mean of g {text(kind, 'mean of g')}."

    def found(kind: str) -> str:
        if (rows := cells.get((kind, "mcac"))) is None:
            return f"No start on {kind} is in that range."
        return (
            f"From {len(rows)} such starts, with a mean J of {rows['initial_jaccard'].mean():.3f}, it gains "
            f"{text(kind, 'mcac')}. We ask for {_CLEAR}."
        )

    on_leaves = cause(
        f"{others(LEAVES)} On a plain ground, mcac gains {text(PLAIN, 'mcac')}, and a wide g "
        f"{text(PLAIN, 'wide g')}.",
        "mcac-gain-sources",
        (Blame.SETTING, verdict(LEAVES, "wide g")),
        (Blame.DATA, verdict(PLAIN, "mcac")),
        (Blame.SETTING, verdict(PLAIN, "wide g")),
    )
    alone = verdict(LEAVES, "wide g"), verdict(PLAIN, "mcac")
    if on_leaves.blame == Blame.SETTING and Verdict.REPRODUCED not in alone:
        both = "With the paper's energy, it takes both a wide g and a plain ground."
        on_leaves = replace(on_leaves, experiment=f"{on_leaves.experiment} {both}")
    on_photographs = cause(
        f"{others(PHOTOGRAPHS)} Without the constraint they gain {text(PHOTOGRAPHS, 'wide g, free')} and "
        f"{text(PHOTOGRAPHS, 'mean of g, free')}. On leaves, which change by an affine map alone, those two "
        f"gain {text(LEAVES, 'wide g')} and {text(LEAVES, 'mean of g')}.",
        "mcac-gain-free" if (scores["kind"] == PHOTOGRAPHS).any() else "",
        (Blame.SETTING, verdict(PHOTOGRAPHS, "wide g")),
        (Blame.SETTING, verdict(PHOTOGRAPHS, "wide g, free")),
        # If another energy does well on these pictures, they are not to blame.
        *((Blame.UNKNOWN, verdict(PHOTOGRAPHS, other)) for other in ("mean of g", "mean of g, free")),
        (Blame.DATA, verdict(LEAVES, "wide g")),
        (Blame.DATA, verdict(LEAVES, "mean of g")),
    )
    return [
        Claim(
            f"The active contour clearly improves a start of J {_LOW} to {_HIGH}, on {kind}.",
            "Table 1",
            verdict(kind, "mcac") if (scores["kind"] == kind).any() else Verdict.NOT_COMPARABLE,
            found(kind),
            paper=f"On seven photographs it gains from {_PAPER_GAINS.min():.2f} to {_PAPER_GAINS.max():.2f}, "
            f"and {_PAPER_GAINS.mean():.2f} on average.",
            exhibit="mcac-gain-sources",
            cause=why,
        )
        for kind, why in ((LEAVES, on_leaves), (PHOTOGRAPHS, on_photographs))
    ]


def _sources(quick: bool) -> dict[str, tuple[str, Dataset | str, list[str]]]:
    """Each dataset's kind, the dataset or why it is lacking, and its ways to a start, "" for mcac's own."""
    if quick:
        leaves = open_real("leaves:tier=easy,cases=2,templates=1")
        return {"leaves": (LEAVES, leaves, ["displaced"])}
    return {
        **{
            name: (LEAVES, open_real(f"{name}:tier=easy,cases=2"), list(_STARTS))
            for name in ("leaves", "leafsnap", "plantvillage")
        },
        "plain ground": (PLAIN, search_cases(30, ["plain"]), ["displaced"]),
        "eth80": (PHOTOGRAPHS, open_real("eth80"), [""]),
        "davis345": (PHOTOGRAPHS, _davis345(), [""]),
    }


def _davis345() -> Dataset | str:
    try:
        opened = open_real(f"davis:path={locate('davis345', '')}")
    except InputError:
        return "davis345 is not at hand, and is left out. It is looked for in $SEGBENCH_DATA/davis345."
    return opened if isinstance(opened, str) else replace(opened, name="davis345")


def _poor(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores["initial_jaccard"].between(_LOW, _HIGH)]


def _gains(rows: pd.DataFrame, contours: Iterable[str] = CONTOURS) -> dict[str, Any]:
    """A table's row on some cases: their number, their mean start, and each contour's gain."""
    own = rows[rows["contour"] == "mcac"]
    return {"Cases": len(own), "Start": own["initial_jaccard"].mean()} | {
        f"Gain, {contour}": with_interval(gain(rows[rows["contour"] == contour])) if len(own) else MISSING
        for contour in contours
    }


def _by_source(study: Study, scores: pd.DataFrame) -> Exhibit:
    sources, kinds = (dict(iter(scores.groupby(key, sort=False))) for key in ("source", "kind"))
    pooled = {f"all {kind}": rows for kind, rows in kinds.items() if kind != PLAIN}
    table = {name: _gains(_poor(rows)) for name, rows in (sources | pooled).items()}
    return study.table(
        "mcac-gain-sources",
        pd.DataFrame.from_dict(table, "index").rename_axis("Pictures and start"),
        title=f"The gain from starts of J {_LOW} to {_HIGH}",
        caption="Means with 95 % intervals, over leaves, objects or clips. leafsnap and plantvillage are "
        "real leaves in generated scenes. eth80 and davis345 are photographs, where mcac's own starts are "
        "poor.",
        footer=len(pooled),
    )


def _without_constraint(study: Study, scores: pd.DataFrame) -> list[Exhibit]:
    photographs = scores[scores["kind"] == PHOTOGRAPHS]
    if photographs.empty:
        return []
    sources = dict(iter(photographs.groupby("source", sort=False))) | {"all photographs": photographs}
    table = {name: _gains(_poor(rows), FREED) for name, rows in sources.items()}
    return [
        study.table(
            "mcac-gain-free",
            pd.DataFrame.from_dict(table, "index").rename_axis("Pictures"),
            title="The same photographs, without the constraint",
            caption="Free is tolerance=1: the contour may leave the matches, as in the paper's section 5.8.",
            footer=1,
        )
    ]


def _banded(scores: pd.DataFrame) -> dict[tuple[str, pd.Interval], pd.DataFrame]:
    """The rows by kind and by the start's J, without those that have no start."""
    scores = scores[scores["kind"] != PLAIN]
    bands = pd.cut(scores["initial_jaccard"].to_numpy(), _BANDS)
    return dict(iter(scores.groupby(["kind", bands], observed=True)))


def _by_band(study: Study, scores: pd.DataFrame) -> Exhibit:
    table = {
        f"{kind}, {band.left:g} to {band.right:g}": _gains(rows)
        for (kind, band), rows in _banded(scores).items()
    }
    own = scores[(scores["contour"] == "mcac") & (scores["kind"] != PLAIN)]
    return study.table(
        "mcac-gain-bands",
        pd.DataFrame.from_dict(table, "index").rename_axis("Pictures and start's J"),
        title="The gain by the start's quality",
        caption=f"Means with 95 % intervals. In {(own['initial_jaccard'] == 0).sum()} more of the {len(own)} "
        "cases, matching finds nothing or misses the object wholly.",
    )


def _plot(study: Study, scores: pd.DataFrame) -> Exhibit:
    kinds = [kind for kind in (LEAVES, PHOTOGRAPHS) if (scores["kind"] == kind).any()]
    size = 7.5, 0.8 + 2.2 * len(kinds)
    figure, grid = new_figure(len(kinds), len(CONTOURS), size=size, sharex=True, sharey=True, squeeze=False)
    banded = _banded(scores)
    for kind, row in zip(kinds, grid, strict=True):
        row[0].set_ylabel(f"Gain on {kind}")
        for contour, axes in zip(CONTOURS, row, strict=True):
            bands = [rows[rows["contour"] == contour] for (own, _), rows in banded.items() if own == kind]
            axes.axvspan(_LOW, _HIGH, color="#f0ecf8", label="the paper's starts")
            axes.axhline(0, color="#8a919c", linewidth=0.8)
            axes.plot(
                PAPER_INITIAL, _PAPER_GAINS, "*", color="#d55e00", ms=7, zorder=3, label="Table 1 (paper)"
            )
            for rows in bands:
                start, mean = rows["initial_jaccard"], gain(rows)
                axes.plot(start, rows["jaccard"] - start, ".", color="#56b4e9", ms=3, label="a case")
                errors = [[mean.mean - mean.low], [mean.high - mean.mean]]
                axes.errorbar(start.mean(), mean.mean, errors, fmt="o", color="#222222", ms=4, label="a mean")
            axes.set(xlim=(0, 1.02), title=contour if kind == kinds[0] else "")
    for axes in grid[-1]:
        axes.set_xlabel("J of the start")
    handles, names = grid[0, 0].get_legend_handles_labels()
    key = dict(zip(names, handles, strict=True))
    figure.legend(key.values(), key, loc="outside lower center", ncols=len(key))
    caption = "Each column has the same starts, and another contour. The means are those of the next table."
    return study.figure("mcac-gain", figure, title="The gain against the start's quality", caption=caption)


def _examples(study: Study, examples: dict[str, tuple[bool, list[Outcome]]]) -> list[Exhibit]:
    exhibits = []
    for generated, kind in ((True, "generated"), (False, "real")):
        if shown := {name: outcomes for name, (own, outcomes) in examples.items() if own == generated}:
            figure, grid = panels(len(shown), 1 + len(CONTOURS))
            for row, (name, outcomes) in zip(grid, shown.items(), strict=True):
                row[0].set_ylabel(name)
                show_result(row[0], outcomes[0], "start", initial=True)
                for axes, contour, outcome in zip(row[1:], CONTOURS, outcomes, strict=True):
                    show_result(axes, outcome, contour)
            exhibits.append(
                study.figure(
                    f"mcac-poor-{kind}",
                    figure,
                    title=f"Typical poor starts, on {kind} pictures",
                    caption=f"Of each set's poor starts, the one with mcac's median gain. {KEY}",
                    real_pictures=not generated,
                )
            )
    return exhibits
