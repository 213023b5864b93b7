"""Where results come from: the machine, the libraries and the commit."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from segbench.provenance.digests import digest

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cores() -> int:
    """How many cores this process may use, by its affinity and by a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no quota reads "max"
        quota, period = map(int, CPU_QUOTA.read_text().split())
        return max(1, min(count, quota // period))
    return count


@cache
def machine(threads: int | None) -> str:
    """The processor, a digest of the host's name, and the cap on a method's threads."""
    processor = platform.machine()
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = model[1].strip()
    cap = "threads not capped" if threads is None else f"{threads} thread{'s' * (threads > 1)}"
    return f"{processor}, {platform.system()}, host {digest(platform.node())[:6]}, {cap}"


def describe_run(**settings: Any) -> dict[str, Any]:
    """The record of a run that the result folder keeps."""
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "segbench": metadata.version("segbench"),
        "commit": _commit(),
        "python": platform.python_version(),
        "cores": cores(),
        **settings,
    }


class Libraries:
    """The distributions installed on a search path, read once."""

    def __init__(self, path: Iterable[str]) -> None:
        self._path = list(path)
        self._found: dict[str, tuple[str, list[str]] | None] = {}
        self._providers: dict[str, set[str]] = {}
        # metadata.packages_distributions gives the same, but takes seconds in a large environment.
        for distribution in metadata.distributions(path=self._path):
            listing = distribution.read_text("RECORD") or ""
            if name := re.search(r"^([\w.]+)-[^/\n]*\.dist-info/", listing, re.MULTILINE):
                for module in set(re.findall(r"\n(\w+)[./]", "\n" + listing)):
                    self._providers.setdefault(module, set()).add(name[1])

    def versions(self, modules: Iterable[str]) -> dict[str, str]:
        """The versions of the distributions behind top-level ``modules``, and of all that those require."""
        versions: dict[str, str] = {}
        pending = [name for module in modules for name in self._providers.get(module, [module])]
        while pending:
            name = re.sub(r"[-_.]+", "-", pending.pop()).lower()
            if name not in versions and (found := self.look_up(name)):
                versions[name] = found[0]
                pending += found[1]
        return dict(sorted(versions.items()))

    def look_up(self, name: str) -> tuple[str, list[str]] | None:
        """A distribution's version, and the names of those that it always requires."""
        if name not in self._found:
            self._found[name] = None
            if distribution := next(iter(metadata.distributions(name=name, path=self._path)), None):
                fields = distribution.metadata
                required = [line for line in fields.get_all("Requires-Dist") or [] if "extra" not in line]
                self._found[name] = fields["Version"], [re.split(r"[^\w.-]", line)[0] for line in required]
        return self._found[name]


def _commit() -> str:
    """segbench's commit, if it runs from a checkout or was installed from one."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        with suppress(OSError):
            command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
            return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
    origin = metadata.distribution("segbench").read_text("direct_url.json") or ""
    return "".join(re.findall(r'"commit_id": "(\w{12})', origin))
