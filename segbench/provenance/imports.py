"""What code imports, found by reading it.

The built-in methods share a worker, so this is how each gets its own list of files. Users' methods are
watched as they run; their imports are read only to send the files to a cluster beforehand.
"""

import ast
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

import segbench
from segbench.provenance.digests import file_digest


def find_files(name: str, path: Sequence[str]) -> list[Path]:
    """The files of a dotted name's packages and of the module itself, as far as they exist."""
    top, *parts = name.split(".")
    spec = segbench.__spec__ if top == "segbench" else PathFinder.find_spec(top, list(path))
    for finder in sys.meta_path:  # editable installs are found by finders of their own
        if spec is None and "editable" in repr(finder).lower():
            spec = finder.find_spec(top, None)
    files = []
    while spec is not None:
        files += [Path(spec.origin)] if spec.origin else []
        folders = list(spec.submodule_search_locations or [])
        spec = PathFinder.find_spec(parts.pop(0), folders) if parts and folders else None
    return files


def follow_imports(
    start: Iterable[Path], path: Sequence[str], follows: Callable[[Path], bool], most: int = 1000
) -> tuple[list[Path], set[Path]]:
    """The files that ``start`` leads to through those that it ``follows``, and those where it stopped."""
    files, beyond, seen = list(dict.fromkeys(start)), set(), set()
    for file in files:
        for name, level in sorted(_imports(file, file_digest(file))):
            search = (str(file.parents[level - 1]),) if level else tuple(path)
            if (name, search) not in seen and (
                level or name.partition(".")[0] not in sys.stdlib_module_names
            ):
                seen.add((name, search))
                for found in find_files(name, search):
                    if not follows(found):
                        beyond.add(found)
                    elif found not in files and len(files) < most:
                        files.append(found)
    return files, beyond


@lru_cache(maxsize=1024)
def _imports(file: Path, content: str) -> frozenset[tuple[str, int]]:
    """The names that a file with the digest ``content`` imports, each with the number of its dots."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes())) if file.suffix.lower() == ".py" else iter(())
    except (SyntaxError, ValueError):
        return frozenset()  # importing it will say so
    names: set[tuple[str, int]] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {(alias.name, 0) for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            start = f"{node.module}." if node.module else ""
            names |= {(start + alias.name, node.level) for alias in node.names}
    return frozenset(names)
