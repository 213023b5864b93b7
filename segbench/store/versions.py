"""A version of a method: its key, and the list of all that it has read.

The list only grows, and each outcome notes how long it was then. An outcome is valid while that much of the
list is unchanged.
"""

import json
from collections.abc import Callable, Iterable, Sequence

from segbench.provenance.digests import digest
from segbench.provenance.reads import Place, Read
from segbench.spec import listed
from segbench.store.database import Store
from segbench.store.schema import UNTRACKED


class Version:
    """The version under which a method runs now: a stored one whose reads all hold, or else a new one.

    Attributes
    ----------
    valid : for each stored version of this key, how many of its reads hold.
    why_new : what has changed since the version that ``name`` last had; empty if nothing has.
    """

    def __init__(
        self,
        store: Store,
        task: str,
        name: str,
        key: str,
        place: Place,
        first_reads: Callable[[], Sequence[Read]],
    ) -> None:
        self._store = store
        writes = all_writes(store)
        stored = {
            row: reads_of(store, row) for (row,) in store.query("SELECT id FROM versions WHERE key = ?", key)
        }
        self.valid = {
            row: next(place.changes(reads, writes), (len(reads),))[0] for row, reads in stored.items()
        }
        self._adopted = dict.fromkeys(stored, 0)
        named = store.query(
            """SELECT version FROM entries e JOIN datasets d ON d.id = dataset
            WHERE e.name = ? AND json_extract(d.record, '$.task') = ? GROUP BY 1 ORDER BY max(used) DESC""",
            *(name, task),
        )
        own = [row for (row,) in named]
        whole = [row for row in own if row in stored and self.valid[row] == len(stored[row])]
        self.why_new = ""
        if whole:
            self.id = max(whole, key=self._size) if len(whole) > 1 else whole[0]
            self._reads = dict.fromkeys(stored[self.id])
            return
        if own and own[0] in stored:
            self.why_new = describe_changes(place.changes(stored[own[0]], writes), place)
        elif own and store.value("SELECT key FROM versions WHERE id = ?", own[0]).startswith(UNTRACKED):
            self.why_new = "its stored results do not say what it read"
        elif own:
            self.why_new = "it has changed"
        reads, self._reads = first_reads(), {}
        code = sorted(
            read.fingerprint for read in reads if read.kind in ("source", "module", "segbench", "file")
        )
        with store.transaction():
            self.id = store.insert("versions", {"key": key, "code": digest(key, code)})
            self.add(reads)

    @property
    def read_count(self) -> int:
        return len(self._reads)

    def add(self, reads: Iterable[Read]) -> None:
        """Note further reads."""
        with self._store.transaction():
            new = dict.fromkeys(read for read in reads if read not in self._reads)
            add_reads(self._store, self.id, new)
            self._reads |= new

    def adopt(self, other: int, count: int) -> None:
        """Take on the reads behind another version's outcome, which this one is about to show."""
        if other != self.id and self._adopted[other] < count:
            self._adopted[other] = self.valid[other]
            reads = reads_of(self._store, other)
            self.add([*reads[: self.valid[other]], *(read for read in reads if read.kind == "output")])

    def _size(self, version: int) -> int:
        sql = "SELECT count(*) FROM scores WHERE entry IN (SELECT id FROM entries WHERE version = ?)"
        return self._store.value(sql, version)


def add_reads(store: Store, version: int, reads: Iterable[Read]) -> None:
    for read in reads:
        store.insert("reads", {"version": version, "kind": read.kind, "record": json.dumps(read)})


def reads_of(store: Store, version: int) -> list[Read]:
    rows = store.query("SELECT record FROM reads WHERE version = ? ORDER BY id", version)
    return [Read(*fields) for fields in json.loads(f"[{','.join(record for (record,) in rows)}]")]


def all_writes(store: Store) -> list[Read]:
    """The outputs and caches of every version."""
    rows = store.query("SELECT DISTINCT record FROM reads WHERE kind IN ('output', 'cache')")
    return [Read(*json.loads(record)) for (record,) in rows]


def describe_changes(changes: Iterable[tuple[int, Read]], place: Place) -> str:
    """As in "mine.py and weights.npy changed"."""
    names = listed((place.title(read) for _, read in changes), most=3)
    return f"{names} changed" if names else ""
