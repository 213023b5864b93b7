"""Folders that the released format 1 wrote open whole."""

import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.store import database
from segbench.store.merging import Part, merge
from segbench.store.packing import unpacked
from tests.runner.toys import boxes

ROOT = Path(__file__).parents[2]


@pytest.fixture
def old(tmp_path):
    def unpack(name):
        folder = shutil.copytree(Path(__file__).with_name("format1") / name, tmp_path / name)
        for file in folder.glob("*.lzma"):
            file.with_suffix("").write_bytes(lzma.decompress(file.read_bytes()))
            file.unlink()
        return folder, read_scores(next(folder.glob("scores.csv*")))

    return unpack


def read_scores(file):
    text = dict.fromkeys(["group", "case"], str)
    return pd.read_csv(file, dtype=text, keep_default_na=False, na_values=[""])


def assert_whole(results, expected):
    found = results.scores[results.scores["dataset"] != "boxes"].reset_index(drop=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)


def format_of(folder):
    with closing(sqlite3.connect(folder / "results.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("name", ["plain", "packed", "killed"])
def test_every_score_is_read_merged_and_reported(old, name, tmp_path):
    folder, expected = old(name)
    assert_whole(segbench.load_results(folder), expected)
    assert segbench.results(folder).table["cases"].sum() == len(expected)
    assert_whole(segbench.report(folder, tmp_path / "copy"), expected)
    assert segbench.compare(folder, tmp_path / "copy").ok
    assert not any(record.outdated for record in segbench.load_results(folder).methods.values())


@pytest.mark.parametrize("name", ["plain", "killed"])
def test_reading_changes_nothing_and_the_first_write_migrates(old, name, run_here):
    folder, expected = old(name)
    run_here(boxes(), "copy-mask", out=folder, dry_run=True)
    segbench.load_results(folder)
    assert format_of(folder) == 1
    run_here(boxes(), "copy-mask", out=folder)
    assert format_of(folder) == 2
    assert_whole(segbench.load_results(folder), expected)


def test_predictions_extras_pictures_failures_and_seeds_survive(old, run_here):
    folder, _ = old("plain")
    seen = []
    for _ in range(2):
        results = segbench.load_results(folder)
        rows = results.scores.query("method == 'grown' and status == 'ok'").index
        mask, extras = results.prediction(rows[0])
        seen.append(
            (
                mask.tobytes(),
                results.pictures(results.scores.query("dataset != 'boxes'").index),
                results.runs[1],
            )
        )
        assert mask.any() and extras["energy"] == 1.5 and list(extras["trace"]) == [0, 1, 2]
        assert list(results.extras()["energy"].dropna()) == [1.5] * 3
        assert "planted" in results.failures.query("method == 'grown'")["traceback"].item()
        assert results.methods["segmentation", "grown"].seeds == (3,)
        assert results.methods["deform", "identity"].libraries["numpy"]
        run_here(boxes(), "copy-mask", out=folder)
    assert seen[0] == seen[1] and len(seen[0][1]) > 5


def test_a_rerun_joins_the_old_rows_and_keeps_them(old, run_here):
    folder, expected = old("plain")
    again = run_here(ROOT / "datasets/examples/segmentation", "copy-mask", out=folder, seed=3)
    assert again.computed == 4 and "0 better, 0 worse" in again.notes[-1]
    table = segbench.results(folder).table.query("dataset == 'segmentation'")
    assert table[["method", "version", "cases"]].values.tolist() == [
        ["copy-mask", 2, 4],
        ["copy-mask", 1, 4],
        ["grown", 1, 4],
    ]
    now = segbench.load_results(folder).scores
    assert np.allclose(now["jaccard"].dropna(), expected["jaccard"].dropna())
    assert now.query("method == 'grown'")["precision"].notna().all()  # rescored with today's metrics


def test_an_interrupted_migration_leaves_the_folder_as_it_was(old, run_here, monkeypatch):
    folder, expected = old("plain")
    before = (folder / "results.sqlite").read_bytes()

    def interrupt(descriptor):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(database.os, "fsync", interrupt)
        run_here(boxes(), "copy-mask", out=folder)
    assert (folder / "results.sqlite").read_bytes() == before
    (folder / ".results.sqlite.part").write_bytes(b"what a killed migration left")
    run_here(boxes(), "copy-mask", out=folder)
    assert_whole(segbench.load_results(folder), expected)


def test_the_published_results_merge_with_a_fresh_run(run_here, tmp_path):
    fresh = run_here(["digits", "deform"], {"mine": "euclidean", "still": "identity"}, limit=3)
    (tmp_path / "merged").mkdir()
    with unpacked(ROOT / "reports") as published:
        merge([Part(published, published), Part(fresh.folder, fresh.folder)], tmp_path / "merged")
    methods = segbench.load_results(tmp_path / "merged").methods
    assert {("digits", "mine"), ("digits", "idm"), ("deform", "still"), ("deform", "arap")} <= methods.keys()


def test_a_run_without_a_timeout_is_read_and_migrated(old, run_here):
    folder, expected = old("plain")
    with closing(sqlite3.connect(folder / "results.sqlite", isolation_level=None)) as connection:
        connection.execute('UPDATE runs SET record = \'{"limit": null, "timeout": Infinity, "seed": 3}\'')
    assert_whole(segbench.load_results(folder), expected)
    run_here(boxes(), "copy-mask", out=folder)
    assert_whole(segbench.load_results(folder), expected)


def test_the_results_of_a_packed_folder_give_their_pictures(old):
    results = segbench.load_results(old("packed")[0])
    assert results.pictures(results.scores.index) and results.extras().empty
