"""Section 5.7, Fig. 27: one template and a batch of views of a still scene."""

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle

from segbench.papers.mcac.measuring import PRINTED, Segmentations, cause, drop, gain, run_mcac, variant
from segbench.papers.mcac.pictures import KEY, draw, loops, show_result
from segbench.papers.mcac.stand_ins import CAMERAS, batch_cases
from segbench.papers.panels import panels, show
from segbench.papers.study import Blame, Claim, Difference, Exhibit, Section, Study, Verdict, with_interval

#: The size of a close-up, in pixels.
_WIDTH, _HEIGHT = 100, 80
#: The least change of J that matters.
_LEAST = 0.01


def reproduce(study: Study) -> Section:
    dataset = batch_cases(1, (40,)) if study.quick else batch_cases(12, (-30, 15, 40))
    experiment = run_mcac(study, dataset, ["mcac", variant(**PRINTED)])
    ours, printed = experiment.of("mcac"), experiment.of(variant(**PRINTED))
    table = {}
    for name, rows in {"mcac": ours, "printed matching": printed}.items():
        for views, chosen in {**dict(iter(rows.groupby("camera"))), "both cameras": rows}.items():
            table[f"{name}, {views}"] = {
                "Start": chosen["initial_jaccard"].mean(),
                "Final": chosen["jaccard"].mean(),
                "Gain": gain(chosen).text(),
            }
    table["mcac, affine less perspective"] = {"Gain": _lost_to_perspective(ours).text()}
    numbers = study.table(
        "mcac-batch",
        pd.DataFrame.from_dict(table, "index").rename_axis("Views"),
        title="Fig. 27 in numbers",
        caption=f"Mean J over {len(ours)} views of {ours['group'].nunique()} scenes. The views of one scene "
        "are not independent, so intervals and tests count scenes.",
        footer=1,
    )
    return [_pictures(study, experiment), numbers], judge(ours, printed)


def judge(ours: pd.DataFrame, printed: pd.DataFrame) -> list[Claim]:
    """The claims, given the rows of mcac and of its printed matching."""
    lost = _lost_to_perspective(ours)
    return [
        Claim(
            "Over a batch, the active contour generally improves on the matching.",
            "Fig. 27",
            Verdict.of_lead(gain(ours), least=_LEAST),
            f"From a mean start of {ours['initial_jaccard'].mean():.3f}, it gains {gain(ours).text()}. We "
            f"ask for {_LEAST}.",
            paper="The starts are near the boundary, and the contour brings them nearer. It gives no J.",
            exhibit="mcac-batch",
            cause=cause(
                "From the starts of the printed matching, whose mean is "
                f"{printed['initial_jaccard'].mean():.3f}, it gains {with_interval(gain(printed))}.",
                "mcac-batch",
                (Blame.IMPLEMENTATION, Verdict.of_lead(gain(printed), least=_LEAST)),
            ),
        ),
        Claim(
            "Perspective, which no affine map follows, spoils the result.",
            "Fig. 27",
            Verdict.of_lead(lost, least=_LEAST),
            f"The close camera's J is less than the far one's by {lost.text()}. We ask for {_LEAST}.",
            paper="One view is not satisfactory, which it puts down to perspective.",
            exhibit="mcac-batch",
        ),
    ]


def _lost_to_perspective(rows: pd.DataFrame) -> Difference:
    return drop(*(rows[rows["camera"] == camera] for camera in CAMERAS))


def _pictures(study: Study, experiment: Segmentations) -> Exhibit:
    rows = experiment.of("mcac")
    rows = rows[(rows["group"] == rows["group"].iloc[0]) & (rows["angle"] > 0)]
    shown = experiment.outcomes(rows[-3:])
    figure, grid = panels(len(shown), 4)
    for row, outcome in zip(grid, shown, strict=True):
        row[0].set_ylabel(f"{outcome.row['camera']}, {outcome.row['angle']:g}°")
        top, left = np.maximum(np.argwhere(outcome.truth)[0] - (_HEIGHT // 5, _WIDTH // 2), 0)
        for (whole, close), stage in zip(row.reshape(2, 2), ("start", "final"), strict=True):
            show_result(whole, outcome, stage, initial=stage == "start")
            whole.add_patch(Rectangle((left, top), _WIDTH, _HEIGHT, fill=False, edgecolor="white"))
            mask = outcome.initial_mask if stage == "start" else outcome.mask
            show(close, outcome.sample.query[top : top + _HEIGHT, left : left + _WIDTH])
            draw(close, loops(mask) - (left, top), loops(outcome.truth) - (left, top))
    caption = (
        "The first scene, from a camera that moves round it, far away (affine) or close (perspective). Each "
        f"view has a close-up of the leaf's top. {KEY}"
    )
    return study.figure("mcac-fig27", figure, title="Fig. 27: a batch", caption=caption)
