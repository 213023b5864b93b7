"""A stored score is trusted while its metric's version stands. To change a value here, raise it."""

import numpy as np
import pytest

from segbench.tasks import BUILTIN_TASKS, get_task
from segbench.tasks.base import Sample

Y, X = np.mgrid[:60, :80].astype(np.float32)
DISC, OVAL = np.hypot(Y - 30, X - 35) < 20, np.hypot(Y - 28, (X - 40) / 1.3) < 17
FLOW = np.dstack([X * 0.7 - 10, np.sin(X / 9) * 3])
ANNOTATIONS = {"occluded": X > 60, "foreground": DISC, "reference_mask": DISC, "target_mask": OVAL}
LANDMARKS = {"landmarks": np.array([[10, 10, 8, 12], [40, 30, 62, 29], [60, 50, 79, 55], [25, 40, 33, 41.0]])}
GUESS = (
    FLOW + np.dstack([np.sin(Y / 5) * 4, np.cos(X / 3) * 5]) - np.dstack([X, Y]) * (Y > 45)[..., None] * 0.9
)
PICTURE = (np.sin(X / 4) * np.cos(Y / 7) + 1) / 2
#: Cases with a prediction for each, which between them give every metric a value.
CASES = {
    "segmentation": [(Sample((), PICTURE, DISC, X < 70), OVAL | (X + Y < 3))],
    "matching": [
        (Sample((PICTURE,), PICTURE[::-1], FLOW, annotations=ANNOTATIONS), GUESS),
        (Sample((np.float32(DISC),), np.float32(OVAL), annotations=LANDMARKS), GUESS),
    ],
    "recognition": [(Sample((), PICTURE, np.asarray(3)), np.asarray(label)) for label in (3, 8)],
}
#: Each metric's version, and the sum of its values.
PINNED = {
    "segmentation": {
        "jaccard": (1, 0.684503),
        "dice": (1, 0.812706),
        "boundary_f": (1, 0.150171),
        "j_and_f": (1, 0.417337),
        "precision": (1, 0.835454),
        "recall": (1, 0.791165),
        "hausdorff": (1, 26.2488),
        "hd95": (1, 13.8656),
    },
    "matching": {
        "epe": (1, 37.5627),
        "matching_ratio": (2, 0.481898),
        "mask_jaccard": (1, 0.443452),
        "pck_box": (1, 0.75),
        "rtre": (1, 0.0518549),
        "folds": (2, 0.147369),
        "pck": (1, 0.118958),
        "collapsed": (2, 0.0),
        "photometric": (1, 0.785781),
        "pck_1": (1, 0.0104167),
        "pck_5": (1, 0.483958),
        "pck_image": (1, 0.264167),
        "pck_box_5": (1, 0.0),
        "pck_box_15": (1, 0.75),
        "fl": (1, 0.881042),
        "fl_bg": (1, 0.890577),
        "fl_fg": (1, 0.853815),
        "epe_matched": (1, 16.7056),
        "epe_unmatched": (1, 22.2181),
        "epe_slow": (1, 15.0756),
        "epe_medium": (1, 18.996),
        "epe_fast": (1, 22.9054),
    },
    "recognition": {"error": (1, 1.0)},
}


def measured(name):
    task = get_task(name)
    scores = [task.score(*case) for case in CASES[name]]
    return {m.name: (m.version, sum(item[m.name] for item in scores if m.name in item)) for m in task.metrics}


@pytest.mark.parametrize("task", BUILTIN_TASKS)
def test_each_version_gives_the_values_that_it_always_gave(task):
    expected = {
        name: (version, pytest.approx(value, rel=1e-4)) for name, (version, value) in PINNED[task].items()
    }
    assert measured(task) == expected
