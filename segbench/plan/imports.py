"""The source files and libraries that a piece of code depends on, found without running it."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import segbench
from segbench.errors import InputError
from segbench.provenance.digests import digest, file_digest
from segbench.provenance.machine import Libraries
from segbench.store.database import FILE_NAME

PACKAGE = Path(segbench.__file__).parent
_CLUTTER = {"__pycache__", ".git", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db"}


@dataclass(frozen=True)
class Footprint:
    """The digest of each file, and the version of each library."""

    files: dict[str, str]
    libraries: dict[str, str]

    @property
    def key(self) -> str:
        """A digest that survives moving the files together."""
        ours = {path for path in self.files if Path(path).is_relative_to(PACKAGE)}
        on_path = set(map(Path, os.get_exec_path()))  # an interpreter stays behind when its script moves
        programs = {path for path in self.files if Path(path).parent in on_path}
        parts = []
        for paths in (ours, self.files.keys() - ours - programs, *([programs] if programs else [])):
            root = os.path.commonpath([Path(path).parent for path in paths]) if paths else ""
            parts.append(sorted((os.path.relpath(path, root), self.files[path]) for path in paths))
        return digest(parts, self.libraries, sys.version_info[:2])


def is_library(path: str | Path) -> bool:
    """Whether a file was installed, so that a version number stands for its content."""
    standard = Path(os.__file__).parent
    return bool({"site-packages", "dist-packages"} & set(Path(path).parts)) or Path(path).is_relative_to(
        standard
    )


def find_module(name: str, path: Sequence[str]) -> list[ModuleSpec]:
    """The specs of a dotted name's packages and of the module itself, as far as they exist."""
    top, *parts = name.split(".")
    spec = segbench.__spec__ if top == "segbench" else PathFinder.find_spec(top, list(path))
    for finder in sys.meta_path:  # editable installs are found by finders of their own
        if spec is None and "editable" in repr(finder).lower():
            spec = finder.find_spec(top, None)
    specs = []
    while spec is not None:
        specs.append(spec)
        folders = list(spec.submodule_search_locations or [])
        spec = PathFinder.find_spec(parts.pop(0), folders) if parts and folders else None
    return specs


class Tracer:
    """Follows imports, wherever they stand in a file, through all code that is not an installed library."""

    def __init__(self) -> None:
        invalidate_caches()
        self._libraries: dict[tuple[str, ...], Libraries] = {}

    def footprint(
        self,
        *,
        modules: Iterable[str] = (),
        sources: Iterable[Path] = (),
        data: Iterable[Path] = (),
        path: Sequence[str] = (),
        own: str = "",
    ) -> Footprint:
        """Of ``modules`` and ``sources`` imported from ``path``, and of ``data`` files and folders.

        The package ``own`` is followed file by file even where it is installed, as segbench is.
        """
        search = tuple(dict.fromkeys(str(Path(folder).absolute()) for folder in (*path, *sys.path)))
        names, queue = set(modules), list(sources)
        seen: set[str] = set()
        libraries: set[str] = set()
        files: dict[str, str] = {}
        while queue or names - seen:
            for name in names - seen:
                seen.add(name)
                top = name.partition(".")[0]
                origins = [Path(spec.origin) for spec in find_module(name, search) if spec.origin]
                if top in ("segbench", own) or (origins and not is_library(origins[0])):
                    queue += origins
                elif top not in sys.stdlib_module_names:
                    libraries.add(top)
            while queue:
                file = queue.pop()
                if str(file) not in files:
                    files[str(file)] = file_digest(file)
                    absolute, relative = _imports(file, files[str(file)])
                    names |= absolute
                    queue += relative
        files |= {str(file): file_digest(file) for item in data for file in _files_in(item)}
        if search not in self._libraries:
            self._libraries[search] = Libraries(search)
        return Footprint(files, self._libraries[search].versions(libraries))


def lazy_exports(names: Iterable[str]) -> set[str]:
    """The modules of methods behind any of ``names`` that ``segbench`` loads on use."""
    homes = (segbench._HOMES.get(name, "") for name in names)
    return {f"segbench.{home}" for home in homes if home.startswith("methods.")}


def _files_in(item: Path) -> Iterator[Path]:
    if not item.exists():
        raise InputError(f"{item} does not exist, but a method depends on it.")
    if item.is_file():
        yield item
    for folder, folders, names in os.walk(item, followlinks=True):
        if FILE_NAME in names:  # results, which every run changes
            folders.clear()
        else:
            folders[:] = set(folders) - _CLUTTER
            yield from filter(Path.is_file, (Path(folder, name) for name in set(names) - _CLUTTER))


@lru_cache(maxsize=1024)
def _imports(file: Path, content: str) -> tuple[frozenset[str], tuple[Path, ...]]:
    """The names that a file with the digest ``content`` may import, and the files of its relative imports."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes())) if file.suffix.lower() == ".py" else iter(())
    except (SyntaxError, ValueError):
        nodes = iter(())  # importing it will say so
    names: set[str] = set()
    relative: list[Path] = []
    for node in nodes:
        match node:
            case ast.Import(aliases):
                names |= {alias.name for alias in aliases}
            case ast.ImportFrom(module, aliases, 0):
                names |= {f"{module}.{alias.name}" for alias in aliases}
                names |= lazy_exports(alias.name for alias in aliases if module == "segbench")
            case ast.ImportFrom(module, aliases, level):
                for alias in aliases:
                    name = f"{module}.{alias.name}" if module else alias.name
                    specs = find_module(name, [str(file.parents[level - 1])])
                    relative += [Path(spec.origin) for spec in specs if spec.origin]
            case ast.Attribute(ast.Name("segbench"), attribute):
                names |= lazy_exports([attribute])
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(_, "import_module"), [first, *_]
            ):
                if isinstance(first, ast.Constant):
                    names.add(str(first.value))
                elif not file.is_relative_to(PACKAGE):  # the name is computed: it may be any neighbour
                    relative += file.parent.glob("*.py")
    return frozenset(names), tuple(relative)
