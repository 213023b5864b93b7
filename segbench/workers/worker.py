"""Runs methods: prepares, predicts, validates and times. It knows nothing of processes, or of truth."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError, InvalidPredictionError, ModelError, ParameterError
from segbench.provenance.imports import find_files
from segbench.provenance.libraries import is_library, users_path
from segbench.provenance.machine import machine
from segbench.store.codec import encode_extras
from segbench.store.records import Outcome
from segbench.tasks import get_task
from segbench.tasks.base import Extras, Predictor, Support, Task
from segbench.workers import cuda
from segbench.workers.clock import Clock
from segbench.workers.forms import Plain, checked_preparation, is_two_stage
from segbench.workers.loading import info_of, load
from segbench.workers.messages import Answer, Phase, Recipe, Request, Source
from segbench.workers.randomness import generator_rewinder, seeded
from segbench.workers.tracking import Tracker
from segbench.workers.unseen import declared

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
    """Serves one source. It holds one support at a time, and each method's predictor for it.

    ``notify`` hears each `Phase` as it begins, the pauses of the `Clock`, and "repeat" after a warm-up.
    Files under ``scratch`` die with the worker.
    """

    def __init__(
        self, threads: int | None, notify: Callable[[str], None] = lambda event: None, scratch: str = ""
    ) -> None:
        self._machine, self._notify, self._scratch = machine(threads), notify, scratch
        cuda.driver()  # now, or it would pass for a library that the method loads
        self._clock = Clock(notify)
        self._phase: Phase = "load"
        self._tracker: Tracker | None = None
        self._reads_at_load = 0
        self._holds_data = False
        self._reported: dict[str, int] = {}
        self._functions: dict[Any, dict[str, tuple[Callable[..., Any], Callable[[], None]]]] = {}
        self._support_key = ""
        self._support: Support = ()
        self._prepared: dict[tuple[str, bool, int], _Prepared] = {}
        self._warm: set[str] = set()

    def handle(self, request: Request | Source) -> Answer:
        """Answer a request, or describe a source. Whatever goes wrong is in the answer."""
        key, source = (
            ("", request) if isinstance(request, Source) else (request.recipe.key, request.recipe.source)
        )
        try:
            self._phase = "load"  # which the sandbox assumes
            answer = self._describe(source) if isinstance(request, Source) else self._answer(request)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            parameter = error.name if isinstance(error, ParameterError) else ""
            lacks_model = isinstance(error, ModelError)
            answer = Answer([self._failure(error)], self._phase, parameter=parameter, lacks_model=lacks_model)
            if cuda.is_out_of_memory(error):
                answer = replace(answer, gpu_fault="memory")
            elif cuda.synchronise():
                answer = replace(answer, gpu_fault="broken")
        answer = self._with_machine(
            answer, isinstance(request, Request) and request.recipe.info.gpu and source.kind == "program"
        )
        if self._tracker is None or (self._reported.get(key) == len(self._tracker) and not self._holds_data):
            return answer
        start, self._reported[key] = self._reported.get(key, 0), len(self._tracker)
        later = self._tracker.reads(max(start, self._reads_at_load))
        self._holds_data |= any(
            read.kind in ("file", "folder", "cache", "variable", "variables") for read in later
        )
        return replace(answer, reads=self._tracker.reads(start), holds_data=self._holds_data)

    def _with_machine(self, answer: Answer, assume_gpu: bool) -> Answer:
        """A program's use of a GPU cannot be seen from here, so its declaration is taken at its word."""
        gpu = cuda.name_in_use(assume_gpu)
        name = f"{self._machine}, {gpu}" if gpu else self._machine
        outcomes = [replace(outcome, machine=name) for outcome in answer.outcomes]
        return replace(answer, outcomes=outcomes, used_gpu=bool(gpu) or bool(answer.gpu_fault))

    def _describe(self, source: Source) -> Answer:
        methods = {}
        for attribute, (function, _) in self._loaded(source, True).items():
            if info := info_of(function):
                is_two_stage(function, get_task(info.task))
                methods[attribute] = info
        return Answer([], methods=methods, path=users_path())

    def _loaded(
        self, source: Source, describing: bool = False
    ) -> dict[str, tuple[Callable[..., Any], Callable[[], None]]]:
        if source.target not in self._functions:
            self._enter("load")
            if source.kind != "builtin" and self._tracker is None:
                top = source.target.partition(".")[0] if source.kind == "module" else ""
                files = find_files(top, [*source.place.path, *sys.path]) if top else []
                own = "".join(str(file).removesuffix("__init__.py") for file in files) or source.place.file
                self._tracker = Tracker(
                    source.place, own=own, scratch=self._scratch, in_python=source.kind != "program"
                )
                self._tracker.expect(source.words)
            with self._recording(), seeded(0):
                functions = load(source)
                if describing and self._tracker is not None:
                    self._tracker.search_in(users_path())
            self._functions[source.target] = {
                name: (f, generator_rewinder(f)) for name, f in functions.items()
            }
            self._reads_at_load = len(self._tracker or ())
        return self._functions[source.target]

    def _recording(self) -> AbstractContextManager[None]:
        return nullcontext() if self._tracker is None else self._tracker.recording()

    def _answer(self, request: Request) -> Answer:
        recipe, task = request.recipe, get_task(request.recipe.info.task)
        if request.support is not None and request.support_key != self._support_key:
            self._support_key, self._support = request.support_key, request.support
            self._prepared.clear()
        function = self._loaded(recipe.source)[recipe.attribute][0]
        if self._tracker is not None and recipe.key not in self._reported:
            self._tracker.expect(settings=_texts(recipe), files=_declared_files(recipe, function))
        with self._recording(), self._clock.watching():
            start = self._clock.now()
            returned, seconds, prepared = self._call(task, request)
            if request.warm_up and recipe.key not in self._warm:
                self._warm.add(recipe.key)
                if self._clock.now() - start < WARM_UP_SECONDS:
                    self._prepared = {
                        key: item for key, item in self._prepared.items() if item is not prepared
                    }
                    self._notify("repeat")
                    returned, seconds, prepared = self._call(task, request)
        shared: dict[str, Any] = {"seconds": seconds / len(request.queries), "protocol": prepared.protocol}
        shared["prepare_seconds"] = prepared.seconds
        outcomes = []
        for query, (value, extras) in zip(
            request.queries, task.unpack(returned, len(request.queries)), strict=True
        ):
            try:
                prediction = task.validate(value, self._support, query)
                outcomes.append(Outcome("ok", prediction, _encoded(extras), **shared))
            except InvalidPredictionError as error:
                outcomes.append(replace(self._failure(error), **shared))
        return Answer(outcomes)

    def _call(self, task: Task, request: Request) -> tuple[Any, float, _Prepared]:
        key = request.recipe.key, request.exclude is not None, request.prepare_seed
        if key not in self._prepared:
            self._prepared[key] = self._prepare(task, request)
        prepared = self._prepared[key]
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
            return returned, self._clock.now() - start, prepared

    def _prepare(self, task: Task, request: Request) -> _Prepared:
        function, rewind = self._loaded(request.recipe.source)[request.recipe.attribute]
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
        return _Prepared(predictor, generator_rewinder(predictor), seconds, protocol)

    def _enter(self, phase: Phase) -> None:
        self._phase = phase
        self._notify(phase)

    def _failure(self, error: BaseException) -> Outcome:
        """The outcome of an exception, with a traceback that starts in the method's own code."""
        if isinstance(error, InvalidPredictionError):
            return Outcome("invalid", reason=_printable(str(error)))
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
            cause = "out of GPU memory" if cuda.is_out_of_memory(error) else cause
            known = [frame for frame in report.stack if not frame.filename.startswith("<frozen")]
            own = [frame for frame in known if not is_library(frame.filename)] or report.stack
            place = [f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in own[-1:]]
            reason = f"{cause}: {str(error)[:500]}".removesuffix(": ") + "".join(place)
        text = "".join(report.format())[-TEXT_LIMIT:]
        return Outcome("error", reason=_printable(reason), traceback=_printable(text))


def _texts(recipe: Recipe) -> list[str]:
    values = {name: parameter.default for name, parameter in recipe.info.parameters.items()} | recipe.settings
    return [os.fspath(value) for value in values.values() if isinstance(value, str | Path)]


def _declared_files(recipe: Recipe, function: Any) -> list[Path]:
    """The plan has recorded them all. The first, as this worker has them, are watched as well."""
    depends, home = getattr(info_of(function), "depends", ()), recipe.source.place.home
    return list(islice(declared([item for item in depends if Path(home, item).exists()], home), 200))


def _encoded(extras: Extras) -> str:
    text = encode_extras(extras)
    if len(text) > EXTRAS_BYTES:
        raise InvalidPredictionError(
            f"the extras take {len(text) / 1e6:.0f} MB, over the limit of {EXTRAS_BYTES / 1e6:.0f} MB a case"
        )
    return text


def _printable(text: str) -> str:
    return text[:TEXT_LIMIT].encode(errors="backslashreplace").decode()
