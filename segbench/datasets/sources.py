"""Where the real datasets come from, and under which terms."""

import hashlib
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class RemoteFile:
    """A file's size and its ``ALGORITHM:HEX`` checksum, where known, and the subfolder to unpack it into."""

    bytes: int = 0
    checksum: str = ""
    into: str = ""

    def checksum_of(self, file: Path) -> str:
        """A file's checksum in the algorithm of the known one, and empty if none is known."""
        return self.checksum and checksum(file, self.checksum.partition(":")[0])


@dataclass(frozen=True)
class Source:
    """An entry of ``sources.toml``.

    Attributes
    ----------
    url : the folder on the web that holds the files.
    page : in place of ``url``, a page that links to a download which needs a browser.
    holds : patterns of names that the unpacked files must include. Without any, the files are not archives.
    inner : archives within the archive, which are unpacked in turn.
    """

    credit: str
    terms: str
    files: Mapping[str, RemoteFile]
    url: str = ""
    page: str = ""
    holds: Sequence[str] = ()
    inner: Sequence[str] = ()


@cache
def sources() -> dict[str, Source]:
    """The sets that ``segbench fetch`` knows, by the name of the folder in which their loaders look."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for entry in table.values():
        entry["files"] = {name: RemoteFile(**facts) for name, facts in entry["files"].items()}
    return {name: Source(**entry) for name, entry in table.items()}


def checksum(file: Path, algorithm: str) -> str:
    """As ``ALGORITHM:HEX``."""
    with file.open("rb") as stream:
        return f"{algorithm}:{hashlib.file_digest(stream, algorithm).hexdigest()}"
