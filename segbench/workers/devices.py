"""Which GPUs a run has, and which worker takes a call that may need one."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from segbench.errors import InputError
from segbench.workers import cuda
from segbench.workers.guard import command
from segbench.workers.messages import Answer, Recipe, Request
from segbench.workers.sandbox import ClosedError, Sandbox

VISIBLE = "CUDA_VISIBLE_DEVICES"
#: The most seconds that a GPU's worker holds other work back, in wait for more of what it has prepared.
PATIENCE = 2.0
#: As `segbench.run` takes them: "cpu", or GPUs by number.
Devices = str | int | Sequence[int | str] | None


def visible_gpus() -> list[str]:
    """This process's GPUs, as ``CUDA_VISIBLE_DEVICES`` names them to another."""
    if not cuda.driver():
        return []
    count = int(subprocess.run(command("cuda"), capture_output=True, text=True).stdout or 0)
    names = os.environ[VISIBLE].split(",") if VISIBLE in os.environ else map(str, range(count))
    return [name.strip() for name in names][:count]


def is_cpu(devices: Devices) -> bool:
    return _words(devices) == ["cpu"]


def choose_gpus(devices: Devices) -> list[str] | None:
    """A GPU for each worker that gets one; no GPU for "cpu"; and None, to use what there is, for None."""
    if devices is None or is_cpu(devices):
        return None if devices is None else []
    numbers = [word.removeprefix("cuda:") for word in _words(devices)]
    if not numbers or not all(number.isdecimal() for number in numbers):
        raise InputError(f"devices must be cpu, or the numbers of GPUs as in 0,1; not {devices!r}.")
    found = visible_gpus()
    if (highest := max(map(int, numbers))) >= len(found):
        there = f"the last one visible here is {len(found) - 1}" if found else "no NVIDIA GPU is visible here"
        raise InputError(f"devices: there is no GPU {highest}; {there}.")
    return [found[int(number)] for number in numbers]


def seeing(gpus: Sequence[str] | None, turn: int = 0) -> dict[str, str]:
    """The variables that show a worker one of the GPUs, or none. For None, it sees what this process does."""
    return {} if gpus is None else {VISIBLE: gpus[turn % len(gpus)] if gpus else ""}


def _words(devices: Devices) -> list[str]:
    text = ",".join(map(str, devices)) if isinstance(devices, list | tuple | range) else str(devices)
    return text.lower().replace(",", " ").split()


class GpuUsers:
    """The methods that need a GPU. One that declares none is taken to, until it has answered without."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], bool] = {}

    def __contains__(self, recipe: Recipe) -> bool:
        return recipe.info.gpu or self._seen.get((recipe.origin, recipe.key), recipe.may_use_gpu)

    def note(self, recipe: Recipe, answer: Answer) -> None:
        if answer.used_gpu:
            self._seen[recipe.origin, recipe.key] = True
        elif not answer.failed_in:
            self._seen.setdefault((recipe.origin, recipe.key), False)


@dataclass
class _Seat:
    """A GPU's worker, the one on the CPU that stands in for it, and what its last call left behind."""

    sandbox: Sandbox
    fallback: Sandbox
    busy: bool = False
    prepared: tuple[str, str] = ("", "")
    prepare_seconds: float = 0.0
    caller: int = 0
    free_since: float = 0.0

    def free_for(self, request: Request, alone: bool) -> float:
        """When it takes a request. It waits for its own work as long as redoing that would take."""
        if (alone and self.caller == threading.get_ident()) or self.holds(request):
            return 0.0
        keeps_worker = self.sandbox.occupancy.admits(request.recipe)
        return self.free_since + (min(self.prepare_seconds, PATIENCE) if keeps_worker else PATIENCE)

    def holds(self, request: Request) -> bool:
        return self.prepared == (request.recipe.key, request.support_key)


class Gpus:
    """One worker for each of ``gpus``, which all the slots of a machine share."""

    def __init__(self, gpus: Sequence[str], sandbox: Callable[..., Sandbox]) -> None:
        self._seats = [_Seat(sandbox(**seeing([gpu])), sandbox(**seeing([]))) for gpu in gpus]
        self._users = GpuUsers()
        self._changed = threading.Condition()
        self._waiting, self._closed = 0, False

    def call(self, request: Request, own: Sandbox, on_event: Callable[[str], None]) -> Answer:
        """The answer of a GPU's worker or, if the method needs none, of the caller's ``own``."""
        recipe = request.recipe
        if not (seat := self._take_seat(request)):
            answer = own.call(request, on_event)
            if not (answer.used_gpu and self._seats):
                return answer
            # It turned to a GPU only now, and may have shared it: neither its time nor a failure counts.
            own.restart()
            self._users.note(recipe, answer)
            return self.call(request, own, on_event)
        try:
            answer = _surviving(seat, request, on_event)
            seat.prepared = recipe.key, request.support_key
            seat.prepare_seconds = answer.outcomes[0].prepare_seconds or 0.0
            self._users.note(recipe, answer)
            if recipe not in self._users:
                seat.sandbox.restart()
            return answer
        finally:
            with self._changed:
                seat.busy, seat.free_since = False, time.monotonic()
                self._changed.notify_all()

    def interrupt(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for sandbox in self._sandboxes():
            sandbox.interrupt()

    def close(self) -> None:
        for sandbox in self._sandboxes():
            sandbox.close()

    def _sandboxes(self) -> list[Sandbox]:
        return [sandbox for seat in self._seats for sandbox in (seat.sandbox, seat.fallback)]

    def _take_seat(self, request: Request) -> _Seat | None:
        with self._changed:
            while self._seats and request.recipe in self._users:
                if self._closed:
                    raise ClosedError
                free_for = partial(_Seat.free_for, request=request, alone=not self._waiting)
                free = [seat for seat in self._seats if not seat.busy]
                seat = min(free, key=lambda item: (free_for(item), not item.holds(request)), default=None)
                if seat and free_for(seat) <= time.monotonic():
                    seat.busy, seat.caller = True, threading.get_ident()
                    return seat
                self._waiting += 1
                self._changed.wait(free_for(seat) - time.monotonic() if seat else None)
                self._waiting -= 1
        return None


def _surviving(seat: _Seat, request: Request, on_event: Callable[[str], None]) -> Answer:
    """A call that runs out of GPU memory is made again in a new worker, and then on the CPU."""
    was_new = seat.sandbox.occupancy.is_vacant
    answer = seat.sandbox.call(request, on_event)
    divisible = answer.failed_in == "predict" and len(request.queries) > 1  # the runner halves a failed batch
    if answer.gpu_fault == "memory" and not was_new and not divisible:
        answer = seat.sandbox.call(request, on_event)
    if answer.gpu_fault != "memory" or divisible:
        return answer
    on_event("fallback")
    on_cpu = seat.fallback.call(request, on_event)
    return answer if on_cpu.failed_in else replace(on_cpu, used_gpu=True)
