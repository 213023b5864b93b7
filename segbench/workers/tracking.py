"""Turns what a user's code did into the reads on which its results depend."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from segbench.provenance.digests import Signature, signature
from segbench.provenance.imports import find_files
from segbench.provenance.libraries import PACKAGE, distributions_of, is_library
from segbench.provenance.reads import (
    Kind,
    Place,
    Read,
    builtin_reads,
    is_method_code,
    library_reads,
    variables_fingerprint,
)
from segbench.workers.hooks import Event, Listener
from segbench.workers.unseen import Guesser, is_script, scripts_in

#: Variables that say where a process runs, or that segbench sets, rather than what it computes.
_PLACEMENT = re.compile(
    r"PATH|HOME|USER|PWD|HOSTNAME|TMPDIR|TERM|COLUMNS|LINES|PYTHONHASHSEED|MPLBACKEND|LOKY_MAX_CPU_COUNT"
    r"|\w+_(NUM|OF|MAXIMUM)_THREADS|OPENCV_FOR_THREADS_NUM|CUDA_VISIBLE_DEVICES|NUMBA_CACHE_DIR|(SLURM|PBS)_\w+"
)
_CHANGED = "changed while it ran"
#: So many files that are read out of sight are looked at again after each call.
_MOST_WATCHED = 200


@dataclass
class _Use:
    """A file in one call: its signature when it was first touched, and what was done with it."""

    before: Signature | None
    read: bool = False
    written: bool = False
    updated: bool = False
    unseen: bool = False


class Tracker:
    """All that one worker has read so far, since it may keep any of it for a later call.

    ``own`` and ``scratch`` are as for `Listener`. A method that is not ``in_python`` is a program: the
    modules and folders that are read to start it are not its own.
    """

    def __init__(self, place: Place, *, own: str = "", scratch: str = "", in_python: bool = True) -> None:
        self._listener = Listener(own, scratch)
        self._place = replace(place, cwd=self._listener.cwd)
        self._guesser, self._in_python = Guesser(self._place), in_python
        self._environment = dict(os.environ)
        self._reads: dict[Read, None] = {}
        self._added: list[Event] = [("name", "numpy", None)]
        self._signatures: dict[str, Signature | None] = {}
        self._watched: dict[str, None] = {}
        self._settled: set[str] = set()
        self._modules: set[str] = set()
        self._expecting = False
        self._seen: set[tuple[str, str]] = set()
        self._add([place.read("python", "Python")] if in_python else [])

    def reads(self, start: int = 0) -> tuple[Read, ...]:
        """Those from ``start`` on, in a time that does not grow with the earlier ones."""
        return tuple(islice(reversed(self._reads), len(self._reads) - start))[::-1]

    def __len__(self) -> int:
        return len(self._reads)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record the block, whether or not it raises."""
        if len(self._modules) != len(sys.modules):
            self._modules = set(sys.modules)
        started = time.time_ns()
        try:
            with self._listener.listening():
                yield
        finally:
            self._collect(started)

    def expect(
        self, words: Iterable[str] = (), settings: Iterable[str] = (), files: Iterable[Path] = ()
    ) -> None:
        """Say what the coming call may use unseen: a pickle's words, settings' values, declared files."""
        self._expecting = True
        for word in words:
            self._added += [("name", word, None), ("text", word, None)]
        self._added += self._guesser.named(settings)
        self._added += [("unseen", str(file), signature(file)) for file in files]

    def search_in(self, path: tuple[str, ...]) -> None:
        """Say which folders the method imports from, once loading it has shown them."""
        self._place = replace(self._place, path=path)

    def _collect(self, started: int) -> None:
        events, self._added = [*self._added, *self._listener.take()], []
        events += self._guesser.guesses(events, self._environment)
        uses = {path: _Use(self._signatures[path], read=True, unseen=True) for path in self._watched}
        for verb, name, found in events:
            if verb in ("read", "write", "update", "command", "unseen"):
                use = uses.setdefault(name, _Use(found))
                use.read |= verb != "write"
                use.written |= verb == "write"
                use.updated |= verb == "update"
                use.unseen |= verb in ("command", "unseen")
                if verb == "command" and is_script(name) and self._is_new("scripts", os.path.dirname(name)):
                    events += [
                        ("unseen", str(file), signature(file)) for file in scripts_in(Path(name).parent)
                    ]
            elif self._is_new(verb, name):
                self._add(self._other(verb, name))
        if len(self._modules) != len(sys.modules):
            self._add_new_modules(uses)
        for path, use in uses.items():
            if path not in self._settled:
                self._add(self._file(path, use, started))
        self._expecting = False

    def _file(self, path: str, use: _Use, started: int) -> list[Read]:
        now, first = signature(self._full(path)), path not in self._signatures
        known, self._signatures[path] = self._signatures.get(path), now
        changed = now != use.before
        if use.unseen and len(self._watched) < _MOST_WATCHED:
            self._watched[path] = None
        # Native code's writes have no event. A file that changes in the call that first names it is its log.
        fresh = (changed and use.unseen) or bool(use.before and started <= use.before[3] <= time.time_ns())
        suspect = first or self._expecting or self._guesser.may_draw(path)
        natively = suspect and fresh and self._guesser.native and not is_script(path)
        if use.written or (use.updated and changed) or natively:
            kind: Kind = "cache" if use.before is None and use.read and not natively else "output"
            self._settled |= {path} if kind == "output" else set()
            return [self._place.read(kind, path)] if now or use.before else []
        if (not first and now == known) or (now and not os.path.isfile(self._full(path))):
            return []
        read = self._place.read("file", path)
        if self._full(path) == self._place.file:
            read = self._place.read("source", "")
        return [read._replace(fingerprint=_CHANGED) if changed else read]

    def _other(self, verb: str, name: str) -> list[Read]:
        if verb == "list" and self._in_python:
            return [self._place.read("folder", name)]
        if verb in ("variable", "prefix") and not _PLACEMENT.fullmatch(name):
            read = Read("variable" if verb == "variable" else "variables", name)
            return [read._replace(fingerprint=variables_fingerprint(read, self._environment))]
        top = name.partition(".")[0]
        if not self._in_python or top in sys.stdlib_module_names:
            return []
        if verb == "import" and top != "segbench" and not self._listener.is_users(_file_of(top)):
            return [self._place.read("module", top)]
        # A module that was imported before the method was shows only by its name in the code.
        if verb == "name" and name in self._modules and (file := _file_of(name)):
            return (
                builtin_reads(name) if is_method_code(Path(file)) else library_reads([file], self._place.path)
            )
        return []

    def _add_new_modules(self, uses: dict[str, _Use]) -> None:
        """A module on the search path counts by its name, so that it may move. Any other is a file."""
        new, self._modules = sorted(sys.modules.keys() - self._modules), set(sys.modules)
        libraries = []
        for name, file in ((name, _file_of(name)) for name in new if self._in_python):
            top = name.partition(".")[0]
            if not os.path.isabs(file) or top in sys.stdlib_module_names or file == self._place.file:
                continue
            if top == "segbench":
                if is_method_code(Path(file)):
                    self._add([self._place.read("segbench", os.path.relpath(file, PACKAGE))])
            elif not self._listener.is_users(file) and (name != top or distributions_of(file)):
                libraries += (
                    [file] if name.count(".") < 2 and self._is_new("library", os.path.dirname(file)) else []
                )
            else:
                unchanged = uses.setdefault(file, _Use(signature(file), read=True)).before == signature(file)
                if (
                    unchanged
                    and not is_library(file)
                    and find_files(name, self._place.path)[-1:] == [Path(file)]
                ):
                    self._add([self._place.read("module", name)])
                    self._settled.add(file)
        self._add(library_reads(libraries, self._place.path))

    def _is_new(self, verb: str, name: str) -> bool:
        new = (verb, name) not in self._seen
        self._seen.add((verb, name))
        return new

    def _full(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._place.cwd, path))

    def _add(self, reads: Iterable[Read]) -> None:
        self._reads.update(dict.fromkeys(reads))


def _file_of(module: str) -> str:
    """Not by ``getattr``, which makes a lazy module load."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else "<frozen or absent>"
