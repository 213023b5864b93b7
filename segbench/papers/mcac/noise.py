"""Section 5.4, Fig. 22: noise."""

import pandas as pd

from segbench.datasets.leaves.photographed import photographed
from segbench.datasets.leaves.stock import Stock
from segbench.papers.mcac.measuring import PRINTED, Segmentations, cause, drop, mean_of, run_mcac, variant
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.mcac.stand_ins import noisy_cases
from segbench.papers.study import Blame, Claim, Exhibit, Section, Study, Verdict, open_real, with_interval
from segbench.reports.render.colours import looks
from segbench.reports.render.plots import boxplot, new_figure

ONE, MANY, AS_PRINTED, REAL = "One scene", "Many leaves", "Printed matching", "Real leaves"
#: In grey levels: the least noise, the most that the paper's method bears, and two beyond that.
LEVELS = 1, 5, 10, 20
#: Our readings of "robust", as a least J and a greatest loss, and of "sharp" as a least loss.
_USABLE, _SLIGHT, _SHARP = 0.75, 0.05, 0.1


def reproduce(study: Study) -> Section:
    dataset = "leaves-noise:sigmas=1/5/10/20,cases=2" if study.quick else "leaves-noise:cases=10"
    scene = run_mcac(study, dataset, ["mcac"])
    # Each level of the one scene is a group, and within it each draw counts by itself.
    series, lacking = {ONE: scene.scores}, []
    leaves = noisy_cases("leaves", Stock("test", 0), 1 if study.quick else 20, LEVELS)
    many = run_mcac(study, leaves, ["mcac", variant(**PRINTED)])
    series |= {MANY: many.of("mcac"), AS_PRINTED: many.of(variant(**PRINTED))}
    if isinstance(absent := open_real("leafsnap"), str):
        lacking.append(absent)
    elif not study.quick:
        stock = photographed("leafsnap")
        real = noisy_cases("leafsnap", stock, len(stock.cutout_files), LEVELS)
        series[REAL] = run_mcac(study, real, ["mcac"]).scores
    return [_boxes(study, scene), *lacking, _table(study, series)], judge(series)


def judge(series: dict[str, pd.DataFrame]) -> list[Claim]:
    """The claims, given each series' rows."""
    slight = {name: drop(_at(rows, 1), _at(rows, 5)) for name, rows in series.items()}
    sharp = {name: drop(_at(rows, 5), _at(rows, 20)) for name, rows in series.items()}
    borne = mean_of(_at(series[ONE], 5))
    decays = {name: Verdict.of_bound(loss, _SHARP) for name, loss in sharp.items()}
    real = (
        f" On real leaves, which have less texture, mcac loses {with_interval(sharp[REAL])}."
        if REAL in sharp
        else ""
    )
    return [
        Claim(
            "MCAC is robust to noise of up to 5 grey levels.",
            "Fig. 22",
            Verdict.of_all(
                [Verdict.of_bound(borne, _USABLE), Verdict.of_bound(slight[ONE], _SLIGHT, above=False)]
            ),
            f"On one scene, J is {with_interval(borne)} at 5, and has lost {with_interval(slight[ONE])} "
            f"since 1. We ask for {_USABLE}, and a loss below {_SLIGHT}.",
            paper="On one photograph, with 30 draws of each level, the accuracy holds up to 5.",
            exhibit="mcac-noise",
        ),
        Claim(
            "Its accuracy decays sharply with more noise than that.",
            "Fig. 22",
            decays[ONE],
            f"From 5 to 20, J on one scene falls by {with_interval(sharp[ONE])}. We ask for {_SHARP}.",
            paper="The decay above 5 is sharp, and is put down to SIFT's matching.",
            exhibit="mcac-noise",
            cause=cause(
                f"On many leaves, mcac loses {with_interval(sharp[MANY])}, and with the printed matching "
                f"{with_interval(sharp[AS_PRINTED])}.{real}",
                "mcac-noise",
                (Blame.DATA, decays[MANY]),
                (Blame.IMPLEMENTATION, decays[AS_PRINTED]),
                (Blame.DATA, decays.get(REAL, Verdict.NOT_COMPARABLE)),
            ),
        ),
    ]


def _at(rows: pd.DataFrame, level: int) -> pd.DataFrame:
    return rows[rows["noise"] == level]


def _table(study: Study, series: dict[str, pd.DataFrame]) -> Exhibit:
    columns = {
        name: {f"J at {level}": with_interval(mean_of(_at(rows, level))) for level in LEVELS}
        | {
            f"Loss, {low} to {high}": with_interval(drop(_at(rows, low), _at(rows, high)))
            for low, high in ((1, 5), (5, 20))
        }
        for name, rows in series.items()
    }
    return study.table(
        "mcac-noise",
        pd.DataFrame(columns).rename_axis("Noise"),
        title="Noise, on other leaves and with the printed matching",
        caption=f"Means with 95 % intervals. The first column is Fig. 22. The next two have the same "
        f"{series[MANY]['group'].nunique()} generated leaves, a scene of each. Real leaves are leafsnap's.",
    )


def _boxes(study: Study, scene: Segmentations) -> Exhibit:
    scores = scene.scores
    figure, grid = new_figure(2, 2, size=(7.5, 3.4), width_ratios=(3, 1))
    for axes in grid[:, 0]:
        axes.remove()
    boxes = figure.add_subplot(grid[0, 1].get_gridspec()[:, 0])
    levels = {f"{level:g}": rows["jaccard"] for level, rows in scores.groupby("noise")}
    boxplot(boxes, levels, "J", vertical=True, palette=dict.fromkeys(levels, looks(["mcac"])["mcac"]))
    boxes.set(xlabel="Standard deviation of the noise (grey levels)", ylim=(0, 1.03))
    for axes, level in zip(grid[:, 1], (5, 20), strict=True):
        show_result(axes, scene.outcomes(_at(scores, level)[:1])[0], f"noise {level}")
        axes.set_axis_off()
    caption = f"One scene, with {len(scores) // len(levels)} draws of Gaussian noise at each level. {KEY}"
    return study.figure("mcac-fig22", figure, title="Fig. 22: noise", caption=caption)
