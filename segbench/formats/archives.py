"""Unpacking zip and tar archives that nobody vouches for."""

import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from segbench.errors import InputError
from segbench.formats.files import reading, writing

#: Of an archive, and of what it holds. The largest real set, Sintel, is a download of 5.6 GB.
MAX_BYTES = 50 * 10**9
MAX_ENTRIES = 500_000
#: Beyond `_ANY_ARCHIVE_MAY_HOLD` bytes, the content may be at most this many times the archive's size.
MAX_GROWTH = 50
_ANY_ARCHIVE_MAY_HOLD = 500 * 10**6


@dataclass(frozen=True)
class _Entry:
    name: str
    size: int
    is_folder: bool
    is_special: bool
    open: Callable[[], Any]


def unpack(archive: Path, folder: Path, advance: Callable[[int], Any] = int) -> None:
    """Write an archive's files under ``folder``, and call ``advance`` with the size of each.

    Links, devices and names that lead out of the folder are refused. After a refusal some files may remain.
    """
    with reading(archive, "a zip or tar archive"), closing(_entries(archive)) as entries:
        limit = min(MAX_BYTES, max(_ANY_ARCHIVE_MAY_HOLD, MAX_GROWTH * archive.stat().st_size))
        total = 0
        for count, entry in enumerate(entries, 1):
            total += entry.size
            if total > limit or count > MAX_ENTRIES:
                raise InputError(f"{archive}: holds more than {limit:,} bytes or {MAX_ENTRIES:,} entries.")
            name = PureWindowsPath(entry.name)  # which takes both kinds of slash as separators
            if name.anchor or ".." in name.parts:
                raise InputError(f"{archive}: {entry.name!r} would lie outside the dataset's folder.")
            if entry.is_special:
                raise InputError(f"{archive}: {entry.name!r} is a link or a device, which no dataset needs.")
            if not entry.is_folder and "__MACOSX" not in name.parts:
                with (
                    entry.open() as stream,
                    writing(folder.joinpath(*name.parts)) as file,
                    file.open("wb") as copy,
                ):
                    shutil.copyfileobj(stream, copy)
                advance(entry.size)


def _entries(archive: Path) -> Generator[_Entry, None, None]:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                special = not (member.isfile() or member.isdir())
                yield _Entry(
                    member.name, member.size, member.isdir(), special, partial(tar.extractfile, member)
                )
            tar.fileobj.read(1 << 20)  # past the padding, where a compressed stream has its CRC
        return
    if not zipfile.is_zipfile(archive):
        raise InputError(f"{archive}: not a whole zip or tar archive. It may be cut short, or be a web page.")
    with zipfile.ZipFile(archive) as zipped:
        for item in zipped.infolist():
            is_folder, is_link = item.filename.endswith(("/", "\\")), stat.S_ISLNK(item.external_attr >> 16)
            yield _Entry(item.filename, item.file_size, is_folder, is_link, partial(zipped.open, item))
