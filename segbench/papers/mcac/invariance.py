"""Section 5.1, Fig. 12-13: the contours of Eq. 9 and Eq. 8 against the explicitly transformed contour."""

from functools import partial

import pandas as pd

from segbench.papers.mcac.measuring import Segmentations, mean_of
from segbench.papers.mcac.pictures import FOUND
from segbench.papers.mcac.shape_methods import GRID, mapped_shape
from segbench.papers.mcac.stand_ins import mapped_cases
from segbench.papers.panels import label, panels
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict, with_interval
from segbench.reports.render.plots import new_figure

#: Each form's method.
FORMS = {"Eq. 9": "shape-eq9", "Eq. 8": "shape-eq8"}
#: Below this distance, one contour follows another.
_FOLLOWS = 0.02


def reproduce(study: Study) -> Section:
    study.explain(
        {"NHD": "The Hausdorff distance between two contours, over their points' largest distance."}
    )
    methods = {"shape-eq9": mapped_shape, "shape-eq8": partial(mapped_shape, equation=8)}
    dataset = mapped_cases(5 if study.quick else 100)
    experiment = Segmentations(study, dataset, methods, extras=["nhd", "deformation"])
    return [_examples(study, experiment), _distances(study, experiment)], judge(experiment.scores)


def judge(scores: pd.DataFrame) -> list[Claim]:
    """The claim, given the rows of both forms."""
    invariant, plain = (mean_of(scores[scores["method"] == method], "nhd") for method in FORMS.values())
    verdicts = Verdict.of_bound(invariant, _FOLLOWS, above=False), Verdict.of_bound(plain, _FOLLOWS)
    return [
        Claim(
            "The contour of Eq. 9 follows an affine map of the interior points, and that of Eq. 8 does not.",
            "Fig. 12-13",
            Verdict.of_all(verdicts),
            f"The mean NHD from the mapped contour is {with_interval(invariant)} for Eq. 9, and "
            f"{with_interval(plain)} for Eq. 8. We draw the line at {_FOLLOWS}.",
            paper="Over 100 random maps, the NHD stays small for Eq. 9, and is large for Eq. 8.",
            exhibit="mcac-fig13",
        )
    ]


def _examples(study: Study, experiment: Segmentations) -> Exhibit:
    figure, grid = panels(2, 5, width=1.45)
    for row, (form, method) in zip(grid, FORMS.items(), strict=True):
        row[0].set_ylabel(form)
        for axes, outcome in zip(row, experiment.outcomes(experiment.of(method)[:5]), strict=True):
            axes.plot(*outcome.extras["centres"].T, ".", color="#888888", markersize=1)
            axes.plot(*outcome.extras["implicit"].T, color=FOUND, linewidth=1.3)
            axes.plot(*outcome.extras["explicit"].T, "o", color="#0072b2", markersize=1.3)
            axes.set_aspect("equal", "datalim")
            axes.invert_yaxis()
            label(axes, f"NHD = {outcome.row['nhd']:.3f}")
    caption = (
        "Grey dots are the mapped interior points, orange is the contour that they define, and blue dots are "
        "the explicitly mapped contour. The NHD is that between the last two."
    )
    return study.figure("mcac-fig12", figure, title="Fig. 12: affine invariance", caption=caption)


def _distances(study: Study, experiment: Segmentations) -> Exhibit:
    figure, axes = new_figure(size=(5, 3.4))
    for (form, method), marker in zip(FORMS.items(), "ox", strict=True):
        rows = experiment.of(method)
        axes.plot(
            rows["deformation"], rows["nhd"], marker, label=f"{form}: {with_interval(mean_of(rows, 'nhd'))}"
        )
    axes.set(xlabel="Mapped contour from the original (NHD)", ylabel="Implicit from mapped contour (NHD)")
    axes.set_ylim(bottom=0)
    axes.grid()
    figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    caption = (
        f"{len(rows)} random maps of the maple, with the means: any rotation, tilts from 1 to 3 and scales "
        f"from 0.5 to 1.5. What is left for Eq. 9 comes from tracing contours on a grid of {GRID} by {GRID} "
        "points."
    )
    return study.figure("mcac-fig13", figure, title="Fig. 13: error against deformation", caption=caption)
