"""What a method read, and whether it is still the same."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from segbench.provenance.digests import digest, file_digest, signature
from segbench.provenance.imports import find_files, follow_imports
from segbench.provenance.libraries import PACKAGE, distributions_of, is_library, version, versions

#: ``source`` is the method's own file, and ``segbench`` one of this package's. ``variables`` are all whose
#: names begin alike. An ``output`` is a file that the method wrote, and a ``cache`` one that it made once and
#: then read.
Kind = Literal[
    "source", "module", "segbench", "file", "folder", "variable", "variables", "library", "python",
    "output", "cache",
]  # fmt: skip
#: The kinds that can be checked without the shell and the installation of the run.
ON_DISK = ("source", "module", "segbench", "file", "folder", "cache")
STORE_NAME = "results.sqlite"
_CLUTTER = {"__pycache__", ".git", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db"}
_INSTALLED = "installed"


class Read(NamedTuple):
    """Something that a method used, and its fingerprint, which is empty if it was absent.

    A file that was opened by its full path may have been found from the method's own folder or from the
    working folder, so ``beside`` and ``within`` say where it lay from those.
    """

    kind: Kind
    name: str
    fingerprint: str = ""
    beside: str = ""
    within: str = ""


@dataclass(frozen=True)
class Place:
    """Where a method runs: its ``file`` if it has one, its ``home`` folder, the working folder, and the
    folders that it imports from before the installed libraries."""

    file: str = ""
    home: str = ""
    cwd: str = ""
    path: tuple[str, ...] = ()

    def read(self, kind: Kind, name: str) -> Read:
        """The thing with this name as it is now."""
        read = Read(kind, name)
        if kind == "output":
            return Read(kind, self.full(read), within=os.path.relpath(self.full(read), self.cwd))
        if kind == "cache":
            read = Read(kind, name := self.full(read))
        if kind in ("file", "folder", "cache") and os.path.isabs(name):
            within = os.path.relpath(name, self.cwd) if Path(name).is_relative_to(self.cwd) else ""
            read = read._replace(beside=os.path.relpath(name, self.home), within=within)
        return read._replace(fingerprint=self._fingerprint(read, [Path(self.cwd, name)]))

    def changes(
        self, reads: Sequence[Read], writes: Collection[Read] = (), *, on_disk: bool = False
    ) -> Iterator[tuple[int, Read]]:
        """Those of a version's reads that would now give something else, each with its position.

        ``writes`` are the outputs and caches of all methods. With ``on_disk``, only files that
        are at hand are checked, so that results can be looked at from another shell or machine.
        """
        outputs, made = (
            {r.name for r in (*writes, *reads) if r.kind == kind} for kind in ("output", "cache")
        )
        written = {read.name for read in reads if read.kind == "output"}
        relative = {read.within for read in reads if read.kind == "output"}
        caches = {read.name: read.fingerprint for read in reads if read.kind == "cache"}
        for read in reads if caches else ():  # a cache that does not stay as it was made is an output
            path = self.full(read) if read.kind in ("file", "cache") else ""
            if path in caches and (path in outputs or read.fingerprint not in ("", caches[path])):
                written.add(path)
        ignored = {os.path.basename(path) for path in outputs | made}
        for position, read in enumerate(reads):
            path = self.full(read) if read.kind in ("file", "cache", "output") else ""
            if (
                path in written
                or (read.kind == "file" and read.name in relative)
                or (on_disk and read.kind not in ON_DISK)
            ):
                continue
            then, now = read.fingerprint, self._fingerprint(read, self._locations(read))
            if read.kind == "folder":
                then, now = ("/".join(n for n in text.split("/") if n not in ignored) for text in (then, now))
            excused = (on_disk and now in ("", _INSTALLED)) or (path in made and "" in (then, now))
            if now != then and not excused:
                yield position, read

    def title(self, read: Read) -> str:
        """What a message calls it."""
        kinds = {
            "source": os.path.basename(self.file),
            "module": f"the module {read.name}",
            "segbench": f"segbench's {read.name}",
            "variable": f"${read.name}",
            "variables": f"${read.name}*",
        }
        return kinds.get(read.kind, read.within or read.name)

    def full(self, read: Read) -> str:
        return os.path.normpath(os.path.join(self.cwd, read.name))

    def moved_with(self, old: str, new: str) -> "Place":
        """The place after its result folder has moved from ``old`` to ``new``."""
        if not self.file or follow(self.file, old, new) == self.file:
            return self
        file, home, cwd, *path = (follow(p, old, new) for p in (self.file, self.home, self.cwd, *self.path))
        return replace(self, file=file, home=home, cwd=cwd, path=tuple(path))

    def _locations(self, read: Read) -> list[Path]:
        """Each place that the method's code might now take for the file. All that exist must agree."""
        if not read.beside:
            return [Path(self.cwd, read.name)]
        beside = Path(self.home, read.beside)
        if not read.beside.startswith("..") and (read.name.endswith(".py") or not beside.exists()):
            return [beside]
        return [beside, Path(read.name), *([Path(self.cwd, read.within)] if read.within else [])]

    def _fingerprint(self, read: Read, locations: list[Path]) -> str:
        match read.kind:
            case "python":
                return f"{sys.version_info.major}.{sys.version_info.minor}"
            case "library":
                return version(read.name, self.path)
            case "variable" | "variables":
                return variables_fingerprint(read, os.environ)
            case "module":
                files = find_files(read.name, [*self.path, *filter(is_library, sys.path)])
                return _INSTALLED if files and is_library(str(files[-1])) else _content(files[-1:])
            case "source" | "segbench":
                return _content([Path(self.file) if read.kind == "source" else PACKAGE / read.name])
            case "folder":
                return "|".join(sorted({_listing(path) for path in locations} - {""}))
            case _:  # an empty file is a flag or a lock, and holds nothing to read
                return _content(path for path in locations if (signature(path) or (0, 0))[1])


