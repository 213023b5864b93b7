"""Section 5.3: Fig. 18-20 with Tables 1 and 2, on seven stand-in cases."""

import numpy as np
import pandas as pd

from segbench.papers.mcac.measuring import Outcome, Segmentations
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.mcac.stand_ins import NAMED, named_cases
from segbench.papers.panels import panels, show
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict

_PAPER_INITIAL = 0.73, 0.75, 0.74, 0.63, 0.53, 0.68, 0.65
_PAPER_FINAL = 0.75, 0.84, 0.86, 0.86, 0.90, 0.93, 0.75
#: Each stage of Table 2: its extra, and the paper's seconds.
_STAGES = {
    "M&R": ("matching_seconds", (17.83, 18.3, 18.53, 17.9, 18.44, 16.27, 10.05)),
    "GC": ("initial_contour_seconds", (4.26, 4.21, 4.20, 4.32, 7.14, 7.10, 2.29)),
    "AC": ("active_contour_seconds", (98.14, 40.93, 82.03, 650.56, 504.97, 401.95, 82.95)),
}
_PAPER_TOTAL = 120.23, 63.46, 104.75, 672.78, 530.56, 425.32, 95.29
_FIGURE = pd.Index(list(NAMED), name="Figure")


def reproduce(study: Study) -> Section:
    experiment = Segmentations(study, named_cases(), ["mcac", "mcac:centres=sift"])
    dense, sparse = (experiment.outcomes(experiment.of(method)) for method in ("mcac", "mcac:centres=sift"))
    accuracy = pd.DataFrame(
        {
            "Stand-in": ["{} {}/{}".format(*case) for case in NAMED.values()],
            "Initial": [outcome.initial for outcome in dense],
            "Final": [outcome.final for outcome in dense],
            "Initial, SIFT centres": [outcome.initial for outcome in sparse],
            "Final, SIFT centres": [outcome.final for outcome in sparse],
            "Initial (paper)": _PAPER_INITIAL,
            "Final (paper)": _PAPER_FINAL,
        },
        _FIGURE,
    )
    rows = experiment.of("mcac")
    ours = {stage: rows[column].to_numpy() for stage, (column, _) in _STAGES.items()}
    theirs: dict[str, tuple[float, ...]] = {
        f"{stage} (paper)": seconds for stage, (_, seconds) in _STAGES.items()
    }
    ours["Total"], theirs["Total (paper)"] = sum(ours.values()), _PAPER_TOTAL
    times = pd.DataFrame(ours | theirs, _FIGURE)
    printed = ["Initial (paper)", "Final (paper)"]
    exhibits = [
        _pictures(study, dense),
        study.table(
            "mcac-table1",
            accuracy,
            title="Table 1: Jaccard before and after the active contour",
            caption="Each stand-in is a tier and a case of leaves. The paper's figures are for its "
            "own photographs.",
            digits=dict.fromkeys(printed, 2),
            paper=printed,
        ),
        study.table(
            "mcac-table2",
            times,
            title="Table 2: CPU seconds for each stage",
            caption="M&R is matching and registration, GC the generation of the initial contour, "
            "and AC the active contour. Our pictures are 400 by 320; "
            "the paper ran MATLAB on a Core i5-450M.",
            digits=dict.fromkeys(ours, 4) | dict.fromkeys(theirs, 2),
            paper=list(theirs),
        ),
    ]
    return exhibits, _claims(accuracy, times, experiment.comparable)


def _claims(accuracy: pd.DataFrame, times: pd.DataFrame, comparable: bool) -> list[Claim]:
    initial, final, total = accuracy["Initial"], accuracy["Final"], times["Total"]
    sparse = accuracy["Final, SIFT centres"] > accuracy["Initial, SIFT centres"]
    return [
        Claim(
            "Matching alone puts the initial contour close to the object.",
            "Fig. 18-20",
            Verdict.of(initial.min() > 0.5),
            f"The initial J is from {initial.min():.3f} to {initial.max():.3f} (bound: 0.5).",
        ),
        Claim(
            "The active contour improves on the initial contour in all seven cases.",
            "Table 1",
            Verdict.of((final > initial).all()),
            f"It does in {(final > initial).sum()} ({sparse.sum()} with SIFT centres), and mean J goes from "
            f"{initial.mean():.3f} to {final.mean():.3f}.",
        ),
        Claim(
            f"The final J is from {min(_PAPER_FINAL):.2f} to {max(_PAPER_FINAL):.2f}.",
            "Table 1",
            Verdict.of(final.min() >= min(_PAPER_FINAL) if comparable else None),
            f"It is from {final.min():.3f} to {final.max():.3f}, on other pictures.",
        ),
        Claim(
            "A picture takes 63 to 673 s, most of it in the active contour.",
            "Table 2",
            Verdict.of(times["AC"].sum() > total.sum() / 2 if comparable else None),
            f"It takes {total.min():.2f} to {total.max():.2f} s, "
            f"{times['AC'].sum() / total.sum():.0%} of it in the "
            "active contour, with other pictures, code and hardware.",
        ),
    ]


def _pictures(study: Study, outcomes: list[Outcome]) -> Exhibit:
    figure, grid = panels(len(outcomes), 4)
    for row, name, outcome in zip(grid, NAMED, outcomes, strict=True):
        row[0].set_ylabel(f"Fig. {name}")
        matches = outcome.extras.get("matches", np.empty((0, 4)))
        show(row[0], outcome.sample.support[0], "template's points")
        show(row[1], outcome.sample.query, "their matches")
        for axes, points in zip(row, np.hsplit(matches, 2), strict=False):
            axes.scatter(*points.T, s=7, c=matches[:, 0], cmap="plasma", edgecolors="white", linewidths=0.3)
        show_result(row[2], outcome, "initial", initial=True)
        show_result(row[3], outcome, "final")
    caption = f"A point and its match have the same colour. {KEY}"
    return study.figure("mcac-fig18-20", figure, title="Fig. 18-20: from matches to contour", caption=caption)
