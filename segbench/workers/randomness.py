"""Makes a randomised method's result depend on its case alone, not on what its worker did before."""

import random
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from itertools import islice
from typing import Any

import numpy as np

from segbench.provenance.libraries import is_users

#: How many values `generator_rewinder` looks at, nearest first, and how many of any one container.
_VALUES, _ITEMS = 2000, 200
_default_rng = np.random.default_rng


@wraps(_default_rng, ("__doc__",))
def default_rng(seed: Any = None) -> np.random.Generator:
    return _default_rng(random.getrandbits(128) if seed is None else seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of the libraries in use, and ``default_rng()`` from Python's."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if cv2 := sys.modules.get("cv2"):
        cv2.setRNGSeed(seed >> 1)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    if numba := sys.modules.get("numba._helperlib"):
        numba.rnd_seed(numba.rnd_get_np_state_ptr(), seed)
        numba.rnd_seed(numba.rnd_get_py_state_ptr(), seed)
    np.random.default_rng = default_rng
    try:
        yield
    finally:
        np.random.default_rng = _default_rng


def generator_rewinder(function: Any) -> Callable[[], None]:
    """A function that puts the generators in a method's variables back as they are now."""
    steps: list[Callable[[], Any]] = []
    queue, seen = [function], {id(function)}
    for item in queue:
        if isinstance(item, np.random.Generator):
            steps.append(partial(setattr, item.bit_generator, "state", item.bit_generator.state))
        elif isinstance(item, np.random.RandomState):
            if item is not np.random.normal.__self__:  # type: ignore[attr-defined]
                steps.append(partial(item.set_state, item.get_state(legacy=False)))
        elif type(item) is random.Random:
            if item is not random.seed.__self__:  # type: ignore[attr-defined]
                steps.append(partial(item.setstate, item.getstate()))
        elif len(queue) < _VALUES:
            for value in _variables(item):
                if id(value) not in seen and not isinstance(value, str | int | float | np.ndarray | np.ufunc):
                    seen.add(id(value))
                    queue.append(value)

    def rewind() -> None:
        for step in steps:
            step()

    return rewind


def _variables(item: Any) -> Iterator[Any]:
    """The values in a container, an object's attributes, a closure, or a module of the user's."""
    if isinstance(item, types.FunctionType):
        yield from (cell.cell_contents for cell in item.__closure__ or () if cell != types.CellType())
        yield from (item.__defaults__, item.__kwdefaults__)
        if is_users(item.__code__.co_filename):
            yield from (value for name, value in item.__globals__.items() if not name.startswith("__"))
    elif isinstance(item, types.ModuleType | type):
        home = item if isinstance(item, types.ModuleType) else sys.modules.get(item.__module__)
        file = vars(home).get("__file__") if home else None
        if is_users(file) if file else getattr(home, "__name__", "__main__") == "__main__":
            yield from (value for name, value in vars(item).items() if name != "__builtins__")
    elif isinstance(item, dict | list | tuple | set):
        yield from islice(item.values() if isinstance(item, dict) else item, _ITEMS)
    elif isinstance(item, partial):
        yield from (item.func, item.args, item.keywords)
    elif isinstance(item, types.MethodType | types.BuiltinMethodType):
        yield from (item.__self__, getattr(item, "__func__", None))
    else:
        yield from (type(item), getattr(item, "__dict__", None))
