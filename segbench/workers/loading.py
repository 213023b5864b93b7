"""Turns a `Source` into functions. This runs users' code, so it happens in a worker."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from segbench.errors import InputError
from segbench.methods.registry import MethodInfo
from segbench.plan.imports import PACKAGE, is_library
from segbench.provenance.digests import file_digest
from segbench.tasks import get_task
from segbench.workers.forms import is_two_stage
from segbench.workers.messages import Source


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
            from segbench.workers.external import load_program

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
    before, executed = set(sys.modules), set()

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":  # a file that is loaded by its path never shows in sys.modules
            executed.add(getattr(arguments[0], "co_filename", ""))

    sys.addaudithook(watch)
    functions = load(source)
    methods = {attribute: info for attribute, item in functions.items() if (info := _info(item))}
    for attribute, info in methods.items():
        is_two_stage(functions[attribute], get_task(info.task))
    files = _users_files([*executed, *_module_files(set(sys.modules) - before)])
    lasting = [file for file in files if not _is_temporary(file)]
    return Contents(methods, lasting, tuple(folder for folder in sys.path if not is_library(folder)))


def already_imported(source: Source) -> str:
    """A helper of the source that this process may hold in an older form, or a namesake of."""
    held = {file.name for file in _users_files(_module_files(list(sys.modules)))}
    return next((file for file in source.files if Path(file).name in held and file != source.target), "")


def uncovered(source: Source, modules: Iterable[str]) -> str:
    """A user's file among ``modules`` that the source's key does not cover. Hidden folders are caches."""
    for file in _users_files(_module_files(modules)):
        ignored = _is_temporary(file) or any(part.startswith(".") for part in file.resolve().parts)
        if not ignored and os.path.realpath(file) not in map(os.path.realpath, source.files):
            return str(file)
    return ""


def distrust_bytecode() -> None:
    """Compile users' modules afresh: a ``.pyc`` hides an edit that keeps the size and the second."""
    original = SourceFileLoader.path_stats

    def path_stats(loader: SourceFileLoader, path: str) -> Any:
        if _is_users(path):
            raise OSError  # the loader's way to say that there is no bytecode
        return original(loader, path)

    SourceFileLoader.path_stats = path_stats  # type: ignore[method-assign,assignment]


def distrust_numba_cache(source: Source) -> None:
    """Compile afresh if a cached kernel may use another file, whose edits numba would not notice."""
    code = [Path(file) for file in source.files if file.endswith(".py") and Path(file).is_file()]
    if len(code) > 1 and any(b"cache=True" in file.read_bytes() for file in code):
        os.environ["NUMBA_CACHE_DIR"] = tempfile.gettempdir()


def _module_files(modules: Iterable[str]) -> list[Any]:
    found = (sys.modules.get(name) for name in modules)
    return [vars(module).get("__file__") for module in found if isinstance(module, ModuleType)]


def _users_files(names: Iterable[Any]) -> list[Path]:
    files = {Path(name).absolute() for name in names if isinstance(name, str) and _is_users(name)}
    return sorted(filter(os.path.isfile, files))


def _is_users(file: str) -> bool:
    return not (is_library(file) or Path(file).is_relative_to(PACKAGE))


def _is_temporary(file: Path) -> bool:
    """Libraries such as PyTorch generate modules in the worker's scratch folder, which dies with it."""
    return file.is_relative_to(tempfile.gettempdir())


def _info(item: Any) -> MethodInfo | None:
    info = getattr(item, "__dict__", {}).get("segbench_method") if callable(item) else None
    return info if isinstance(info, MethodInfo) else None


def _import_file(path: Path) -> ModuleType:
    name = path.stem if path.stem not in sys.modules and "." not in path.stem else "segbench_method_file"
    spec = spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))  # never from a stale .pyc
    return module
