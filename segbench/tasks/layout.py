"""What folders, exports, saved predictions and external programs need to know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segbench.errors import AmbiguousError, InputError, unknown
from segbench.formats.folders import entries, normal
from segbench.formats.images import IMAGE_SUFFIXES, write_image
from segbench.spec import Parameter, bind, format_value
from segbench.tasks.base import Case, Sample, Support

Options = Mapping[str, Any]
#: A case's group and name.
Key = tuple[str, str]
#: The most problems that one message spells out.
LISTED_PROBLEMS = 200
OPTIONS_HINT = "A dataset's options follow its name, after a colon."
# Files that people keep beside their data, and that cannot be meant as data.
_NOTES = {"", ".txt", ".md", ".csv", ".json", ".toml", ".yaml", ".yml", ".xml", ".xmp", ".log", ".py", ".m"}


class Problems:
    """Collects what is wrong with a folder, so that it can all be said at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._found: dict[str, None] = {}

    def add(self, message: str) -> None:
        self._found.update(dict.fromkeys(message.splitlines()))

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note an `InputError` of the block, and carry on after it."""
        try:
            yield
        except AmbiguousError as error:
            self.add(f"{error} {OPTIONS_HINT}")
        except InputError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        """Raise one error with all the problems, if there are any."""
        found = list(self._found)
        if len(found) == 1:
            raise InputError(found[0])
        if found:
            more = [f"and {len(found) - LISTED_PROBLEMS} more."] if len(found) > LISTED_PROBLEMS else []
            lines = [f"{self.folder} has {len(found)} problems:", *found[:LISTED_PROBLEMS], *more]
            raise InputError("\n  ".join(lines))

    def by_stem(
        self, folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, beside: Path | None = None
    ) -> dict[str, Path]:
        """A folder's data files by name.

        Namesakes, files of other kinds and any subfolder but ``beside`` are problems.
        """
        files: dict[str, Path] = {}
        with self.noting():
            for entry in entries(folder):
                suffix = entry.suffix.lower()
                if suffix in suffixes:
                    if (first := files.setdefault(normal(entry.stem), entry)) != entry:
                        self.add(f"{entry}: has the same name as {first.name}. Keep one of them.")
                elif entry == beside:
                    continue
                elif entry.is_dir():
                    self.add(f"{entry}: a folder where only pictures are expected.")
                elif suffix not in _NOTES:
                    self.add(f"{entry}: {suffix} files cannot be read. Convert it to PNG, or move it away.")
        return files

    def parts(self, folder: Path, expected: Mapping[str, Collection[str] | None]) -> dict[str, Path]:
        """The entries with fixed names, in any letter case, given the endings of each (None for a folder)."""
        found: dict[str, Path] = {}
        with self.noting():
            for entry in entries(folder):
                name = (entry.name if entry.is_dir() else entry.stem).lower()
                if name not in expected:
                    continue
                suffixes = expected[name]
                if entry.is_dir() != (suffixes is None):
                    continue
                if suffixes is not None and entry.suffix.lower() not in suffixes:
                    if entry.suffix.lower() not in _NOTES - {".txt", ".csv"}:
                        self.add(f"{entry}: the name must end in one of {', '.join(sorted(suffixes))}.")
                elif (first := found.setdefault(name, entry)) != entry:
                    self.add(f"{entry}: has the same name as {first.name}. Keep one of them.")
        return found


def bind_options(name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given options that differ from the defaults. All are flags, or else numbers or words."""
    flags = {key for key, value in defaults.items() if isinstance(value, bool)}
    for key in given.keys() - defaults.keys():
        raise unknown(f"option of {name}", key, defaults)
    parameters = {key: Parameter(False if key in flags else None, required=True) for key in given}
    bound = bind(
        name,
        parameters,
        {key: format_value(value) if key == "range" else str(value) for key, value in given.items()},
    )
    # bind reads "none" as None, which here would mean the default rule and not "no void".
    bound = {key: "none" if key == "void" and value is None else value for key, value in bound.items()}
    return {key: value for key, value in bound.items() if value != defaults[key]}


def read_all(*readers: Callable[[], Any]) -> list[Any]:
    """The result of each reader, or one error with a line for each that failed."""
    results, faults = [], []
    for reader in readers:
        try:
            results.append(reader())
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))
    return results


class Scanned(NamedTuple):
    """A folder's cases, and how its files are read, in a line."""

    cases: list[Case]
    reading: str = ""


class Listed(NamedTuple):
    """What finding and reading a saved prediction needs of a `Case`."""

    key: Key
    filed_as: Key | None = None
    reading: Any = None


@dataclass(frozen=True)
class Saved:
    """Predictions made elsewhere: a reader for each case that has one, and what belongs to no case.

    ``reading`` says in a line how they are read. Another reading of the same files must give another line.
    """

    readers: dict[Key, Callable[[Sample], np.ndarray]]
    strays: list[str]
    reading: str = ""


@dataclass(frozen=True)
class Keys:
    """Which keys of a generator's items hold pictures, masks and flows. ``stacks`` hold many pictures."""

    pictures: tuple[str, ...] = ()
    masks: tuple[str, ...] = ()
    flows: tuple[str, ...] = ()
    stacks: tuple[str, ...] = ()


class Writer(ABC):
    """Writes cases into a folder, one at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: What dataset.toml must declare for the files to be read back as they were.
        self.options: dict[str, Any] = {"polarity": "light"}

    @abstractmethod
    def write(self, group: str, name: str, sample: Sample) -> Key:
        """Write a case whose names are safe as file names. Returns the names it will be read back with."""


class Layout(ABC):
    """A task's files."""

    #: The folder layout in a line, for messages.
    pattern: str
    #: The options of a folder, with their defaults.
    options: Mapping[str, Any]
    #: The options of `segbench.score` that apply to its predictions.
    saved_options: tuple[str, ...] = ()
    keys = Keys()
    writer: type[Writer]
    #: The names of the annotations that its files hold, and that generators may yield.
    annotations: tuple[str, ...] = ()
    #: The endings of the files that an external program may read and write, the usual one first.
    input_formats: tuple[str, ...] = ("png", "pnm", "bmp", "tif")
    output_formats: tuple[str, ...]

    @abstractmethod
    def recognises(self, folder: Path) -> bool:
        """Whether the folder is evidently meant to be in this layout, faults aside."""

    @abstractmethod
    def scan(self, folder: Path, options: Options, problems: Problems) -> Scanned:
        """The folder's cases. Faults that loading a case would not show are added to ``problems``."""

    @abstractmethod
    def support(self, *values: Any) -> Support:
        """A support from the arrays or files that a user gave."""

    @abstractmethod
    def samples(self, support: Support, query: Any, truth: Any, valid: Any) -> list[Sample]:
        """The sample for the arrays or files that a user gave; several if the task takes queries stacked."""

    def annotated(self, sample: Sample, given: Mapping[str, Any]) -> Sample:
        """The sample with those of its `annotations` that a user gave, as arrays or files."""
        return sample

    @abstractmethod
    def saved(self, path: Path, cases: Sequence[Listed], options: Options) -> Saved:
        """Find the saved predictions for these cases, and settle how they are read."""

    def write_support(self, files: Sequence[Path], support: Support) -> None:
        """Write the support for an external program: a file for each argument."""
        for file, array in zip(files, support, strict=True):
            write_image(file, array)

    def write_query(self, file: Path, query: np.ndarray) -> None:
        """Write the last argument for an external program."""
        write_image(file, query)

    @abstractmethod
    def read_output(self, path: Path, support: Support, query: np.ndarray) -> Any:
        """The prediction that an external program wrote."""
