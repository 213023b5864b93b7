"""Removing, renaming and pruning: all that ever deletes from a store."""

from segbench.errors import InputError, unknown
from segbench.store.additions import prune_measures, remove_addition
from segbench.store.database import Row, Store
from segbench.store.schema import LATEST_SCORES, SHOWN_ENTRIES

#: In order, what nothing refers to any more.
_ORPHANS = {
    "entries": "dataset NOT IN (SELECT id FROM datasets)",
    "cases": "dataset NOT IN (SELECT id FROM datasets)",
    "scores": 'entry NOT IN (SELECT id FROM entries) OR "case" NOT IN (SELECT id FROM cases)',
    "pictures": "score NOT IN (SELECT id FROM scores UNION SELECT -id FROM cases)",
    "measures": """NOT EXISTS (SELECT 1 FROM scores s
        WHERE s."case" = measures."case" AND s.outcome = measures.outcome)""",
    "outcomes": "id NOT IN (SELECT outcome FROM scores)",
    "predictions": "outcome NOT IN (SELECT id FROM outcomes)",
    "arrays": "id NOT IN (SELECT array FROM predictions)",
    "versions": "id NOT IN (SELECT version FROM entries UNION SELECT version FROM outcomes)",
    "reads": "version NOT IN (SELECT id FROM versions)",
}
_HOLDINGS = """
SELECT e.id, d.name AS dataset, e.name AS method, s.seed, count(*) AS scores,
    count(p.array) AS predictions, total(length(content)) + total(length(extras)) AS bytes,
    coalesce(max(json_extract(r.record, '$.started')), '') AS date
FROM scores s JOIN entries e ON e.id = entry JOIN datasets d ON d.id = dataset JOIN outcomes o ON o.id =
s.outcome JOIN runs r ON r.id = run LEFT JOIN predictions p ON p.outcome = o.id LEFT JOIN arrays a ON a.id =
p.array GROUP BY e.id, s.seed ORDER BY d.name, e.name, used DESC, s.seed
"""


def holdings(store: Store) -> list[Row]:
    """For each entry and seed, newest version first: what is stored, shown or not."""
    return store.rows(_HOLDINGS)


def stored_bytes(store: Store) -> int:
    return (store.value("PRAGMA page_count") - store.value("PRAGMA freelist_count")) * store.value(
        "PRAGMA page_size"
    )


def remove(store: Store, name: str) -> list[str]:
    """Delete a method, with all its versions on every dataset, or a dataset with all results on it.

    Where neither has the name, it is that of a user's metric or published rows, which are returned as lines.
    """
    held = store.value(
        "SELECT 1 FROM entries WHERE name = ?1 UNION SELECT 1 FROM datasets WHERE name = ?1", name
    )
    if not held and (lines := remove_addition(store, name)):
        return lines
    store.query(f"DELETE FROM {_table_of(store, name)} WHERE name = ?", name)
    _drop_orphans(store)
    return []


def rename(store: Store, old: str, new: str) -> None:
    """Show a method or a dataset under another name. Later runs of it go there too."""
    table = _table_of(store, old)
    if not new.strip():
        raise InputError("the new name must not be empty.")
    if store.value(f"SELECT 1 FROM {table} WHERE name = ?", new):
        raise InputError(f"{store.folder} has results called {new!r} already. Remove or rename those first.")
    for row in store.rows(f"SELECT id, record FROM {table} WHERE name = ?", old):
        store.update(table, row["id"], {"name": new, "record": {"given": old} | row["record"]})


def prune(store: Store) -> None:
    """Delete what no report shows: older versions, cases that are gone or changed, and replaced outcomes."""
    store.query(f"DELETE FROM entries WHERE id NOT IN ({SHOWN_ENTRIES})")
    store.query("DELETE FROM cases WHERE NOT current")
    store.query(f"DELETE FROM scores WHERE id NOT IN ({LATEST_SCORES})")
    prune_measures(store)
    _drop_orphans(store)


def prune_predictions(store: Store) -> None:
    store.query("DELETE FROM predictions")
    _drop_orphans(store)


def compact(store: Store) -> None:
    """Give the freed space back to the disk."""
    store.query("VACUUM")


def _table_of(store: Store, name: str) -> str:
    names = {
        table: {n for (n,) in store.query(f"SELECT name FROM {table}")} for table in ("entries", "datasets")
    }
    tables = [table for table in names if name in names[table]]
    if not tables:
        raise unknown(f"method or dataset in {store.folder}:", name, sorted(set.union(*names.values())))
    return tables[0]


def _drop_orphans(store: Store) -> None:
    for table, condition in _ORPHANS.items():
        store.query(f"DELETE FROM {table} WHERE {condition}")
