"""Hears what a user's code does with files, folders, modules and environment variables.

Python's audit events tell of the first three, whichever library is asked to open them. Reading a variable
has no event, so ``os.environ`` is given a subclass that tells.
"""

import gc
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from types import CodeType, FrameType
from typing import Any, Literal

from segbench.provenance import libraries
from segbench.provenance.digests import Signature, signature
from segbench.provenance.libraries import is_users

#: ``update`` opens a file to read and perhaps write it. A ``command`` is a word of one that is started. A
#: ``name`` is an identifier in the user's code, and a ``text`` one of its strings. The last two are guesses:
#: a file that may be read ``unseen``, and the ``prefix`` of variables that may be.
Verb = Literal[
    "read", "write", "update", "list", "command", "import", "variable", "environment", "name", "text",
    "unseen", "prefix",
]  # fmt: skip
#: A file comes with its signature at that moment.
Event = tuple[Verb, str, Signature | None]
_SYSTEM = (
    "/etc/",
    "/usr/share/",
    "/usr/lib",
    "/lib/",
    "/lib64/",
    "/usr/bin/",
    "/bin/",
    "/usr/sbin/",
    "/sbin/",
)
NEVER = ("/proc/", "/sys/", "<")
_GO_BETWEENS = {"os", "posixpath", "collections.abc", "_collections_abc"}
_listening: "Listener | None" = None
#: The thread in which the garbage collector is at work. What finalisers do there is not the method's doing.
_collecting: int | None = None


class Listener:
    """Files under ``own`` are the user's though installed, and those under ``scratch`` never count."""

    def __init__(self, own: str = "", scratch: str = "") -> None:
        self.cwd, self._own = os.getcwd(), own
        self._never = (*NEVER, os.path.join(scratch, "")) if scratch else NEVER
        self._journal, self._taken = os.path.join(scratch, "segbench-journal") if scratch else "", 0
        self._events: list[Event] = []
        self._process, self._thread = os.getpid(), threading.local()

    @contextmanager
    def listening(self) -> Iterator[None]:
        global _listening
        _install_hook()
        plain = os.environ.__class__
        _listening, os.environ.__class__ = self, _TellingEnviron
        try:
            yield
        finally:
            _listening, os.environ.__class__ = None, plain

    def take(self) -> list[Event]:
        """The events since the last call, with those of forked children, such as a data loader's."""
        events, self._events = self._events, []
        if self._journal and os.path.exists(self._journal):
            with open(self._journal, "rb") as journal:
                journal.seek(self._taken)
                lines = [line for line in journal if line.endswith(b"\n")]
            self._taken += sum(map(len, lines))
            events += [(verb, name, found and tuple(found)) for verb, name, found in map(json.loads, lines)]
        return events

    def is_users(self, path: str) -> bool:
        return is_users(path) or bool(self._own and path.startswith(self._own))

    def hear(self, event: str, arguments: tuple[Any, ...], caller: FrameType | None) -> None:
        if getattr(self._thread, "busy", False) or _collecting == threading.get_ident():
            return
        self._thread.busy = True
        try:
            _HANDLERS[event](self, caller, *arguments)
        finally:
            self._thread.busy = False

    def _note(self, verb: Verb, name: str, found: Signature | None = None) -> None:
        if os.getpid() == self._process:
            self._events.append((verb, name, found))
        elif self._journal:
            with open(self._journal, "a") as journal:
                journal.write(json.dumps([verb, name, found]) + "\n")

    def _file(self, verb: Verb, name: Any, caller: FrameType | None, cwd: Any = None) -> None:
        if isinstance(name, int) or (path := os.fsdecode(name)).startswith(self._never) or "\0" in path:
            return
        folder = os.path.abspath(os.fsdecode(cwd or os.curdir))
        full = os.path.abspath(os.path.join(folder, path))
        if not self.is_users(full) or any(
            part in full for part in ("/__pycache__", ".dist-info", ".egg-info")
        ):
            return
        direct = not full.startswith(_SYSTEM) or self._is_users_frame(caller)
        while caller and not self._is_users_frame(caller):
            # Neither what a library reads as it is imported, nor our own search for installed libraries.
            if caller.f_code.co_name == "<module>" or caller.f_globals is vars(libraries):
                return
            caller = caller.f_back
        if direct:
            relative = folder == self.cwd and not os.path.isabs(path)
            self._note(verb, os.path.normpath(path) if relative else full, signature(full))

    def _is_users_frame(self, frame: FrameType | None) -> bool:
        return frame is not None and self.is_users(frame.f_code.co_filename)

    def _opened(self, caller: FrameType | None, path: Any, mode: Any, flags: int) -> None:
        writes = flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND)
        if isinstance(path, str) and path.endswith(".pyc") and "/__pycache__/" in path and not writes:
            with suppress(ValueError):
                if self.is_users(source := source_from_cache(path)):
                    # Python trusts bytecode if the source has its old size and second. This makes it compile.
                    compiled, written = signature(path), signature(source)
                    if compiled and written and compiled[3] <= written[3]:
                        raise FileNotFoundError(path)
                    path = source
        self._file("write" if writes else "update" if flags & os.O_RDWR else "read", path, caller)

    def _listed(self, caller: FrameType | None, path: Any) -> None:
        if not (caller and "importlib" in caller.f_globals.get("__name__", "")):
            self._file("list", path or os.curdir, caller)

    def _removed(self, caller: FrameType | None, path: Any, folder: int) -> None:
        if folder < 0:  # `shutil.rmtree` gives bare names within an open folder, not the working one
            self._file("write", path, caller)

    def _changed(self, caller: FrameType | None, *arguments: Any) -> None:
        for path in arguments:
            if isinstance(path, str | bytes | os.PathLike):
                self._file("write", path, caller)

    def _started(
        self, caller: FrameType | None, program: Any, words: Any = (), cwd: Any = None, *_: Any
    ) -> None:
        self._note("name", "subprocess")
        words = [words] if isinstance(words, str | bytes | os.PathLike) else words
        for word in map(os.fsdecode, filter(None, (program, *words))):
            for part in {word, word.partition("=")[2], *word.split()} - {""}:
                if os.path.isfile(os.path.join(os.fsdecode(cwd or ""), part)):
                    self._file("command", part, caller, cwd)

    def _imported(self, caller: FrameType | None, name: str, *_: Any) -> None:
        if self._is_users_frame(caller):
            self._note("import", name)

    def _executed(self, caller: FrameType | None, code: Any) -> None:
        if isinstance(code, CodeType) and code.co_filename != "<string>" and self.is_users(code.co_filename):
            queue: list[Any] = [code]
            for item in queue:
                if isinstance(item, CodeType):
                    queue += item.co_consts
                    for name in item.co_names:
                        self._note("name", name)
                elif isinstance(item, tuple | frozenset):
                    queue += item
                elif isinstance(item, str) and len(item) < 300:
                    self._note("text", item)

    def _looked_up(self, caller: FrameType | None, name: str | None) -> None:
        while caller and caller.f_globals.get("__name__") in _GO_BETWEENS:
            caller = caller.f_back
        if self._is_users_frame(caller):
            self._note("variable" if name else "environment", name or "")


