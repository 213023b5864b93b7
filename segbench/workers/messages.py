"""What the runner and its workers say to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from segbench.catalog import Builtin
from segbench.errors import InputError
from segbench.methods.registry import MethodInfo
from segbench.provenance.reads import Place, Read
from segbench.store.records import Outcome
from segbench.tasks.base import Support

Phase = Literal["load", "prepare", "predict"]
#: A worker prints this after a warm-up call, whose output is dropped since it comes again.
WARMED_UP = b"\0warmed up\0"


@dataclass(frozen=True)
class Source:
    """Code that holds methods. A worker serves one source; all the built-ins count as one.

    Attributes
    ----------
    kind, target : a module's name (``builtin``, ``module``), a path (``file``, ``program``) or a pickle.
    words : for a pickle, the names of its modules and the texts in it, which may name files.
    files : the user's files that a cluster is sent.
    """

    kind: Literal["builtin", "module", "file", "program", "pickle"]
    target: Any
    place: Place = field(default_factory=Place)
    words: frozenset[str] = frozenset()
    files: tuple[str, ...] = ()

    @property
    def identity(self) -> tuple[Any, ...]:
        return (self.kind,) if self.kind == "builtin" else (self.kind, self.target)


@dataclass(frozen=True)
class Recipe:
    """A method with its settings: all that a worker needs to run it, and what results call it.

    Attributes
    ----------
    key : a digest of what is known without running it: the function's name or pickle, and the settings.
    reads : what a user's method read as it was loaded, and what it declares.
    origin : the file that it came from, or else what tells it from others of its name.
    code : for a function in memory, a digest of it without its settings.
    """

    name: str
    info: MethodInfo | Builtin
    settings: dict[str, Any]
    source: Source
    attribute: str
    key: str
    reads: tuple[Read, ...] = ()
    origin: str = ""
    code: str = ""

    @property
    def may_use_gpu(self) -> bool:
        """It declares a GPU, or is a user's Python code, which may use one without saying so."""
        return self.info.gpu or self.source.kind not in ("builtin", "program")


@dataclass(frozen=True)
class Request:
    """One call of a method, on a batch of queries. ``support`` is None if the worker holds it."""

    recipe: Recipe
    support_key: str
    support: Support | None
    queries: list[np.ndarray]
    exclude: np.ndarray | None = None
    prepare_seed: int = 0
    predict_seed: int = 0
    warm_up: bool = False


@dataclass(frozen=True)
class Answer:
    """What came of a request, or of loading a source.

    Attributes
    ----------
    outcomes : one for each query; or, if the whole call ``failed_in`` some phase, one for all of them.
    reads : what the worker has read, and has not yet reported for this recipe.
    holds_data : it has read data for this recipe, and might hand that to another without reading it again.
    parameter : the one that the method refused, if it did.
    lacks_model : the method's pretrained model cannot be had.
    used_gpu : the worker has computed on a GPU.
    gpu_fault : the call ran out of the GPU's memory or left CUDA broken, so the worker must be replaced.
    methods, path : of a source that was loaded, the methods by attribute, and the folders that it imports
        from.
    """

    outcomes: list[Outcome]
    failed_in: Phase | None = None
    reads: tuple[Read, ...] = ()
    holds_data: bool = False
    parameter: str = ""
    lacks_model: bool = False
    used_gpu: bool = False
    gpu_fault: Literal["", "memory", "broken"] = ""
    methods: dict[str, MethodInfo] = field(default_factory=dict)
    path: tuple[str, ...] = ()

    def raise_for_settings(self, recipe: Recipe) -> None:
        """Raise if a built-in refused one of the user's settings or lacks its model: no case is at fault."""
        if self.lacks_model or (recipe.source.kind == "builtin" and self.parameter in recipe.settings):
            raise InputError(f"{recipe.name}: {self.outcomes[0].reason}")


class Occupancy:
    """Whose code a worker holds, and so whether it can take another request."""

    def __init__(self) -> None:
        self._identity: tuple[Any, ...] = ()
        self._only_key = ""

    @property
    def is_vacant(self) -> bool:
        return not self._identity

    def admits(self, recipe: Recipe) -> bool:
        return self._identity in ((), recipe.source.identity) and self._only_key in ("", recipe.key)

    def note(self, recipe: Recipe, answer: Answer) -> None:
        self._identity, self._only_key = recipe.source.identity, recipe.key if answer.holds_data else ""
