"""The tasks. Each is a package here that defines ``TASK``; nothing else lists them."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from segbench.errors import unknown

if TYPE_CHECKING:
    from segbench.tasks.base import Task
    from segbench.tasks.layout import Layout
    from segbench.tasks.planted import Planted

TASK_NAMES = tuple(item.name for item in pkgutil.iter_modules(__path__) if item.ispkg)


def get_task(name: str) -> "Task":
    """The description of a task."""
    return _part(name, "").TASK


def get_layout(name: str) -> "Layout":
    """How a task's cases and predictions are kept in files."""
    return _part(name, ".layout").LAYOUT


def planted_cases(name: str) -> "list[Planted]":
    """A task's cases with known answers, for ``segbench check``."""
    return list(_part(name, ".planted").cases())


def _part(name: str, module: str) -> ModuleType:
    if name not in TASK_NAMES:
        raise unknown("task", name, TASK_NAMES)
    return import_module(f"{__name__}.{name}{module}")
