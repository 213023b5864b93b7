"""Every table in LaTeX compiles, fits a page, and loses no cell."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import segbench
from benchmarks.made_up import add_dataset
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.board_tables import leaderboard
from segbench.reports.render.files import Files
from segbench.reports.render.tables import Table

PUBLISHED = Path(__file__).parents[2] / "reports"


def written(folder, tables):
    files = Files(folder)
    for number, table in enumerate(tables):
        files.table(f"t{number}", table)
    return sorted(folder.glob("*.tex"))


def test_any_names(tmp_path, odd_names, assert_fit):
    codes = (range(1, 0x180), range(0x370, 0x400))
    names = [*odd_names, *("".join(map(chr, some)) for some in codes), "†‡±≤≥≈→…↑↓", "W" * 300, "m " * 5000]
    frame = pd.DataFrame({"name": names, **dict.fromkeys(names, 1.0)})
    spans = {name: (name, name) for name in names}
    tables = [
        Table(frame, "\n\\undefined", "\r\\undefined", bold=frame.notna(), notes=names),
        Table(frame, spans=spans),
        Table(frame.iloc[:0]),
    ]
    assert_fit(written(tmp_path, tables))


def test_no_character_is_wider_than_it_is_taken_for(tmp_path, assert_fit):
    characters = [*map(chr, range(33, 127)), *"\N{EN DASH}\N{EM DASH}†‡±≤≈↑↓→µßÆŒØ§…²éÅαωψ葉"]
    frame = pd.DataFrame({"a": [f"{character * 70} a" for character in characters] * 2})
    bold = pd.DataFrame({"a": frame.index >= len(characters)})
    assert_fit(written(tmp_path, [Table(frame, bold=bold)]))


def test_random_tables(tmp_path, assert_fit):
    random, letters = np.random.default_rng(0), [*map(chr, range(33, 127)), *" " * 12, *"éÆ±µαω≈†葉"]

    def text(most):
        alphabet = letters if random.random() < 0.7 else random.choice(letters, 2)
        return "".join(random.choice(alphabet, random.integers(1, most + 1)))

    tables = []
    for _ in range(10):
        rows, keys, most = random.choice([1, 8, 70]), random.integers(1, 5), random.choice([6, 30, 120])
        texts = {f"{text(12)}{n}": [text(most) for _ in range(rows)] for n in range(keys)}
        numbers = {
            f"{text(40)} {n}": random.random(rows) * 10.0 ** random.integers(5)
            for n in range(random.integers(12))
        }
        frame = pd.DataFrame(texts | numbers)
        signs = frame[list(numbers)].map(lambda _: "≈†‡"[: random.integers(4)])
        bold = pd.DataFrame(random.random(frame.shape) < 0.3, columns=frame.columns)
        tables.append(Table(frame, bold=bold, signs=signs, keys=keys, footer=1, notes=[text(600)]))
    assert_fit(written(tmp_path, tables))


def test_a_large_table_keeps_every_cell(tmp_path, assert_fit):
    frame = pd.DataFrame(np.arange(10_000, 12_400).reshape(120, 20)).add_prefix("method ")
    frame.insert(0, "Group", [f"g{row}" for row in range(120)])
    files = written(tmp_path, [Table(frame)])
    assert_fit(files)
    text = "".join(file.read_text() for file in files)
    assert sorted(map(int, re.findall(r"\d{5}", text))) == list(range(10_000, 12_400))
    assert text.count("Continued in") == len(files) - 1 > 0


def test_the_published_boards_and_the_papers_tables(tmp_path, assert_fit):
    results = segbench.load_results(PUBLISHED)
    boards = written(tmp_path / "boards", map(leaderboard, leaderboards(results)))
    assert len(boards) == len(results.datasets)
    frames = [pd.read_csv(file) for file in sorted((PUBLISHED / "paper/tables").glob("*.csv"))]
    papers = written(tmp_path / "papers", [Table(frame, keys=2) for frame in frames])
    assert not any("…" in file.read_text() for file in papers)
    assert_fit([*boards, *papers, *segbench.table(results, tmp_path / "all.tex").files])


def test_a_report_and_a_sweep(tmp_path, assert_fit):
    methods = {
        f"mine:steps={n},weight=0.{n},features=gradient": [n / 90, 0.5, "boom", 0.1] for n in range(80)
    }
    board = leaderboards(segbench.load_results(add_dataset(tmp_path / "many", methods)))[0]
    out = tmp_path / "swept"
    segbench.sweep(
        "deform:size=40", "idm", {"radius": [1, 2]}, limit=2, out=out, isolate=False, progress=False
    )
    assert list(out.glob("sweeps/*.tex")) and list(out.glob("tables/*.tex"))
    assert_fit([*written(tmp_path / "t", [leaderboard(board)]), *out.rglob("*.tex")])
