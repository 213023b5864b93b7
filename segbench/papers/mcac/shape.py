"""Section 5.1, Fig. 9-11: training the shape model and choosing sigma. Fig. 21: what its fit is worth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from segbench.datasets.leaves.sets import template
from segbench.methods.segmentation.mcac import Training, mcac, train_shape
from segbench.methods.segmentation.mcac.registration import interior_features, one_per_place
from segbench.methods.segmentation.mcac.training import SIGMAS, sigma_scores
from segbench.methods.segmentation.scaling import template_view
from segbench.metrics.segmentation import jaccard
from segbench.papers.mcac.pictures import KEY, draw, loops
from segbench.papers.mcac.stand_ins import named_cases
from segbench.papers.panels import panels, show
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict, p_value
from segbench.reports.render.plots import new_figure
from segbench.reports.statistics import ALPHA

_LEAVES = {"maple": 0, "oak": 1, "holly": 5}


@dataclass(frozen=True)
class Leaf:
    """A template cropped to its leaf, with the interior SIFT points."""

    picture: np.ndarray
    mask: np.ndarray
    points: np.ndarray

    @classmethod
    def number(cls, index: int) -> "Leaf":
        view = template_view(*template(index=index))
        points = interior_features(view.image, view.mask).points
        return cls(view.image, view.mask, points[one_per_place(points)])


def reproduce(study: Study) -> Section:
    steps = 60 if study.quick else 300
    leaves = {name: Leaf.number(index) for name, index in _LEAVES.items()}
    quasi_newton = {name: train_shape(leaf.mask, leaf.points, steps=steps) for name, leaf in leaves.items()}
    plain = {
        name: train_shape(
            leaf.mask, leaf.points, sigma=quasi_newton[name].model.sigma, steps=steps, optimiser="gradient"
        )
        for name, leaf in leaves.items()
    }
    chosen = quasi_newton["maple"].model.sigma
    sweep, at_chosen = _sweep(study)
    exhibits = [
        _shapes(study, leaves, quasi_newton),
        _errors(study, plain, quasi_newton),
        _sigma(study, leaves, sweep, chosen),
        _fit_against_accuracy(study, sweep),
    ]
    falls = np.array([training.errors[[0, -steps // 10, -1]] for training in plain.values()])
    late = (falls[:, 1] - falls[:, 2]) / (falls[:, 0] - falls[:, 2])
    best = sweep.loc[sweep["shape_fit"].idxmax()]
    correlation = stats.pearsonr(sweep["shape_fit"], sweep["jaccard"])
    return exhibits, [
        Claim(
            "Training the shape model by gradient descent converges.",
            "Fig. 10",
            Verdict.of((late < 0.05).all()),
            f"In {steps} steps the mean error of three leaves falls from {falls[:, 0].mean():.3f} to "
            f"{falls[:, 2].mean():.3f}. At most {late.max():.1%} of a fall comes in the last tenth "
            "(bound: 5%).",
        ),
        Claim(
            "The sigma that fits best before training is nearly the best after it.",
            "Fig. 11",
            Verdict.of(at_chosen >= best["shape_fit"] - 0.02),
            f"The rule picks {chosen:.1f}, which trains to a fit of {at_chosen:.3f}. The best of "
            f"{len(sweep)} random values, {best['sigma']:.1f}, reaches {best['shape_fit']:.3f} "
            "(bound: 0.02 more).",
        ),
        Claim(
            "A shape model that fits better segments better.",
            "Fig. 21",
            Verdict.of(correlation.statistic > 0.7 and correlation.pvalue < ALPHA),
            f"Pearson's r is {correlation.statistic:.3f} over {len(sweep)} models "
            f"({p_value(correlation.pvalue)}; bound: 0.7).",
        ),
    ]


def _sweep(study: Study) -> tuple[pd.DataFrame, float]:
    """The scores on case 19a at random values of sigma, and the shape's fit at the rule's choice."""
    sigmas = np.random.default_rng(0).choice(SIGMAS, 50, replace=False)[: 4 if study.quick else None]
    (case,) = named_cases("19a").cases
    sample = case.load()
    assert sample.truth is not None
    rows = []
    # One picture and many settings: the runner would run each twice, the first time to warm it up.
    for sigma in [0.0, *np.sort(sigmas)]:
        segment = mcac(
            *sample.support, centres="sift", sigma=sigma, training_steps=40 if study.quick else 100
        )
        mask, extras = segment(sample.query)
        rows.append(
            {"sigma": sigma, "shape_fit": extras["shape_fit"], "jaccard": jaccard(sample.truth, mask)}
        )
    return pd.DataFrame(rows[1:]), rows[0]["shape_fit"]


def _shapes(study: Study, leaves: dict[str, Leaf], trained: dict[str, Training]) -> Exhibit:
    figure, grid = panels(len(leaves), 3, width=1.9)
    for row, (name, leaf) in zip(grid, leaves.items(), strict=True):
        show(row[0], leaf.picture, f"{name}, {len(leaf.points)} points")
        row[0].plot(*leaf.points.T, ".", color="white", markersize=1.5)
        models = {"SIFT": trained[name].model, "dense": train_shape(leaf.mask).model}
        for axes, (kind, model) in zip(row[1:], models.items(), strict=True):
            show(axes, 1 - 0.25 * leaf.mask, f"{kind} centres, J = {jaccard(leaf.mask, model.mask()):.3f}")
            draw(axes, loops(model.mask()), loops(leaf.mask))
    caption = f"Each template with its interior SIFT points, and the contours trained on it. {KEY}"
    return study.figure("mcac-fig09", figure, title="Fig. 9: trained shapes", caption=caption)


def _errors(study: Study, plain: dict[str, Training], quasi_newton: dict[str, Training]) -> Exhibit:
    figure, axes = new_figure(size=(6, 3))
    for name, training in plain.items():
        (line,) = axes.plot(training.errors, label=f"{name}, gradient descent")
        axes.plot(quasi_newton[name].errors, "--", color=line.get_color(), label=f"{name}, L-BFGS")
    axes.set(xlabel="Step", ylabel="Fitting error (Eq. 3) per pixel of leaf", ylim=(0, None))
    axes.grid()
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    caption = "On SIFT centres, by the paper's gradient descent and by L-BFGS, which mcac uses."
    return study.figure("mcac-fig10", figure, title="Fig. 10: the error during training", caption=caption)


def _sigma(study: Study, leaves: dict[str, Leaf], sweep: pd.DataFrame, chosen: float) -> Exhibit:
    figure, (before, after) = new_figure(1, 2, size=(7, 3), sharey=True)
    scores = {name: sigma_scores(leaf.mask, leaf.points) for name, leaf in leaves.items()}
    for name, curve in scores.items():
        before.plot(SIGMAS, curve, marker="o", markevery=[int(curve.argmax())], label=name)
    after.plot(SIGMAS, scores["maple"], label="untrained: 1 - error")
    after.plot(sweep["sigma"], sweep["shape_fit"], "x-", color="#222222", linewidth=0.8, label="trained: J")
    after.axvline(chosen, color="#888888", linestyle=":", label="the rule's choice")
    before.set(title="(a) With the fixed initial weights", ylabel="Fitting score", ylim=(0, 1.02))
    after.set_title("(b) The maple, before and after training")
    for axes in (before, after):
        axes.set_xlabel(r"$\sigma$ (pixels)")
        axes.grid()
        axes.legend(loc="lower right", fontsize=8)
    caption = f"The rule takes the best of 191 candidates. {len(sweep)} random ones are trained to check it."
    return study.figure("mcac-fig11", figure, title="Fig. 11: the choice of sigma", caption=caption)


def _fit_against_accuracy(study: Study, sweep: pd.DataFrame) -> Exhibit:
    figure, axes = new_figure(size=(4.6, 3.4))
    dots = axes.scatter(sweep["shape_fit"], sweep["jaccard"], c=sweep["sigma"], s=18)
    figure.colorbar(dots, label=r"$\sigma$ (pixels)")
    axes.set(xlabel="Fit of the shape model (J)", ylabel="Accuracy of the segmentation (J)")
    axes.grid()
    caption = "Each model of Fig. 11b segments case 19a."
    return study.figure("mcac-fig21", figure, title="Fig. 21: fit against accuracy", caption=caption)
