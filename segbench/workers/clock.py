"""A stopwatch that stands still while Python imports a module, numba compiles or a network loads."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from segbench.methods.running import CLOCK
from segbench.workers import cuda


class Clock:
    """``notify`` hears "pause" and "resume", so that the timeout can stand still as well."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._depth = 0
        self._paused_at = self._excluded = 0.0
        self._thread = threading.get_ident()
        self._listeners: ExitStack | None = None

    def now(self) -> float:
        """The time once the GPU has done all that it was given."""
        if error := cuda.synchronise():
            raise RuntimeError(f"CUDA error {error} in work that the method had queued")
        return time.perf_counter() - self._excluded

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Within this block, imports and compilation do not count."""
        with ExitStack() as self._listeners:
            self._listeners.callback(CLOCK.reset, CLOCK.set((self.pause, self.resume)))
            self._listen_to_numba()
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        """As Python's own finder, with a loader that stops the clock."""
        spec = None if self._depth else PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _PausingLoader(self, name, spec.loader.path)
        return spec

    def pause(self, *_: Any) -> None:
        if threading.get_ident() == self._thread:
            self._depth += 1
            if self._depth == 1:
                self._paused_at = time.perf_counter()
                self._notify("pause")

    def resume(self, *_: Any) -> None:
        if threading.get_ident() == self._thread:
            self._depth -= 1
            if self._depth == 0:
                self._listen_to_numba()
                self._notify("resume")
                self._excluded += time.perf_counter() - self._paused_at

    def _listen_to_numba(self) -> None:
        events: Any = sys.modules.get("numba.core.event")
        if self._listeners and hasattr(events, "install_listener"):
            listeners, self._listeners = self._listeners, None
            listener = _listener_class(events)()
            listener.on_start, listener.on_end = self.pause, self.resume
            listeners.enter_context(events.install_listener("numba:compiler_lock", listener))


class _PausingLoader(SourceFileLoader):
    def __init__(self, clock: Clock, name: str, path: str) -> None:
        super().__init__(name, path)
        self._clock = clock

    def exec_module(self, module: ModuleType) -> None:
        self._clock.pause()
        try:
            super().exec_module(module)
        finally:
            self._clock.resume()


@cache
def _listener_class(events: Any) -> Any:
    return type("Listener", (events.Listener,), {"on_start": None, "on_end": None})
