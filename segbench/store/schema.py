"""The tables of ``results.sqlite``. ``docs/results.md`` describes them."""

FORMAT_VERSION = 2
APPLICATION_ID = 0x53454742  # "SEGB"
#: Begins the key of a version of format 1, or a published one. Nothing says what it read, so it is not
#: reused.
UNTRACKED = "untracked: "
TABLES = {
    "runs": "id INTEGER PRIMARY KEY, record TEXT NOT NULL",
    "machines": "id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE",
    "scorers": "id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE",
    "datasets": "id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, record TEXT NOT NULL",
    "cases": """id INTEGER PRIMARY KEY, dataset INTEGER NOT NULL, "group" TEXT NOT NULL, name TEXT NOT NULL,
        inputs TEXT NOT NULL, truth TEXT NOT NULL, current INTEGER NOT NULL, position INTEGER NOT NULL,
        support TEXT NOT NULL, attributes TEXT NOT NULL""",
    "versions": "id INTEGER PRIMARY KEY, key TEXT NOT NULL, code TEXT NOT NULL",
    "reads": """id INTEGER PRIMARY KEY, version INTEGER NOT NULL, kind TEXT NOT NULL, record TEXT NOT NULL""",
    "entries": """id INTEGER PRIMARY KEY, dataset INTEGER NOT NULL, name TEXT NOT NULL,
        version INTEGER NOT NULL, used INTEGER NOT NULL, record TEXT NOT NULL,
        UNIQUE (dataset, name, version)""",
    "outcomes": """id INTEGER PRIMARY KEY, version INTEGER NOT NULL, reads INTEGER NOT NULL,
        inputs TEXT NOT NULL, seed INTEGER NOT NULL, batch TEXT NOT NULL, run INTEGER NOT NULL,
        machine INTEGER NOT NULL, status TEXT NOT NULL, seconds REAL, prepare_seconds REAL,
        label TEXT NOT NULL, protocol TEXT NOT NULL, reason TEXT NOT NULL, traceback TEXT NOT NULL,
        output TEXT NOT NULL""",
    "predictions": "outcome INTEGER PRIMARY KEY, array INTEGER NOT NULL, extras TEXT NOT NULL",
    "arrays": "id INTEGER PRIMARY KEY, digest TEXT UNIQUE, content BLOB NOT NULL",
    "scores": """id INTEGER PRIMARY KEY, "case" INTEGER NOT NULL, entry INTEGER NOT NULL,
        seed INTEGER NOT NULL, outcome INTEGER NOT NULL, scorer INTEGER NOT NULL, metrics TEXT NOT NULL""",
    "measures": """
        "case" INTEGER NOT NULL, outcome INTEGER NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL,
        value REAL, problem TEXT NOT NULL, UNIQUE ("case", outcome, name, version)""",
    # A case's own picture, of its inputs and truth, has minus the case's id for a score.
    "pictures": "score INTEGER PRIMARY KEY, image BLOB NOT NULL",
}
INDEXES = {
    "cases_by_name": 'cases (dataset, "group", name)',
    "reads_by_version": "reads (version)",
    "outcomes_by_inputs": "outcomes (inputs, version)",
    "scores_by_case": 'scores ("case", entry, seed)',
    "scores_by_outcome": "scores (outcome)",
}
CREATE_INDEXES = "".join(f"CREATE INDEX IF NOT EXISTS {name} ON {on};" for name, on in INDEXES.items())
CREATE = (
    "".join(f"CREATE TABLE {name} ({columns});" for name, columns in TABLES.items())
    + f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
)
#: Each name's newest version on each dataset. SQLite takes the other columns from the row of the maximum.
SHOWN_ENTRIES = "SELECT id FROM (SELECT id, max(used) FROM entries GROUP BY dataset, name)"
#: A later score of a case takes the place of an earlier one.
LATEST_SCORES = 'SELECT max(id) FROM scores GROUP BY "case", entry, seed'
