"""A case's attributes, which become columns of ``scores.csv``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.tasks import TASK_NAMES, get_task

Attributes = dict[str, str | int | float]
_COLUMNS = {"task", "dataset", "group", "case", "method", "status", "seconds", "prepare_seconds"}
_TAKEN = _COLUMNS | {metric.name for task in TASK_NAMES for metric in get_task(task).metrics}


def checked_attributes(given: Any) -> Attributes:
    """The attributes as plain numbers and text, under names that no other column has."""
    if not isinstance(given, Mapping):
        raise InputError(f"attributes must be a dict, not {type(given).__name__}.")
    attributes: Attributes = {}
    for name, value in given.items():
        if not isinstance(name, str) or not name or name in _TAKEN:
            raise InputError(
                f"an attribute cannot be called {name!r}: its name must be text, and not a column's."
            )
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | int | float):
            raise InputError(f"the attribute {name!r} must be a number or text, not {type(value).__name__}.")
        attributes[name] = str(value).lower() if isinstance(value, bool) else value
    return attributes
