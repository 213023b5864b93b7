"""Where methods run. A back end has slots, and each slot takes one call at a time."""

import threading
from collections.abc import Callable
from typing import Any, Protocol

from segbench.workers.messages import Outcome, Request
from segbench.workers.sandbox import ClosedError, Limits, Sandbox
from segbench.workers.worker import Worker

Listener = Callable[[str], None]


class Backend(Protocol):
    def slots(self) -> int:
        """How many calls can run at once. A cluster may grow during a run; 0 means the caller's thread."""

    def call(self, slot: int, request: Request, on_event: Listener) -> list[Outcome]:
        """One outcome for each query, or a `Failure`."""

    def interrupt(self) -> None:
        """Make calls in progress, and later ones, raise `ClosedError`."""

    def close(self) -> None:
        """Release the workers, once no call is in progress."""


class Processes:
    """Workers on this machine: one for each slot and source."""

    def __init__(self, jobs: int, limits: Limits) -> None:
        self._jobs, self._limits = jobs, limits
        self._sandboxes: dict[tuple[Any, ...], Sandbox] = {}
        self._lock = threading.Lock()
        self._closed = False

    def slots(self) -> int:
        return self._jobs

    def call(self, slot: int, request: Request, on_event: Listener) -> list[Outcome]:
        key = slot, *request.recipe.source.home
        with self._lock:
            if self._closed:
                raise ClosedError
            if key not in self._sandboxes:
                self._sandboxes[key] = Sandbox(self._limits, self._jobs)
        return self._sandboxes[key].call(request, on_event)

    def interrupt(self) -> None:
        with self._lock:
            self._closed = True
        for sandbox in self._sandboxes.values():
            sandbox.interrupt()

    def close(self) -> None:
        self.interrupt()
        for sandbox in self._sandboxes.values():
            sandbox.close()


class InProcess:
    """No isolation and no limits: methods run in the caller's thread, where a debugger can reach them."""

    def __init__(self) -> None:
        self._worker = Worker(threads=None)

    def slots(self) -> int:
        return 0

    def call(self, slot: int, request: Request, on_event: Listener) -> list[Outcome]:
        outcomes = self._worker.handle(request)
        assert isinstance(outcomes, list)
        return outcomes

    def interrupt(self) -> None:
        pass

    def close(self) -> None:
        pass
