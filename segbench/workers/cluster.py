"""Running on Dask: the side of the machine that reads the cases and stores the results."""

import re
import threading
import uuid
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from segbench.errors import InputError
from segbench.provenance.digests import file_digest
from segbench.provenance.imports import follow_imports
from segbench.provenance.libraries import is_users
from segbench.provenance.reads import Read, builtin_reads
from segbench.store.records import Outcome
from segbench.workers.backends import OnEvent
from segbench.workers.devices import GpuUsers
from segbench.workers.messages import Answer, Recipe, Request, Source
from segbench.workers.remote import RESOURCE, Parcel, release, serve, software
from segbench.workers.sandbox import ClosedError, Limits

#: Values up to this size travel with each call; larger ones are sent to the cluster once.
INLINE_BYTES = 8_000_000
#: Larger files are not sent: workers must see them at the same path.
FILE_BYTES = 256_000_000
#: So many calls wait at the scheduler, beyond four for each thread. An adaptive cluster grows by what waits.
BACKLOG = 32


class Cluster:
    """The back end for a scheduler's address or a ``distributed.Client``. Cases are read here and sent."""

    sticky = False

    def __init__(self, scheduler: Any, limits: Limits, jobs: int | None, on_cpu: bool = False) -> None:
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
        self._threads, self._order = 0, count()
        self._on_cpu, self._has_gpus = on_cpu, False
        self._known: set[str] = set()
        self._users = GpuUsers()
        self._reads: dict[str, dict[Read, None]] = {}

    def slots(self) -> int:
        try:
            threads = self._client.nthreads()
            if threads.keys() - self._known:
                workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
                self._has_gpus |= any(worker["resources"].get(RESOURCE, 0) >= 1 for worker in workers)
            self._threads, self._known = sum(threads.values()), set(threads)
        except (OSError, RuntimeError, AttributeError):
            raise self._lost() from None
        return self._jobs or BACKLOG + 4 * self._threads

    def call(self, slot: int, request: Request, on_event: OnEvent) -> Answer:
        from distributed import KilledWorker

        recipe, support = request.recipe, request.support or ()
        with self._lock, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if recipe.key + recipe.origin not in self._shared:
                belongings = _belongings(recipe)
                size = len(recipe.source.target) + sum(map(len, belongings[2].values()))
                self._share(recipe.key + recipe.origin, belongings, size)
            if request.support_key not in self._shared:
                self._share(request.support_key, support, sum(array.nbytes for array in support))
            parcels = [self._recent(key) for key in (recipe.key + recipe.origin, request.support_key)]
            bare = replace(recipe, source=Source(recipe.source.kind, None), reads=())
            request = replace(request, recipe=bare, support=None)
            call = Parcel((self._token, software(), self._limits, self._on_cpu, request))
            needs_gpu = self._has_gpus and not self._on_cpu and recipe in self._users
            future = self._client.submit(
                serve,
                call,
                *parcels,
                key=f"segbench-{uuid.uuid4().hex}",
                priority=-next(self._order),
                resources={RESOURCE: 1} if needs_gpu else None,
            )
        # Not `result(timeout=...)`, which aborts the transfer of an answer that takes longer to arrive.
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        while not finished.is_set():
            on_event("predict" if self._threads else "wait")
            if not finished.wait(0.2) and self._closed.is_set():
                raise ClosedError
        try:
            address, answer = future.result()
        except KilledWorker:
            return Answer([Outcome("crash", reason="every Dask worker that took this case died")], "predict")
        except (CancelledError, OSError):
            raise self._lost() from None
        if isinstance(answer, Exception):
            raise answer
        self._users.note(recipe, answer)
        return (
            replace(answer, reads=self._verified(recipe, answer.reads, address)) if answer.reads else answer
        )

    def _verified(self, recipe: Recipe, reads: Sequence[Read], address: str) -> tuple[Read, ...]:
        """A score stands for this machine's files, so the worker must have read the very same."""
        place, known = recipe.source.place, self._reads.setdefault(recipe.key + recipe.origin, {})
        # What libraries keep in the home folder of each machine is not the user's.
        kept = [
            read
            for read in reads
            if not re.search(r"/\.(cache|config)/", read.name) or not any(place.changes([read]))
        ]
        with self._lock:
            known |= {read: None for read in kept if read.kind in ("output", "cache")}
            written = list(known)
        for _, read in place.changes([*written, *kept]):
            sent = (
                " To have a file sent, name it in depends= and open it beside the method."
                if read.kind == "file"
                else ""
            )
            raise InputError(
                f"{recipe.name}: {place.title(read)} on Dask's worker {address} is not as on this machine. "
                f"Make it the same on both.{sent}"
            )
        return tuple(kept)

    def interrupt(self) -> None:
        self._closed.set()

    def close(self) -> None:
        self._shared.clear()
        with suppress(OSError, RuntimeError, AttributeError):
            self._client.run(release, self._token, on_error="ignore")
        if self._owned:
            self._client.close()

    def _share(self, key: str, value: Any, size: int) -> None:
        # A task, unlike scattered data, is computed again if the worker that held it dies.
        parcel = Parcel(value)
        self._shared[key] = parcel if size <= INLINE_BYTES else self._client.submit(_same, parcel, pure=False)
        while len(self._shared) > 64:
            self._shared.popitem(last=False)

    def _recent(self, key: str) -> Any:
        self._shared.move_to_end(key)
        return self._shared[key]

    def _lost(self) -> InputError:
        return InputError("the Dask scheduler went away. Run again to continue: finished cases are kept.")


def _same(parcel: Parcel) -> Parcel:
    return parcel


def _belongings(recipe: Recipe) -> tuple[Source, dict[str, str], dict[str, bytes], list[Read]]:
    """A recipe's source; the digests of its files, and the contents of those that are sent; its libraries."""
    source = recipe.source
    reads = builtin_reads(source.target) if source.kind == "builtin" else recipe.reads
    files = follow_imports(map(Path, source.files), source.place.path, lambda file: is_users(str(file)))[0]
    contents = {str(file): file.read_bytes() for file in files if file.stat().st_size <= FILE_BYTES}
    digests = {str(file): file_digest(file) for file in files}
    return source, digests, contents, [read for read in reads if read.kind == "library"]
