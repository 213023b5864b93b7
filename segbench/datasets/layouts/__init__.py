"""How each task's cases and predictions are kept in files. Each task has one module here, with ``LAYOUT``."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segbench.datasets.layouts.base import Layout


def get_layout(task: str) -> "Layout":
    """The file layout of a task."""
    return import_module(f"{__name__}.{task}").LAYOUT
