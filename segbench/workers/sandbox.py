"""The runner's handle on a worker in another process, which it can kill at any moment."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, Pipe
from typing import Any

from segbench.plan.imports import PACKAGE
from segbench.provenance.machine import machine
from segbench.workers.messages import Failure, Outcome, Phase, Request, Source

#: Importing and compiling do not count towards the timeout, but each stretch of them ends after this long.
LOAD_SECONDS = 600.0
_THREAD_CAPS = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS NUMEXPR_NUM_THREADS "
    "NUMBA_NUM_THREADS OPENCV_FOR_THREADS_NUM ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS LOKY_MAX_CPU_COUNT"
)
# Import this very copy of segbench, whatever else is installed or lies in the working folder.
_START = (
    "import sys; sys.path.insert(0, {root!r}); import segbench; del sys.path[0]; "
    "from segbench.workers.guard import main; main{arguments!r}"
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
    """A worker that starts on first use, and again after it has died. ``neighbours`` share the machine."""

    def __init__(self, limits: Limits, neighbours: int = 1, **environment: str) -> None:
        self._limits, self._neighbours, self._environment = limits, neighbours, environment
        self._guard: subprocess.Popen[bytes] | None = None
        self._connection: Connection
        self._support_key = ""
        self._recipes: set[str] = set()
        self._closed = False
        self._lock = threading.Lock()

    def call(self, request: Request | Source, on_event: Callable[[str], None] = lambda event: None) -> Any:
        """What `Worker.handle` returns. A crash or a timeout is a `Failure` too."""
        self._start()
        if isinstance(request, Request):
            request = self._trimmed(request)
        phase: Phase = "load"
        started = time.monotonic()
        deadline, left, paused = started + LOAD_SECONDS, 0.0, False
        try:
            self._connection.send(request)
            while self._connection.poll(max(0.0, min(deadline - time.monotonic(), 1e6))):
                message, now = self._connection.recv(), time.monotonic()
                if isinstance(message, Failure):
                    raise message
                if not isinstance(message, str):
                    return message
                on_event(message)
                paused = message == "pause"
                if paused:
                    left, deadline = deadline - now, now + LOAD_SECONDS
                elif message == "resume":
                    deadline = now + left
                else:
                    phase, started = message, now  # type: ignore[assignment]
                    deadline = now + (LOAD_SECONDS if phase == "load" else self._limits.timeout)
            limit = LOAD_SECONDS if paused or phase == "load" else self._limits.timeout
            outcome = Outcome("timeout", reason=f"killed after {limit:g} s", traceback=self._stop()["output"])
        except (EOFError, OSError):
            outcome = _crash(**self._stop())
        if self._closed:
            raise ClosedError
        reason = (
            outcome.reason + {"load": ", while loading", "prepare": ", while preparing", "predict": ""}[phase]
        )
        seconds = time.monotonic() - started
        raise Failure(
            replace(outcome, reason=reason, seconds=seconds, machine=machine(self._limits.threads)), phase
        )

    def interrupt(self) -> None:
        """Have the worker killed for good, from any thread. A call in progress raises `ClosedError`."""
        with self._lock:
            self._closed = True
            if self._guard and self._guard.stdin:
                self._guard.stdin.close()

    def close(self) -> None:
        """Kill the worker and wait for it. No call may be in progress."""
        self.interrupt()
        if self._guard:
            self._stop()

    def _trimmed(self, request: Request) -> Request:
        """The request without what the worker holds already. A source may be a model's worth of pickle."""
        recipe, support = request.recipe, request.support
        if recipe.key in self._recipes:
            recipe = replace(recipe, source=Source(recipe.source.kind, None))
        if request.support_key == self._support_key:
            support = None
        self._recipes.add(recipe.key)
        self._support_key = request.support_key
        return replace(request, recipe=recipe, support=support)

    def _start(self) -> None:
        if self._guard and self._guard.poll() is not None:  # it died while idle, which is no case's fault
            self._stop()
        with self._lock:
            if self._closed:
                raise ClosedError
            if self._guard:
                return
            self._connection, theirs = Pipe()
            limits = self._limits
            arguments = theirs.fileno(), limits.threads, (limits.memory or 0) * 1e9, self._neighbours
            caps = dict.fromkeys(_THREAD_CAPS.split(), str(limits.threads)) | self._environment
            with theirs:
                self._guard = subprocess.Popen(
                    [
                        sys.executable,
                        "-P",
                        "-c",
                        _START.format(root=str(PACKAGE.parent), arguments=arguments),
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    env={**os.environ, **caps, "PYTHONHASHSEED": "0", "MPLBACKEND": "agg"},
                    start_new_session=True,
                )
            self._support_key, self._recipes = "", set()

    def _stop(self) -> dict[str, Any]:
        with self._lock:
            guard, self._guard = self._guard, None
        assert guard and guard.stdin and guard.stdout
        with guard:
            guard.stdin.close()
            report = guard.stdout.read()
        self._connection.close()
        return json.loads(report) if report else {"code": guard.returncode, "output": "", "memory": 0}


def _crash(code: int, output: str, memory: int) -> Outcome:
    if memory:
        reason = f"out of memory: killed at {memory / 1e9:.1f} GB"
    elif code == -signal.SIGKILL:
        reason = "killed by SIGKILL, most likely because the machine ran out of memory"
    elif code < 0:
        reason = f"the process died: {signal.strsignal(-code)} (signal {-code})"
    else:
        reason = f"the process exited with status {code}"
    return Outcome("crash", reason=reason, traceback=output)
