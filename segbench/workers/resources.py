"""The cores and the memory that this process may use, within a container's or a batch job's limits."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
#: The files of a cgroup's limit and use, in version 2 and in version 1.
_MEMORY_FILES = (("memory.max", "memory.current"), ("memory.limit_in_bytes", "memory.usage_in_bytes"))


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _cgroups("cpu"):
        with suppress(OSError, ValueError):  # no quota reads "max"
            quota, period = map(int, (group / "cpu.max").read_text().split())
            count = max(1, min(count, quota // period))
    return count


def memory() -> tuple[int, int]:
    """The bytes in all and the bytes still free, of the machine or of the cgroup with the least left."""
    import psutil

    system = psutil.virtual_memory()
    found = [(system.total, system.available)]
    for group in _cgroups("memory"):
        for files in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit, used = (int((group / name).read_text()) for name in files)
                if limit < system.total:  # the kernel drops cached files before it kills
                    stat = (group / "memory.stat").read_text()
                    sizes = dict(re.findall(r"^(?:total_)?((?:in)?active_file) (\d+)", stat, re.MULTILINE))
                    found.append((limit, limit - used + sum(map(int, sizes.values()))))
    return min(found, key=lambda pair: pair[1])


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (CGROUPS / controllers / part for part in (own, *own.parents))
