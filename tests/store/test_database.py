import errno
import fcntl
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import segbench
from segbench.store import database
from segbench.store.codec import decode_array, encode_array
from tests.runner.toys import boxes, wait_for


def with_pragma(text):
    def spoil(file):
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            connection.execute(text)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.write_bytes(b""), "is empty"),
        (lambda file: file.unlink(), "results.sqlite"),
        (lambda file: file.write_bytes(b"not a database" * 100), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "damaged"),
        (
            lambda file: file.write_bytes(file.read_bytes()[:8192].ljust(file.stat().st_size, b"\7")),
            "damaged",
        ),
        (with_pragma("DROP TABLE scores"), "damaged"),
        (with_pragma("UPDATE datasets SET record = '{'"), "damaged"),
        (with_pragma("PRAGMA application_id = 1"), "no segbench results"),
        (with_pragma("PRAGMA user_version = 99"), "format 99"),
    ],
)
def test_a_damaged_store_gets_a_message_and_its_scores_are_left_alone(run_here, spoil, message):
    folder = run_here(boxes(), "copy-mask").folder
    (folder / "scores.csv").write_text("task,dataset,the last copy")
    spoil(folder / "results.sqlite")
    for verb in (
        lambda out: run_here(boxes(), "copy-mask", report=True),
        *(segbench.load_results, segbench.report, segbench.results, segbench.prune),
    ):
        with pytest.raises(segbench.InputError, match=message):
            verb(folder)
    assert (folder / "scores.csv").read_text() == "task,dataset,the last copy"


@pytest.mark.parametrize("on_network", [False, True])
def test_results_can_be_read_and_reported_while_a_run_writes(run, tmp_path, monkeypatch, on_network):
    monkeypatch.setattr(database, "_is_on_network", lambda folder: on_network)

    def pausing(template, mask, image):
        if round(image[0, 0, 0] * 255) == 3:
            (tmp_path / "paused").touch()
            wait_for((tmp_path / "go").exists)
        return mask

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, boxes(6), pausing)
        try:
            wait_for(lambda: running.done() or (tmp_path / "paused").exists())
            assert len(segbench.load_results(tmp_path / "out").scores) == 3
            assert list(segbench.results(tmp_path / "out").table["cases"]) == [3]
            assert len(segbench.report(tmp_path / "out").scores) == 3
            assert run(boxes(6), pausing, dry_run=True).computed == 3
        finally:
            (tmp_path / "go").touch()
        assert len(running.result().scores) == 6


def test_a_file_system_without_locks_is_named(run_here, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(segbench.InputError, match="does not support locks"):
        run_here(boxes(), "copy-mask")


@pytest.mark.parametrize("seed", range(20))
def test_any_array_comes_back_bit_for_bit(seed):
    random = np.random.default_rng(seed)
    dtype = np.dtype(["f2", "f4", ">f4", "f8", "?", "u1", "i8", "U2"][seed % 8])
    shape = tuple(random.integers(0, 6, random.integers(0, 4)))
    array = np.frombuffer(random.bytes(int(np.prod(shape)) * 8), "u1")[: int(np.prod(shape)) * dtype.itemsize]
    array = (
        array.view(dtype).reshape(shape).T
        if dtype.kind in "fui"
        else (random.random(shape) * 2).astype(int).astype(dtype)
        if shape
        else np.ones((), dtype)
    )
    found = decode_array(encode_array(array))
    assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_flows_shrink_and_equal_predictions_are_stored_once(run_here):
    y, x = np.mgrid[:436, :1024].astype(np.float32)
    assert len(encode_array(np.zeros((436, 1024, 2), np.float32))) < 1000
    assert len(encode_array(np.dstack([np.sin(x / 90 + y / 70), x / 50]))) < 436 * 1024 * 8 / 2
    folder = run_here(boxes(20), "copy-mask").folder
    with database.reading(folder) as store:
        assert store.value("SELECT count(*) FROM arrays") == 1


def test_values_that_json_lacks_leave_the_folder_usable(run_here):
    def odd(template, mask, image, *, most=np.inf, least=np.nan, table={(0, 1): 2}):  # noqa: B006
        return mask

    folder = run_here(boxes(1), odd, timeout=np.inf).folder
    segbench.rename(folder, "odd", "even")
    assert run_here(boxes(1), odd).reused == 1 and list(segbench.results(folder).table["method"]) == ["even"]


def test_a_name_that_is_not_utf8_gets_a_message(run_here):
    with pytest.raises(segbench.InputError, match="not valid UTF-8"):
        run_here(boxes(1), {b"caf\xe9".decode(errors="surrogateescape"): "copy-mask"})
