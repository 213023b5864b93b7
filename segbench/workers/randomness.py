"""Makes a randomised method's result depend on its case alone, not on what its worker did before."""

import random
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from gc import get_referents
from typing import Any

import numpy as np

from segbench.plan.callables import global_values
from segbench.plan.imports import is_library

#: How many objects `remember_generators` looks at, nearest first.
_SEARCH_LIMIT = 2000


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of the libraries in use, and NumPy generators made without a seed."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if cv2 := sys.modules.get("cv2"):
        cv2.setRNGSeed(seed >> 1)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    if numba := sys.modules.get("numba._helperlib"):
        numba.rnd_seed(numba.rnd_get_np_state_ptr(), seed)
        numba.rnd_seed(numba.rnd_get_py_state_ptr(), seed)
    source = vars(sys.modules["numpy.random.bit_generator"])
    entropy, source["randbits"] = source["randbits"], random.getrandbits
    try:
        yield
    finally:
        source["randbits"] = entropy


def remember_generators(function: Any) -> Callable[[], None]:
    """Find the generators that a function keeps between calls; the result puts them back as they are now."""
    restores: list[Callable[[], Any]] = []
    queue, seen = [function], {id(function)}
    for item in queue:
        if isinstance(item, np.random.Generator):
            restores.append(partial(setattr, item.bit_generator, "state", item.bit_generator.state))
        elif isinstance(item, np.random.RandomState) and item is not np.random.mtrand._rand:
            restores.append(partial(item.set_state, item.get_state(legacy=False)))
        elif type(item) is random.Random:
            restores.append(partial(item.setstate, item.getstate()))
        elif len(queue) < _SEARCH_LIMIT:
            for held in _held_by(item)[:200]:
                if id(held) not in seen and not isinstance(held, str | int | float | np.ndarray):
                    seen.add(id(held))
                    queue.append(held)

    def restore() -> None:
        for step in restores:
            step()

    return restore


def _held_by(item: Any) -> list[Any]:
    if isinstance(item, types.FunctionType):
        ours = is_library(item.__code__.co_filename) or (item.__module__ or "").startswith("segbench.")
        return [item.__closure__, item.__defaults__, item.__kwdefaults__, {} if ours else global_values(item)]
    if isinstance(item, types.ModuleType | type):
        home = item if isinstance(item, types.ModuleType) else sys.modules.get(item.__module__)
        file = getattr(home, "__file__", None)
        users = (file and not is_library(file)) or getattr(home, "__name__", "") == "__main__"
        return [value for name, value in vars(item).items() if name != "__builtins__"] if users else []
    return get_referents(item)
