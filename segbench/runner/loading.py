"""Turns a `Source` into functions. This runs users' code, so it happens in a worker."""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from segbench.errors import InputError
from segbench.methods.registry import MethodInfo
from segbench.runner.codec import file_digest
from segbench.runner.dependencies import PACKAGE, is_library
from segbench.runner.messages import Source


@dataclass(frozen=True)
class Contents:
    """A source's methods by attribute, with the users' files and the search path that loading it involved."""

    methods: dict[str, MethodInfo]
    files: list[Path]
    path: tuple[str, ...]


def load(source: Source) -> dict[str, Callable[..., Any]]:
    """The methods in a source, by attribute."""
    for file, expected in source.files.items():
        if file_digest(Path(file)) != expected:
            raise InputError(f"{file} has changed since the run began; run again.")
    sys.path[:0] = [folder for folder in source.path if folder not in sys.path]
    match source.kind:
        case "pickle":
            return {"": pickle.loads(source.target)}
        case "program":
            from segbench.runner.external import load_program

            return {"": load_program(Path(source.target))}
        case "file":
            module = _import_file(Path(source.target))
        case _:
            module = import_module(source.target)
    marked = {name: item for name, item in vars(module).items() if _info(item)}
    defined_here = {name: item for name, item in marked.items() if item.__module__ == module.__name__}
    return marked if source.kind != "file" else defined_here or marked


def describe(source: Source) -> Contents:
    """Load a source, and say what is in it."""
    before = set(sys.modules)
    methods = {attribute: info for attribute, item in load(source).items() if (info := _info(item))}
    names = (
        vars(sys.modules[name]).get("__file__") for name in set(sys.modules) - before if sys.modules[name]
    )
    files = [Path(name) for name in names if name and Path(name).is_absolute() and Path(name).is_file()]
    users = [file for file in files if not (is_library(file) or file.is_relative_to(PACKAGE))]
    return Contents(methods, users, tuple(folder for folder in sys.path if not is_library(folder)))


def _info(item: Any) -> MethodInfo | None:
    info = getattr(item, "__dict__", {}).get("segbench_method") if callable(item) else None
    return info if isinstance(info, MethodInfo) else None


def _import_file(path: Path) -> ModuleType:
    name = path.stem if path.stem not in sys.modules and path.stem.isidentifier() else "segbench_method_file"
    spec = spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    exec(
        compile(path.read_bytes(), path, "exec"), vars(module)
    )  # never from a cached .pyc, which may be stale
    return module
