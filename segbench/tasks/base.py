"""What the runner, the store and the reports know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np

from segbench.errors import InvalidPredictionError
from segbench.formats.tensors import to_numpy

Support = tuple[np.ndarray, ...]
Extras = dict[str, Any]
Predictor = Callable[..., Any]


@dataclass(frozen=True)
class Sample:
    """The content of one case. A method sees ``support`` and ``query``, and nothing else.

    Attributes
    ----------
    support : the arguments that cases share: (template, mask), (reference,) or (train_images, train_labels).
        Cases that share them should hold the very same arrays, which are then hashed and sent once.
    query : the last argument: the image, the target, or one test image.
    truth : a bool mask, a flow that is NaN where unknown, or a label as a 0-d array. None if there is none.
    valid : False on the void pixels of a true mask.
    attributes : columns for ``scores.csv``, such as family, tilt or noise.
    exclude : under leave-one-out, the index of the query within the training set.
    annotations : further truth by name, such as landmarks or occluded pixels, for metrics and pictures.
    """

    support: Support
    query: np.ndarray
    truth: np.ndarray | None = None
    valid: np.ndarray | None = None
    attributes: Mapping[str, str | int | float] = field(default_factory=dict)
    exclude: int | None = None
    annotations: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """A case's identifiers, unique as a pair, and the way to its content.

    ``load`` may be called more than once, and from several threads at a time.

    Attributes
    ----------
    filed_as : the folder and name of its truth's file. A saved prediction may be named so too.
    reading : how that file is read, such as a `MaskReading`. Saved predictions follow it.
    """

    group: str
    name: str
    load: Callable[[], Sample]
    filed_as: tuple[str, str] | None = field(default=None, kw_only=True)
    reading: Any = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Metric:
    """A column of ``scores.csv``. Tables print it with ``digits`` decimals, times 100 if ``percent``.

    Attributes
    ----------
    version : raised whenever its values change, so that stored predictions are scored again.
    weight : the key in `Task.score`'s answer that weighs a case where a dataset pools its cases. Jaccard
        weighed by the union is the summed intersection over the summed union.
    special : one benchmark's own, which tables show only where a dataset or the user names it.
    own : a user's, from `segbench.metric`. Its version is a digest of its code, and ``summary`` begins
        its docstring.
    """

    name: str
    title: str
    higher_is_better: bool
    digits: int = 3
    percent: bool = False
    version: int = 1
    weight: str = ""
    special: bool = False
    own: bool = False
    summary: str = field(default="", compare=False)

    def as_loss(self, values: Any) -> Any:
        """Its values with the sign under which more is worse."""
        return values * (-1 if self.higher_is_better else 1)


class Task(ABC):
    """A task: what a case holds, what a valid prediction is, which metrics apply and which ranks."""

    name: str
    #: The arguments of a method. All but the last are the support.
    arguments: tuple[str, ...]
    #: The first one ranks.
    metrics: tuple[Metric, ...]
    #: What runs without ``-m``, and what ``segbench run`` alone runs on.
    default_methods: tuple[str, ...] = ()
    quick_datasets: tuple[str, ...] = ()
    #: If set, a method gets this many queries at once, stacked, and returns as many predictions.
    batch: int | None = None
    #: Each case is right or wrong, independently of the others; groups are the true classes.
    categorical: bool = False
    #: For reports: the task in a sentence, what each metric measures, and how to read the pictures of
    #: `draw` and of `draw_case`. A ``sketch.svg`` beside the task's module is shown with the summary.
    summary: str = ""
    definitions: Mapping[str, str] = MappingProxyType({})
    legend: str = ""
    case_legend: str = ""

    @property
    def ranked_by(self) -> Metric:
        return self.metrics[0]

    @property
    def draws(self) -> bool:
        return type(self).draw is not Task.draw

    def unpack(self, returned: Any, count: int) -> list[tuple[Any, Extras]]:
        """What a method returned for ``count`` queries, as one prediction and its extras for each.

        In a batch, an extra that is a list or an array with one entry per query is shared out.
        """
        returned = to_numpy(returned)
        with_extras = isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], Mapping)
        value, extras = (returned[0], dict(returned[1])) if with_extras else (returned, {})
        if self.batch is None:
            return [(value, extras)]
        if _length(value) != count:
            found = type(value).__name__ if _length(value) is None else _length(value)
            raise InvalidPredictionError(
                f"wrong shape: expected {count} predictions, one a query, got {found}"
            )
        split = {key: list(extra) for key, extra in extras.items() if _length(extra) == count}
        return [(item, extras | {key: split[key][i] for key in split}) for i, item in enumerate(value)]

    @abstractmethod
    def validate(self, prediction: Any, support: Support, query: np.ndarray) -> np.ndarray:
        """The prediction in its standard type. Raises `InvalidPredictionError` if it has none."""

    @abstractmethod
    def score(self, sample: Sample, prediction: np.ndarray | None) -> dict[str, float]:
        """The metrics that apply to the sample. A prediction of None is a failure, and scores as a miss."""

    def miss(self, sample: Sample) -> np.ndarray | None:
        """The prediction that users' metrics get for a failed case. Without one, it has no value."""
        return None

    def draw(self, sample: Sample, prediction: np.ndarray | None, extras: Extras) -> np.ndarray:
        """A small uint8 RGB picture of the prediction beside the truth. Without it, there is no gallery."""
        raise NotImplementedError(f"{self.name} draws no pictures")

    def draw_case(self, sample: Sample) -> np.ndarray | None:
        """A picture of the inputs and the truth, which stands once beside those of all the methods."""
        return None

    def panels(
        self, sample: Sample, prediction: np.ndarray | None, extras: Extras, height: int
    ) -> dict[str, np.ndarray]:
        """The parts of `draw`'s picture by name, fine enough to be shown ``height`` px high."""
        return {"prediction": self.draw(sample, prediction, extras)}

    def case_panels(self, sample: Sample, height: int) -> dict[str, np.ndarray]:
        """The same for `draw_case`."""
        return {} if (picture := self.draw_case(sample)) is None else {"input": picture}

    def remark(self, sample: Sample, prediction: np.ndarray) -> str:
        """A few words for the caption, where the picture of a prediction could be misread."""
        return ""

    def prediction_bytes(self, sample: Sample) -> int:
        """The most that a prediction takes in the store, where that can fill a disk."""
        return 0

    def gallery(self, losses: np.ndarray) -> Sequence[int]:
        """The indices of one method's worst cases, given each one's loss (lower is better)."""
        return np.argsort(-losses, kind="stable")[:3].tolist()

    def held_out(self, prepare: Callable[..., Predictor], support: Support) -> tuple[Predictor, str]:
        """A predictor ``f(queries, exclude=indices)`` that never uses a query's own entry in the support.

        With it comes the name of the protocol, if the method forces another than leave-one-out.
        """
        raise NotImplementedError(f"{self.name} has no leave-one-out protocol")


def as_array(prediction: Any, shape: tuple[int, ...], kinds: str, expected: str) -> np.ndarray:
    """The prediction as a finite array of exactly ``shape``, whose ``dtype.kind`` is among ``kinds``."""
    try:
        array = np.asarray(prediction)
    except (TypeError, ValueError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.kind not in kinds:
        found = f"an array of {array.dtype}" if array.ndim else type(prediction).__name__
        raise InvalidPredictionError(f"wrong type: expected {expected}, got {found}")
    if array.shape != shape:
        raise InvalidPredictionError(f"wrong shape: expected {expected} of shape {shape}, got {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InvalidPredictionError(f"{np.count_nonzero(~np.isfinite(array))} values are NaN or infinite")
    return array


def _length(value: Any) -> int | None:
    if isinstance(value, str | bytes | Mapping | set) or getattr(value, "ndim", None) == 0:
        return None
    return len(value) if hasattr(value, "__len__") else None
