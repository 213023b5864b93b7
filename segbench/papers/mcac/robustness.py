"""Sections 5.4 and 5.5, Fig. 22-24: noise and occlusion."""

import numpy as np
import pandas as pd

from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.mcac import GeodesicEnergy, descend, train_shape
from segbench.methods.segmentation.mcac.segmenter import contour_history
from segbench.methods.segmentation.scaling import homogeneous, map_points, template_view
from segbench.metrics.segmentation import jaccard
from segbench.papers.mcac.measuring import Outcome, Segmentations, gain
from segbench.papers.mcac.pictures import KEY, draw, loops, show_result
from segbench.papers.panels import panels, show
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict
from segbench.reports.render.colours import looks
from segbench.reports.render.plots import boxplot, new_figure

#: The displaced start of Fig. 24: its shift in pixels and its scale, and the blur of g (set on dev).
_SHIFT, _GROWTH, _BLUR = 8, 1.05, 1.5


def reproduce(study: Study) -> Section:
    noise, occlusion = _noise(study), _occlusion(study)
    return [*noise[0], *occlusion[0]], [*noise[1], *occlusion[1]]


def _noise(study: Study) -> Section:
    dataset = "leaves-noise:sigmas=1/5/10/20,cases=2" if study.quick else "leaves-noise"
    experiment = Segmentations(study, dataset, ["mcac"])
    scores = experiment.scores.astype({"noise": int})
    figure, grid = new_figure(2, 2, size=(7.5, 3.4), width_ratios=(3, 1))
    for axes in grid[:, 0]:
        axes.remove()
    boxes = figure.add_subplot(grid[0, 1].get_gridspec()[:, 0])
    levels = {str(level): rows["jaccard"] for level, rows in scores.groupby("noise")}
    boxplot(boxes, levels, "Jaccard", vertical=True, palette=dict.fromkeys(levels, looks(["mcac"])["mcac"]))
    boxes.set_xlabel("Standard deviation of the noise (grey levels)")
    for axes, level in zip(grid[:, 1], (5, 20), strict=True):
        show_result(axes, experiment.outcomes(scores[scores["noise"] == level][:1])[0], f"noise {level}")
        axes.set_axis_off()
    caption = (
        f"One scene, with {len(scores) // len(levels)} draws of Gaussian noise at each level. The scores "
        f"span {np.ptp(scores['jaccard'].to_numpy()):.3f} in all. {KEY}"
    )
    means = scores.groupby("noise")["jaccard"].mean()
    clean, low, high = means.iloc[0], means[means.index <= 5].min(), means[means.index > 5].min()
    return [study.figure("mcac-fig22", figure, title="Fig. 22: noise", caption=caption)], [
        Claim(
            "MCAC is robust to noise of up to 5 grey levels.",
            "Fig. 22",
            Verdict.of(low > max(clean - 0.05, 0.75)),
            f"Mean J is {clean:.3f} at noise 1, and at least {low:.3f} up to 5 (bounds: 0.75, and a "
            "loss of 0.05).",
        ),
        Claim(
            "Its accuracy decays sharply with more noise than that.",
            "Fig. 22",
            Verdict.of(high < low - 0.1),
            f"The lowest mean J at any level up to 20 is {high:.3f} (bound: a loss of 0.1).",
        ),
    ]


