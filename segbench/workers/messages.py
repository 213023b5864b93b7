"""What the runner and its workers say to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from segbench.methods.registry import MethodInfo
from segbench.tasks.base import Support

Status = Literal["ok", "error", "crash", "timeout", "invalid", "missing"]
Phase = Literal["load", "prepare", "predict"]


@dataclass(frozen=True)
class Source:
    """Code that holds methods. Each source has workers of its own; the built-ins share theirs.

    Attributes
    ----------
    kind, target : a module's name (``builtin``, ``module``), a path (``file``, ``program``) or a pickle.
    path : the folders to import from, before the worker's own.
    files : the digest of each of the user's files that the cache key covers.
    """

    kind: Literal["builtin", "module", "file", "program", "pickle"]
    target: Any
    path: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)

    @property
    def home(self) -> tuple[Any, ...]:
        """Equal for sources that may share a worker."""
        return (self.kind,) if self.kind == "builtin" else (self.kind, self.target)


@dataclass(frozen=True)
class Recipe:
    """A method with its settings: all that a worker needs to run it, and what results call it.

    ``key`` changes with the settings, the code, the declared files and the ``libraries``.
    """

    name: str
    info: MethodInfo
    settings: dict[str, Any]
    source: Source
    attribute: str
    key: str
    libraries: dict[str, str]


@dataclass(frozen=True)
class Request:
    """One call of a method: on one query, or on a batch. ``support`` is None if the worker holds it."""

    recipe: Recipe
    support_key: str
    support: Support | None
    queries: list[np.ndarray]
    exclude: np.ndarray | None = None
    prepare_seed: int = 0
    predict_seed: int = 0
    warm_up: bool = False


@dataclass(frozen=True)
class Outcome:
    """What came of one case. ``extras`` are encoded; ``prepare_seconds`` is for the whole support.

    ``untracked`` names a module in use that the recipe's key does not vouch for, if there is one.
    """

    status: Status
    prediction: np.ndarray | None = None
    extras: str = ""
    seconds: float | None = None
    prepare_seconds: float | None = None
    reason: str = ""
    traceback: str = ""
    machine: str = ""
    protocol: str = ""
    untracked: str = ""


class Failure(Exception):
    """A whole call failed. Only a failure in the ``predict`` phase can be the fault of one query."""

    def __init__(self, outcome: Outcome, phase: Phase) -> None:
        super().__init__(outcome, phase)
        self.outcome, self.phase = outcome, phase
