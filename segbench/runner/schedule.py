"""Shares a stream of work among a back end's slots, one thread to a slot."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from segbench.workers.backends import Backend
from segbench.workers.sandbox import ClosedError

Unit = TypeVar("Unit")
#: Work that is best done by one worker. It gives its units in the order that suits a slot.
Stint = Callable[[int], Sequence[Unit]]


class _Queues(Generic[Unit]):
    """A slot works through one stint at a time. When the stints end, it helps the busiest slot."""

    def __init__(self, stints: Iterator[Stint[Unit]]) -> None:
        self._stints = stints
        self._queues: dict[int, deque[Unit]] = {}
        self._lock = threading.Lock()

    def take(self, slot: int) -> Unit | None:
        with self._lock:
            own = self._queues.setdefault(slot, deque())
            if not own and (stint := next(self._stints, None)):
                own.extend(stint(slot))
            if own:
                return own.popleft()
            longest = max(self._queues.values(), key=len)
            return longest.pop() if longest else None


def work_through(stints: Iterator[Stint[Unit]], work: Callable[[int, Unit], None], backend: Backend) -> None:
    """Call ``work(slot, unit)`` for every unit.

    The first exception, or Ctrl-C, stops all slots and is raised once they have stopped.
    """
    queues = _Queues(stints)
    errors: list[BaseException] = []
    stopping = threading.Event()

    def drain(slot: int) -> None:
        while not stopping.is_set() and (unit := queues.take(slot if backend.sticky else 0)) is not None:
            work(slot, unit)

    def guarded(slot: int, finished: threading.Event) -> None:
        try:
            drain(slot)
        except ClosedError:
            pass
        except BaseException as error:
            errors.append(error)
            stopping.set()
            backend.interrupt()
        finally:
            finished.set()

    if not backend.slots():
        drain(0)
        return
    # Events, because an interrupted Thread.join takes a running thread for finished.
    slots: list[threading.Event] = []
    try:
        while not slots or not all(finished.is_set() for finished in slots):
            for slot in range(len(slots), 0 if stopping.is_set() else backend.slots()):
                finished = threading.Event()
                threading.Thread(target=guarded, args=(slot, finished), daemon=True).start()
                slots.append(finished)
            next((finished for finished in slots if not finished.is_set()), slots[0]).wait(1.0)
    finally:
        stopping.set()
        backend.interrupt()
        for finished in slots:
            finished.wait()
    if errors:
        raise errors[0]
