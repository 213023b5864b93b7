"""Deformable matching: say where each pixel of a reference lies in a target."""

from typing import Any

import numpy as np

from segbench.errors import InvalidPredictionError
from segbench.tasks.base import Extras, Metric, Sample, Support, Task, as_array


class Matching(Task):
    name = "matching"
    arguments = ("reference", "target")
    metrics = (
        Metric("epe", "End-point error (px)", higher_is_better=False, digits=2),
        Metric("matching_ratio", "P (%)", higher_is_better=True, digits=1, percent=True),
        Metric("folds", "Folds (%)", higher_is_better=False, digits=2, percent=True),
        Metric("pck", "Within 3 px (%)", higher_is_better=True, digits=1, percent=True),
        Metric("collapsed", "Collapsed (%)", higher_is_better=False, digits=1, percent=True),
        Metric("photometric", "Photometric error", higher_is_better=False),
    )
    default_methods = ("arap", "ddm-continuous", "idm", "dis", "tvl1", "identity")
    quick_datasets = ("deform",)
    legend = (
        "The reference, the reference warped by the prediction, the deformed lattice over the target, and "
        "the end-point error (dark 0, yellow a tenth of the picture's longer side or more)."
    )

    def validate(self, prediction: Any, support: Support, query: np.ndarray) -> np.ndarray:
        flow = as_array(prediction, (*support[0].shape[:2], 2), "iuf", "a float flow")
        if float(np.abs(flow).max()) > 1e9:
            raise InvalidPredictionError("the flow holds values over 1e9, which mean unknown")
        return np.array(flow, np.float32, order="C")

    def score(self, sample: Sample, prediction: np.ndarray | None) -> dict[str, float]:
        from segbench.metrics.matching import matching_scores

        return matching_scores(sample.support[0], sample.query, _or_still(sample, prediction), sample.truth)

    def draw(self, sample: Sample, prediction: np.ndarray | None, extras: Extras) -> np.ndarray:
        from segbench.imaging import drawing
        from segbench.metrics.matching import end_point_errors, is_silhouette

        height = 160
        reference, target, flow = sample.support[0], sample.query, _or_still(sample, prediction)
        panels = [
            drawing.to_rgb(reference),
            drawing.warped(reference, flow, target.shape),
            drawing.lattice(target, flow, reference > 0 if is_silhouette(reference) else None, height=height),
        ]
        if sample.truth is not None:
            panels.append(drawing.heat_map(end_point_errors(flow, sample.truth), max(flow.shape[:2]) / 10))
        return drawing.side_by_side(panels, height)


def _or_still(sample: Sample, prediction: np.ndarray | None) -> np.ndarray:
    return np.zeros((*sample.support[0].shape[:2], 2), np.float32) if prediction is None else prediction


TASK = Matching()
