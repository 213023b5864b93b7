"""Sending a function from a script or a notebook to a worker, and telling when it has changed."""

import dis
import functools
import io
import marshal
import pkgutil
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

import cloudpickle
import numpy as np

from segbench.errors import InputError
from segbench.provenance.digests import digest
from segbench.provenance.libraries import is_library

_CachedFunction = type(functools.cache(len))
#: ``from random import gauss`` and the like bind these. A copy of one would escape the seeding of each call.
_GLOBAL_GENERATORS = {
    id(pkgutil.resolve_name(name)): name
    for name in ("random:random.__self__", "numpy.random:normal.__self__", "numpy.random:default_rng")
}
_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}


class Snapshot:
    """A callable as it is now: its own module's code travels by value, and other modules by name.

    Attributes
    ----------
    pickle : what the worker loads.
    key : a digest of the code and data in it. Unlike the pickle, it is the same in every process.
    code : a digest of its code alone.
    words : the names and the texts in it, those of the modules that it refers to among them.
    """

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        named = function.func if isinstance(function, functools.partial) else function
        home = sys.modules.get(getattr(named, "__module__", ""))
        self._by_value = {"__main__"}
        self.words: set[str] = set()
        self.code = ""
        self._seen: dict[int, tuple[int, Any]] = {}
        registered = cloudpickle.list_registry_pickle_by_value()
        if home and _is_users(named) and home.__name__.partition(".")[0] != "segbench":
            self._by_value.add(home.__name__)
            cloudpickle.register_pickle_by_value(home)
        try:
            self.pickle = _dumps(function)
            self.key = self._digest(function)
        except Exception as error:
            raise InputError(
                f"{name} cannot be sent to a worker ({error}). Create that object inside the method, or "
                "put the method in a .py file and pass its path."
            ) from None
        finally:
            for added in cloudpickle.list_registry_pickle_by_value() - registered:
                cloudpickle.unregister_pickle_by_value(sys.modules[added])

    def _digest(self, item: Any) -> str:
        if isinstance(item, str | PurePath) and len(str(item)) < 300 and len(self.words) < 10_000:
            self.words.add(str(item))
        if item is None or isinstance(item, str | bytes | int | float | complex):
            return digest(item)
        if type(item) in (np.ndarray, np.memmap) and not item.dtype.hasobject:
            return digest(np.asarray(item))
        if id(item) in _GLOBAL_GENERATORS:
            return digest(_GLOBAL_GENERATORS[id(item)])
        if isinstance(item, set | frozenset):
            return digest(sorted(map(self._digest, item)))
        if type(item) is not tuple:
            if id(item) in self._seen:
                return digest("seen", self._seen[id(item)][0])
            self._seen[id(item)] = len(self._seen), item
        return digest(type(item).__name__, *map(self._digest, self._parts(item)))

    def _parts(self, item: Any) -> Iterator[Any]:
        if type(item) in (tuple, list):
            yield from item
        elif type(item) in (dict, types.MappingProxyType):
            yield from item.items()
        elif isinstance(item, types.ModuleType):
            self.words.add(item.__name__)
            yield item.__name__
        elif isinstance(item, types.CodeType):
            self.words.update(item.co_names)
            constants = [
                value for value in item.co_consts if not isinstance(value, types.CodeType | frozenset)
            ]
            self.code = digest(self.code, item.co_code, item.co_names, constants)
            yield from (item.co_code, item.co_consts, item.co_names, item.co_varnames, item.co_exceptiontable)
        elif isinstance(item, type | types.FunctionType) and self._importable(item):
            self.words.add(item.__module__)
            yield from (item.__module__, item.__qualname__)
        elif isinstance(item, types.FunctionType):
            yield from (item.__code__, item.__defaults__, item.__kwdefaults__)
            yield {name: value for name, value in vars(item).items() if name != "segbench_method"}
            yield from (cell.cell_contents for cell in item.__closure__ or () if cell != types.CellType())
            yield from _global_values(item).items()
        elif isinstance(item, type):
            yield from (item.__name__, item.__bases__)
            yield from (pair for pair in vars(item).items() if pair[0] not in _BOOKKEEPING)
        elif (torch := sys.modules.get("torch")) and isinstance(item, torch.storage.TypedStorage):
            # a tensor's data pickles with its address
            data = torch.empty(0, dtype=torch.uint8).set_(item._untyped_storage.cpu())
            yield from (item.dtype, data.numpy())
        elif hasattr(item, "__wrapped__") and not _is_users(type(item)):
            # numba's dispatchers pickle with a random identifier
            yield from (type(item), item.__wrapped__, getattr(item, "targetoptions", None))
        else:
            reducer = cloudpickle.Pickler.dispatch_table.get(type(item))
            reduced = reducer(item) if reducer else item.__reduce_ex__(4)
            if isinstance(reduced, str):
                self.words.add(getattr(item, "__module__", None) or type(item).__module__)
            for part in [reduced] if isinstance(reduced, str) else reduced:
                yield list(part) if isinstance(part, Iterator) else part

    def _importable(self, item: Any) -> bool:
        module = item.__module__
        return module in sys.modules and module not in self._by_value and "<" not in item.__qualname__


def _is_users(item: Any) -> bool:
    file = getattr(sys.modules.get(item.__module__), "__file__", None)
    return item.__module__ == "__main__" or bool(file and not is_library(file))


def _global_values(function: types.FunctionType) -> dict[str, Any]:
    """The globals that a function, or one defined inside it, reads."""
    names = _global_names(function.__code__)
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


@functools.lru_cache(maxsize=1024)
def _global_names(code: types.CodeType) -> tuple[str, ...]:
    names = {
        step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    }
    inner = (_global_names(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return tuple(sorted(names.union(*inner)))


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if id(item) in _GLOBAL_GENERATORS:
            return pkgutil.resolve_name, (_GLOBAL_GENERATORS[id(item)],)
        if isinstance(item, _CachedFunction) and item.__module__ in {
            "__main__",
            *cloudpickle.list_registry_pickle_by_value(),
        }:
            return _cached, (item.__wrapped__, item.cache_parameters())
        if isinstance(item, types.CodeType):  # whole: cloudpickle drops the file name that tracebacks need
            return marshal.loads, (marshal.dumps(item),)
        return super().reducer_override(item)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**options)(function)


def _dumps(item: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(item)
    return buffer.getvalue()
