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
_PICTURE_HEIGHT = 180
_DEFINITIONS = {
    "epe": "The mean distance between the predicted and the true destination of a pixel or landmark.",
    "matching_ratio": (
        "The DDM paper's matching ratio: how much of the reference's object lands on the target's, and how "
        "much of that is hit. It does not ask that a hand lands on a hand."
    ),
    "mask_jaccard": "The Jaccard of the reference's mask and the target's, carried over by the flow.",
    "rtre": "The median error of the landmarks, over the target's diagonal.",
    "folds": "The share of the pixel grid's triangles that the flow turns over.",
    "collapsed": "The share of the pixel grid's triangles that the flow leaves with no area.",
    "photometric": "The mean absolute difference between a pixel and the target at its destination.",
    "pck_image": "The share of pixels that land within 5% of the target's longer side of the truth.",
    "fl": "The share of pixels that are wrong by over 3 px and by over 5% of their true motion.",
    "fl_bg": "Fl-all on the background.",
    "fl_fg": "Fl-all on the moving objects.",
    "epe_matched": "The end-point error of the pixels that the target shows.",
    "epe_unmatched": "The end-point error of the pixels that the target hides.",
    "epe_slow": "The end-point error of the pixels that move under 10 px.",
    "epe_medium": "The end-point error of the pixels that move 10 to 40 px.",
    "epe_fast": "The end-point error of the pixels that move over 40 px.",
    **{
        name: f"The share of pixels that land within {reach} px of their true destination."
        for name, reach in (("pck_1", 1), ("pck", 3), ("pck_5", 5))
    },
    **{
        name: f"The share of landmarks that land within {reach}% of the longer side of the box round them."
        for name, reach in (("pck_box_5", 5), ("pck_box", 10), ("pck_box_15", 15))
    },
}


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
    summary = "Say where each pixel of a reference picture lies in a target, which shows it deformed."
    definitions = _DEFINITIONS
    legend = (
        "The reference warped by the prediction, the deformed lattice over the target, and the end-point "
        "error (dark 0, yellow a tenth of the picture's longer side or more). True landmarks and masks are "
        "blue, and those that the flow carries over are orange."
    )
    case_legend = "The reference, the target and, where the true flow is known, its lattice."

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
        return _in_a_row(self.panels(sample, prediction, extras, _PICTURE_HEIGHT))

    def draw_case(self, sample: Sample) -> np.ndarray:
        return _in_a_row(self.case_panels(sample, _PICTURE_HEIGHT))

    def panels(
        self, sample: Sample, prediction: np.ndarray | None, extras: Extras, height: int
    ) -> dict[str, np.ndarray]:
        from segbench.imaging import drawing
        from segbench.metrics.landmarks import carried
        from segbench.metrics.matching import end_point_errors, transferred_mask

        reference, target, flow = sample.support[0], sample.query, _or_still(sample, prediction)
        panels = {
            "warped": drawing.warped(reference, flow, target.shape),
            "lattice": _lattice(sample, flow, height),
        }
        if sample.truth is not None:
            panels["error"] = drawing.heat_map(end_point_errors(flow, sample.truth), max(flow.shape[:2]) / 10)
        annotations = sample.annotations
        if "landmarks" in annotations:
            starts, goals = np.hsplit(annotations["landmarks"], 2)
            panels["landmarks"] = drawing.marked(target, goals, carried(flow, starts), height=height)
        if "reference_mask" in annotations and "target_mask" in annotations:
            small = drawing.resized(drawing.to_rgb(reference), height)
            found = transferred_mask(annotations["target_mask"], flow)
            panels["masks"] = drawing.compared(small, annotations["reference_mask"], found)
        return panels

    def case_panels(self, sample: Sample, height: int) -> dict[str, np.ndarray]:
        from segbench.imaging import drawing

        annotations, panels = sample.annotations, {}
        for side, (name, image) in enumerate(
            zip(self.arguments, (*sample.support, sample.query), strict=True)
        ):
            if "landmarks" in annotations:
                points = np.hsplit(annotations["landmarks"], 2)[side]
                panel = drawing.marked(image, points, height=height)
            else:
                panel = drawing.resized(drawing.to_rgb(image), height)
            if f"{name}_mask" in annotations:
                panel = drawing.outlined(panel, annotations[f"{name}_mask"], drawing.TRUTH)
            panels[name] = panel
        if sample.truth is not None:
            panels["truth"] = _lattice(sample, sample.truth, height)
        return panels


def _lattice(sample: Sample, flow: np.ndarray, height: int) -> np.ndarray:
    from segbench.imaging.drawing import lattice
    from segbench.metrics.matching import is_silhouette

    region = sample.support[0] > 0 if is_silhouette(sample.support[0]) else None
    return lattice(sample.query, flow, region, height=height)


def _in_a_row(panels: dict[str, np.ndarray]) -> np.ndarray:
    from segbench.imaging.drawing import side_by_side

    return side_by_side(list(panels.values()), _PICTURE_HEIGHT)


def _or_still(sample: Sample, prediction: np.ndarray | None) -> np.ndarray:
    return np.zeros((*sample.support[0].shape[:2], 2), np.float32) if prediction is None else prediction


TASK = Matching()
