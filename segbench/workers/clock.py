"""A stopwatch that stands still while Python imports a module or numba compiles."""

import builtins
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class Clock:
    """``notify`` hears "pause" and "resume", so that the timeout can stand still as well."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._depth = 0
        self._paused_at = self._excluded = 0.0
        self._thread = threading.get_ident()

    def now(self) -> float:
        return time.perf_counter() - self._excluded

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Within this block, imports and compilation do not count."""
        original = builtins.__import__
        listening = False

        def listen_to_numba() -> None:
            nonlocal listening
            events = sys.modules.get("numba.core.event")
            if not listening and events and hasattr(events, "install_listener"):
                listening = True
                methods = {"on_start": lambda *_: self._pause(), "on_end": lambda *_: self._resume()}
                listener = type("Listener", (events.Listener,), methods)()
                stack.enter_context(events.install_listener("numba:compiler_lock", listener))

        def timed_import(name: str, *args: Any, **kwargs: Any) -> Any:
            if self._depth or name in sys.modules:
                return original(name, *args, **kwargs)
            self._pause()
            try:
                return original(name, *args, **kwargs)
            finally:
                self._resume()
                listen_to_numba()

        with ExitStack() as stack:
            listen_to_numba()
            builtins.__import__ = timed_import
            stack.callback(setattr, builtins, "__import__", original)
            yield

    def _pause(self) -> None:
        if threading.get_ident() == self._thread:
            self._depth += 1
            if self._depth == 1:
                self._paused_at = time.perf_counter()
                self._notify("pause")

    def _resume(self) -> None:
        if threading.get_ident() == self._thread:
            self._depth -= 1
            if self._depth == 0:
                self._notify("resume")
                self._excluded += time.perf_counter() - self._paused_at
