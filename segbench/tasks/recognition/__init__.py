"""Recognition: label test images, given labelled training images."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from segbench.errors import InvalidPredictionError
from segbench.tasks.base import Extras, Metric, Predictor, Sample, Support, Task, as_array

#: Methods that cannot leave one image out are cross-validated with this many folds.
FOLDS = 10
#: The most mistakes of one method that a gallery shows.
GALLERY_SIZE = 60
_DEFINITIONS = {"error": "The share of test images that get a wrong label, or none."}


class Recognition(Task):
    name = "recognition"
    arguments = ("train_images", "train_labels", "test_images")
    metrics = (Metric("error", "Error (%)", higher_is_better=False, digits=2, percent=True),)
    default_methods = ("idm", "svm", "euclidean")
    quick_datasets = ("digits",)
    batch = 128
    categorical = True
    summary = "Given labelled training images, such as handwritten digits, say the class of each test image."
    definitions = _DEFINITIONS
    legend = "The test image, beside its nearest training image where the method names one."
    case_legend = "The test image."

    def validate(self, prediction: Any, support: Support, query: np.ndarray) -> np.ndarray:
        label, known = as_array(prediction, (), "biufU", "a label"), support[1]
        if (label.dtype.kind == "U") != (known.dtype.kind == "U"):
            known, label = known.astype(str), label.astype(str)
        matches = known == label
        if not matches.any():
            raise InvalidPredictionError(f"{label.item()!r} is not among the training labels")
        return np.asarray(support[1][matches.argmax()])

    def score(self, sample: Sample, prediction: np.ndarray | None) -> dict[str, float]:
        if sample.truth is None:
            return {}
        return {"error": float(prediction is None or str(prediction) != str(sample.truth))}

    def miss(self, sample: Sample) -> np.ndarray | None:
        return next(
            (np.asarray(label) for label in sample.support[1] if str(label) != str(sample.truth)), None
        )

    def draw(self, sample: Sample, prediction: np.ndarray | None, extras: Extras) -> np.ndarray:
        from segbench.imaging.drawing import side_by_side, to_rgb

        images, neighbour = [sample.query], extras.get("neighbour")
        if isinstance(neighbour, int) and 0 <= neighbour < len(sample.support[0]):
            images.append(sample.support[0][neighbour])
        return side_by_side([to_rgb(1 - image) for image in images], 48, gap=2)

    def draw_case(self, sample: Sample) -> np.ndarray:
        from segbench.imaging.drawing import resized, to_rgb

        return resized(to_rgb(1 - sample.query), 48)

    def gallery(self, losses: np.ndarray) -> Sequence[int]:
        return np.flatnonzero(losses > 0)[:GALLERY_SIZE].tolist()

    def held_out(self, prepare: Callable[..., Predictor], support: Support) -> tuple[Predictor, str]:
        whole = prepare(*(array.copy() for array in support))
        if "exclude" in inspect.signature(whole).parameters:
            return whole, ""
        fold_of = np.arange(len(support[1])) % FOLDS
        folds = [prepare(*(array[fold_of != fold] for array in support)) for fold in range(FOLDS)]

        def predict(queries: np.ndarray, exclude: np.ndarray) -> list[Any]:
            labels = np.empty(len(queries), object)
            for fold in np.unique(fold_of[exclude]):
                chosen = fold_of[exclude] == fold
                answers = self.unpack(folds[fold](queries[chosen]), int(chosen.sum()))
                labels[chosen] = [label for label, _ in answers]
            return list(labels)

        return predict, f"{FOLDS}-fold"


TASK = Recognition()
