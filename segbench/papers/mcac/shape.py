"""Section 5.1, Fig. 9-11: training the shape model and choosing sigma. Fig. 21: what its fit is worth."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from segbench.methods.segmentation.mcac.training import SIGMAS
from segbench.papers.mcac.measuring import Outcome, Segmentations, run_mcac, variant
from segbench.papers.mcac.pictures import KEY, draw, loops
from segbench.papers.mcac.shape_methods import trained_shape
from segbench.papers.mcac.stand_ins import named_cases, template_cases
from segbench.papers.panels import panels, show
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict, with_interval
from segbench.reports.render.plots import new_figure
from segbench.reports.statistics import Estimate

_ERRORS = {"first_error": "At first", "late_error": "After nine tenths", "last_error": "At last"}
#: Our readings of "converges", as the last tenth's share of the fall; of "close", as a J; and of "strong".
_SETTLED, _CLOSE, _STRONG = 0.05, 0.02, 0.7


def reproduce(study: Study) -> Section:
    steps = 60 if study.quick else 300
    methods = {
        "shape-gradient": partial(trained_shape, optimiser="gradient", steps=steps),
        "shape-lbfgs": partial(trained_shape, steps=steps),
        "shape-dense": partial(trained_shape, centres="dense", steps=40),
    }
    training = Segmentations(study, template_cases(), methods, extras=list(_ERRORS))
    plain, quasi_newton, dense = (training.outcomes(training.of(method)) for method in methods)
    sweep, chosen = _sweep(study)
    exhibits = [
        _shapes(study, quasi_newton, dense),
        _errors(study, plain, quasi_newton),
        _falls(study, training.of("shape-gradient"), steps),
        _sigma(study, quasi_newton, sweep, chosen),
        _fit_against_accuracy(study, sweep),
    ]
    return exhibits, judge(training.of("shape-gradient"), sweep, chosen)


def judge(descents: pd.DataFrame, sweep: pd.DataFrame, chosen: pd.Series) -> list[Claim]:
    """The claims, given the rows of gradient descent, those at random sigmas, and that at the rule's."""
    late, best = _late_share(descents).max(), sweep.loc[sweep["shape_fit"].idxmax()]
    correlation = _correlation(sweep)
    return [
        Claim(
            "Training the shape model by gradient descent converges.",
            "Fig. 10",
            Verdict.of_bound(late, _SETTLED, above=False, margin=_SETTLED / 5),
            f"On three leaves, at most {100 * late:.1f} % of the error's fall comes in the last tenth of the "
            f"steps. We ask for less than {100 * _SETTLED:g} %.",
            paper="For three shapes, the error converges stably.",
            exhibit="mcac-training",
        ),
        Claim(
            "The sigma that fits best before training is nearly the best after it.",
            "Fig. 11",
            Verdict.of_bound(best["shape_fit"] - chosen["shape_fit"], _CLOSE, above=False, margin=_CLOSE / 5),
            f"The rule picks {_choice(chosen)}. The best of {len(sweep)} random values is {_choice(best)}. "
            f"We ask that it is less than {_CLOSE} better.",
            paper="For one leaf and 50 random values, the peaks of the two curves are close.",
            exhibit="mcac-fig11",
        ),
        Claim(
            "A shape model that fits better segments better.",
            "Fig. 21",
            Verdict.of_bound(correlation, _STRONG),
            f"Over {len(sweep)} models, Pearson's r is {with_interval(correlation)}. We ask for {_STRONG}.",
            paper="Over 50 models on one picture, the correlation is strong. It gives no r.",
            exhibit="mcac-fig21",
        ),
    ]


def _sweep(study: Study) -> tuple[pd.DataFrame, pd.Series]:
    """The rows of case 19a at random values of sigma, and its row at the rule's choice."""
    sigmas = np.random.default_rng(0).choice(SIGMAS, 50, replace=False)[: 4 if study.quick else None]
    at = partial(variant, centres="sift", training_steps=40 if study.quick else 100)
    methods = [at(), *(at(sigma=round(float(sigma), 1)) for sigma in sigmas)]
    scores = run_mcac(study, named_cases("19a"), methods, extras=["sigma", "shape_fit"]).scores
    by_rule = scores["method"] == at()
    return scores[~by_rule].sort_values("sigma"), scores[by_rule].iloc[0]


def _late_share(descents: pd.DataFrame) -> pd.Series:
    first, late, last = (descents[column] for column in _ERRORS)
    return (late - last) / (first - last)


def _correlation(sweep: pd.DataFrame) -> Estimate:
    found = stats.pearsonr(sweep["shape_fit"], sweep["jaccard"])
    return Estimate(found.statistic, *found.confidence_interval())


