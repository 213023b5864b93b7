"""A place for compiled code where numba would find none, and so refuse to compile."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def give_numba_a_folder() -> None:
    """With a read-only installation and no writable home, cache in a temporary folder of this user's own."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    usual = Path(__file__).with_name("__pycache__"), Path(home)
    if os.environ.get("NUMBA_CACHE_DIR") or any(map(_can_write, usual)):
        return
    folder = Path(tempfile.gettempdir(), f"segbench-numba-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    # The cache holds code, so nobody else may have written it.
    private = folder.lstat().st_uid == os.getuid() and not folder.lstat().st_mode & 0o077
    os.environ["NUMBA_CACHE_DIR"] = str(folder) if private else tempfile.mkdtemp(prefix="segbench-numba-")
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def _can_write(folder: Path) -> bool:
    """Whether it can be written, or made."""
    existing = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder.is_absolute() and existing.is_dir() and os.access(existing, os.W_OK)
