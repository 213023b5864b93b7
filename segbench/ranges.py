"""Checks that a numeric parameter lies in its range. Both ends belong to it."""

import math
from numbers import Integral, Real
from typing import Any

from segbench.errors import ParameterError


def check_whole(name: str, value: Any, low: int, high: float = math.inf) -> None:
    """Refuse anything but a whole number from ``low`` to ``high``."""
    _check(name, value, low, high, Integral, "a whole number")


def check_real(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Refuse anything but a number from ``low`` to ``high``."""
    _check(name, value, low, high, Real, "a number")


def _check(name: str, value: Any, low: float, high: float, kind: type, what: str) -> None:
    if isinstance(value, bool) or not (issubclass(type(value), kind) and low <= value <= high):
        span = f"from {low:g} up" if high == math.inf else f"from {low:g} to {high:g}"
        shown = value if isinstance(value, Real) else repr(value)
        raise ParameterError(name, f"must be {what} {span}, not {shown}.")
