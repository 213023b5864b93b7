"""Results fit to hand out: no predictions, no paths, and no pictures but those of generated data."""

import io
import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from segbench.errors import InputError
from segbench.provenance.reads import STORE_NAME
from segbench.spec import label, split_spec
from segbench.store.database import Store, reading, writing
from segbench.store.entries import read_entries
from segbench.store.merging import Part, merge
from segbench.store.packing import PACK_ABOVE, install
from segbench.store.records import DatasetRecord
from segbench.store.results import Results, load_results
from segbench.store.schema import UNTRACKED
from segbench.store.upkeep import prune

#: A larger gallery picture is made smaller: hundreds of them would outweigh the rest of a report.
PICTURE_BYTES = 9000
_PRIVATE = ("origin", "folder", "given", "place", "function", "code")
_PATH_START = re.compile(r"~?/|\.\./")
_FOLDERS = re.compile(r"""(?<![\w./)\]<])(?:~|\.\.)?/(?:[^/\s'",:;]+(?: [^/\s'",:;]+){0,3}/)+""")


@contextmanager
def publishing(
    parts: Sequence[Part], folder: Path, *, pictures: bool = True, edit: Callable[[Store], None] | None = None
) -> Iterator[tuple[Results, bool]]:
    """The merged, stripped results, and whether they are large enough to be packed.

    The block writes their report. They then replace what was published in ``folder``, whose lock is held.
    ``edit`` may change the merged store before it is stripped.
    """
    if (folder / STORE_NAME).exists():
        with reading(folder) as store:
            if not all(
                json.loads(record).get("published") for (record,) in store.query("SELECT record FROM runs")
            ):
                raise InputError(
                    f"{folder} holds results that publishing would replace. Choose another folder."
                )
    with TemporaryDirectory() as name:
        scratch = Path(name)
        merge(parts, scratch, predictions=False)
        with writing(scratch) as store:
            if edit:
                edit(store)
            with store.transaction():
                _strip(store, pictures)
            store.query("VACUUM")
        packed = (scratch / STORE_NAME).stat().st_size > PACK_ABOVE
        yield load_results(scratch), packed
        install(scratch, folder, packed=packed)


def _strip(store: Store, pictures: bool) -> None:
    entries = read_entries(store, {row for (row,) in store.query("SELECT id FROM entries")})
    prune(store)
    store.query("DELETE FROM reads")
    # With no reads to check, nothing of these versions may be reused.
    store.query("UPDATE versions SET key = ?", UNTRACKED + "published")
    store.query("UPDATE runs SET record = json_set(record, '$.published', json('true'))")
    for row, name, text in store.query("SELECT id, name, record FROM datasets"):
        record = json.loads(text)
        record |= {key: _FOLDERS.sub("", record.get(key, "")) for key in ("note", "reading")}
        kept = {key: value for key, value in record.items() if key not in _PRIVATE}
        store.update(
            "datasets",
            row,
            {"name": _free(store, "datasets", name, "id != ?", row), "record": kept | {"origin": ""}},
        )
        own = 'FROM scores WHERE "case" IN (SELECT id FROM cases WHERE dataset = ?)'
        if not (pictures and record["generated"]):
            store.query(f"DELETE FROM pictures WHERE score IN (SELECT id {own})", row)
            store.query("DELETE FROM pictures WHERE -score IN (SELECT id FROM cases WHERE dataset = ?)", row)
        decoded = DatasetRecord.decode(record)
        exact = {
            decoded.metrics[0].name,
            *decoded.benchmark.metrics[:1],
            *(m.weight for m in decoded.metrics),
        }
        scores = [(_shorter(text, exact), key) for text, key in store.query(f"SELECT metrics, id {own}", row)]
        store.query_many("UPDATE scores SET metrics = ? WHERE id = ?", scores)
    outcomes = store.query("SELECT seconds, prepare_seconds, reason, id FROM outcomes")
    store.query_many(
        "UPDATE outcomes SET seconds = ?, prepare_seconds = ?, reason = ?, traceback = '', output = '', "
        "inputs = '', batch = '', reads = 0 WHERE id = ?",
        [(_rounded(a, 4), _rounded(b, 4), _FOLDERS.sub("", reason), key) for a, b, reason, key in outcomes],
    )
    problems = store.query("SELECT problem, rowid FROM measures WHERE problem != ''")
    store.query_many(
        "UPDATE measures SET problem = ? WHERE rowid = ?",
        [(_FOLDERS.sub("", text), row) for text, row in problems],
    )
    large = store.query("SELECT image, score FROM pictures WHERE length(image) > ?", PICTURE_BYTES)
    store.query_many(
        "UPDATE pictures SET image = ? WHERE score = ?", [(_lighter(image), row) for image, row in large]
    )
    cases = store.query("SELECT attributes, id FROM cases")
    store.query_many(
        "UPDATE cases SET attributes = ? WHERE id = ?", [(_shorter(text), row) for text, row in cases]
    )
    for row, dataset, name, text in store.query("SELECT id, dataset, name, record FROM entries"):
        record = {key: value for key, value in json.loads(text).items() if key not in _PRIVATE}
        found = entries[row].record
        record |= {"libraries": found.libraries, "outdated": _FOLDERS.sub("", found.outdated)}
        record["parameters"] = {key: _without_folders(value) for key, value in record["parameters"].items()}
        record |= {key: _FOLDERS.sub("", record.get(key, "")) for key in ("summary", "citation", "reading")}
        free = _free(store, "entries", name, "id != ? AND dataset = ?", row, dataset)
        store.update("entries", row, {"name": free, "record": record})


def _free(store: Store, table: str, name: str, condition: str, *values: int) -> str:
    """The name without the folders in its settings, numbered if another row then has it."""
    base, settings = split_spec(name)
    stripped = {key: _without_folders(value) for key, value in settings.items()}
    if stripped == settings:
        return name
    plain = free = label(base, stripped)
    copy = 1
    while store.query(f"SELECT 1 FROM {table} WHERE name = ? AND {condition}", free, *values):
        copy += 1
        free = f"{plain} ({copy})"
    return free


def _lighter(image: bytes) -> bytes:
    picture, zoom = Image.open(io.BytesIO(image), formats=["WEBP"]), 1.0
    while len(image) > PICTURE_BYTES:
        buffer, size = io.BytesIO(), (math.ceil(picture.width * zoom), math.ceil(picture.height * zoom))
        picture.resize(size, Image.Resampling.LANCZOS).save(
            buffer, "WEBP", quality=50, exif=picture.getexif()
        )
        image, zoom = buffer.getvalue(), zoom * 0.85
    return image


def _without_folders(value: Any) -> Any:
    return PurePath(value).name if isinstance(value, str) and _PATH_START.match(value) else value


def _shorter(text: str, exact: Collection[str] = ()) -> str:
    """JSON with six figures in each number, but for those named in ``exact``."""
    values = json.loads(text)
    shorter = {
        key: value if key in exact else _without_folders(_rounded(value, 6)) for key, value in values.items()
    }
    return json.dumps(shorter, separators=(",", ":"))


def _rounded(value: Any, figures: int) -> Any:
    return float(f"{value:.{figures}g}") if isinstance(value, float) else value
