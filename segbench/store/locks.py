"""Keeps a second writer out of a result folder. A lock dies with its process."""

import errno
import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from segbench.errors import InputError

NO_LOCKS = (
    "its file system does not support locks, without which two runs could damage the results. Choose a "
    "folder "
    "on a local disk and copy it afterwards, or have the share mounted with locking (on Lustre: flock)."
)
_FILES = {"store": ".lock", "report": ".report.lock"}


@contextmanager
def lock(folder: Path, part: Literal["store", "report"] = "store") -> Iterator[None]:
    """Create a result folder, and wait until this process alone writes its store, or its report."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but results need a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _FILES[part]).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(
                f"Another {'run' if part == 'store' else part} is using {folder}; waiting for it to finish.",
                file=sys.stderr,
            )
            fcntl.flock(file, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL):
                raise InputError(f"{folder}: {NO_LOCKS}") from None
            raise
        yield
