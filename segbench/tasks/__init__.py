"""The tasks. Each is one module here that defines ``TASK``; nothing else lists them."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from segbench.errors import unknown

if TYPE_CHECKING:
    from segbench.tasks.base import Task

_SUPPORT_MODULES = {"base", "drawing", "warping"}
TASK_NAMES = tuple(item.name for item in pkgutil.iter_modules(__path__) if item.name not in _SUPPORT_MODULES)


def get_task(name: str) -> "Task":
    """The description of a task."""
    if name not in TASK_NAMES:
        raise unknown("task", name, TASK_NAMES)
    return import_module(f"{__name__}.{name}").TASK