_HANDLERS: dict[str, Any] = {
    "open": Listener._opened,
    "sqlite3.connect": lambda listener, caller, path: listener._file("update", path, caller),
    "ctypes.dlopen": lambda listener, caller, path: path and listener._file("read", path, caller),
    **dict.fromkeys(["os.listdir", "os.scandir"], Listener._listed),
    **dict.fromkeys(["os.rename", "os.mkdir", "os.truncate"], Listener._changed),
    "os.remove": Listener._removed,
    **dict.fromkeys(["subprocess.Popen", "os.system"], Listener._started),
    "import": Listener._imported,
    "exec": Listener._executed,
    "segbench.environ": Listener._looked_up,
}


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _HANDLERS and (listener := _listening):
            listener.hear(event, arguments, sys._getframe().f_back)

    def note_collection(phase: str, _: dict[str, int]) -> None:
        global _collecting
        _collecting = threading.get_ident() if phase == "start" else None

    sys.addaudithook(hook)
    gc.callbacks.append(note_collection)


class _Listed(str):
    """A variable's name that came from going through them all, as ``dict(os.environ)`` does."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class _TellingEnviron(os._Environ):
    def __getitem__(self, name: str) -> str:
        if _listening and isinstance(name, str) and not isinstance(name, _Listed):
            _listening.hear("segbench.environ", (name,), sys._getframe(1))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        if _listening:
            _listening.hear("segbench.environ", (None,), sys._getframe(1))
        return map(_Listed, super().__iter__())
