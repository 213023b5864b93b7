"""Section 5.7, Fig. 27: one template and a batch of views of a still scene."""

import numpy as np
from matplotlib.patches import Rectangle

from segbench.papers.mcac.measuring import Segmentations, gain
from segbench.papers.mcac.pictures import KEY, draw, loops, show_result
from segbench.papers.mcac.stand_ins import CAMERAS, batch_cases
from segbench.papers.panels import panels, show
from segbench.papers.study import Claim, Section, Study, Verdict

#: The size of a close-up, in pixels.
_WIDTH, _HEIGHT = 100, 80


def reproduce(study: Study) -> Section:
    angles = (10, 40) if study.quick else (-40, -30, -20, -10, 10, 20, 30, 40)
    experiment = Segmentations(study, batch_cases(angles), ["mcac"])
    far, near = (
        experiment.outcomes(experiment.scores[experiment.scores["group"] == name]) for name in CAMERAS
    )
    shown = {"affine, 40°": far[-1], "perspective, 10°": near[angles.index(10)], "perspective, 40°": near[-1]}
    figure, grid = panels(len(shown), 4, width=1.9)
    for row, (name, outcome) in zip(grid, shown.items(), strict=True):
        row[0].set_ylabel(name)
        top, left = np.maximum(np.argwhere(outcome.truth)[0] - (_HEIGHT // 5, _WIDTH // 2), 0)
        for (whole, close), stage in zip(row.reshape(2, 2), ("initial", "final"), strict=True):
            show_result(whole, outcome, stage, initial=stage == "initial")
            whole.add_patch(Rectangle((left, top), _WIDTH, _HEIGHT, fill=False, edgecolor="white"))
            mask = outcome.initial_mask if stage == "initial" else outcome.mask
            show(close, outcome.sample.query[top : top + _HEIGHT, left : left + _WIDTH])
            draw(close, loops(mask) - (left, top), loops(outcome.truth) - (left, top))
    caption = (
        f"Three of {2 * len(angles)} views from a camera that moves round a flat scene, far away (affine) or "
        f"close (perspective), each with a close-up of the leaf's top. {KEY}"
    )
    improves, by_contour = gain([o.initial for o in far + near], [o.final for o in far + near])
    suffers, by_camera = gain([o.final for o in near], [o.final for o in far])
    return [study.figure("mcac-fig27", figure, title="Fig. 27: a batch", caption=caption)], [
        Claim(
            "Over a batch, the active contour generally improves on the matching.",
            "Fig. 27",
            Verdict.of(improves),
            f"From the initial to the final contour, {by_contour}.",
        ),
        Claim(
            "Perspective, which no affine map follows, spoils the result.",
            "Fig. 27",
            Verdict.of(suffers),
            f"From the close to the far camera, {by_camera}.",
        ),
    ]
