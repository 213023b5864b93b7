"""The process between the runner and a worker. It runs no method, so it can always clean up after one.

It starts the worker, watches its memory, and kills it with all its descendants when its own standard input
closes: on a timeout, at the end of a run, or because the runner was killed. It then prints one JSON object
that says how the worker ended.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from segbench.workers import resources

PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_POLL_SECONDS = 0.1
#: With less than this share of the memory free, a worker that holds much of it is killed.
_MEMORY_RESERVE = 0.06
# Import this very copy of segbench, whatever else is installed or lies in the working folder.
_START = (
    "import sys; sys.path.insert(0, {root!r}); import segbench; del sys.path[0]; "
    "from segbench.workers.{module} import main; main{arguments!r}"
)


def command(module: str, *arguments: object) -> list[str]:
    """The command that calls a module's ``main`` in a new interpreter."""
    root = str(Path(__file__).parents[2])
    return [sys.executable, "-P", "-c", _START.format(root=root, module=module, arguments=arguments)]


def main(channel: int, threads: int, memory: float, neighbours: int) -> None:
    """Have a worker serve the socket ``channel``. ``memory`` is its limit in bytes, or 0."""
    prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans of the worker come to us, whatever session they are in
    scratch = tempfile.mkdtemp(prefix="segbench-")
    # A new program, and not a fork: macOS denies its GPU to a process that was only forked.
    worker = os.posix_spawn(
        sys.executable,
        command("serving", channel, threads, scratch),
        os.environ | {"TMPDIR": scratch},
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, 2, 1)],
        setpgroup=0,
    )
    os.close(channel)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    runner, status, held = os.getppid(), None, 0
    try:
        while status is None and not held and os.getppid() == runner:
            if select.select([0], [], [], _POLL_SECONDS)[0]:
                break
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
    with contextlib.suppress(BrokenPipeError):
        os.write(1, json.dumps({"code": os.waitstatus_to_exitcode(status), "memory": held}).encode())


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _memory_in_excess(limit: float, neighbours: int) -> int:
    """What the worker and its children hold, if that is too much; else 0."""
    import psutil

    total, free = resources.memory()
    if free < _MEMORY_RESERVE * total:
        limit = min(limit or total, total / (2 * neighbours))
    family = psutil.Process().children(recursive=True) if limit else []
    # The resident size is quick to read, but counts a shared page once for each process that maps it.
    for exact in (False, True):
        held = 0
        for process in family:
            with contextlib.suppress(psutil.Error):
                info = process.memory_full_info() if exact else process.memory_info()
                held += getattr(info, "pss", getattr(info, "uss", info.rss))
        if held <= limit:
            return 0
    return held


def _kill_family(worker: int) -> None:
    import psutil

    killed: set[psutil.Process] = set()
    while family := set(psutil.Process().children(recursive=True)) - killed:
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        killed |= family
    with contextlib.suppress(OSError):  # where there is no subreaper, orphans are still in the worker's group
        os.killpg(worker, signal.SIGKILL)
