"""Running on Dask. Each of its workers keeps sandboxes, so isolation is the same as on one machine."""

import shutil
import sys
import tempfile
import threading
import time
import uuid
import warnings
from collections import OrderedDict
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from segbench.errors import InputError
from segbench.plan.imports import PACKAGE
from segbench.provenance.digests import digest, file_digest
from segbench.provenance.machine import Libraries
from segbench.tasks.base import Support
from segbench.workers.backends import Listener
from segbench.workers.messages import Failure, Outcome, Recipe, Request, Source
from segbench.workers.sandbox import ClosedError, Limits, Sandbox

#: Values up to this size travel with each call; larger ones are sent to the cluster once.
INLINE_BYTES = 8_000_000
#: Larger files are not sent: workers must see them at the same path.
FILE_BYTES = 256_000_000
#: A cluster's sandboxes end after this long without a call, in case their run was killed.
IDLE_SECONDS = 30.0


class Cluster:
    """The back end for a scheduler's address or a ``distributed.Client``. Cases are read here and sent."""

    def __init__(self, scheduler: Any, limits: Limits, jobs: int | None) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "a cluster needs Dask: pip install '.[cluster]' in segbench's checkout."
            ) from None
        self._owned = not isinstance(scheduler, distributed.Client)
        try:
            self._client = (
                distributed.Client(scheduler, timeout=10, set_as_default=False) if self._owned else scheduler
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        self._limits, self._jobs, self._token = limits, jobs, uuid.uuid4().hex
        self._shared: OrderedDict[str, Any] = OrderedDict()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def slots(self) -> int:
        try:
            return self._jobs or max(1, sum(self._client.nthreads().values()))
        except (OSError, RuntimeError, AttributeError):
            raise self._lost() from None

    def call(self, slot: int, request: Request, on_event: Listener) -> list[Outcome]:
        from distributed import KilledWorker

        on_event("predict")
        recipe, support = request.recipe, request.support or ()
        with self._lock, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if recipe.key not in self._shared:
                files = _read_files(recipe.source)
                size = len(recipe.source.target) + sum(map(len, files.values()))
                self._share(recipe.key, (recipe.source, files), size)
            if request.support_key not in self._shared:
                self._share(request.support_key, support, sum(array.nbytes for array in support))
            parcels = [self._recent(key) for key in (recipe.key, request.support_key)]
            bare = replace(recipe, source=Source(recipe.source.kind, None))
            request = replace(request, recipe=bare, support=None)
            call = _Parcel((self._token, _version(), self._limits, request))
            future = self._client.submit(_serve, call, *parcels, key=f"segbench-{uuid.uuid4().hex}")
        # Not `result(timeout=...)`, which aborts the transfer of an answer that takes longer to arrive.
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        while not finished.wait(0.2):
            if self._closed.is_set():
                raise ClosedError
        try:
            answer = future.result()
        except KilledWorker:
            raise Failure(
                Outcome("crash", reason="every Dask worker that took this case died"), "predict"
            ) from None
        except (CancelledError, OSError):
            raise self._lost() from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def interrupt(self) -> None:
        self._closed.set()

    def close(self) -> None:
        self._shared.clear()
        with suppress(OSError, RuntimeError, AttributeError):
            self._client.run(_release, self._token, on_error="ignore")
        if self._owned:
            self._client.close()

    def _share(self, key: str, value: Any, size: int) -> None:
        # A task, unlike scattered data, is computed again if the worker that held it dies.
        parcel = _Parcel(value)
        self._shared[key] = parcel if size <= INLINE_BYTES else self._client.submit(_same, parcel, pure=False)
        while len(self._shared) > 64:
            self._shared.popitem(last=False)

    def _recent(self, key: str) -> Any:
        self._shared.move_to_end(key)
        return self._shared[key]

    def _lost(self) -> InputError:
        return InputError("the Dask scheduler went away. Run again to continue: finished cases are kept.")


class _Parcel:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _same(parcel: _Parcel) -> _Parcel:
    return parcel


def _read_files(source: Source) -> dict[str, bytes]:
    return {file: Path(file).read_bytes() for file in source.files if Path(file).stat().st_size <= FILE_BYTES}


@cache
def _version() -> str:
    """A digest of the part of segbench that runs on workers."""
    parts = ("methods", "runner", "tasks")
    return digest(sorted(file_digest(file) for part in parts for file in (PACKAGE / part).rglob("*.py")))


# What follows runs on Dask's workers.


@dataclass
class _Visit:
    """What one run keeps on one of Dask's workers."""

    folder: Path = field(default_factory=lambda: Path(tempfile.mkdtemp(prefix="segbench-")))
    sources: dict[str, Source] = field(default_factory=dict)
    idle: dict[tuple[Any, ...], list[Sandbox]] = field(default_factory=dict)
    busy: set[Sandbox] = field(default_factory=set)
    last_call: float = 0.0


_visits: dict[str, _Visit] = {}
_visits_lock = threading.RLock()


def _serve(call: _Parcel, code: _Parcel, support: _Parcel) -> list[Outcome] | Exception:
    from distributed import get_worker

    token, version, limits, request = call.value
    source, files = code.value
    recipe: Recipe = replace(request.recipe, source=source)
    with _visits_lock:
        if token not in _visits:
            _visits[token] = _Visit()
            threading.Thread(target=_release_when_idle, args=(token,), daemon=True).start()
        visit = _visits[token]
        visit.last_call = time.monotonic()
        if recipe.key not in visit.sources:
            if difference := _difference(version, recipe):
                return InputError(
                    f"Dask's worker {get_worker().address} {difference}. Install the same on both."
                )
            visit.sources[recipe.key] = _unpack(source, files, visit.folder)
        idle = visit.idle.setdefault(source.home, [])
        sandbox = idle.pop() if idle else Sandbox(limits, get_worker().state.nthreads)
        visit.busy.add(sandbox)
    arrays: Support = support.value
    try:
        return sandbox.call(
            replace(request, recipe=replace(recipe, source=visit.sources[recipe.key]), support=arrays)
        )
    except (Failure, ClosedError) as error:
        return error
    finally:
        with _visits_lock:
            visit.busy.remove(sandbox)
            visit.last_call = time.monotonic()
            idle.append(sandbox)
            if token not in _visits:
                sandbox.close()


def _difference(version: str, recipe: Recipe) -> str:
    """How this machine's software differs from what the cache key says, if it does."""
    if version != _version():
        return "has another version of segbench"
    installed = Libraries([*recipe.source.path, *sys.path])
    for name, wanted in recipe.libraries.items():
        found = installed.look_up(name)
        if not found or found[0] != wanted:
            return f"has {name} {found[0] if found else 'missing'}, but this machine has {wanted}"
    return ""


def _unpack(source: Source, files: dict[str, bytes], folder: Path) -> Source:
    """The source itself if this machine sees the user's files; else a copy of them under ``folder``."""
    if all(Path(file).is_file() and file_digest(Path(file)) == source.files[file] for file in source.files):
        return source

    def moved(path: str) -> str:
        return str(folder / Path(path).resolve().relative_to("/"))

    for file in source.files:
        copy = Path(moved(file))
        copy.parent.mkdir(parents=True, exist_ok=True)
        if copy.is_symlink() or copy.exists():
            continue
        if file in files:
            copy.write_bytes(files[file])
            copy.chmod(0o700)
        else:
            copy.symlink_to(file)
    target = moved(source.target) if source.kind in ("file", "program") else source.target
    digests = {moved(file): value for file, value in source.files.items()}
    return Source(source.kind, target, tuple(map(moved, source.path)), digests)


def _release_when_idle(token: str) -> None:
    while visit := _visits.get(token):
        with _visits_lock:
            if not visit.busy and time.monotonic() - visit.last_call > IDLE_SECONDS:
                _release(token)
        time.sleep(1)


def _release(token: str) -> None:
    with _visits_lock:
        if visit := _visits.pop(token, None):
            for sandbox in visit.busy:
                sandbox.interrupt()
            for idle in visit.idle.values():
                for sandbox in idle:
                    sandbox.close()
            shutil.rmtree(visit.folder, ignore_errors=True)
