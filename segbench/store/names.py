"""Which of the store's names a dataset or a method has. Namesakes from elsewhere stay apart."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path

from segbench.provenance.reads import Place, follow
from segbench.spec import split_spec
from segbench.store.database import Row, Store
from segbench.store.versions import reads_of

#: A case's group and name, with the digests of its inputs and its truth.
Content = tuple[str, str, str, str]


def origin_of(store: Store, record: Row) -> str:
    """Where a stored dataset or method is now, if it has moved along with the result folder."""
    return follow(record.get("origin", ""), record.get("folder", ""), str(store.folder.resolve()))


def place_of(store: Store, record: Row) -> Place:
    """Likewise, where a stored method would run now."""
    place = Place(**record["place"] | {"path": tuple(record["place"]["path"])})
    return place.moved_with(record["folder"], str(store.folder.resolve()))


def relocated(store: Store, record: Row, folder: Path) -> Row:
    """A stored dataset's or method's record as another result folder must hold it, to mean the same files."""
    if "folder" not in record:
        return record
    paths: Row = {"origin": origin_of(store, record), "folder": str(folder.resolve())}
    return record | paths | ({"place": asdict(place_of(store, record))} if "place" in record else {})


def whereabouts(store: Store, dataset: str) -> tuple[str, str]:
    """The name that a stored dataset was asked for by, and its folder or file if it has one."""
    (row,) = store.rows("SELECT name, record FROM datasets WHERE name = ?", dataset)
    return _given(row), origin_of(store, row["record"])


def claim_dataset(
    store: Store, name: str, record: Row, contents: Callable[[], Iterator[Content]], taken: Collection[int]
) -> tuple[int, str, Row]:
    """A dataset's row, its name there, and its earlier record.

    ``contents`` loads its cases, and ``taken`` rows are those of the run's other datasets.
    """
    rows = store.rows("SELECT id, name, record FROM datasets ORDER BY id")
    record = record | {"given": name, "folder": str(store.folder.resolve())}
    free = [row for row in rows if row["id"] not in taken and row["record"]["task"] == record["task"]]
    same = [
        row for row in free if _given(row) == name and origin_of(store, row["record"]) == record["origin"]
    ]
    found = same[0] if same else _moved_dataset(store, name, record["origin"], free, contents)
    names = {row["name"] for row in rows if row is not found}
    if not found or _given(found) != name:
        name = next(n for copy in count(1) if (n := name if copy == 1 else f"{name} ({copy})") not in names)
    else:
        name = found["name"]
    if not found:
        return store.insert("datasets", {"name": name, "record": record | {"size": None}}), name, {}
    if found["record"]["version"] != record["version"]:
        store.query("UPDATE cases SET current = 0 WHERE dataset = ?", found["id"])
    known = {metric["name"]: metric for metric in (*record["metrics"], *found["record"]["metrics"])}
    known |= {metric["name"]: metric for metric in record["metrics"]}
    store.update(
        "datasets",
        found["id"],
        {"name": name, "record": found["record"] | record | {"metrics": [*known.values()]}},
    )
    return found["id"], name, found["record"]


def _moved_dataset(
    store: Store, name: str, origin: str, rows: list[Row], contents: Callable[[], Iterator[Content]]
) -> Row | None:
    """The row of this very content under its name, or under another where the old place is gone.

    A namesake that is gone need only share some cases, since it may have been edited as well as moved.
    """
    sql = 'SELECT "group", name, inputs, truth FROM cases WHERE dataset = ? AND current'
    loaded: list[Content] = []
    for row in rows if origin else ():
        old, namesake = origin_of(store, row["record"]), _given(row) == name
        gone = not os.path.exists(old)  # noqa: PTH110 (never raises)
        if not (namesake or (old and gone and split_spec(_given(row))[1] == split_spec(name)[1])):
            continue
        loaded = loaded or list(contents())
        stored = set(store.query(sql, row["id"]))
        equal = stored <= set(loaded) and row["record"]["size"] in (None, len(loaded))
        if stored & set(loaded) and (equal or (namesake and gone)):
            return row
    return None


def claim_method(
    store: Store,
    task: str,
    name: str,
    origin: str,
    key: str,
    place: Place,
    taken: Collection[str],
    dataset: int = 0,
) -> str:
    """The name of a method's row. ``taken`` names are those of the other methods of this task in the run.

    Saved predictions give their ``dataset``, since those of one method lie elsewhere for each.
    """
    rows = store.rows(
        """SELECT e.id, e.name, dataset, version, key, e.record FROM entries e
        JOIN datasets d ON d.id = dataset JOIN versions v ON v.id = version
        WHERE json_extract(d.record, '$.task') = ? ORDER BY used DESC""",
        task,
    )
    if dataset:
        rows = [row for row in rows if row["dataset"] == dataset or "place" in row["record"]]
    namesakes = [row for row in rows if _given(row) == name and row["name"] not in taken]

    def has_moved_here(row: Row) -> bool:
        old = origin_of(store, row["record"])
        gone = os.path.isabs(old) and not os.path.exists(old)  # noqa: PTH110, PTH117
        code = [read for read in reads_of(store, row["version"]) if read.kind == "source"]
        return gone and row["key"] == key and not any(place.changes(code))

    known = {row["name"] for row in rows if "origin" in row["record"]}
    tests = (
        lambda row: "origin" in row["record"] and origin_of(store, row["record"]) == origin,
        has_moved_here,
        lambda row: row["name"] not in known,  # of format 1, or published
    )
    if found := next((row for test in tests for row in namesakes if test(row)), None):
        if "place" in found["record"] and (old := origin_of(store, found["record"])) != origin:
            # The file's other rows follow it, or its next edit would not outdate them.
            moved = {"origin": origin, "place": asdict(place), "folder": str(store.folder.resolve())}
            for row in (row for row in rows if origin_of(store, row["record"]) == old):
                store.update("entries", row["id"], {"record": row["record"] | moved})
        return found["name"]
    parts = Path(origin).parts
    hints = ["/".join(parts[-size:]) for size in (1, 2) if len(parts) >= size]
    others = {origin_of(store, row["record"]) for row in namesakes}
    telling = next((hint for hint in hints if not any(other.endswith(f"/{hint}") for other in others)), "")
    used = {*taken, *(row["name"] for row in rows)}
    names = [
        name,
        *([f"{name} ({telling})"] if telling else []),
        *(f"{name} ({n})" for n in range(2, len(used) + 3)),
    ]
    return next(candidate for candidate in names if candidate not in used)


def _given(row: Row) -> str:
    """The name that it was asked for by, whatever it is shown as."""
    return row["record"].get("given", row["name"])
