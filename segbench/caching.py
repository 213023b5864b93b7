"""A memo that pickles, as the loaders of cases must."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Cached(Generic[Result]):
    """``function`` with its last ``size`` results kept. A pickled copy starts without them."""

    def __init__(self, function: Callable[..., Result], size: int) -> None:
        self._arguments = function, size
        self._call = lru_cache(size)(function)

    def __call__(self, *arguments: Hashable) -> Result:
        return self._call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cached, self._arguments
