"""Format 1 as seen through the tables of today's format. Reading uses the views; migrating copies them."""

import json
import sqlite3
from dataclasses import asdict, replace

from segbench.store.schema import UNTRACKED
from segbench.tasks import get_task

_METRICS = {
    "segmentation": ("jaccard", "dice", "boundary_f", "hausdorff", "hd95"),
    "matching": ("epe", "matching_ratio", "folds", "pck", "collapsed", "photometric"),
    "recognition": ("error",),
}
_SEED = "coalesce(json_extract(r.record, '$.seed'), 0)"
_VIEWS = {
    "runs": "SELECT id, replace(record, 'Infinity', 'null') AS record FROM {old}.runs",
    "machines": "SELECT id, name FROM {old}.machines",
    "cases": """SELECT id, dataset, "group", name, inputs, truth, 1 AS current, position, support, attributes
        FROM {old}.cases""",
    "versions": f"""SELECT min(id) AS id, '{UNTRACKED}' || key AS key, key AS code FROM {{old}}.entries
        GROUP BY name, entries.key""",
    "reads": "SELECT 0 AS id, 0 AS version, '' AS kind, '' AS record WHERE 0",
    "entries": """SELECT id, dataset, name, min(id) OVER (PARTITION BY name, key) AS version, id AS used,
        record FROM {old}.entries""",
    "outcomes": f"""SELECT o.id, v.version, 0 AS reads, inputs, {_SEED} AS seed, batch, run, machine, status,
            seconds, prepare_seconds, label, protocol, reason, traceback, '' AS output
        FROM {{old}}.outcomes o JOIN {{old}}.cases c ON c.id = o."case" JOIN temp.runs r ON r.id = run
        JOIN temp.entries v ON v.id = entry""",
    "predictions": "SELECT outcome, outcome AS array, extras FROM {old}.predictions",
    "arrays": "SELECT outcome AS id, NULL AS digest, array AS content FROM {old}.predictions",
    "scores": f"""SELECT o.id, "case", entry, {_SEED} AS seed, o.id AS outcome, 1 AS scorer, metrics
        FROM {{old}}.outcomes o JOIN temp.runs r ON r.id = run""",
    "measures": """SELECT 0 AS "case", 0 AS outcome, '' AS name, 0 AS version, 0 AS value, '' AS problem
        WHERE 0""",
    "pictures": "SELECT outcome AS score, image FROM {old}.pictures",
}


def expose(connection: sqlite3.Connection, old: str) -> None:
    """Put today's tables, as temporary ones, over those of the attached database ``old``."""
    for name, select in _VIEWS.items():
        kind = "TABLE" if name in ("entries", "versions") else "VIEW"
        connection.execute(f"CREATE TEMP {kind} {name} AS {select.format(old=old)}")
    versions = json.dumps({name: 1 for names in _METRICS.values() for name in names})
    connection.execute("CREATE TEMP TABLE scorers AS SELECT 1 AS id, ? AS name", [versions])
    connection.execute("CREATE TEMP TABLE datasets (id INTEGER PRIMARY KEY, name, record)")
    for row, name, text in connection.execute(f"SELECT id, name, record FROM {old}.datasets").fetchall():
        record = json.loads(text)
        known = [
            metric for metric in get_task(record["task"]).metrics if metric.name in _METRICS[record["task"]]
        ]
        record["metrics"] = [asdict(replace(metric, version=1, weight="")) for metric in known]
        connection.execute("INSERT INTO temp.datasets VALUES (?, ?, ?)", (row, name, json.dumps(record)))
