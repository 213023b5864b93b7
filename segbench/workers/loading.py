"""Turns a `Source` into functions. This runs users' code, so it happens in a worker."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from segbench.methods.registry import MethodInfo
from segbench.provenance.libraries import is_users
from segbench.workers.messages import Source


def load(source: Source) -> dict[str, Callable[..., Any]]:
    """The methods in a source, by attribute."""
    sys.path[:0] = [folder for folder in source.place.path if folder not in sys.path]
    match source.kind:
        case "pickle":
            return {"": pickle.loads(source.target)}
        case "program":
            from segbench.workers.external import load_program

            return {"": load_program(Path(source.target))}
        case "file":
            module = _import_file(Path(source.target))
        case _:
            module = import_module(source.target)
    marked = {name: item for name, item in vars(module).items() if info_of(item)}
    defined_here = {name: item for name, item in marked.items() if item.__module__ == module.__name__}
    return marked if source.kind != "file" else defined_here or marked


def info_of(item: Any) -> MethodInfo | None:
    info = getattr(item, "__dict__", {}).get("segbench_method") if callable(item) else None
    return info if isinstance(info, MethodInfo) else None


@contextmanager
def fresh_imports(source: Source) -> Iterator[None]:
    """Within the block, the modules on a source's path are imported anew, as in a process of its own."""

    def take_out() -> dict[str, ModuleType]:
        files = {
            name: getattr(module, "__dict__", {}).get("__file__")
            for name, module in sys.modules.copy().items()
        }
        own = {n: f for n, f in files.items() if isinstance(f, str) and f.startswith(folders) and is_users(f)}
        # A compiled module cannot be imported twice.
        kept = {
            "__main__",
            *(name.partition(".")[0] for name, file in own.items() if not file.endswith(".py")),
        }
        return {name: sys.modules.pop(name) for name in own if name.partition(".")[0] not in kept}

    folders, path = source.place.path, sys.path.copy()
    held = take_out()
    sys.path[:] = dict.fromkeys([*folders, *path])
    invalidate_caches()
    try:
        yield
    finally:
        take_out()
        sys.modules.update(held)
        sys.path[:] = path


def _import_file(path: Path) -> ModuleType:
    name = path.stem if path.stem not in sys.modules and "." not in path.stem else "segbench_method_file"
    spec = spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
