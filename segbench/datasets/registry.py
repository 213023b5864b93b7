"""From what a user types, or passes from Python, to an opened dataset."""

import os
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segbench.catalog import Builtin, read_catalog
from segbench.errors import InputError, unknown
from segbench.spec import bind, label, split_spec

if TYPE_CHECKING:
    from segbench.datasets.base import Dataset


@cache
def builtin_datasets() -> dict[str, Builtin]:
    """The built-in datasets by name. Nothing is imported."""
    return {item.name: item for item in read_catalog("datasets")}


def plug_in_datasets() -> dict[str, EntryPoint]:
    """The datasets that installed packages offer in the entry-point group ``segbench.datasets``, by name."""
    entries = entry_points(group="segbench.datasets")
    return {entry.name: entry for entry in entries if entry.name not in builtin_datasets()}


def load_plug_in(entry: EntryPoint) -> Any:
    """The function behind an entry point."""
    where = f"the plug-in {entry.name} ({entry.value})"
    try:
        function = entry.load()
    except Exception as error:
        raise InputError(f"{where} cannot be loaded: {type(error).__name__}: {error}") from error
    if not hasattr(function, "segbench_dataset"):
        raise InputError(f"{where} is not marked with @segbench.dataset.")
    return function


def open_dataset(spec: Any, /, **settings: Any) -> "Dataset":
    """Open a dataset: a name, a folder, a ``.py`` file or a function marked with ``@dataset``.

    Parameters follow the name or path, as in ``"davis:year=2017"``, or are given as keywords. A built-in's
    name wins over a folder of that name, which is then written ``./NAME``; a plug-in's does not.
    A `Dataset` is returned as it is.
    """
    from segbench.datasets.base import Dataset  # which needs numpy, as listing must not

    if isinstance(spec, Dataset):
        bind(spec.name or "dataset", {}, settings)
        return spec if spec.name else replace(spec, name="dataset")
    if hasattr(spec, "segbench_dataset"):
        from segbench.datasets.generators import open_function

        return open_function(spec, settings)
    if isinstance(spec, os.PathLike):
        return _open_path(os.fspath(spec), settings)
    if not isinstance(spec, str):
        found = getattr(spec, "__name__", f"a {type(spec).__name__}")
        raise InputError(
            f"{found} is not a dataset. Give a name, a path, or a function (not its result) marked with "
            '@segbench.dataset("TASK").'
        )
    name, typed = (spec, {}) if os.path.exists(spec) else split_spec(spec)  # noqa: PTH110 (never raises)
    if name in builtin_datasets():
        return _open_builtin(builtin_datasets()[name], typed | settings)
    if os.path.exists(name) or os.sep in name or name.lower().endswith(".py"):  # noqa: PTH110
        return _open_path(name, typed | settings)
    if entry := plug_in_datasets().get(name):
        from segbench.datasets.generators import open_function

        # Like a built-in, it is the same dataset wherever it is installed.
        return replace(open_function(load_plug_in(entry), typed | settings, name=name), origin="")
    if (start := name.partition(":")[0]) in builtin_datasets():
        parameters = ", ".join(builtin_datasets()[start].parameters)
        raise InputError(f"{spec}: write parameters as {start}:key=value. It has {parameters}.")
    names = sorted([*builtin_datasets(), *plug_in_datasets()])
    raise InputError(f"{unknown('dataset', name, names)} Or give a folder or a .py file.")


def _open_builtin(declared: Builtin, given: Mapping[str, Any]) -> "Dataset":
    given = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()
    }
    settings = bind(declared.name, declared.parameters, given)
    opened = declared.load()(**settings)
    version = declared.load().segbench_dataset[2]
    return replace(opened, name=label(opened.name or declared.name, settings), version=version)


def _open_path(text: str, given: Mapping[str, Any]) -> "Dataset":
    from segbench.datasets.description import FILE_NAME
    from segbench.datasets.folder import open_folder
    from segbench.datasets.generators import open_file

    path = Path(os.path.expanduser(text))  # noqa: PTH111 (leaves an unknown user's name as it is)
    try:
        if path.is_dir():
            return open_folder(path, given)
        if not path.exists():
            beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
            hints = [
                f" Did you mean {path.parent / name}?" for name in get_close_matches(path.name, beside, n=1)
            ]
            raise InputError(f"{path}: no such folder or file.{''.join(hints)}")
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from None
    if path.name.lower() == FILE_NAME:
        return open_folder(path.parent, given)
    if path.suffix.lower() == ".json":
        # COCO and CVAT keep the file in annotations/, beside the pictures' folder.
        file = path.absolute()
        root = file.parents[file.parent.name.lower() == "annotations"]
        return open_folder(root, {"annotations": file.relative_to(root).as_posix(), **given})
    if path.suffix.lower() != ".py":
        raise InputError(
            f"{path}: a dataset is a folder, a .py file or COCO's .json file. Unpack an archive first."
        )
    return open_file(path, given)
