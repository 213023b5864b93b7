"""Runs methods: prepares, predicts, validates and times. It knows nothing of processes, or of truth."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError, InvalidPredictionError
from segbench.plan.imports import is_library
from segbench.provenance.machine import machine
from segbench.store.codec import encode_extras
from segbench.tasks import get_task
from segbench.tasks.base import Extras, Predictor, Support, Task
from segbench.workers.clock import Clock
from segbench.workers.forms import Plain, checked_preparation, is_two_stage
from segbench.workers.loading import Contents, already_imported, describe, load, uncovered
from segbench.workers.messages import Failure, Outcome, Phase, Recipe, Request, Source
from segbench.workers.randomness import remember_generators, seeded

#: A method's first call in a worker is repeated for its time, unless it took longer than this.
WARM_UP_SECONDS = 60.0
#: Tracebacks and reasons are cut to this many characters.
TEXT_LIMIT = 20_000
#: The most that one case's extras may take up in the store.
EXTRAS_BYTES = 100_000_000


@dataclass(frozen=True)
class _Prepared:
    predictor: Predictor
    rewind: Callable[[], None]
    seconds: float
    protocol: str


class Worker:
    """Holds one support at a time, and each method's predictor for it.

    ``notify`` hears each `Phase` as it begins, and the pauses of the `Clock`.
    """

    def __init__(self, threads: int | None, notify: Callable[[str], None] = lambda event: None) -> None:
        self._machine = machine(threads)
        self._notify = notify
        self._clock = Clock(notify)
        self._phase: Phase = "load"
        self._sources: dict[tuple[str, Any], dict[str, tuple[Callable[..., Any], Callable[[], None]]]] = {}
        self._support_key = ""
        self._support: Support = ()
        self._prepared: dict[tuple[str, bool], _Prepared] = {}
        self._warm: set[str] = set()
        self._modules = set(sys.modules)
        self._untracked: dict[tuple[Any, ...], str] = {}

    def handle(self, request: Request | Source) -> list[Outcome] | Contents:
        """Answer a request, or describe a source. Whatever goes wrong comes out as a `Failure`."""
        try:
            self._enter("load")
            if isinstance(request, Source):
                return describe(request)
            return self._answer(request)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise Failure(self.failed(error), self._phase) from None

    def failed(self, error: BaseException) -> Outcome:
        """The outcome of an exception, with a traceback that starts in the method's own code."""
        if isinstance(error, InvalidPredictionError):
            return Outcome("invalid", reason=_printable(str(error)), machine=self._machine)
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [
            frame for frame in report.stack if Path(frame.filename).parent != Path(__file__).parent
        ]
        if isinstance(error, InputError):
            reason = str(error)
        elif isinstance(error, SystemExit):
            reason = f"the method called sys.exit({error.code!r})"
        else:
            cause = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
            own = [frame for frame in report.stack if not is_library(frame.filename)] or report.stack
            place = [f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in own[-1:]]
            reason = f"{cause}: {str(error)[:500]}".removesuffix(": ") + "".join(place)
        text = "".join(report.format())[-TEXT_LIMIT:]
        return Outcome("error", reason=_printable(reason), traceback=_printable(text), machine=self._machine)

    def _answer(self, request: Request) -> list[Outcome]:
        if request.support is not None and request.support_key != self._support_key:
            self._support_key, self._support = request.support_key, request.support
            self._prepared.clear()
        self._function(request.recipe)
        with self._clock.watching():
            start = self._clock.now()
            outcomes = self._call(request)
            if request.warm_up and request.recipe.key not in self._warm:
                self._warm.add(request.recipe.key)
                if self._clock.now() - start < WARM_UP_SECONDS:
                    del self._prepared[request.recipe.key, request.exclude is not None]
                    outcomes = self._call(request)
        untracked = self._audit(request.recipe.source)
        return [replace(outcome, untracked=untracked) for outcome in outcomes] if untracked else outcomes

    def _audit(self, source: Source) -> str:
        """A module that the source has used so far and its key does not vouch for, if there is one."""
        if source.kind != "builtin" and len(sys.modules) != len(self._modules):
            before, self._modules = self._modules, set(sys.modules)
            self._untracked[source.home] = self._untracked[source.home] or uncovered(
                source, self._modules - before
            )
        return self._untracked[source.home]

    def _function(self, recipe: Recipe) -> tuple[Callable[..., Any], Callable[[], None]]:
        identity = recipe.source.kind, recipe.source.target
        if identity not in self._sources:
            held = already_imported(recipe.source) if recipe.source.files else ""
            self._untracked.setdefault(recipe.source.home, held)
            with seeded(0):
                functions = load(recipe.source)
            self._sources[identity] = {name: (f, remember_generators(f)) for name, f in functions.items()}
        return self._sources[identity][recipe.attribute]

    def _call(self, request: Request) -> list[Outcome]:
        task = get_task(request.recipe.info.task)
        slot = request.recipe.key, request.exclude is not None
        if slot not in self._prepared:
            self._prepared[slot] = self._prepare(task, request)
        prepared = self._prepared[slot]
        self._enter("predict")
        query = np.stack(request.queries) if task.batch else request.queries[0].copy()
        options = {} if request.exclude is None else {"exclude": request.exclude.copy()}
        predictor = prepared.predictor
        if isinstance(predictor, Plain):
            predictor = predictor.on_copies()
        prepared.rewind()
        with seeded(request.predict_seed):
            start = self._clock.now()
            returned = predictor(query, **options)
            seconds = (self._clock.now() - start) / len(request.queries)
        outcomes = []
        for asked, (value, extras) in zip(
            request.queries, task.unpack(returned, len(request.queries)), strict=True
        ):
            try:
                prediction = task.validate(value, self._support, asked)
                outcome = Outcome("ok", prediction, _encoded(extras), machine=self._machine)
            except InvalidPredictionError as error:
                outcome = self.failed(error)
            outcomes.append(
                replace(
                    outcome, seconds=seconds, prepare_seconds=prepared.seconds, protocol=prepared.protocol
                )
            )
        return outcomes

    def _prepare(self, task: Task, request: Request) -> _Prepared:
        function, rewind = self._function(request.recipe)
        self._enter("prepare")
        bound = partial(function, **request.recipe.settings)
        prepare = (
            partial(checked_preparation, bound) if is_two_stage(function, task) else partial(Plain, bound)
        )
        support = tuple(array.copy() for array in self._support)
        rewind()
        with seeded(request.prepare_seed):
            start = self._clock.now()
            held_out = request.exclude is not None
            predictor, protocol = task.held_out(prepare, support) if held_out else (prepare(*support), "")
            seconds = self._clock.now() - start
        if isinstance(predictor, Plain):
            return _Prepared(predictor, rewind, 0.0, protocol)
        return _Prepared(predictor, remember_generators(predictor), seconds, protocol)

    def _enter(self, phase: Phase) -> None:
        self._phase = phase
        self._notify(phase)


def _encoded(extras: Extras) -> str:
    text = encode_extras(extras)
    if len(text) > EXTRAS_BYTES:
        raise InvalidPredictionError(
            f"the extras take {len(text) / 1e6:.0f} MB, over the limit of {EXTRAS_BYTES / 1e6:.0f} MB a case"
        )
    return text


def _printable(text: str) -> str:
    return text[:TEXT_LIMIT].encode(errors="backslashreplace").decode()
