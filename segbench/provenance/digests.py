"""Digests of content."""

import os
import time
from functools import lru_cache
from typing import Any

import numpy as np
import xxhash

#: Inode, size and both dates. The date of the last change cannot be set back, so no edit keeps all four.
Signature = tuple[int, int, int, int]
#: File systems round dates by up to this, so a second edit within it may keep the signature.
_COARSEST_DATE_NS = 2_000_000_000


def digest(*parts: Any) -> str:
    """A 64-bit digest of arrays, bytes and values with a stable ``repr``."""
    state = xxhash.xxh3_64()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            state.update(part if isinstance(part, bytes) else ascii(part).encode())
        state.update(b"\0")
    return state.hexdigest()


def signature(path: str | os.PathLike[str]) -> Signature | None:
    """What changes whenever a file does; None if there is no such file."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def file_digest(path: str | os.PathLike[str]) -> str:
    """The digest of a file's content. A process reads an unchanged file once."""
    found = signature(path)
    settled = found is not None and time.time_ns() - found[3] > _COARSEST_DATE_NS
    return (_read_digest if settled else _read_digest.__wrapped__)(os.fspath(path), found)


@lru_cache(maxsize=100_000)
def _read_digest(path: str, _: Signature | None) -> str:
    state = xxhash.xxh3_64()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()
