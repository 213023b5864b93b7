"""The main loop of a worker's process."""

import contextlib
import ctypes
import faulthandler
import os
import signal
import sys
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from segbench.provenance.imports import follow_imports
from segbench.provenance.libraries import is_users
from segbench.workers.guard import PR_SET_PDEATHSIG, prctl
from segbench.workers.messages import WARMED_UP, Recipe, Request, Source
from segbench.workers.worker import Worker


def main(channel: int, threads: int, scratch: str) -> None:
    """Answer the requests that come over the socket ``channel``."""
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with contextlib.suppress(OSError):  # if the kernel must kill something, let it be us
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.set_inheritable(channel, False)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    faulthandler.enable()
    connection, process, libc = Connection(channel), os.getpid(), ctypes.CDLL(None)

    def flush() -> None:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush(), sys.stderr.flush(), libc.fflush(None)

    def send(message: object) -> None:
        if message == "repeat":
            flush()
            os.write(1, WARMED_UP)
        elif os.getpid() == process:  # and not a child that the method forked
            connection.send(message)

    worker = Worker(threads, send, scratch)
    recipes: dict[str, Recipe] = {}
    try:
        while os.getpid() == process:
            request = connection.recv()
            if isinstance(request, Request):  # only a recipe's first request brings its source
                if not recipes:
                    _distrust_numba_cache(request.recipe.source, scratch)
                request = replace(request, recipe=recipes.setdefault(request.recipe.key, request.recipe))
            answer = worker.handle(request)
            flush()
            send(answer)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _distrust_numba_cache(source: Source, scratch: str) -> None:
    """Compile afresh if a cached kernel may use another file, whose edits numba would not notice."""
    start = [Path(file) for file in source.files if file.endswith(".py") and Path(file).is_file()]
    home = source.place.home
    code, _ = follow_imports(
        start[:200], source.place.path, lambda file: file.is_relative_to(home) and is_users(str(file)), 200
    )
    if len(code) > 1 and any(b"cache=True" in file.read_bytes() for file in code):
        os.environ["NUMBA_CACHE_DIR"] = scratch
