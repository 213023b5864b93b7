"""Opening a result folder's database, to read or to write."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from segbench.errors import InputError
from segbench.provenance.reads import STORE_NAME
from segbench.store import format1, schema
from segbench.store.locks import NO_LOCKS

#: A smaller store is checked whole before it is written to.
_CHECKED_BYTES = 64_000_000
_BUSY_SECONDS = 120
_NETWORK_SYSTEMS = (
    "nfs",
    "cifs",
    "smb",
    "lustre",
    "gpfs",
    "beegfs",
    "ceph",
    "afs",
    "9p",
    "fuse",
    "virtiofs",
    "weka",
)
_DAMAGED = "Nothing was changed. Restore it from a copy, or choose another folder."
_JSON = json.JSONEncoder(
    separators=(",", ":"),
    skipkeys=True,
    default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item),
)
Row = dict[str, Any]


class Store:
    """An open database that threads may share."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.folder, self._connection = folder, connection
        self._lock = threading.RLock()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, or None."""
        with self._lock:
            return (self._connection.execute(sql, parameters).fetchone() or [None])[0]

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        """The rows by their columns' names, with ``record`` decoded."""
        with self._lock:
            cursor = self._connection.execute(sql, parameters)
            found = [
                dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor
            ]
        return [row | {"record": json.loads(row["record"])} if "record" in row else row for row in found]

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
        """Add a row, and return its id. Dicts are stored as JSON."""
        sql, values = _insertion(table, tuple(row)), list(map(column_value, row.values()))
        with self._lock:
            return int(self._connection.execute(sql, values).lastrowid or 0)

    def update(self, table: str, identifier: int, row: Mapping[str, Any]) -> None:
        columns = ", ".join(f'"{name}" = ?' for name in row)
        self.query(f"UPDATE {table} SET {columns} WHERE id = ?", *map(column_value, row.values()), identifier)

    def intern(self, table: str, name: str | Mapping[str, Any]) -> int:
        """The id of a machine or a scorer, which is added if it is new."""
        with self._lock:
            found = self.value(f"SELECT id FROM {table} WHERE name = ?", column_value(name))
            return found or self.insert(table, {"name": name})


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open the database of a folder whose lock is held. It is created, or migrated, if need be."""
    file = folder / STORE_NAME
    with _explained(folder):
        if not file.exists():
            if orphan := next(folder.glob("scores.csv*"), None):
                raise InputError(
                    f"{folder} has lost its {STORE_NAME}, so {orphan.name} may be the last copy of its "
                    "scores. "
                    "Move that file, or choose another folder."
                )
            _rebuild(folder)
        elif _format(folder, check=file.stat().st_size < _CHECKED_BYTES) < schema.FORMAT_VERSION:
            _rebuild(folder)
        with closing(_connect(file)) as connection:
            # The log makes a commit cheap and lets others read meanwhile, but through memory that the
            # machines of a network file system do not share.
            connection.execute(f"PRAGMA journal_mode = {'TRUNCATE' if _is_on_network(folder) else 'WAL'}")
            connection.executescript(f"PRAGMA synchronous = NORMAL; {schema.CREATE_INDEXES}")
            try:
                yield Store(connection, folder)
            finally:
                with suppress(sqlite3.Error):  # back to one file, which opens on read-only media too
                    connection.executescript("PRAGMA busy_timeout = 2000; PRAGMA journal_mode = DELETE")


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """The database of an existing result folder, as it is at this moment. Its results are not changed."""
    if not (folder / STORE_NAME).is_file():
        cause = f"it has no {STORE_NAME}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a result folder: {cause}.")
    with _explained(folder):
        _format(folder)
        with closing(_connect(folder / STORE_NAME)) as connection:
            connection.execute("BEGIN")
            if connection.execute("PRAGMA user_version").fetchone()[0] == 1:
                format1.expose(connection, "main")
            connection.execute("PRAGMA query_only = ON")
            yield Store(connection, folder)


@contextmanager
def rehearsing(folder: Path) -> Iterator[Store]:
    """A copy of a folder's database that is thrown away, without the contents of predictions and pictures."""
    with _explained(folder), closing(_connect(None)) as connection:
        connection.executescript(schema.CREATE)
        if (folder / STORE_NAME).exists():
            _copy_tables(
                connection, folder, {"arrays": "id, digest, ''", "predictions": "outcome, array, ''"}
            )
        connection.executescript(schema.CREATE_INDEXES)
        yield Store(connection, folder)


