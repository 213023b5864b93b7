"""Section 5.3: Fig. 18-20 with Tables 1 and 2, on seven stand-in cases."""

import numpy as np
import pandas as pd

from segbench.papers.mcac.measuring import GOOD_START, PRINTED, Outcome, cause, run_mcac, variant
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.mcac.stand_ins import NAMED, named_cases
from segbench.papers.panels import panels, show
from segbench.papers.study import Blame, Claim, Exhibit, Section, Study, Verdict

PAPER_INITIAL = 0.73, 0.75, 0.74, 0.63, 0.53, 0.68, 0.65
PAPER_FINAL = 0.75, 0.84, 0.86, 0.86, 0.90, 0.93, 0.75
#: Each stage of Table 2: its extra, and the paper's seconds.
STAGES = {
    "M&R": ("matching_seconds", (17.83, 18.3, 18.53, 17.9, 18.44, 16.27, 10.05)),
    "GC": ("initial_contour_seconds", (4.26, 4.21, 4.20, 4.32, 7.14, 7.10, 2.29)),
    "AC": ("active_contour_seconds", (98.14, 40.93, 82.03, 650.56, 504.97, 401.95, 82.95)),
}
_PAPER_TOTAL = 120.23, 63.46, 104.75, 672.78, 530.56, 425.32, 95.29
_TIMES = [column for column, _ in STAGES.values()]
_FIGURE = pd.Index(list(NAMED), name="Figure")
#: Our reading of "close", as a J.
_CLOSE = 0.5


def reproduce(study: Study) -> Section:
    variants = {"": "mcac", ", printed matching": variant(**PRINTED)}
    if not study.quick:
        variants[", SIFT centres"] = variant(centres="sift")
    experiment = run_mcac(study, named_cases(), variants.values(), extras=_TIMES)
    rows = experiment.of("mcac")
    columns = {
        f"{stage}{ending}": experiment.of(method)[column].to_numpy()
        for ending, method in variants.items()
        for stage, column in (("Start", "initial_jaccard"), ("Final", "jaccard"))
    }
    printed = {"Start (paper)": PAPER_INITIAL, "Final (paper)": PAPER_FINAL}
    accuracy = pd.DataFrame(columns | printed, _FIGURE)
    accuracy.loc["mean"] = accuracy.mean()
    ours = {stage: rows[column].to_numpy() for stage, (column, _) in STAGES.items()}
    theirs: dict[str, tuple[float, ...]] = {f"{stage} (paper)": times for stage, (_, times) in STAGES.items()}
    ours["Total"], theirs["Total (paper)"] = sum(ours.values()), _PAPER_TOTAL
    times = pd.DataFrame(ours | theirs, _FIGURE)
    times.loc["mean"] = times.mean()
    exhibits = [
        _pictures(study, experiment.outcomes(rows)),
        study.table(
            "mcac-table1",
            accuracy,
            title="Table 1: J before and after the active contour",
            caption="Generated leaves stand in for the paper's photographs, whose figures are marked. A J "
            "of 0 is a case in which matching found nothing.",
            digits=dict.fromkeys(printed, 2),
            paper=list(printed),
            footer=1,
        ),
        study.table(
            "mcac-table2",
            times,
            title="Table 2: CPU seconds for each stage",
            caption="M&R is matching and registration, GC the generation of the initial contour, and AC the "
            "active contour. Our pictures are 400 by 320; the paper ran MATLAB on a Core i5-450M.",
            digits=dict.fromkeys(ours, 4) | dict.fromkeys(theirs, 2),
            paper=list(theirs),
            footer=1,
        ),
    ]
    return exhibits, judge(rows, experiment.of(variant(**PRINTED)), experiment.comparable)


def judge(ours: pd.DataFrame, printed: pd.DataFrame, comparable: bool) -> list[Claim]:
    """The claims, given the rows of mcac and of its printed matching."""
    initial, final, total = ours["initial_jaccard"], ours["jaccard"], ours[_TIMES].sum(axis=1)
    contour, poorer = ours["active_contour_seconds"], printed["initial_jaccard"]
    room = initial.min() < GOOD_START
    lack = "" if room else f" No start is below {GOOD_START}, so these cases cannot show it."
    return [
        Claim(
            "Matching alone puts the initial contour close to the object.",
            "Fig. 18-20",
            Verdict.of_bound(initial.min(), _CLOSE, margin=0.02),
            f"The start's J is from {initial.min():.3f} to {initial.max():.3f}. We ask for {_CLOSE}.",
            paper=f"The start's J is from {min(PAPER_INITIAL)} to {max(PAPER_INITIAL)}.",
            exhibit="mcac-table1",
        ),
        Claim(
            "The active contour improves on the initial contour in all seven cases.",
            "Table 1",
            Verdict.of((final > initial).all()) if room else Verdict.INCONCLUSIVE,
            f"It does in {(final > initial).sum()}, and mean J goes from {initial.mean():.3f} to "
            f"{final.mean():.3f}.{lack}",
            paper=f"Mean J goes from {np.mean(PAPER_INITIAL):.2f} to {np.mean(PAPER_FINAL):.2f}.",
            exhibit="mcac-table1",
            cause=cause(
                f"With the printed matching, {(poorer < GOOD_START).sum()} starts are below {GOOD_START}. "
                f"The mean start is {poorer.mean():.3f}, and the contour takes it to "
                f"{printed['jaccard'].mean():.3f}.",
                "mcac-table1",
                (Blame.IMPLEMENTATION, Verdict.of(not room and poorer.median() < GOOD_START)),
            ),
        ),
        Claim(
            f"The final J is from {min(PAPER_FINAL)} to {max(PAPER_FINAL)}.",
            "Table 1",
            Verdict.of(final.min() >= min(PAPER_FINAL) if comparable else None),
            f"It is from {final.min():.3f} to {final.max():.3f}, on other pictures.",
            paper="That is on seven photographs of three objects.",
            exhibit="mcac-table1",
        ),
        Claim(
            "Most of a picture's time goes to the active contour.",
            "Table 2",
            Verdict.of(contour.mean() > total.mean() / 2 if comparable else None),
            f"It takes {contour.mean():.4f} of {total.mean():.4f} s on average, with other pictures, code "
            "and hardware. We trace the contour once, where the paper evaluates the shape model at each "
            "step.",
            paper=f"It takes {np.mean(STAGES['AC'][1]):.0f} of {np.mean(_PAPER_TOTAL):.0f} s on average.",
            exhibit="mcac-table2",
        ),
    ]


def _pictures(study: Study, outcomes: list[Outcome]) -> Exhibit:
    figure, grid = panels(len(outcomes), 4)
    for row, (name, (tier, _, _)), outcome in zip(grid, NAMED.items(), outcomes, strict=True):
        row[0].set_ylabel(f"{name}: {tier} tier")
        matches = outcome.extras.get("matches", np.empty((0, 4)))
        show(row[0], outcome.sample.support[0], "template's points")
        show(row[1], outcome.sample.query, "their matches")
        for axes, points in zip(row, np.hsplit(matches, 2), strict=False):
            axes.scatter(*points.T, s=7, c=matches[:, 0], cmap="plasma", edgecolors="white", linewidths=0.3)
        show_result(row[2], outcome, "start", initial=True)
        show_result(row[3], outcome, "final")
    caption = f"A point and its match have the same colour. {KEY}"
    return study.figure("mcac-fig18-20", figure, title="Fig. 18-20: from matches to contour", caption=caption)
