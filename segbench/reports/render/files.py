"""The files of a report: written when they change, and removed when they are no longer part of it."""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

import xxhash

from segbench.errors import InputError
from segbench.reports.render.latex import latex_parts, part_name
from segbench.reports.render.tables import Table

#: The folder of all pages but the front one, and of their styles, scripts and data.
PAGES = "pages"
_GENERATOR = b'<meta name="generator" content="segbench '
#: How to know these files for ours, even where a copy of the folder has lost its manifest.
_SIGNS = {
    "scores.csv": b"task,dataset,",
    "index.html": _GENERATOR,
    **{f"{PAGES}/{kind}.*.html": _GENERATOR for kind in ("dataset", "cases", "compare", "method")},
}


def check_free(folder: Path) -> None:
    """Refuse a folder in which a report would overwrite someone else's file."""
    for pattern, sign in _SIGNS.items():
        for path in folder.glob(pattern):
            if path.is_file() and sign not in _head(path):
                raise InputError(
                    f"{path} was not written by segbench, and the report would overwrite it. "
                    "Move it, or choose another folder."
                )


def front_page(folder: Path, kind: str) -> Path | None:
    """The front page of the report of this kind in a folder, if it holds one."""
    paths = folder / "index.html", folder / f"{kind}.html"
    return next((p for p in paths if p.is_file() and _GENERATOR + f'{kind}"'.encode() in _head(p)), None)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)


class Files:
    """A report being written. Reports of different ``kind`` can share a folder.

    The manifest ``.KIND.json`` holds each file's digest, and the key of what it was made from.
    ``front`` is ``index.html``, or ``KIND.html`` where the index is another kind of report's.
    """

    def __init__(self, folder: Path, kind: str = "report") -> None:
        check_free(folder)
        self.folder, self.kind, self._manifest = folder, kind, f".{kind}.json"
        index = folder / "index.html"
        self.front = f"{kind}.html" if index.is_file() and front_page(folder, kind) != index else index.name
        self._old: dict[str, tuple[str, str]] = {}
        self._new: dict[str, tuple[str, str]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            listed = json.loads((folder / self._manifest).read_bytes())
            self._old = {name: (digest, key) for name, (digest, key) in listed.items()}

    def write(self, name: str, content: str | bytes, key: str = "") -> None:
        data = content.encode(errors="replace") if isinstance(content, str) else content
        self._new[name] = xxhash.xxh3_64_hexdigest(data), key
        if self._digest(name) != self._new[name][0]:
            self._replace(name, data)

    def holds(self, name: str) -> bool:
        """Whether the file is there, and `finish` will leave it."""
        return name in self._new or (name not in self._old and (self.folder / name).is_file())

    def copy(self, other: "Files", *, without: Collection[str] = ()) -> None:
        """Write what ``other`` has written, but for the files whose stems are in ``without``."""
        for name in other._new:
            if name.rpartition(".")[0] not in without:
                self.write(name, (other.folder / name).read_bytes())

    def table(self, stem: str, table: Table) -> None:
        for suffix, text in (("md", table.markdown), ("csv", table.csv)):
            if suffix in table.formats:
                self.write(f"{stem}.{suffix}", text())
        for number, part in enumerate(latex_parts([table]) if "tex" in table.formats else (), 1):
            self.write(part_name(stem, number), part)

    def figure(self, stem: str, key: str, draw: Callable[[], Mapping[str, bytes]]) -> None:
        """Write a figure's files, unless those that are there were drawn from the same non-empty ``key``."""
        names = [f"{stem}.png", f"{stem}.pdf"]
        if key and all(self._old.get(name) == (self._digest(name), key) for name in names):
            self._new |= {name: self._old[name] for name in names}
        else:
            for suffix, content in draw().items():
                self.write(f"{stem}.{suffix}", content, key)

    def finish(self) -> None:
        """Remove the last report's other files, but for those that were edited since."""
        for name in self._old.keys() - self._new.keys():
            path = self.folder / name
            inside = path.resolve().is_relative_to(self.folder.resolve())
            if inside and self._digest(name) == self._old[name][0]:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
        self._replace(self._manifest, json.dumps(self._new, sort_keys=True, separators=(",", ":")).encode())

    def _digest(self, name: str) -> str:
        path = self.folder / name
        return xxhash.xxh3_64_hexdigest(path.read_bytes()) if path.is_file() else ""

    def _replace(self, name: str, data: bytes) -> None:
        """A reader sees the old file or the new one, never a part."""
        path = self.folder / name
        partial = path.with_name(f".{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            partial.write_bytes(data)
            partial.replace(path)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}.") from None
