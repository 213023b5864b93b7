"""Results fit to hand out: no predictions, no paths, and no pictures but those of generated data."""

import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from segbench.errors import InputError
from segbench.spec import label, split_spec
from segbench.store.database import FILE_NAME, Store, reading, writing
from segbench.store.merging import Source, merge
from segbench.store.packing import PACK_ABOVE, install
from segbench.store.results import Results, load_results
from segbench.tasks import get_task

#: A larger gallery picture is made smaller: hundreds of them would outweigh the rest of a report.
PICTURE_BYTES = 9000
_PATH_START = re.compile(r"~?/|\.\./")
_FOLDERS = re.compile(r"""(?<![\w./)\]<])(?:~|\.\.)?/(?:[^/\s'",:;]+(?: [^/\s'",:;]+){0,3}/)+""")


@contextmanager
def published(
    sources: Sequence[Source], folder: Path, *, pictures: bool = True
) -> Iterator[tuple[Results, bool]]:
    """The merged, stripped results, and whether they are large enough to be packed.

    The block writes their report. They then replace what was published in ``folder``, whose lock is held.
    """
    if (folder / FILE_NAME).exists():
        with reading(folder) as store:
            if not all(
                json.loads(record).get("published") for (record,) in store.query("SELECT record FROM runs")
            ):
                raise InputError(
                    f"{folder} holds results that publishing would replace. Choose another folder."
                )
    with TemporaryDirectory() as name:
        scratch = Path(name)
        merge(sources, scratch, predictions=False)
        with writing(scratch) as store:
            with store.transaction():
                _strip(store, pictures)
            store.query("VACUUM")
        packed = (scratch / FILE_NAME).stat().st_size > PACK_ABOVE
        yield load_results(scratch), packed
        install(scratch, folder, packed=packed)


def _strip(store: Store, pictures: bool) -> None:
    for row, record in store.query("SELECT id, record FROM runs"):
        store.update("runs", row, {"record": json.loads(record) | {"published": True}})
    for row, name, text in store.query("SELECT id, name, record FROM datasets"):
        record = json.loads(text)
        stripped = record | {"origin": "", "note": _FOLDERS.sub("", record["note"])}
        store.update(
            "datasets", row, {"name": _free(store, "datasets", name, "id != ?", row), "record": stripped}
        )
        own = 'SELECT outcomes.id FROM outcomes JOIN cases ON cases.id = "case" WHERE dataset = ?'
        if not (pictures and record["generated"]):
            store.query(f"DELETE FROM pictures WHERE outcome IN ({own})", row)
        ranking = get_task(record["task"]).ranked_by.name
        outcomes = store.query(
            f"SELECT seconds, prepare_seconds, metrics, reason, id FROM outcomes WHERE id IN ({own})", row
        )
        store.query_many(
            "UPDATE outcomes SET seconds = ?, prepare_seconds = ?, metrics = ?, reason = ?, traceback = '', "
            "batch = '' WHERE id = ?",
            [
                (
                    _rounded(seconds, 4),
                    _rounded(prepare, 4),
                    _shorter(metrics, ranking),
                    _FOLDERS.sub("", reason),
                    key,
                )
                for seconds, prepare, metrics, reason, key in outcomes
            ],
        )
    large = store.query("SELECT image, outcome FROM pictures WHERE length(image) > ?", PICTURE_BYTES)
    store.query_many(
        "UPDATE pictures SET image = ? WHERE outcome = ?", [(_lighter(image), row) for image, row in large]
    )
    cases = store.query("SELECT attributes, id FROM cases")
    store.query_many(
        "UPDATE cases SET attributes = ? WHERE id = ?", [(_shorter(text), row) for text, row in cases]
    )
    for row, dataset, name, text in store.query("SELECT id, dataset, name, record FROM entries"):
        record = json.loads(text)
        record["parameters"] = {key: _without_folders(value) for key, value in record["parameters"].items()}
        record |= {key: _FOLDERS.sub("", record[key]) for key in ("summary", "citation")}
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
        picture.resize(size, Image.Resampling.LANCZOS).save(buffer, "WEBP", quality=50)
        image, zoom = buffer.getvalue(), zoom * 0.85
    return image


def _without_folders(value: Any) -> Any:
    return PurePath(value).name if isinstance(value, str) and _PATH_START.match(value) else value


def _shorter(text: str, exact: str = "") -> str:
    """JSON with six figures in each number, but for the one named ``exact``."""
    values = json.loads(text)
    shorter = {
        key: value if key == exact else _without_folders(_rounded(value, 6)) for key, value in values.items()
    }
    return json.dumps(shorter, separators=(",", ":"))


def _rounded(value: Any, figures: int) -> Any:
    return float(f"{value:.{figures}g}") if isinstance(value, float) else value
