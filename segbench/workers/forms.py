"""The plain and the two-stage form of a method. The worker sees only the second."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from segbench.errors import InputError, InvalidPredictionError
from segbench.tasks.base import Predictor, Task


def is_two_stage(function: Callable[..., Any], task: Task) -> bool:
    """Whether a method takes just the support. Raises if it fits neither form."""
    signature = inspect.signature(function)
    keywords = {name: None for name, item in signature.parameters.items() if item.kind is item.KEYWORD_ONLY}
    for arguments in (task.arguments[:-1], task.arguments):
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError:
            continue
        return arguments != task.arguments and not _takes_more(signature, bound, task.arguments[-1])
    plain, staged, found = map(", ".join, (task.arguments, task.arguments[:-1], signature.parameters))
    raise InputError(
        f"a {task.name} method takes ({plain}), or takes ({staged}) and returns a predictor; "
        f"this one takes ({found})."
    )


def _takes_more(signature: inspect.Signature, bound: inspect.BoundArguments, query: str) -> bool:
    variadic = any(item.kind is item.VAR_POSITIONAL for item in signature.parameters.values())
    return variadic or (query in signature.parameters and query not in bound.arguments)


def checked_preparation(function: Callable[..., Any], *support: np.ndarray) -> Predictor:
    predictor = function(*support)
    if not callable(predictor):
        found = type(predictor).__name__
        raise InvalidPredictionError(f"wrong type: a two-stage method returns a predictor, not {found}")
    return predictor


class Plain:
    """The predictor of a method in the plain form. Each call gets its own copy of the support."""

    def __init__(self, function: Callable[..., Any], *support: np.ndarray) -> None:
        self.function, self.support = function, support

    def on_copies(self) -> Predictor:
        return partial(self.function, *(array.copy() for array in self.support))

    def __call__(self, query: np.ndarray) -> Any:
        return self.on_copies()(query)
