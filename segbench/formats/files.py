"""What all formats share: size limits, and errors that name the file."""

import os
import tomllib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from segbench.errors import InputError

PathLike = str | os.PathLike[str]

#: Of a picture, a mask or a flow field.
MAX_PIXELS = 80_000_000
#: Of a CSV, JSON or TOML file.
MAX_TEXT_BYTES = 200_000_000
_THREADS, _AT_ONCE = 4, 16

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def reading(path: PathLike, what: str) -> Iterator[Path]:
    """Check that the file is there, and report whatever a decoder raises as an `InputError`."""
    file = Path(path)
    try:
        if not file.is_file():
            raise InputError(f"{file}: {'is not a file' if file.exists() else 'no such file'}.")
        if file.stat().st_size == 0:
            raise InputError(f"{file}: the file is empty.")
        yield file
    except InputError:
        raise
    except Exception as error:  # Decoders raise anything from SyntaxError to struct.error on a damaged file.
        raise InputError(f"{file}: cannot be read as {what}: {_cause(error)}.") from error


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Make the file's folder, and report a place that cannot be written to as an `InputError`."""
    file = Path(path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        yield file
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {_cause(error)}.") from error


def read_each(read: Callable[[Item], Result], items: Sequence[Item]) -> list[Result | InputError]:
    """What comes of reading each item: its result, or its error. Many items are read in threads."""

    def some(start: int) -> list[Result | InputError]:
        found: list[Result | InputError] = []
        for item in items[start : start + _AT_ONCE]:
            try:
                found.append(read(item))
            except InputError as error:
                found.append(InputError(str(error)))  # The traceback would keep the file's pixels.
        return found

    if len(items) <= _AT_ONCE:
        return some(0)
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(chain.from_iterable(pool.map(some, range(0, len(items), _AT_ONCE))))


def check_size(path: PathLike, width: int, height: int) -> None:
    """Refuse a header that claims an absurd size, before any memory is set aside for it."""
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise InputError(f"{path}: claims {width} x {height} pixels; the limit is {MAX_PIXELS:,} in all.")


def check_same_size(
    path: PathLike, shape: tuple[int, ...], other: PathLike, expected: tuple[int, ...]
) -> None:
    """Refuse a mask or a flow whose size is not that of its picture: nothing is ever resized to fit."""
    if shape[:2] != expected[:2]:
        hint = " It may have been saved without the picture's EXIF rotation."
        turned = hint if shape[:2] == expected[1::-1] else ""
        raise InputError(f"{path}: is {size_text(shape)}, but {other} is {size_text(expected)}.{turned}")


def read_array(path: PathLike) -> np.ndarray:
    """The numbers in a ``.npy`` file. They stay on disk until they are used."""
    with reading(path, "a NumPy array") as file:
        array = np.lib.format.open_memmap(file, mode="r")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: holds {array.dtype}, not numbers.")
    return array


def read_text(path: PathLike) -> str:
    """The content of a UTF-8 file, with or without a byte order mark."""
    with reading(path, "text") as file:
        if file.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{file}: larger than the limit of {MAX_TEXT_BYTES // 10**6} MB.")
        try:
            return file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f'{file}: not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").') from None


def read_toml(path: PathLike) -> dict[str, Any]:
    """The table in a TOML file."""
    with reading(path, "TOML"):
        return tomllib.loads(read_text(path))


def size_text(shape: tuple[int, ...]) -> str:
    """Width x height, for messages."""
    return f"{shape[1]} x {shape[0]}"


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")