def column_value(value: Any) -> Any:
    plain = isinstance(value, (str, int, float)) or not isinstance(value, Mapping)
    return value if plain else _JSON.encode(value)


@cache
def _insertion(table: str, columns: tuple[str, ...]) -> str:
    quoted = ", ".join(f'"{name}"' for name in columns)
    return f"INSERT INTO {table} ({quoted}) VALUES ({', '.join('?' * len(columns))})"


def _rebuild(folder: Path) -> None:
    """Put a database of today's format in place, with what the old one held. Until then nothing changes."""
    file, partial = folder / STORE_NAME, folder / f".{STORE_NAME}.part"
    partial.write_bytes(b"")
    try:
        with closing(_connect(partial)) as connection:
            connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {schema.CREATE} COMMIT;")
            if file.exists():
                # No log of a killed run may be left beside the new file.
                with closing(_connect(file)) as old:
                    old.execute("PRAGMA journal_mode = DELETE")
                _copy_tables(connection, folder, {})
                partial.chmod(file.stat().st_mode)
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _copy_tables(connection: sqlite3.Connection, folder: Path, columns: Mapping[str, str]) -> None:
    version = _format(folder)
    connection.execute("ATTACH ? AS old", [_address(folder / STORE_NAME)])
    connection.execute("BEGIN")
    if version == 1:
        format1.expose(connection, "old")
    for table in schema.TABLES:
        place = "temp" if version == 1 else "old"
        connection.execute(f"INSERT INTO main.{table} SELECT {columns.get(table, '*')} FROM {place}.{table}")
    for kind, name in connection.execute("SELECT type, name FROM temp.sqlite_master").fetchall():
        connection.execute(f"DROP {kind} temp.{name}")
    connection.execute("COMMIT")
    connection.execute("DETACH old")


def _address(file: Path) -> str:
    return f"{file.absolute().as_uri()}?mode=rw"


def _connect(file: Path | None) -> sqlite3.Connection:
    address = _address(file) if file else ""
    connection = sqlite3.connect(
        address, _BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def _format(folder: Path, *, check: bool = False) -> int:
    """The format version of a folder's database, if it is one that this segbench can read."""
    file = folder / STORE_NAME
    if not file.stat().st_size:
        raise InputError(f"{file} is empty, and so damaged. {_DAMAGED}")
    with closing(_connect(file)) as connection:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID or version < 1:
            raise InputError(f"{file} holds no segbench results. {_DAMAGED}")
        if version > schema.FORMAT_VERSION:
            raise InputError(
                f"{folder} has result format {version}, but this segbench reads up to format "
                f"{schema.FORMAT_VERSION}. Upgrade segbench to open it."
            )
        if check and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise InputError(f"{file} is damaged. {_DAMAGED}")
    return version


def _is_on_network(folder: Path) -> bool:
    mounts = [
        part for part in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(part.mountpoint)
    ]
    nearest = max(reversed(mounts), key=lambda part: len(part.mountpoint), default=None)
    return nearest is not None and nearest.fstype.startswith(_NETWORK_SYSTEMS)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    file = folder / STORE_NAME
    try:
        yield
    except UnicodeEncodeError as error:
        if error.encoding != "utf-8":
            raise
        raise InputError(f"the name {error.object!a} is not valid UTF-8. Rename that file.") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.endswith(("LOCK", "_SHMOPEN", "_SHMMAP", "NOLFS")):
            raise InputError(f"{folder}: {NO_LOCKS}") from None
        if name.startswith("SQLITE_BUSY"):
            advice = "Another program is using it; wait for that to finish."
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = "If the disk is full, free some space and run again: finished cases are kept."
        elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            advice = "Check its permissions, and that the disk is not full."
        else:
            advice = "The file is damaged. Restore it from a copy, or choose another folder."
        raise InputError(f"{file}: {error}. {advice}") from None
