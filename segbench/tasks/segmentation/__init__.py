"""One-example segmentation: given a template and its mask, find the object in another picture."""

import math
from typing import Any

import numpy as np

from segbench.errors import InvalidPredictionError
from segbench.tasks.base import Extras, Metric, Sample, Support, Task, as_array

# By which rounding and resizing may take a probability out of [0, 1].
_OVERSHOOT = 1e-3
_PICTURE_HEIGHT = 320
_DEFINITIONS = {
    "jaccard": "The area that the predicted and the true mask share, over the area of their union.",
    "dice": "Twice the area that the two masks share, over the sum of their areas.",
    "boundary_f": "DAVIS's F-measure between the two outlines, with a tolerance of 0.8% of the diagonal.",
    "j_and_f": "DAVIS's score: the mean of Jaccard and boundary F.",
    "precision": "The share of the predicted pixels that are true.",
    "recall": "The share of the true pixels that are predicted.",
    "hausdorff": "The largest distance from either outline to the other. An empty mask gets the diagonal.",
    "hd95": "The Hausdorff distance without the worst 5% of each outline.",
}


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
    summary = "Given one picture of an object and its mask, find the object's mask in another picture."
    definitions = _DEFINITIONS
    legend = (
        "The truth is outlined in blue and the prediction in orange. Green is found, blue is missed, and "
        "orange is wrongly taken."
    )
    case_legend = "The template with its mask, and the picture with the truth."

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
        return self.panels(sample, prediction, extras, _PICTURE_HEIGHT)["mask"]

    def draw_case(self, sample: Sample) -> np.ndarray:
        from segbench.imaging.drawing import side_by_side

        return side_by_side(list(self.case_panels(sample, _PICTURE_HEIGHT).values()), _PICTURE_HEIGHT)

    def panels(
        self, sample: Sample, prediction: np.ndarray | None, extras: Extras, height: int
    ) -> dict[str, np.ndarray]:
        from segbench.imaging.drawing import compared, resized, to_rgb

        truth, found = (self.miss(sample) if mask is None else mask for mask in (sample.truth, prediction))
        scored = found if sample.valid is None else found & sample.valid
        return {"mask": compared(resized(to_rgb(sample.query), height), truth, scored)}

    def case_panels(self, sample: Sample, height: int) -> dict[str, np.ndarray]:
        from segbench.imaging.drawing import TRUTH, outlined, resized, to_rgb

        name, truth = ("picture", self.miss(sample)) if sample.truth is None else ("truth", sample.truth)
        pairs = {"template": sample.support, name: (sample.query, truth)}
        return {
            key: outlined(resized(to_rgb(image), height), mask, TRUTH) for key, (image, mask) in pairs.items()
        }

    def remark(self, sample: Sample, prediction: np.ndarray) -> str:
        return "" if prediction.any() else "no match"


TASK = Segmentation()
