"""The process between the runner and a worker. It runs no method, so it can always clean up after one.

It forks the worker, drains its output, watches its memory, and kills it with all its descendants when
its own standard input closes: on a timeout, at the end of a run, or because the runner was killed.
It then prints one JSON object that says how the worker ended.
"""

import contextlib
import ctypes
import faulthandler
import json
import os
import select
import shutil
import signal
import sys
import tempfile
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import psutil

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_POLL_SECONDS = 0.1
_OUTPUT_KEPT = 8000
#: With less than this share of the machine's memory free, a worker that holds much of it is killed.
_MEMORY_RESERVE = 0.06


def main(channel: int, threads: int, memory: float, neighbours: int) -> None:
    """Serve requests on the socket ``channel``. ``memory`` is the worker's limit in bytes, or 0."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans of the worker come to us, whatever session they are in
    scratch = tempfile.mkdtemp(prefix="segbench-")
    output, sink = os.pipe()
    worker = os.fork()
    if worker == 0:
        os.close(output)
        _work(channel, sink, threads, scratch)
    os.close(channel)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    runner, tail, status, held = os.getppid(), b"", None, 0
    try:
        while status is None and not held and os.getppid() == runner:
            ready = select.select([0, output], [], [], _POLL_SECONDS)[0]
            if 0 in ready:
                break
            if ready:
                tail = (tail + os.read(output, 1 << 16))[-_OUTPUT_KEPT:]
            ended, code = os.waitpid(-1, os.WNOHANG)
            status = code if ended == worker else None
            held = _memory_in_excess(memory, neighbours)
    finally:
        _kill_family(worker)
        shutil.rmtree(scratch, ignore_errors=True)
    status = os.waitpid(worker, 0)[1] if status is None else status
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    if select.select([output], [], [], 0)[0]:
        tail = (tail + os.read(output, 1 << 16))[-_OUTPUT_KEPT:]
    report = {
        "code": os.waitstatus_to_exitcode(status),
        "output": tail.decode(errors="replace"),
        "memory": held,
    }
    with contextlib.suppress(BrokenPipeError):
        os.write(1, json.dumps(report).encode())


def _work(channel: int, sink: int, threads: int, scratch: str) -> NoReturn:
    try:
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(OSError):  # if the kernel must kill something, let it be us
            Path("/proc/self/oom_score_adj").write_text("1000")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        os.set_inheritable(channel, False)
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        faulthandler.enable()
        _serve(Connection(channel), threads)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _serve(connection: Connection, threads: int) -> None:
    from segbench.workers.loading import distrust_bytecode, distrust_numba_cache
    from segbench.workers.messages import Failure, Recipe, Request
    from segbench.workers.worker import Worker

    process = os.getpid()

    def send(message: object) -> None:
        if os.getpid() == process:  # and not a child that the method forked
            connection.send(message)

    distrust_bytecode()
    worker = Worker(threads, send)
    recipes: dict[str, Recipe] = {}
    while os.getpid() == process:
        request = connection.recv()
        if isinstance(request, Request):  # only a recipe's first request brings its source
            if request.recipe.key not in recipes:
                distrust_numba_cache(request.recipe.source)
            request = replace(request, recipe=recipes.setdefault(request.recipe.key, request.recipe))
        try:
            send(worker.handle(request))
        except Failure as failure:
            send(failure)


def _memory_in_excess(limit: float, neighbours: int) -> int:
    """What the worker and its children hold, if that is too much; else 0."""
    system = psutil.virtual_memory()
    if system.available < _MEMORY_RESERVE * system.total:
        limit = min(limit or system.total, system.total / (2 * neighbours))
    held = 0
    for process in psutil.Process().children(recursive=True) if limit else []:
        with contextlib.suppress(psutil.Error):
            held += process.memory_info().rss
    return held if held > limit else 0


def _kill_family(worker: int) -> None:
    killed: set[psutil.Process] = set()
    while family := set(psutil.Process().children(recursive=True)) - killed:
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        killed |= family
    with contextlib.suppress(OSError):  # where there is no subreaper, orphans are still in the worker's group
        os.killpg(worker, signal.SIGKILL)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)
