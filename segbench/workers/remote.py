"""Running on Dask: the side of its workers. Each keeps a sandbox for each of its threads."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from segbench.errors import InputError
from segbench.provenance.digests import digest, file_digest
from segbench.provenance.libraries import PACKAGE, version
from segbench.provenance.reads import Place, Read
from segbench.workers.devices import Gpus, seeing, visible_gpus
from segbench.workers.messages import Answer, Source
from segbench.workers.sandbox import ClosedError, Limits, Sandbox

#: Sandboxes end after this long without a call, in case their run was killed.
IDLE_SECONDS = 30.0
#: The resource by which a worker says how many calls its GPUs take at once.
RESOURCE = "GPU"


class Parcel:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass
class _Visit:
    """What one run keeps on one of Dask's workers."""

    gpus: Gpus
    new_sandbox: Callable[[int], Sandbox]
    folder: Path = field(default_factory=lambda: Path(tempfile.mkdtemp(prefix="segbench-")))
    sources: dict[str, Source] = field(default_factory=dict)
    idle: list[Sandbox] = field(default_factory=list)
    busy: set[Sandbox] = field(default_factory=set)
    last_call: float = 0.0


_visits: dict[str, _Visit] = {}
_visits_lock = threading.RLock()


@cache
def software() -> str:
    """A digest of the part of segbench that runs on workers."""
    parts = ("methods", "imaging", "workers", "tasks", "provenance")
    return digest(sorted(file_digest(file) for part in parts for file in (PACKAGE / part).rglob("*.py")))


def serve(call: Parcel, code: Parcel, support: Parcel) -> tuple[str, Answer | Exception]:
    """This worker's address, and its answer to a request."""
    from distributed import get_worker

    token, wanted, limits, on_cpu, request = call.value
    source, digests, contents, libraries = code.value
    address, key = get_worker().address, request.recipe.key + request.recipe.origin
    with _visits_lock:
        if token not in _visits:
            _visits[token] = _begin_visit(get_worker().state, limits, on_cpu)
            threading.Thread(target=_release_when_idle, args=(token,), daemon=True).start()
        visit = _visits[token]
        visit.last_call = time.monotonic()
        if key not in visit.sources:
            if found := difference(wanted, libraries, source.place):
                return address, InputError(f"Dask's worker {address} {found}. Install the same on both.")
            visit.sources[key] = unpack(source, digests, contents, visit.folder)
        recipe = replace(request.recipe, source=visit.sources[key])
        visit.idle.sort(key=lambda sandbox: sandbox.occupancy.admits(recipe))
        sandbox = visit.idle.pop() if visit.idle else visit.new_sandbox(len(visit.busy))
        visit.busy.add(sandbox)
    try:
        request = replace(request, recipe=recipe, support=support.value)
        return address, visit.gpus.call(request, sandbox, lambda event: None)
    except ClosedError as error:
        return address, error
    finally:
        with _visits_lock:
            visit.busy.remove(sandbox)
            visit.last_call = time.monotonic()
            visit.idle.append(sandbox)
            if token not in _visits:
                sandbox.close()
                if not visit.busy:
                    visit.gpus.close()


def _begin_visit(state: Any, limits: Limits, on_cpu: bool) -> _Visit:
    gpus = [] if on_cpu else visible_gpus() or None
    if gpus and (count := int(state.total_resources.get(RESOURCE, 0))):
        gpus = [gpus[turn % len(gpus)] for turn in range(count)]
    # Dask's setting makes every large allocation slow, and so would change the methods' times.
    sandbox = partial(Sandbox, limits, state.nthreads, MALLOC_TRIM_THRESHOLD_=None)
    return _Visit(Gpus(gpus or (), sandbox), lambda turn: sandbox(**seeing(gpus, turn)))


def difference(wanted: str, libraries: list[Read], place: Place) -> str:
    """How this machine's software differs from that of the run, if it does."""
    if wanted != software():
        return "has another version of segbench"
    for read in libraries:
        if (found := version(read.name, place.path)) != read.fingerprint:
            return f"has {read.name} {found or 'missing'}, but this machine has {read.fingerprint}"
    return ""


def unpack(source: Source, digests: dict[str, str], contents: dict[str, bytes], folder: Path) -> Source:
    """The source itself if this machine sees the user's files; else a copy of them under ``folder``."""
    if all(Path(file).is_file() and file_digest(file) == wanted for file, wanted in digests.items()):
        return source

    def moved(path: str) -> str:
        return path and str(folder / Path(path).relative_to("/"))

    for file in digests:
        copy = Path(moved(file))
        copy.parent.mkdir(parents=True, exist_ok=True)
        if copy.is_symlink() or copy.exists():
            continue
        if file in contents:
            copy.write_bytes(contents[file])
            copy.chmod(0o700)
        else:
            copy.symlink_to(file)
    old = source.place
    place = Place(moved(old.file), moved(old.home), old.cwd, tuple(map(moved, old.path)))
    return replace(
        source, target=place.file or source.target, place=place, files=tuple(map(moved, source.files))
    )


def _release_when_idle(token: str) -> None:
    while visit := _visits.get(token):
        with _visits_lock:
            if not visit.busy and time.monotonic() - visit.last_call > IDLE_SECONDS:
                release(token)
        time.sleep(1)


def release(token: str) -> None:
    with _visits_lock:
        if visit := _visits.pop(token, None):
            visit.gpus.interrupt()
            if not visit.busy:
                visit.gpus.close()
            for sandbox in visit.busy:
                sandbox.interrupt()
            for sandbox in visit.idle:
                sandbox.close()
            shutil.rmtree(visit.folder, ignore_errors=True)
