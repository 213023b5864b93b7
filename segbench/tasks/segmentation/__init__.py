"""One-example segmentation: given a template and its mask, find the object in another picture."""

import math
from typing import Any

import numpy as np

from segbench.errors import InvalidPredictionError
from segbench.tasks.base import Extras, Metric, Sample, Support, Task, as_array

# By which rounding and resizing may take a probability out of [0, 1].
_OVERSHOOT = 1e-3


class Segmentation(Task):
    name = "segmentation"
    arguments = ("template", "mask", "image")
    metrics = (
        Metric("jaccard", "Jaccard", higher_is_better=True, weight="union"),
        Metric("dice", "Dice", higher_is_better=True),
        Metric("boundary_f", "Boundary F", higher_is_better=True),
        Metric("j_and_f", "J&F", higher_is_better=True, special=True),
        Metric("precision", "Precision", higher_is_better=True),
        Metric("recall", "Recall", higher_is_better=True),
        Metric("hausdorff", "Hausdorff (px)", higher_is_better=False, digits=1),
        Metric("hd95", "HD95 (px)", higher_is_better=False, digits=1),
    )
    default_methods = ("affine-vote", "mcac", "sift-ransac", "gs-gac", "gs-chan-vese", "copy-mask")
    quick_datasets = ("leaves",)
    legend = "The template, then the picture with the prediction in orange and the truth in blue."

    def validate(self, prediction: Any, support: Support, query: np.ndarray) -> np.ndarray:
        mask = as_array(prediction, query.shape[:2], "biuf", "a bool mask")
        low, top = float(mask.min()), float(mask.max())
        if -_OVERSHOOT <= low <= top <= 1 + _OVERSHOOT:
            return np.greater(mask, 0.5, order="C")
        if top != 255 or ((mask != 0) & (mask != top)).any():
            raise InvalidPredictionError(
                f"wrong type: expected a bool mask or probabilities in [0, 1], got {mask.dtype} values from "
                f"{low:g} to {top:g}; threshold them"
            )
        return np.not_equal(mask, 0, order="C")

    def score(self, sample: Sample, prediction: np.ndarray | None) -> dict[str, float]:
        from segbench.metrics.segmentation import segmentation_scores

        if sample.truth is None:
            return {}
        if prediction is None:
            diagonal = math.hypot(*sample.truth.shape)
            worst = {metric.name: 0.0 if metric.higher_is_better else diagonal for metric in self.metrics}
            # The largest union that any answer can have, so that failing never pays where cases are pooled.
            return worst | {"union": float(sample.truth.size)}
        return segmentation_scores(sample.truth, prediction, sample.valid)

    def miss(self, sample: Sample) -> np.ndarray:
        return np.zeros(sample.query.shape[:2], bool)

    def draw(self, sample: Sample, prediction: np.ndarray | None, extras: Extras) -> np.ndarray:
        from segbench.imaging.drawing import PREDICTION, TRUTH, outlined, resized, side_by_side, to_rgb

        height = 200
        template, mask = sample.support
        picture = resized(to_rgb(sample.query), height)
        for shape, colour in ((sample.truth, TRUTH), (prediction, PREDICTION)):
            if shape is not None:
                picture = outlined(picture, shape, colour)
        return side_by_side([outlined(resized(to_rgb(template), height), mask, TRUTH), picture], height)


TASK = Segmentation()
