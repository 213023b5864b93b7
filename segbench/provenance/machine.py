"""Where results come from: the machine and the commit."""

import platform
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from segbench.provenance.digests import digest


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
        **settings,
    }


def _commit() -> str:
    """segbench's commit, if it runs from a checkout or was installed from one."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        with suppress(OSError):
            command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
            return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
    origin = metadata.distribution("segbench").read_text("direct_url.json") or ""
    return "".join(re.findall(r'"commit_id": "(\w{12})', origin))
