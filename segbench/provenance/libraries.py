"""Installed libraries, for whose content a version number stands."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import metadata
from pathlib import Path

import segbench
from segbench.provenance.digests import Signature, digest, signature

PACKAGE = Path(segbench.__file__).parent
_STANDARD = Path(os.__file__).parent


@lru_cache(maxsize=100_000)
def is_library(path: str) -> bool:
    """Whether a file was installed: with Python, into site-packages, or by ``pip install --target``."""
    file = Path(path)
    usual = {"site-packages", "dist-packages"} & set(file.parts) or file.is_relative_to(_STANDARD)
    return bool(usual or distributions_of(path))


@lru_cache(maxsize=100_000)
def is_users(path: str) -> bool:
    """Whether a file, or the place that code was compiled from, is neither a library's nor segbench's."""
    return not (path.startswith("<frozen ") or Path(path).is_relative_to(PACKAGE) or is_library(path))


def users_path() -> tuple[str, ...]:
    """The folders that this process imports from, but for those of installed libraries."""
    return tuple(folder for folder in map(os.path.abspath, sys.path) if not is_library(folder))


def distributions_of(path: str) -> set[str]:
    """The distributions that installed a file."""
    file = Path(path)
    for inner in (file, *file.parents) if file.is_absolute() else ():
        if found := _providers(inner.parent, signature(inner.parent)).get(inner.name.partition(".")[0]):
            return found
    return set()


def versions(distributions: Iterable[str], path: Sequence[str] = ()) -> dict[str, str]:
    """The versions of distributions, and of all that those require. segbench's own does not count."""
    found: dict[str, str] = {}
    pending = list(distributions)
    while pending:
        name = re.sub(r"[-_.]+", "-", pending.pop()).lower()
        if name not in found and name != "segbench" and (header := _header(name, path)):
            found[name] = version(name, path)
            pending += re.findall(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra\b)", header, re.MULTILINE)
    return dict(sorted(found.items()))


def version(name: str, path: Sequence[str] = ()) -> str:
    """The version of the distribution that an import from ``path`` would get, or nothing.

    One that was installed from a folder or from Git keeps its number through edits, so a digest is added.
    """
    number = "".join(re.findall(r"^Version: *(\S+)", _header(name, path), re.MULTILINE))
    source = _text(name, path, "direct_url.json")
    if not re.search(r'"(dir|vcs)_info"', source) or "conda" in _text(name, path, "INSTALLER"):
        return number
    modules = re.findall(r"^\w.*\.py,\w+=[\w-]+", _text(name, path, "RECORD"), re.MULTILINE)
    return f"{number}+{digest(sorted(modules))[:8]}"


def _header(name: str, path: Sequence[str]) -> str:
    return _text(name, path, "METADATA").partition("\n\n")[0]


def _text(name: str, path: Sequence[str], file: str) -> str:
    found = next(iter(metadata.distributions(name=name, path=[*path, *sys.path])), None)
    return (found and found.read_text(file)) or ""


@lru_cache(maxsize=1024)
def _providers(folder: Path, _: Signature | None) -> dict[str, set[str]]:
    """For each module installed in a folder, its distributions.

    `importlib.metadata.packages_distributions` gives the same, but takes seconds in a large environment.
    """
    providers: dict[str, set[str]] = {}
    with suppress(OSError):
        for record in folder.glob("*.dist-info/RECORD"):
            for module in set(re.findall(r"\n(\w+)[./]", "\n" + record.read_text(errors="replace"))):
                providers.setdefault(module, set()).add(record.parent.name.partition("-")[0])
    return providers
