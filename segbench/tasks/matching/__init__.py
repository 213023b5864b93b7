"""Deformable matching: say where each pixel of a reference lies in a target."""

from typing import Any

import numpy as np

from segbench.errors import InvalidPredictionError
from segbench.tasks.base import Extras, Metric, Sample, Support, Task, as_array

#: What a set of silhouettes without true flow reports, and what it says beside its scores.
SILHOUETTE_METRICS = ("matching_ratio", "folds", "collapsed")
WITHOUT_TRUTH = (
    "There is no true flow, so P ranks. Read it beside the folds: a meaningless map can score high on it."
)


def _error(name: str, title: str, weight: str) -> Metric:
    return Metric(name, title, higher_is_better=False, digits=2, weight=weight)


def _pck(name: str, title: str, *, special: bool = True) -> Metric:
    return Metric(
        name, title, higher_is_better=True, digits=1, percent=True, weight="points", special=special
    )


def _outliers(name: str, title: str, weight: str) -> Metric:
    return Metric(name, title, higher_is_better=False, digits=2, percent=True, weight=weight, special=True)


class Matching(Task):
    name = "matching"
    arguments = ("reference", "target")
    metrics = (
        _error("epe", "End-point error (px)", "points"),
        Metric("matching_ratio", "P (%)", higher_is_better=True, digits=1, percent=True, version=2),
        Metric("mask_jaccard", "Transferred mask's Jaccard", higher_is_better=True),
        _pck("pck_box", "PCK@0.1 of the box (%)", special=False),
        Metric("rtre", "Median rTRE", higher_is_better=False, digits=4),
        Metric("folds", "Folds (%)", higher_is_better=False, digits=2, percent=True, version=2),
        _pck("pck", "Within 3 px (%)", special=False),
        Metric("collapsed", "Collapsed (%)", higher_is_better=False, digits=1, percent=True, version=2),
        Metric("photometric", "Photometric error", higher_is_better=False),
        _pck("pck_1", "Within 1 px (%)"),
        _pck("pck_5", "Within 5 px (%)"),
        _pck("pck_image", "PCK@0.05 of the picture (%)"),
        _pck("pck_box_5", "PCK@0.05 of the box (%)"),
        _pck("pck_box_15", "PCK@0.15 of the box (%)"),
        _outliers("fl", "Fl-all (%)", "points"),
        _outliers("fl_bg", "Fl-bg (%)", "points_bg"),
        _outliers("fl_fg", "Fl-fg (%)", "points_fg"),
        _error("epe_matched", "Matched (px)", "points_matched"),
        _error("epe_unmatched", "Unmatched (px)", "points_unmatched"),
        _error("epe_slow", "s0-10 (px)", "points_slow"),
        _error("epe_medium", "s10-40 (px)", "points_medium"),
        _error("epe_fast", "s40+ (px)", "points_fast"),
    )
    default_methods = ("arap", "ddm-continuous", "idm", "dis", "tvl1", "identity")
    quick_datasets = ("deform",)
    legend = (
        "The reference, the reference warped by the prediction, the deformed lattice over the target, and "
        "the end-point error (dark 0, yellow a tenth of the picture's longer side or more). True landmarks "
        "and masks are blue, and those that the flow carries over are orange."
    )

    def validate(self, prediction: Any, support: Support, query: np.ndarray) -> np.ndarray:
        flow = as_array(prediction, (*support[0].shape[:2], 2), "iuf", "a float flow")
        if float(np.abs(flow).max()) > 1e9:
            raise InvalidPredictionError("the flow holds values over 1e9, which mean unknown")
        return np.array(flow, np.float32, order="C")

    def score(self, sample: Sample, prediction: np.ndarray | None) -> dict[str, float]:
        from segbench.metrics.matching import matching_scores

        flow = _or_still(sample, prediction)
        scores = matching_scores(sample.support[0], sample.query, flow, sample.truth, sample.annotations)
        # A failure deforms nothing, which must not pass for a flow without folds.
        unmeasured = ("folds", "collapsed") if prediction is None else ()
        return {name: value for name, value in scores.items() if name not in unmeasured}

    def prediction_bytes(self, sample: Sample) -> int:
        return 8 * sample.support[0].shape[0] * sample.support[0].shape[1]

    def miss(self, sample: Sample) -> np.ndarray:
        return _or_still(sample, None)

    def draw(self, sample: Sample, prediction: np.ndarray | None, extras: Extras) -> np.ndarray:
        from segbench.imaging import drawing
        from segbench.metrics.landmarks import carried
        from segbench.metrics.matching import end_point_errors, is_silhouette, transferred_mask

        height = 160
        reference, target, flow = sample.support[0], sample.query, _or_still(sample, prediction)
        panels = [
            drawing.to_rgb(reference),
            drawing.warped(reference, flow, target.shape),
            drawing.lattice(target, flow, reference > 0 if is_silhouette(reference) else None, height=height),
        ]
        if sample.truth is not None:
            panels.append(drawing.heat_map(end_point_errors(flow, sample.truth), max(flow.shape[:2]) / 10))
        annotations = sample.annotations
        if "landmarks" in annotations:
            starts, goals = np.hsplit(annotations["landmarks"], 2)
            panels[0] = drawing.marked(reference, starts, height=height)
            panels.append(drawing.marked(target, goals, carried(flow, starts), height=height))
        if "reference_mask" in annotations and "target_mask" in annotations:
            true = drawing.outlined(
                drawing.resized(panels[0], height), annotations["reference_mask"], drawing.TRUTH
            )
            panels[0] = drawing.outlined(
                true, transferred_mask(annotations["target_mask"], flow), drawing.PREDICTION
            )
        return drawing.side_by_side(panels, height)


def _or_still(sample: Sample, prediction: np.ndarray | None) -> np.ndarray:
    return np.zeros((*sample.support[0].shape[:2], 2), np.float32) if prediction is None else prediction


TASK = Matching()
