"""The tasks. Each is a package that defines ``TASK``, and may have the modules ``layout`` and ``planted``.

The built-in ones lie here. Others are named in the entry-point group ``segbench.tasks``, and are imported
only when something of theirs is asked for.
"""

import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from segbench.errors import InputError, unknown

if TYPE_CHECKING:
    from segbench.tasks.base import Task
    from segbench.tasks.layout import Layout
    from segbench.tasks.planted import Planted

BUILTIN_TASKS = tuple(item.name for item in pkgutil.iter_modules(__path__) if item.ispkg)
#: The packages of the other tasks, by name.
PLUG_IN_TASKS = {
    entry.name: entry.module
    for entry in sorted(entry_points(group="segbench.tasks"), key=lambda entry: entry.name)
    if entry.name not in BUILTIN_TASKS
}
TASK_NAMES = (*BUILTIN_TASKS, *PLUG_IN_TASKS)


def get_task(name: str) -> "Task":
    """The description of a task."""
    task = _load(name, "", "TASK")
    if getattr(task, "name", None) != name or not getattr(task, "metrics", None):
        raise InputError(f"{_package(name)}.TASK must be a Task with metrics, whose name is {name!r}.")
    return task


def has_part(name: str, part: str) -> bool:
    """Whether a task's package has the module ``layout``, or ``planted``."""
    get_task(name)
    package = _package(name)
    return hasattr(import_module(package), "__path__") and find_spec(f"{package}.{part}") is not None


def get_layout(name: str) -> "Layout":
    """How a task's cases and predictions are kept in files."""
    if not has_part(name, "layout"):
        raise InputError(
            f"the task {name} has no files: folders, exports, saved predictions and external programs need "
            f"the module {_package(name)}.layout."
        )
    return _load(name, ".layout", "LAYOUT")


def planted_cases(name: str) -> "list[Planted]":
    """A task's cases with known answers, for ``segbench check``. It may have none."""
    return list(_load(name, ".planted", "cases")()) if has_part(name, "planted") else []


def _package(name: str) -> str:
    if name not in TASK_NAMES:
        raise InputError(f"{unknown('task', name, TASK_NAMES)} A task from a package must be installed.")
    return PLUG_IN_TASKS.get(name, f"{__name__}.{name}")


def _load(name: str, part: str, attribute: str) -> Any:
    module = _package(name) + part
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:
        if name in BUILTIN_TASKS:
            raise
        raise InputError(
            f"the task {name} cannot be loaded from {module}: {type(error).__name__}: {error}"
        ) from error
