"""A case's attributes, which become columns of ``scores.csv``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from segbench.errors import InputError

Attributes = dict[str, str | int | float]


def checked_attributes(given: Any) -> Attributes:
    """The attributes as plain numbers and text."""
    if not isinstance(given, Mapping):
        raise InputError(f"attributes must be a dict, not {type(given).__name__}.")
    attributes: Attributes = {}
    for name, value in given.items():
        if not isinstance(name, str) or not name or name in ("group", "case"):
            raise InputError(f"an attribute cannot be called {name!r}.")
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | int | float):
            raise InputError(f"the attribute {name!r} must be a number or text, not {type(value).__name__}.")
        attributes[name] = str(value).lower() if isinstance(value, bool) else value
    return attributes
