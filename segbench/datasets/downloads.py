"""Getting a dataset's files into a folder. Nothing else in segbench touches the network.

All work is done in a hidden folder, whose content moves into place only once every check has passed.
"""

import fcntl
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

from segbench.datasets.sources import RemoteFile, Source
from segbench.errors import InputError
from segbench.formats.archives import MAX_BYTES, unpack
from segbench.formats.files import reading, writing
from segbench.formats.folders import entries

#: Lists what was unpacked, so that a later fetch can tell whether it is all still there.
RECEIPT = ".fetched.json"
_SILENCE_SECONDS = 60
_CHUNK_BYTES = 1 << 18


def lacking_files(source: Source, folder: Path) -> list[str]:
    """The source's files that must be got for the folder to be complete."""
    if not source.holds:
        return [
            name
            for name, remote in source.files.items()
            if not ((folder / name).is_file() and remote.checksum_of(folder / name) == remote.checksum)
        ]
    if (folder / RECEIPT).is_file():
        with reading(folder / RECEIPT, "a list of files") as file:
            receipt = json.loads(file.read_bytes())
            if receipt["from"] == list(source.files):
                sizes = receipt["sizes"].items()
                whole = all(
                    (folder / n).is_file() and (folder / n).stat().st_size == size for n, size in sizes
                )
                return [] if whole else list(source.files)
    if folder.exists() and entries(folder):
        raise InputError(f"{folder}: holds other files. Give a new or empty folder to unpack into.")
    return list(source.files)


def install(source: Source, names: list[str], folder: Path, archive: Path | None) -> None:
    """Get these files, from the source's address or from ``archive``, check them and put them in place."""
    with _workshop(folder) as workshop:
        ready = workshop / "ready"
        ready.mkdir()
        for name in names:
            remote = source.files[name]
            if archive is None:
                file, origin = workshop / name, f"{source.url.rstrip('/')}/{name}"
                _download(origin, file, remote)
            else:
                file = archive / name if archive.is_dir() else archive
                origin = str(file)
            try:
                _verify(file, remote)
                if source.holds:
                    _unpack(file, ready / remote.into)
                else:
                    shutil.copyfile(file, ready / name)
            except InputError as error:
                raise InputError(str(error).replace(str(file), origin)) from None
            (workshop / name).unlink(missing_ok=True)
        if source.holds:
            _finish_unpacking(source, ready, str(archive or source.url))
        _move(ready, folder)


@contextmanager
def _workshop(folder: Path) -> Iterator[Path]:
    """An empty hidden folder on the same disk. What a killed fetch left in it is cleared."""
    workshop = folder / ".fetching" if folder.is_dir() else folder.with_name(f".{folder.name}.fetching")
    with writing(workshop):
        workshop.mkdir(exist_ok=True)
    handle = os.open(workshop, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another fetch is writing to it.") from None
        except OSError:
            pass  # Some network file systems have no locks.
        try:
            with suppress(FileNotFoundError):
                shutil.rmtree(workshop / "work")
            (workshop / "work").mkdir()
            yield workshop / "work"
        finally:
            shutil.rmtree(workshop)
    finally:
        os.close(handle)


def _download(url: str, file: Path, remote: RemoteFile) -> None:
    import requests

    # With a checksum only one size can be right. Without, the publisher may have packed the files anew.
    limit = remote.bytes if remote.checksum and remote.bytes else MAX_BYTES
    room = shutil.disk_usage(file.parent).free
    try:
        with requests.get(
            url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=_SILENCE_SECONDS
        ) as response:
            response.raise_for_status()
            announced = int(response.headers.get("Content-Length", 0))
            if room < announced <= limit:
                raise ValueError(f"it has {announced:,} bytes, and the disk has room for {room:,}")
            with file.open("wb") as stream, _bar(file.name, announced or remote.bytes) as bar:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    if max(announced, stream.tell() + len(chunk)) > limit:
                        raise ValueError(f"it is larger than {limit:,} bytes, so it is not the right file")
                    bar.update(stream.write(chunk))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot fetch {url}: {error}\nTry again, give a mirror with --url, or download it yourself and "
            "give it with --archive."
        ) from error


def _verify(file: Path, remote: RemoteFile) -> None:
    with reading(file, "a download"):
        found = remote.checksum_of(file)
    if found != remote.checksum:
        raise InputError(
            f"{file}: is not the published file. Its checksum is {found}, not {remote.checksum}. "
            "If you trust it, unpack it yourself and give the dataset path=DIR."
        )


def _unpack(archive: Path, folder: Path) -> None:
    with _bar(f"unpacking {archive.name}", 0) as bar:
        unpack(archive, folder, bar.update)


def _finish_unpacking(source: Source, ready: Path, origin: str) -> None:
    for archive in [file for name in source.inner for file in ready.rglob(name)]:
        _unpack(archive, archive.parent)
        archive.unlink()
    for pattern in source.holds:
        if not any(ready.rglob(pattern)):
            raise InputError(f"{origin}: holds no {pattern}, so it is not this dataset.")
    (ready / RECEIPT).unlink(missing_ok=True)
    sizes = {str(file.relative_to(ready)): file.stat().st_size for file in ready.rglob("*") if file.is_file()}
    (ready / RECEIPT).write_text(json.dumps({"from": list(source.files), "sizes": sizes}))


def _move(ready: Path, place: Path) -> None:
    """In one step where the place is new. Otherwise entry by entry, keeping whatever else is there."""
    if ready.is_dir() and place.is_dir():
        for entry in sorted(ready.iterdir(), key=lambda entry: entry.name != RECEIPT):
            _move(entry, place / entry.name)
    else:
        ready.replace(place)


def _bar(title: str, total: int) -> tqdm:
    """Off a terminal, it is redrawn every 15 s."""
    pause = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 15
    return tqdm(
        desc=title, total=total or None, unit="B", unit_scale=True, mininterval=pause, maxinterval=pause
    )
