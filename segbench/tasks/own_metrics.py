"""The ``@metric`` decorator, and calling such a function so that it can harm nothing."""

import inspect
import re
import reprlib
import traceback
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from segbench.catalog import first_paragraph
from segbench.errors import InputError
from segbench.ranges import check_whole
from segbench.tasks import get_task
from segbench.tasks.base import Extras, Metric, Sample, Task

Function = TypeVar("Function", bound=Callable[..., Any])
#: Sums of squares of smaller values stay finite.
MAX_VALUE = 1e30


def metric(
    task: str = "",
    *,
    higher_is_better: bool | None = None,
    name: str | None = None,
    title: str = "",
    digits: int = 3,
    percent: bool = False,
) -> Callable[[Function], Function]:
    """Mark a function as a metric for ``task``. The function itself is returned, and can be called as before.

    It takes a case's truth and a prediction, and returns a number, or None where it does not apply. After
    those two it may name any of the task's arguments, ``valid``, ``annotations``, ``attributes`` and the
    method's ``extras``. Unless it takes ``valid``, void pixels are zero in both the truth and the prediction.

    Parameters
    ----------
    higher_is_better : must be given.
    name : its column in ``scores.csv``; by default the function's name.
    title, digits, percent : its heading in tables, its decimals, and whether they show it times 100.
    """
    if not isinstance(task, str) or not task or not isinstance(higher_is_better, bool):
        raise InputError(
            "@segbench.metric needs the task and the direction, as in "
            '@segbench.metric("matching", higher_is_better=False).'
        )
    check_whole("digits", digits, 0)
    offered = (*get_task(task).arguments, "valid", "annotations", "attributes", "extras")

    def mark(function: Function) -> Function:
        column = name or getattr(function, "__name__", "")
        if not re.fullmatch(r"\w[\w@.-]{0,59}", column):
            raise InputError(
                f"a metric's name is one word of letters, digits and _@.-, not {column!r}. Give name=."
            )
        signature = inspect.signature(function)
        try:
            signature.bind(None, None, **dict.fromkeys(_asked(function, offered)))
        except TypeError:
            raise InputError(
                f"the metric {column} must take truth and prediction, then any of {', '.join(offered)}."
            ) from None
        described = Metric(
            column,
            str(title),
            higher_is_better,
            digits,
            percent,
            own=True,
            summary=first_paragraph(function.__doc__),
        )
        setattr(function, "segbench_metric", (task, described))  # noqa: B010 (mypy knows no such attribute)
        return function

    return mark


def call_metric(
    function: Callable[..., Any], task: Task, sample: Sample, prediction: np.ndarray, extras: Extras
) -> tuple[float | None, str]:
    """The value, if there is one, and what was wrong, if anything was."""
    further: dict[str, Any] = dict(zip(task.arguments, (*sample.support, sample.query), strict=True))
    further |= {"valid": sample.valid, "annotations": sample.annotations, "attributes": sample.attributes}
    further["extras"] = extras
    asked = {name: _protected(further[name]) for name in _asked(function, tuple(further))}
    if sample.truth is None and not asked:  # there is nothing to hold the prediction against
        return None, ""
    given: list[Any] = [sample.truth, prediction]
    if sample.valid is not None and "valid" not in asked:
        given = [a * sample.valid if np.shape(a) == sample.valid.shape else a for a in given]
    copies = [None if array is None else np.array(array)[()] for array in given]
    try:
        with np.errstate(all="ignore"):
            value = function(*copies, **asked)
            number = None if value is None else _number(value)
    except (Exception, SystemExit) as error:
        inner = traceback.extract_tb(error.__traceback__)[1:]
        lines = [f" in line {frame.lineno}" for frame in inner if frame.filename == inner[0].filename]
        return (
            None,
            f"raised {type(error).__name__}{''.join(lines[-1:])}: {' '.join(str(error).split())[:200]}",
        )
    if number is None and value is not None:
        shown = f"an array of shape {value.shape}" if getattr(value, "ndim", 0) else reprlib.repr(value)
        return None, f"returned {shown.removeprefix('np.')}, not a finite number"
    changed = any(
        np.asarray(a).tobytes() != np.asarray(b).tobytes() for a, b in zip(given, copies, strict=True)
    )
    return number, "changed its arguments, which were copies" if changed else ""


def _asked(function: Callable[..., Any], offered: tuple[str, ...]) -> list[str]:
    return [name for name in list(inspect.signature(function).parameters)[2:] if name in offered]


def _protected(value: Any) -> Any:
    """A view that cannot be written to, since a training set is too large to copy for every case."""
    if isinstance(value, np.ndarray):
        return np.broadcast_to(value, value.shape)
    return (
        None
        if value is None
        else {key: _protected(v) if hasattr(v, "ndim") else v for key, v in value.items()}
    )


def _number(value: Any) -> float | None:
    if getattr(value, "ndim", None) == 0:  # a scalar of numpy or of PyTorch
        value = None if np.ma.is_masked(value) else value.item()
    return float(value) if isinstance(value, Real) and abs(float(value)) < MAX_VALUE else None
