"""Where methods run. A back end has slots, and each slot takes one call at a time."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from segbench.workers.devices import Gpus, seeing
from segbench.workers.loading import fresh_imports
from segbench.workers.messages import Answer, Occupancy, Request
from segbench.workers.sandbox import Limits, Sandbox
from segbench.workers.worker import Worker

OnEvent = Callable[[str], None]


class Backend(Protocol):
    #: A slot's calls all go to one worker, which is best given cases that share a support.
    sticky: bool

    def slots(self) -> int:
        """How many calls may be under way. A cluster may grow during a run; 0 means the caller's thread."""

    def call(self, slot: int, request: Request, on_event: OnEvent) -> Answer:
        """The worker's answer."""

    def interrupt(self) -> None:
        """Make calls in progress, and later ones, raise `ClosedError`."""

    def close(self) -> None:
        """Release the workers, once no call is in progress."""


class Processes:
    """Workers on this machine, one for each slot and one for each of ``gpus``, which are as for `seeing`."""

    sticky = True

    def __init__(self, jobs: int, limits: Limits, gpus: Sequence[str] | None = None) -> None:
        self._sandboxes = [Sandbox(limits, jobs, **seeing(gpus, slot)) for slot in range(jobs)]
        self._gpus = Gpus(gpus or (), partial(Sandbox, limits, jobs))

    def slots(self) -> int:
        return len(self._sandboxes)

    def call(self, slot: int, request: Request, on_event: OnEvent) -> Answer:
        return self._gpus.call(request, self._sandboxes[slot], on_event)

    def interrupt(self) -> None:
        self._gpus.interrupt()
        for sandbox in self._sandboxes:
            sandbox.interrupt()

    def close(self) -> None:
        self.interrupt()
        self._gpus.close()
        for sandbox in self._sandboxes:
            sandbox.close()


class InProcess:
    """No isolation and no limits: methods run in the caller's thread, where a debugger can reach them."""

    sticky = True

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._occupancy, self._imports = Occupancy(), ExitStack()

    def slots(self) -> int:
        return 0

    def call(self, slot: int, request: Request, on_event: OnEvent) -> Answer:
        if self._worker is None or not self._occupancy.admits(request.recipe):
            self.close()
            self._imports.enter_context(fresh_imports(request.recipe.source))
            self._worker = Worker(threads=None)
        answer = self._worker.handle(request)
        self._occupancy.note(request.recipe, answer)
        return answer

    def interrupt(self) -> None:
        pass

    def close(self) -> None:
        self._imports.close()