def variables_fingerprint(read: Read, environment: "os._Environ[str] | dict[str, str]") -> str:
    """A digest, since a value may be a secret."""
    names = (
        [name for name in environment if name.startswith(read.name)]
        if read.kind == "variables"
        else [read.name]
    )
    found = [(name, environment[name]) for name in sorted(names) if name in environment]
    return digest(found) if found else ""


def library_reads(files: Iterable[str], path: Sequence[str] = ()) -> list[Read]:
    """The libraries that these files belong to, and those that they require."""
    found = versions({name for file in files for name in distributions_of(file)}, path)
    return [Read("library", name, number) for name, number in found.items()]


def is_method_code(file: Path) -> bool:
    """Whether a file of segbench's can bear on a prediction. The rest may change without a rerun."""
    parts = file.relative_to(PACKAGE).parts if file.is_relative_to(PACKAGE) else ("",)
    plumbing = parts[1:] in (("registry.py",), ("__init__.py",))
    return parts[0] in ("methods", "imaging", "metrics", "formats") and not plumbing


def builtin_reads(module: str) -> list[Read]:
    """The files of segbench's that one of its modules leads to, and their libraries."""
    files, beyond = follow_imports(filter(is_method_code, find_files(module, ())), sys.path, is_method_code)
    own = [Place().read("segbench", str(file.relative_to(PACKAGE))) for file in files]
    return own + library_reads(map(str, beyond))


def follow(path: str, old: str, new: str) -> str:
    """Where ``path`` is now, if it has moved along with a result folder from ``old`` to ``new``."""
    if not os.path.isabs(path) or not old or old == new:
        return path
    moved = os.path.normpath(os.path.join(new, os.path.relpath(path, old)))
    return moved if os.path.exists(moved) else path


def walk(folder: Path) -> Iterator[Path]:
    """A folder and all that is in it, nearest first, without clutter and results."""
    folders, seen = [folder], {folder.resolve()}
    yield folder
    for inner in folders:
        for path in (inner / name for name in _names(inner)):
            if not path.is_dir():
                yield path
            elif path.resolve() not in seen:
                seen.add(path.resolve())
                folders.append(path)
                yield path


def _names(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        kept = (e for e in entries if not (e.is_dir() and os.path.exists(os.path.join(e, STORE_NAME))))
        return sorted({entry.name for entry in kept} - _CLUTTER)
    return []


def _listing(folder: Path) -> str:
    return "/".join([".", *_names(folder)]) if os.path.isdir(folder) else ""


def _content(files: Iterable[Path]) -> str:
    found = set()
    for file in filter(os.path.isfile, files):
        with suppress(OSError):
            found.add(file_digest(file))
    return "|".join(sorted(found))
