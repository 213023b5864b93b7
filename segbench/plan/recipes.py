"""From what a user asks for (names, files, folders, callables, estimators) to recipes."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from segbench.catalog import Builtin, first_paragraph, parameters_of
from segbench.errors import InputError, unknown
from segbench.methods.networks.weights import commit_of, local_path
from segbench.methods.registry import MethodInfo, builtin_methods, plug_ins
from segbench.plan.callables import Snapshot
from segbench.provenance.digests import digest, file_digest
from segbench.provenance.imports import find_files
from segbench.provenance.libraries import is_users, users_path
from segbench.provenance.reads import Place, Read, walk
from segbench.spec import bind, is_plain, label, split_spec
from segbench.tasks import TASK_NAMES, get_task
from segbench.workers.forms import is_two_stage
from segbench.workers.messages import Recipe, Source
from segbench.workers.sandbox import Limits, Sandbox
from segbench.workers.unseen import declared, is_script

_FILE_KINDS = {".py": "file", ".toml": "program"}


@dataclass(frozen=True)
class Variant:
    """A method in any form that `resolve` takes, with further settings or another name."""

    method: Any
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""


def resolve(methods: Any, tasks: Collection[str], **environment: str) -> list[Recipe]:
    """The recipes for ``methods`` that belong to one of ``tasks``, sorted by name.

    ``methods`` is one method, a list of them, or a dict from names to them. Each must fit some task.
    Users' files are loaded with the variables in ``environment``.
    """
    if isinstance(methods, Mapping):
        methods = [Variant(method, name=str(name)) for name, method in methods.items()]
    elif not isinstance(methods, list | tuple | set):
        methods = [methods]
    finder = _Finder(tasks, **environment)
    recipes: dict[tuple[str, str, str], Recipe] = {}
    for method in methods:
        for recipe in finder.recipes(method):
            if recipes.setdefault((recipe.info.task, recipe.name, recipe.origin), recipe).key != recipe.key:
                raise InputError(
                    f"two different methods are called {recipe.name!r}. Rename one: @segbench.method takes "
                    "name=, and segbench.run takes a dict from names to methods."
                )
    return [recipes[key] for key in sorted(recipes)]


def describe(text: str) -> list[MethodInfo | Builtin]:
    """The methods behind a name, a file or a folder."""
    return [found.info for found in _Finder(TASK_NAMES).by_text(text)]


class _Finder:
    """Finds recipes without settings, to which `recipes` adds them."""

    def __init__(self, tasks: Collection[str], **environment: str) -> None:
        self._tasks, self._environment = tasks, environment
        self._described: dict[tuple[Any, ...], list[Recipe]] = {}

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
        known = {key for item in fitting for key in item.info.parameters} if given else set()
        for item in fitting:
            if hint := item.info.install_hint():
                raise InputError(f"{item.info.name} needs {' and '.join(item.info.requires)}: {hint}.")
            if given and not known:
                raise InputError(
                    f"{item.info.name} has no parameters, so {min(given)} cannot be set. "
                    "Parameters are a function's keyword-only arguments: those after a *."
                )
            # Asking for a built-in's parameters imports it.
            parameters = item.info.parameters if given or item.source.kind != "builtin" else {}
            relevant = {key: given[key] for key in given if key in parameters or key not in known}
            settings = bind(item.info.name, parameters, relevant)
            values = Snapshot(partial(dict, **settings), item.info.name).key if settings else ""
            key = digest(item.info.task, item.attribute, item.key, values)
            recipe = replace(item, name=name or label(item.info.name, settings), settings=settings, key=key)
            yield _with_weights(recipe) if item.source.kind == "builtin" and item.info.requires else recipe

    def by_text(self, text: str) -> list[Recipe]:
        if builtins := [item for (_, name), item in builtin_methods().items() if name == text]:
            return [
                Recipe(
                    text,
                    item,
                    {},
                    Source("builtin", item.module),
                    item.function,
                    item.name,
                    origin="built-in",
                )
                for item in builtins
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

    def _by_file(self, path: Path) -> list[Recipe]:
        kind: Any = _FILE_KINDS[path.suffix.lower()]
        file = path.parent.resolve() / path.name
        place = Place(str(file), str(file.parent), str(Path.cwd()), (str(file.parent),))
        return self._describe(Source(kind, str(file), place), str(file))

    def _by_plug_in(self, entry: metadata.EntryPoint) -> list[Recipe]:
        files = find_files(entry.module, sys.path)
        place = Place("", str(files[-1].parent) if files else "", str(Path.cwd()), users_path())
        found = self._describe(Source("module", entry.module, place), entry.module)
        found = [item for item in found if entry.attr in (None, item.attribute)]
        if not found:
            raise InputError(f"the plug-in {entry.name} ({entry.value}) is not marked with @segbench.method.")
        return (
            [replace(item, info=replace(item.info, name=entry.name)) for item in found]
            if entry.attr
            else found
        )

    def _describe(self, source: Source, origin: str) -> list[Recipe]:
        """Load a source in a worker, where it can neither harm this process nor meet its stale modules."""
        if source.identity not in self._described:
            with closing(Sandbox(Limits(), 1, **self._environment)) as sandbox:
                answer = sandbox.call(source)
            if answer.failed_in:
                raise InputError(f"cannot load {source.target}: {answer.outcomes[0].reason}")
            source = replace(source, place=replace(source.place, path=answer.path))
            reads = {
                name: (*answer.reads, *_declared(info, source.place)) for name, info in answer.methods.items()
            }
            source = replace(
                source, files=_files([read for own in reads.values() for read in own], source.place)
            )
            self._described[source.identity] = [
                Recipe(info.name, info, {}, source, name, _program_key(info, source), reads[name], origin)
                for name, info in answer.methods.items()
            ]
        return self._described[source.identity]

    def _by_object(self, method: Any) -> list[Recipe]:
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
        own = file.is_file() and is_users(str(file.resolve())) and "ipykernel" not in file.parent.name
        home = file.resolve().parent if own else Path.cwd()
        place = Place("", str(home), str(Path.cwd()), users_path())
        reads = _declared(info, place)
        modules = [Read("module", word) for word in snapshot.words if word in sys.modules]
        source = Source(
            "pickle", snapshot.pickle, place, frozenset(snapshot.words), _files([*reads, *modules], place)
        )
        key, origin = digest(snapshot.key, info.depends), str(file.resolve()) if own else ""
        return [Recipe(info.name, info, {}, source, "", key, reads, origin, snapshot.code)]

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


def _with_weights(recipe: Recipe) -> Recipe:
    """Built-ins are not watched as they run, so the weights that ``*model=`` names are noted beforehand."""
    key = recipe.key
    for model in (str(value) for name, value in sorted(recipe.settings.items()) if name.endswith("model")):
        if path := local_path(model):
            files = [
                (str(file.relative_to(path)), file_digest(file)) for file in walk(path) if file.is_file()
            ]
            key = digest(key, files)
        elif model and "transformers" in recipe.info.requires:
            key = digest(key, commit_of(model))
    return replace(recipe, key=key)


def _program_key(info: MethodInfo, source: Source) -> str:
    """What no file that a program once used would show: a further script, or another executable on the PATH.

    A compiled file that appears is more likely its own product.
    """
    if source.kind != "program":
        return ""
    executable, *others = map(Path, info.depends)
    scripts = [file.name for file in others if is_script(file) and file.suffix not in (".so", ".class")]
    return digest(sorted(scripts), executable.is_relative_to(source.place.home) or file_digest(executable))


def _declared(info: MethodInfo, place: Place) -> tuple[Read, ...]:
    """What ``depends=`` names."""
    paths = [
        place.read("folder" if path.is_dir() else "file", str(path))
        for path in declared(info.depends, place.home)
    ]
    return *paths, *(place.read("variable", item[1:]) for item in info.depends if item.startswith("$"))


def _files(reads: Iterable[Read], place: Place) -> tuple[str, ...]:
    """The user's files among some reads."""
    files = [place.file]
    for read in reads:
        if read.kind == "module":
            files += filter(is_users, map(str, find_files(read.name, place.path)))
        elif read.kind == "file" and os.path.isabs(read.name):  # noqa: PTH117
            files.append(read.name)
    return tuple(filter(os.path.isfile, dict.fromkeys(files)))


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