def _occlusion(study: Study) -> Section:
    dataset = "leaves-occlusion:templates=3,percents=0/30/60" if study.quick else "leaves-occlusion"
    experiment = Segmentations(study, dataset, ["mcac"])
    outcomes = experiment.outcomes(experiment.scores)
    percents = experiment.scores["case"].str.removeprefix("hidden-").astype(int).to_numpy()
    scores = pd.DataFrame({"Initial": [o.initial for o in outcomes], "Final": [o.final for o in outcomes]})
    means = scores.groupby(percents).mean().rename_axis("Hidden (%)")
    hidden = [outcome for outcome, percent in zip(outcomes, percents, strict=True) if percent == 30]
    recoveries = [
        _recover(outcome, index) for index, outcome in enumerate(hidden) if "poses" in outcome.extras
    ]

    shown = outcomes[1 : len(means)][-4:]
    figure, grid = panels(2, len(shown), width=1.9)
    for column, outcome in zip(grid.T, shown, strict=True):
        show_result(
            column[0], outcome, f"{outcome.sample.attributes['hidden']:.0%} hidden, initial", initial=True
        )
        show_result(column[1], outcome, "final")
    exhibits = [
        study.figure("mcac-fig23", figure, title="Fig. 23: occlusion", caption=KEY),
        study.table(
            "mcac-occlusion",
            means,
            title="Occlusion",
            caption=f"Mean J over {len(hidden)} leaves, before and after the active contour.",
        ),
        _evolution(study, recoveries),
    ]
    whole, worst = means["Initial"].iloc[0], means["Initial"].min()
    starts, ends = np.transpose([recovery[2][[0, -1]] for recovery in recoveries])
    recovers, by_how_much = gain(starts, ends)
    return exhibits, [
        Claim(
            "Occlusion greatly affects the initial contour.",
            "Fig. 23",
            Verdict.of(worst < whole - 0.1),
            f"The mean initial J is {whole:.3f} with nothing hidden, and at worst {worst:.3f} with up to "
            f"{percents.max()}% hidden (bound: a loss of 0.1).",
        ),
        Claim(
            "Under occlusion, the active contour still drives a poor start to the boundary.",
            "Fig. 23-24",
            Verdict.of(recovers and ends.mean() > 0.9),
            f"With 30% hidden and the start displaced on purpose, {by_how_much}; the bound is 0.9. "
            f"{(ends > 0.95).sum()} end above 0.95. From the start that matching gives, mean J goes from "
            f"{means.loc[30, 'Initial']:.3f} to {means.loc[30, 'Final']:.3f}.",
        ),
    ]


def _recover(outcome: Outcome, index: int) -> tuple[Outcome, np.ndarray, np.ndarray]:
    """The contours and their scores on the way back from a displaced start, without the constraint."""
    view, image = template_view(*outcome.sample.support), outcome.sample.query
    shape = train_shape(view.mask).model
    pose = homogeneous(outcome.extras["poses"][0]) @ view.to_full
    centre = map_points(pose, shape.centres).mean(axis=0)
    shift = _SHIFT * np.array([np.cos(index), np.sin(index)]) + (1 - _GROWTH) * centre
    start = np.column_stack([_GROWTH * np.eye(2), shift]) @ pose
    poses = descend(GeodesicEnergy(shape.outline, edge_indicator(image, _BLUR)), start, shape.outline).poses
    # Most of the way is covered early, so the steps shown thin out.
    poses = poses[np.geomspace(1, len(poses), 6).round().astype(int) - 1]
    scores = [jaccard(outcome.truth, shape.mask(step, image.shape)) for step in poses]
    return outcome, contour_history(shape.outline, poses), np.array(scores)


def _evolution(study: Study, recoveries: list[tuple[Outcome, np.ndarray, np.ndarray]]) -> Exhibit:
    steps = [0, 2, 3, 5]
    ranked = sorted(recoveries, key=lambda recovery: recovery[2][-1])
    shown = {"best": ranked[-1], "median": ranked[len(ranked) // 2], "worst": ranked[0]}
    figure, grid = panels(len(shown), len(steps), width=1.9)
    for row, (name, (outcome, contours, scores)) in zip(grid, shown.items(), strict=True):
        row[0].set_ylabel(name)
        truth = loops(outcome.truth)
        for axes, step in zip(row, steps, strict=True):
            show(axes, outcome.sample.query, f"J = {scores[step]:.3f}")
            draw(axes, contours[step], truth)
    caption = (
        "From start (left) to end, with 30% hidden. So that the contour has a way to go, the "
        "matched pose is "
        f"shifted by {_SHIFT} pixels and enlarged by {_GROWTH - 1:.0%}. The descent is unconstrained, with g "
        f"blurred by {_BLUR} pixels. {KEY}"
    )
    return study.figure("mcac-fig24", figure, title="Fig. 24: the contour's evolution", caption=caption)
