"""Listing folders as people have them, and naming files after cases."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from segbench.errors import InputError

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir"}
# What some file system refuses or drops, what would hide a file, and Windows's device names.
_UNSAFE = re.compile(
    r'(?i)[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).'
)
_LONGEST_NAME = 200
_DEEPEST = 3


def entries(folder: Path, wanted: Callable[[os.DirEntry[str]], bool] = bool) -> list[Path]:
    """What a folder holds, in natural order (2 before 10), without hidden files and the like of Thumbs.db."""
    try:
        names = [entry.name for entry in os.scandir(folder) if wanted(entry)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}.") from None
    kept = (name for name in names if not name.startswith(".") and name.lower() not in _CLUTTER)
    return [folder / name for name in sorted(kept, key=natural_key)]


def folders_in(folder: Path) -> list[Path]:
    """The subfolders."""
    return entries(folder, os.DirEntry.is_dir)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with one of these endings, in any letter case."""
    return [entry for entry in entries(folder) if entry.suffix.lower() in suffixes]


def walk(folder: Path, depth: int = _DEEPEST + 1) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names in it. Any named folder is searched, so this must be quick on large ones."""
    try:
        listed = list(os.scandir(folder))
    except OSError:  # Whichever layout needs the folder says so.
        return
    yield folder, [entry.name for entry in listed]
    for sub in folders_in(folder) if depth and any(entry.is_dir() for entry in listed) else ():
        yield from walk(sub, depth - 1)


def files_under(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """The files with one of these endings, up to four folders down."""
    for sub, names in walk(folder):
        if any(name.lower().endswith(tuple(suffixes)) for name in names):
            yield from files_in(sub, suffixes)


def nearest_folders(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    """The wanted folders that lie least deep: this one, or up to three levels down, as archives unpack."""
    level = [folder]
    for _ in range(_DEEPEST):
        if any(map(wanted, level)):
            break
        level = [sub for parent in level for sub in folders_in(parent)]
    return list(filter(wanted, level))


def root_with(folder: Path, *names: str) -> Path:
    """The nearest folder that holds a folder with one of these names."""
    found = nearest_folders(folder, lambda root: any((root / name).is_dir() for name in names))
    if not found:
        raise InputError(f"{folder}: has no folder called {' or '.join(names)}.")
    if len(found) > 1:
        first, second = (root.relative_to(folder) for root in found[:2])
        raise InputError(f"{folder}: both {first} and {second} hold {names[0]}. Give one as path=DIR.")
    return found[0]


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts the numbers within names by their value."""
    parts = re.split(r"([0-9]+)", normal(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def normal(name: str) -> str:
    """A name with its accents composed: macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name)


def file_name(name: str) -> str:
    """A group's or case's name as that of one file or folder, valid on any system. Most stay as they are."""
    safe = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", normal(name)) or "%"
    if len(safe.encode()) > _LONGEST_NAME:
        return f"{safe[:40]}-{sha256(safe.encode()).hexdigest()[:16]}"
    return safe


def original_name(name: str) -> str:
    """The name that `file_name` would turn into this one."""
    return unquote(name) if file_name(unquote(name)) == name else name
