"""The runner's handle on a worker in another process, which it can kill at any moment."""

import json
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, Pipe
from typing import Any

from segbench.methods.registry import MethodInfo
from segbench.provenance.machine import machine
from segbench.store.records import Outcome
from segbench.workers.guard import command
from segbench.workers.messages import WARMED_UP, Answer, Occupancy, Phase, Recipe, Request, Source

#: Importing and compiling do not count towards the timeout, but each stretch of them ends after this long.
LOAD_SECONDS = 600.0
#: So many of the last bytes that a call printed are kept: with a failure, and with a success.
FAILURE_OUTPUT, SUCCESS_OUTPUT = 8000, 1000
_THREAD_CAPS = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS NUMEXPR_NUM_THREADS "
    "NUMBA_NUM_THREADS OPENCV_FOR_THREADS_NUM ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS LOKY_MAX_CPU_COUNT"
)


@dataclass(frozen=True)
class Limits:
    """What one call may use: seconds, threads, and GB (None: until the machine runs short)."""

    timeout: float = 600.0
    threads: int = 1
    memory: float | None = None


class ClosedError(Exception):
    """The run is being stopped, so the call's fate says nothing about the method."""


class Sandbox:
    """One worker at a time: it starts on first use, after it has died, and for another source.

    ``neighbours`` share the machine. In ``environment``, None removes a variable.
    """

    def __init__(self, limits: Limits, neighbours: int = 1, **environment: str | None) -> None:
        self._limits, self._neighbours, self._environment = limits, neighbours, environment
        self._guard: subprocess.Popen[bytes] | None = None
        self._connection: Connection
        self._printed = b""
        self._support_key: str
        self._forget_worker()
        self._closed = False
        self._lock = threading.Lock()

    def call(self, request: Request | Source, on_event: Callable[[str], None] = lambda event: None) -> Answer:
        """The worker's answer, with what the method printed. A crash or a timeout is an answer too."""
        taken = isinstance(request, Request) and not self.occupancy.admits(request.recipe)
        if self._guard and (taken or self._guard.poll() is not None):  # dying while idle is no case's fault
            self._stop()
        self._start()
        self._printed = b""
        answer = self._exchange(self._trimmed(request) if isinstance(request, Request) else request, on_event)
        if isinstance(request, Request) and self._guard:
            self.occupancy.note(request.recipe, answer)
        if answer.gpu_fault:
            self.restart()
        if not self._printed:
            return answer
        outcomes = answer.outcomes.copy()
        for index, outcome in enumerate(outcomes):
            if kept := FAILURE_OUTPUT if outcome.status != "ok" else 0 if index else SUCCESS_OUTPUT:
                outcomes[index] = replace(outcome, output=self._printed[-kept:].decode(errors="replace"))
        return replace(answer, outcomes=outcomes)

    def interrupt(self) -> None:
        """Have the worker killed for good, from any thread. A call in progress raises `ClosedError`."""
        with self._lock:
            self._closed = True
            if self._guard and self._guard.stdin:
                self._guard.stdin.close()

    def close(self) -> None:
        """Kill the worker and wait for it. No call may be in progress."""
        self.interrupt()
        self.restart()

    def restart(self) -> None:
        """End the worker, if there is one. The next call starts another."""
        if self._guard:
            self._stop()

    def _exchange(self, request: Request | Source, on_event: Callable[[str], None]) -> Answer:
        phase: Phase = "load"
        started = time.monotonic()
        deadline, left, paused = started + LOAD_SECONDS, 0.0, False
        try:
            self._connection.send(request)
            while (message := self._receive(deadline)) is not None:
                if isinstance(message, Answer):
                    return message
                on_event(message)
                now, paused = time.monotonic(), message == "pause"
                if paused:
                    left, deadline = deadline - now, now + LOAD_SECONDS
                elif message == "resume":
                    deadline = now + left
                else:
                    phase, started = message, now
                    deadline = now + (LOAD_SECONDS if phase == "load" else self._limits.timeout)
            limit = LOAD_SECONDS if paused or phase == "load" else self._limits.timeout
            outcome = Outcome("timeout", reason=f"killed after {limit:g} s")
            self._stop()
        except (EOFError, OSError):
            outcome = _crash(**self._stop())
        if self._closed:
            raise ClosedError
        reason = outcome.reason + {"load": ", while loading", "prepare": ", while preparing"}.get(phase, "")
        seconds = time.monotonic() - started
        return Answer(
            [replace(outcome, reason=reason, seconds=seconds, machine=machine(self._limits.threads))], phase
        )

    def _receive(self, deadline: float) -> Any:
        """The worker's next message, or None at the deadline. What it prints meanwhile is read first."""
        while ready := dict(self._poller.poll(1000 * max(0.0, min(deadline - time.monotonic(), 1e6)))):
            if self._output in ready:
                self._read_output()
            if self._connection.fileno() in ready:
                return self._connection.recv()
            if time.monotonic() > deadline:
                break
        return None

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            printed = self._printed + os.read(self._output, 1 << 20)
            self._printed = printed.rpartition(WARMED_UP)[2][-FAILURE_OUTPUT:]

    def _trimmed(self, request: Request) -> Request:
        """The request without what the worker holds already. A source may be a model's worth of pickle."""
        recipe, support = request.recipe, request.support
        if recipe.key in self._recipes:
            recipe = Recipe("", MethodInfo("", ""), {}, Source("builtin", None), "", recipe.key)
        if request.support_key == self._support_key:
            support = None
        self._recipes.add(recipe.key)
        self._support_key = request.support_key
        return replace(request, recipe=recipe, support=support)

    def _forget_worker(self) -> None:
        self.occupancy, self._support_key = Occupancy(), ""
        self._recipes: set[str] = set()

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise ClosedError
            if self._guard:
                return
            (self._connection, theirs), (self._output, sink), limits = Pipe(), os.pipe(), self._limits
            caps = dict.fromkeys(_THREAD_CAPS.split(), str(limits.threads))
            variables = {
                **os.environ,
                **caps,
                **self._environment,
                "PYTHONHASHSEED": "0",
                "MPLBACKEND": "agg",
            }
            with theirs, os.fdopen(sink, "wb") as errors:
                self._guard = subprocess.Popen(
                    command(
                        "guard", theirs.fileno(), limits.threads, (limits.memory or 0) * 1e9, self._neighbours
                    ),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    pass_fds=[theirs.fileno()],
                    env={name: value for name, value in variables.items() if value is not None},
                    start_new_session=True,
                )
            os.set_blocking(self._output, False)
            self._poller = select.poll()
            for descriptor in (self._output, self._connection.fileno()):
                self._poller.register(descriptor, select.POLLIN)

    def _stop(self) -> dict[str, Any]:
        with self._lock:
            guard, self._guard = self._guard, None
        assert guard and guard.stdin and guard.stdout
        with guard:
            guard.stdin.close()
            report = guard.stdout.read()
        self._read_output()
        os.close(self._output)
        self._connection.close()
        self._forget_worker()
        return json.loads(report) if report else {"code": guard.returncode, "memory": 0}


def _crash(code: int, memory: int) -> Outcome:
    if memory:
        reason = f"out of memory: killed at {memory / 1e9:.1f} GB"
    elif code == -signal.SIGKILL:
        reason = "killed by SIGKILL, most likely because the machine ran out of memory"
    elif code < 0:
        reason = f"the process died: {signal.strsignal(-code)} (signal {-code})"
    else:
        reason = f"the process exited with status {code}"
    return Outcome("crash", reason=reason)
