"""From what a user asks for (names, files, folders, callables, estimators) to recipes."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from segbench.catalog import first_paragraph, parameters_of
from segbench.errors import InputError, unknown
from segbench.methods.registry import MethodInfo, builtin_methods, plug_ins
from segbench.plan.callables import Snapshot
from segbench.plan.imports import PACKAGE, Footprint, Tracer, find_module, is_library
from segbench.provenance.digests import digest, file_digest
from segbench.spec import bind, is_plain, label, split_spec
from segbench.tasks import TASK_NAMES, get_task
from segbench.workers.forms import is_two_stage
from segbench.workers.loading import Contents
from segbench.workers.messages import Failure, Recipe, Source
from segbench.workers.sandbox import Limits, Sandbox

_FILE_KINDS = {".py": "file", ".toml": "program"}


@dataclass(frozen=True)
class Variant:
    """A method in any form that `resolve` takes, with further settings or another name."""

    method: Any
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""


@dataclass(frozen=True)
class _Found:
    """A method before its settings are known."""

    info: MethodInfo
    source: Source
    attribute: str
    footprint: Footprint
    content: str = ""


def resolve(methods: Any, tasks: Collection[str]) -> list[Recipe]:
    """The recipes for ``methods`` that belong to one of ``tasks``, sorted by name.

    ``methods`` is one method, a list of them, or a dict from names to them. Each must fit some task.
    """
    if isinstance(methods, Mapping):
        methods = [Variant(method, name=str(name)) for name, method in methods.items()]
    elif not isinstance(methods, list | tuple | set):
        methods = [methods]
    finder = _Finder(tasks)
    recipes: dict[tuple[str, str], Recipe] = {}
    for method in methods:
        for recipe in finder.recipes(method):
            if recipes.setdefault((recipe.info.task, recipe.name), recipe).key != recipe.key:
                raise InputError(
                    f"two different methods are called {recipe.name!r}. Rename one: @segbench.method takes "
                    "name=, and segbench.run takes a dict from names to methods."
                )
    return [recipes[key] for key in sorted(recipes)]


def describe(text: str) -> list[MethodInfo]:
    """The methods behind a name, a file or a folder."""
    return [found.info for found in _Finder(TASK_NAMES).by_text(text)]


class _Finder:
    def __init__(self, tasks: Collection[str]) -> None:
        self._tasks = tasks
        self._tracer = Tracer()
        self._described: dict[tuple[Any, ...], list[_Found]] = {}

    def recipes(self, method: Any) -> Iterator[Recipe]:
        given: dict[str, Any] = {}
        name = ""
        while isinstance(method, Variant) or (isinstance(method, partial) and _only_sets_parameters(method)):
            if isinstance(method, Variant):
                method, given, name = method.method, {**method.settings, **given}, name or method.name
            else:
                method, given = method.func, method.keywords | given
        if isinstance(method, str | os.PathLike):
            text = os.fspath(method)
            target, typed = (text, {}) if _is_method_path(text) else split_spec(text)
            found, given = self.by_text(target), typed | given
        else:
            target, found = "", self._by_object(method)
        fitting = [item for item in found if item.info.task in self._tasks]
        if not fitting:
            offered = " and ".join(sorted({item.info.task for item in found}))
            raise InputError(
                f"{target or found[0].info.name} is for {offered}, "
                f"but the datasets are for {' and '.join(sorted(self._tasks))}."
            )
        # Where a file holds several methods, a setting goes to those that have it.
        known = {key for item in fitting for key in item.info.parameters}
        for item in fitting:
            if hint := item.info.install_hint():
                raise InputError(f"{item.info.name} needs {' and '.join(item.info.requires)}: {hint}.")
            if given and not known:
                raise InputError(
                    f"{item.info.name} has no parameters, so {min(given)} cannot be set. "
                    "Parameters are a function's keyword-only arguments: those after a *."
                )
            relevant = {key: given[key] for key in given if key in item.info.parameters or key not in known}
            yield self._recipe(item, bind(item.info.name, item.info.parameters, relevant), name)

    def _recipe(self, found: _Found, settings: dict[str, Any], name: str) -> Recipe:
        info, footprint = found.info, found.footprint
        values = Snapshot(partial(dict, **settings), info.name).key + _named_files(found, settings)
        key = digest(info.task, found.attribute, found.content, footprint.key, values)
        users = {
            file: value for file, value in footprint.files.items() if not Path(file).is_relative_to(PACKAGE)
        }
        source = replace(found.source, files=users)
        return Recipe(
            name or label(info.name, settings),
            info,
            settings,
            source,
            found.attribute,
            key,
            footprint.libraries,
        )

    def by_text(self, text: str) -> list[_Found]:
        builtins = [pair for (_, name), pair in builtin_methods().items() if name == text]
        if builtins:
            return [
                _Found(
                    at.load().segbench_method,
                    Source("builtin", at.module),
                    at.function,
                    self._tracer.footprint(modules=[at.module]),
                )
                for at in builtins
            ]
        if text in plug_ins():
            return self._by_plug_in(plug_ins()[text])
        path = Path(text).expanduser().absolute()
        if text and path.is_dir():
            files = [file for file in sorted(path.iterdir()) if _may_hold_methods(file)]
            found = [item for file in files for item in self._by_file(file)]
            found = [item for item in found if not item.info.install_hint()] or found
        elif path.suffix.lower() in _FILE_KINDS or os.sep in text or path.is_file():
            if not _is_method_path(text):
                cause = "a method's file ends in .py or .toml" if path.exists() else "no such file or folder"
                raise InputError(f"{text}: {cause}.")
            found = self._by_file(path)
        else:
            names = {name for task, name in builtin_methods() if task in self._tasks}
            raise unknown("method", text, sorted(names | set(plug_ins())))
        if not found:
            raise InputError(f'{text} holds no method. Mark a function with @segbench.method("TASK").')
        return found

    def _by_file(self, path: Path) -> list[_Found]:
        kind: Any = _FILE_KINDS[path.suffix.lower()]
        return self._describe(Source(kind, str(path), (str(path.parent),)), path)

    def _by_plug_in(self, entry: metadata.EntryPoint) -> list[_Found]:
        specs = find_module(entry.module, sys.path)
        found = self._describe(
            Source("module", entry.module, _users_path()), Path(specs[-1].origin or "") if specs else Path()
        )
        found = [item for item in found if entry.attr in (None, item.attribute)]
        if not found:
            raise InputError(f"the plug-in {entry.name} ({entry.value}) is not marked with @segbench.method.")
        return (
            [replace(item, info=replace(item.info, name=entry.name)) for item in found]
            if entry.attr
            else found
        )

    def _describe(self, source: Source, file: Path) -> list[_Found]:
        """Load a source in a worker, where it can neither harm this process nor meet its stale modules."""
        if source.home not in self._described:
            with closing(Sandbox(Limits())) as sandbox:
                try:
                    contents: Contents = sandbox.call(source)
                except Failure as failure:
                    raise InputError(f"cannot load {source.target}: {failure.outcome.reason}") from None
            package = source.target.partition(".")[0] if source.kind == "module" else ""
            self._described[source.home] = [
                _Found(
                    info,
                    replace(source, path=contents.path),
                    attribute,
                    self._tracer.footprint(
                        modules=[source.target] if package else [],
                        sources=[file, *contents.files],
                        data=[file.parent / item for item in info.depends],
                        path=contents.path,
                        own=package,
                    ),
                )
                for attribute, info in contents.methods.items()
            ]
        return self._described[source.home]

    def _by_object(self, method: Any) -> list[_Found]:
        if hasattr(method, "fit") and hasattr(method, "predict") and not isinstance(method, type):
            from segbench.methods.estimators import from_estimator

            method = from_estimator(method)
        if not callable(method):
            raise InputError(f"{method!r} is not a method: give a name, a path, a callable or an estimator.")
        inner = method.func if isinstance(method, partial) else method
        marked = getattr(method, "segbench_method", None) or getattr(inner, "segbench_method", None)
        info = replace(marked, parameters=parameters_of(method)) if marked else self._undecorated(method)
        if info.task in self._tasks:
            is_two_stage(method, get_task(info.task))
        snapshot = Snapshot(method, info.name)
        file = Path(getattr(getattr(inspect.unwrap(inner), "__code__", None), "co_filename", ""))
        folder = file.absolute().parent if file.is_file() else Path.cwd()
        footprint = self._tracer.footprint(
            modules=snapshot.modules, data=[folder / item for item in info.depends]
        )
        return [_Found(info, Source("pickle", snapshot.pickle, _users_path()), "", footprint, snapshot.key)]

    def _undecorated(self, method: Callable[..., Any]) -> MethodInfo:
        named = method.func if isinstance(method, partial) else method
        name = getattr(named, "__name__", type(named).__name__).strip("<>").replace("_", "-")
        if len(self._tasks) != 1:
            raise InputError(
                f'{name} could be for any of these tasks. Mark it with @segbench.method("TASK").'
            )
        return MethodInfo(
            next(iter(self._tasks)), name, first_paragraph(named.__doc__), parameters_of(method)
        )


def _named_files(found: _Found, settings: Mapping[str, Any]) -> str:
    """The digests of files that parameters name, as in ``weights=best.npz``, here or beside the method."""
    if found.source.kind == "builtin":
        return ""
    values = {key: parameter.default for key, parameter in found.info.parameters.items()} | dict(settings)
    folders = [
        Path(),
        *([Path(found.source.target).parent] if found.source.kind in ("file", "program") else []),
    ]
    named = [
        folder / value for value in values.values() if isinstance(value, str | Path) for folder in folders
    ]
    return "".join(dict.fromkeys(map(file_digest, filter(os.path.isfile, named))))


def _only_sets_parameters(method: partial[Any]) -> bool:
    named = method.keywords.keys() <= parameters_of(method.func).keys()
    return not method.args and named and is_plain(method.keywords)


def _is_method_path(text: str) -> bool:
    path = Path(text).expanduser()
    return path.is_dir() or (path.is_file() and path.suffix.lower() in _FILE_KINDS)


def _may_hold_methods(file: Path) -> bool:
    """Helpers, scripts and other settings files in a folder of methods are never run."""
    if file.name[0] in "._" or not file.is_file() or file.suffix.lower() not in _FILE_KINDS:
        return False
    marks = (b"segbench", b"method") if file.suffix.lower() == ".py" else (b"task", b"command")
    return all(mark in file.read_bytes() for mark in marks)


def _users_path() -> tuple[str, ...]:
    return tuple(str(Path(folder).absolute()) for folder in sys.path if not is_library(folder))