def _choice(row: pd.Series) -> str:
    return f"{row['sigma']:.1f}, with a fit of {row['shape_fit']:.3f}"


def _shapes(study: Study, sparse: list[Outcome], dense: list[Outcome]) -> Exhibit:
    figure, grid = panels(len(sparse), 3, width=1.9)
    for row, first, second in zip(grid, sparse, dense, strict=True):
        points = first.extras["centres"]
        show(row[0], first.sample.query, f"{first.row['case']}, {len(points)} points")
        row[0].plot(*points.T, ".", color="white", markersize=1.5)
        for axes, (kind, outcome) in zip(row[1:], {"SIFT": first, "dense": second}.items(), strict=True):
            show(axes, 1 - 0.25 * outcome.truth, f"{kind} centres, J = {outcome.row['jaccard']:.3f}")
            draw(axes, loops(outcome.mask), loops(outcome.truth))
    caption = f"Each template with its interior SIFT points, and the contours trained on it. {KEY}"
    return study.figure("mcac-fig09", figure, title="Fig. 9: trained shapes", caption=caption)


def _errors(study: Study, plain: list[Outcome], quasi_newton: list[Outcome]) -> Exhibit:
    figure, axes = new_figure(size=(6, 3))
    for first, second in zip(plain, quasi_newton, strict=True):
        (line,) = axes.plot(first.extras["errors"], label=f"{first.row['case']}, gradient descent")
        axes.plot(second.extras["errors"], "--", color=line.get_color(), label=f"{first.row['case']}, L-BFGS")
    axes.set(xlabel="Step", ylabel="Fitting error (Eq. 3) per pixel of leaf", ylim=(0, None))
    axes.grid()
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    caption = "On SIFT centres, by the paper's gradient descent and by L-BFGS, which mcac uses."
    return study.figure("mcac-fig10", figure, title="Fig. 10: the error during training", caption=caption)


def _falls(study: Study, descents: pd.DataFrame, steps: int) -> Exhibit:
    share = "Fall in the last tenth (%)"
    table = descents[list(_ERRORS)].rename(columns=_ERRORS).assign(**{share: 100 * _late_share(descents)})
    return study.table(
        "mcac-training",
        table.set_index(descents["case"].rename("Leaf")),
        title="Fig. 10 in numbers",
        caption=f"The fitting error during {steps} steps of gradient descent.",
        digits=dict.fromkeys(_ERRORS.values(), 4) | {share: 1},
    )


def _sigma(study: Study, leaves: list[Outcome], sweep: pd.DataFrame, chosen: pd.Series) -> Exhibit:
    figure, (before, after) = new_figure(1, 2, size=(7, 3), sharey=True)
    for leaf in leaves:
        curve = leaf.extras["sigma_scores"]
        before.plot(SIGMAS, curve, marker="o", markevery=[int(curve.argmax())], label=leaf.row["case"])
    best = sweep.loc[sweep["shape_fit"].idxmax()]
    after.plot(SIGMAS, leaves[0].extras["sigma_scores"], label="untrained: 1 - error")
    after.plot(sweep["sigma"], sweep["shape_fit"], "x-", color="#222222", linewidth=0.8, label="trained: J")
    after.plot(best["sigma"], best["shape_fit"], "o", label=f"best: {_choice(best)}")
    after.axvline(chosen["sigma"], color="#888888", linestyle=":", label=f"rule: {_choice(chosen)}")
    before.set(title="(a) With the fixed initial weights", ylabel="Fitting score", ylim=(0, 1.02))
    after.set_title("(b) The maple, before and after training")
    for axes in (before, after):
        axes.set_xlabel(r"$\sigma$ (pixels)")
        axes.grid()
        axes.legend(loc="lower right", fontsize=8, frameon=True, framealpha=1, edgecolor="white")
    caption = f"The rule takes the best of 191 candidates. {len(sweep)} random ones are trained to check it."
    return study.figure("mcac-fig11", figure, title="Fig. 11: the choice of sigma", caption=caption)


def _fit_against_accuracy(study: Study, sweep: pd.DataFrame) -> Exhibit:
    figure, axes = new_figure(size=(4.6, 3.4))
    dots = axes.scatter(sweep["shape_fit"], sweep["jaccard"], c=sweep["sigma"], s=18)
    figure.colorbar(dots, label=r"$\sigma$ (pixels)")
    axes.set(xlabel="Fit of the shape model (J)", ylabel="Accuracy of the segmentation (J)")
    axes.set_title(f"r = {with_interval(_correlation(sweep))}")
    axes.grid()
    caption = "Each model of Fig. 11b segments the stand-in for Fig. 19a."
    return study.figure("mcac-fig21", figure, title="Fig. 21: fit against accuracy", caption=caption)
