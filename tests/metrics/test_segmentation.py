import math

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.metrics import hausdorff_distance
from skimage.morphology import disk
from sklearn.metrics import f1_score, jaccard_score, precision_score, recall_score

from segbench.metrics.segmentation import segmentation_scores
from segbench.tasks import get_task
from segbench.tasks.base import Sample

SHARES = ("jaccard", "dice", "boundary_f", "j_and_f", "precision", "recall")
PERFECT = dict.fromkeys(SHARES, 1) | {"hausdorff": 0, "hd95": 0}


def box(top, left, bottom, right, shape=(30, 40)):
    mask = np.zeros(shape, bool)
    mask[top:bottom, left:right] = True
    return mask


def random_pair(seed):
    """Smooth blobs or speckle, so that both ways of finding distances are used."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(40, 200, 2)
    fields = [ndimage.gaussian_filter(rng.normal(size=shape), [0.5, 25][seed % 2]) for _ in range(2)]
    return [field > np.quantile(field, rng.uniform(0.7, 0.9)) for field in fields]


def test_hand_computed_shift():
    scores = segmentation_scores(box(5, 5, 15, 15), box(5, 10, 15, 20))
    assert (scores["jaccard"], scores["dice"]) == pytest.approx((50 / 150, 0.5))
    assert scores["hausdorff"] == scores["hd95"] == 5


def test_empty_masks():
    empty, full = box(0, 0, 0, 0), box(5, 5, 15, 15)
    assert segmentation_scores(empty, empty) == PERFECT | {"union": 0}
    missed = dict.fromkeys(SHARES, 0) | {"hausdorff": 50, "hd95": 50, "union": 100}
    assert segmentation_scores(full, empty) == segmentation_scores(empty, full) == missed


def test_a_failure_is_no_better_than_the_worst_answer_even_when_pooled():
    truth = box(5, 5, 15, 15)
    sample = Sample((), truth, truth)
    failed, worst = (get_task("segmentation").score(sample, answer) for answer in (None, ~truth))
    assert failed.keys() == worst.keys()
    assert (failed["jaccard"], failed["union"]) == (worst["jaccard"], worst["union"]) == (0, 1200)


def test_distances_are_between_outlines_not_regions():
    solid = box(5, 5, 26, 26)
    assert segmentation_scores(solid, solid & ~box(15, 15, 16, 16))["hausdorff"] == 9


def test_void_pixels_have_no_say():
    truth, valid = box(5, 5, 15, 15), ~box(0, 15, 30, 20)
    assert segmentation_scores(truth, box(5, 5, 15, 19), valid) == PERFECT | {"union": 100}


@pytest.mark.parametrize("seed", range(12))
def test_against_libraries_and_plain_definitions(seed):
    truth, found = random_pair(seed)
    scores = segmentation_scores(truth, found)
    swapped = {"precision": scores["recall"], "recall": scores["precision"]}
    assert scores | swapped == pytest.approx(segmentation_scores(found, truth))
    assert scores["precision"] == pytest.approx(precision_score(truth.ravel(), found.ravel()))
    assert scores["recall"] == pytest.approx(recall_score(truth.ravel(), found.ravel()))
    assert scores["jaccard"] * scores["union"] == pytest.approx((truth & found).sum())
    assert scores["j_and_f"] == (scores["jaccard"] + scores["boundary_f"]) / 2
    assert scores["jaccard"] == pytest.approx(jaccard_score(truth.ravel(), found.ravel()))
    assert scores["dice"] == pytest.approx(f1_score(truth.ravel(), found.ravel()))

    outlines = [mask & ~ndimage.binary_erosion(mask) for mask in (truth, found)]
    assert scores["hausdorff"] == pytest.approx(hausdorff_distance(*outlines))
    distances = cdist(*map(np.argwhere, outlines))
    assert scores["hd95"] == pytest.approx(max(np.percentile(distances.min(axis), 95) for axis in (0, 1)))

    edges = []
    for mask in (truth, found):
        padded = np.pad(mask, (0, 1), mode="edge")
        edges.append((mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:]))
    reach = disk(math.ceil(0.008 * math.hypot(*truth.shape)))
    p, r = (ndimage.binary_dilation(a, reach)[b].mean() for a, b in (edges, edges[::-1]))
    assert scores["boundary_f"] == pytest.approx(2 * p * r / (p + r) if p + r else 0)
