"""An entry is a version of a method on a dataset. This reads them, and finds those that are outdated."""

from collections.abc import Collection
from dataclasses import dataclass

from segbench.provenance.reads import Place
from segbench.store.database import Row, Store
from segbench.store.names import origin_of, place_of
from segbench.store.records import MethodRecord
from segbench.store.versions import all_writes, describe_changes, reads_of


@dataclass(frozen=True)
class Entry:
    """``seeds`` are those that its last run asked for."""

    dataset: str
    name: str
    seeds: tuple[int, ...]
    record: MethodRecord


def read_entries(store: Store, wanted: Collection[int]) -> dict[int, Entry]:
    rows = store.rows(
        """SELECT e.id, d.name AS dataset, json_extract(d.record, '$.task') AS task, e.name, version, code,
        e.record FROM entries e JOIN datasets d ON d.id = dataset
        JOIN versions v ON v.id = version ORDER BY used"""
    )
    numbers: dict[tuple[str, str], set[int]] = {}
    for row in rows:
        numbers.setdefault((row["task"], row["name"]), set()).add(row["version"])
    newest = {_function(store, row): row["record"]["code"] for row in rows if row["record"].get("code")}
    writes, entries = all_writes(store), {}
    checked: dict[tuple[int, Place], tuple[str, dict[str, str]]] = {}
    for row in (row for row in rows if row["id"] in wanted):
        record = row["record"] | {"key": row["code"]}
        if "place" in record:
            place = place_of(store, record)
            if (row["version"], place) not in checked:
                reads = reads_of(store, row["version"])
                libraries = {read.name: read.fingerprint for read in reads if read.kind == "library"}
                changed = describe_changes(place.changes(reads, writes, on_disk=True), place)
                checked[row["version"], place] = changed, dict(sorted(libraries.items()))
            record["outdated"], record["libraries"] = checked[row["version"], place]
            if record.get("code") and newest[_function(store, row)] != record["code"]:
                record["outdated"] = "its code changed"
        record["version"] = sum(other <= row["version"] for other in numbers[row["task"], row["name"]])
        seeds = tuple(record.pop("seeds", ()))
        entries[row["id"]] = Entry(row["dataset"], row["name"], seeds, MethodRecord.decode(record))
    return entries


def _function(store: Store, row: Row) -> tuple[str, ...]:
    """A function in memory has no file to check. It has changed if it has since run with other code."""
    return row["task"], row["record"]["function"], origin_of(store, row["record"])
