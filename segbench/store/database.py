"""The result folder's database: its format, and writing to it. ``docs/results.md`` describes the tables."""

import fcntl
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
FILE_NAME = "results.sqlite"
_APPLICATION_ID = 0x53454742  # "SEGB"
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE datasets (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    name TEXT NOT NULL, key TEXT NOT NULL, record TEXT NOT NULL, UNIQUE (dataset, name));
CREATE TABLE cases (
    id INTEGER PRIMARY KEY, dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    "group" TEXT NOT NULL, name TEXT NOT NULL, position INTEGER NOT NULL, support TEXT NOT NULL,
    inputs TEXT NOT NULL, truth TEXT NOT NULL, scorer TEXT NOT NULL, attributes TEXT NOT NULL,
    UNIQUE (dataset, "group", name));
CREATE TABLE machines (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE outcomes (
    id INTEGER PRIMARY KEY, "case" INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, run INTEGER NOT NULL REFERENCES runs,
    machine INTEGER NOT NULL REFERENCES machines, batch TEXT NOT NULL, status TEXT NOT NULL, seconds REAL,
    prepare_seconds REAL, metrics TEXT NOT NULL, label TEXT NOT NULL, protocol TEXT NOT NULL,
    reason TEXT NOT NULL, traceback TEXT NOT NULL, UNIQUE ("case", entry));
CREATE TABLE predictions (
    outcome INTEGER PRIMARY KEY REFERENCES outcomes ON DELETE CASCADE,
    extras TEXT NOT NULL, array BLOB NOT NULL);
CREATE TABLE pictures (
    outcome INTEGER PRIMARY KEY REFERENCES outcomes ON DELETE CASCADE, image BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """An open database that threads may share."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.RLock()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    def table(self, sql: str, *parameters: Any) -> "pd.DataFrame":
        import pandas as pd

        with self._lock:
            return pd.read_sql_query(sql, self._connection, params=parameters)

    def query_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes are stored, or none. It may be nested."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN")
                yield

    def insert(self, table: str, row: Mapping[str, Any]) -> int:
        """Add a row, in place of any that it clashes with, and return its id. Dicts are stored as JSON."""
        columns, values = ", ".join(f'"{name}"' for name in row), list(map(_column_value, row.values()))
        sql = f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({', '.join('?' * len(row))})"
        with self._lock:
            return int(self._connection.execute(sql, values).lastrowid or 0)

    def update(self, table: str, identifier: int, row: Mapping[str, Any]) -> None:
        columns = ", ".join(f'"{name}" = ?' for name in row)
        self.query(
            f"UPDATE {table} SET {columns} WHERE id = ?", *map(_column_value, row.values()), identifier
        )

    def machine(self, name: str) -> int:
        """The id of a machine, which is added if it is new."""
        with self._lock:
            found = self.query("SELECT id FROM machines WHERE name = ?", name)
            return found[0][0] if found else self.insert("machines", {"name": name})


@contextmanager
def lock(folder: Path, on_wait: Callable[[str], None] = lambda message: None) -> Iterator[None]:
    """Create a result folder, and keep other writers out of it. The lock dies with its process."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but results need a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait(f"Another run is using {folder}; waiting for it to finish.")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open or create the database of a folder whose `lock` is held."""
    with _explained(folder), ExitStack() as stack:
        connection = stack.enter_context(closing(_connect(folder, "rwc")))
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            connection.executescript(_SCHEMA)
        _check_format(connection, folder)
        # The log makes a commit cheap and safe against a killed process. An exclusive lock spares it shared
        # memory, which network file systems lack.
        for pragma in (
            "locking_mode = EXCLUSIVE",
            "journal_mode = WAL",
            "synchronous = NORMAL",
            "foreign_keys = ON",
        ):
            connection.execute(f"PRAGMA {pragma}")
        try:
            yield Store(connection)
        finally:
            with suppress(sqlite3.Error):  # back to one file, which opens on read-only media too
                connection.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """Open the database of an existing result folder."""
    if not (folder / FILE_NAME).is_file():
        cause = f"it has no {FILE_NAME}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a result folder: {cause}.")
    with _explained(folder), closing(_connect(folder, "rw")) as connection:
        _check_format(connection, folder)
        connection.execute("PRAGMA query_only = ON")
        yield Store(connection)


def _connect(folder: Path, mode: str) -> sqlite3.Connection:
    address = f"{(folder / FILE_NAME).absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{folder / FILE_NAME} holds no segbench results.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has result format {version}, but this segbench reads up to format {FORMAT_VERSION}. "
            "Upgrade segbench to open it."
        )


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            advice = "A run is using it; wait for that to finish."
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = "If the disk is full, free some space and run again: finished cases are kept."
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = "The file is damaged."
        elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            advice = "Check its permissions, and that the disk is not full."
        else:
            raise
        raise InputError(f"{folder / FILE_NAME}: {error}. {advice}") from None


def _column_value(value: Any) -> Any:
    return (
        json.dumps(value, separators=(",", ":"), default=_jsonable) if isinstance(value, Mapping) else value
    )


def _jsonable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
