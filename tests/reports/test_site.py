"""What the pages say, read without a browser."""

import json
import re

import numpy as np
import pytest

import segbench
from benchmarks.made_up import Entry, add_dataset
from segbench.imaging.drawing import AGREEMENT, PREDICTION, TRUTH, compared
from segbench.reports import write
from segbench.reports.render import case_data
from segbench.runner.gallery import SHARED_CASES
from segbench.store import publishing

SCORES = [0.25, 0.5, 0.75, 1]


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(write, "board_plots", lambda *_: {})


def text(path):
    return " ".join(re.sub(r"<[^>]*>", "", path.read_text(encoding="utf-8")).split())


def cases(folder, dataset):
    script = (folder / f"pages/cases.{dataset}.js").read_text()
    return json.loads(script.removeprefix("const CASES = ").removesuffix(";\n"))


def test_tiers_are_named_and_in_order_and_data_is_marked(tmp_path):
    for name in ("leaves:tier=hard", "leaves", "leaves:tier=easy", "leaves:tier=extreme"):
        add_dataset(tmp_path, {"a": SCORES}, name=name)
    add_dataset(tmp_path, {"a": SCORES}, name="davis", generated=False, benchmark={"subset": "2 of 20 clips"})
    add_dataset(tmp_path, {"a": SCORES}, name="mine", generated=False)
    add_dataset(tmp_path, {"a": [0, 1, 0, 0]}, name="digits", task="recognition")
    segbench.report(tmp_path)
    front = text(tmp_path / "index.html")
    tiers = " ".join(f"leaves:tier={tier}4 casesgenerated" for tier in ("easy", "medium", "hard", "extreme"))
    assert f"{tiers} davis4 casesreal subset mine4 casesown data" in front
    assert "digits4 casesreal" in front
    assert "find the object" in front and (tmp_path / "pages/task.segmentation.svg").is_file()
    assert "the others rise in difficulty" in text(tmp_path / "pages/dataset.leaves.html")


def test_a_built_in_is_described_without_the_parameters_that_are_not_in_its_name(tmp_path):
    add_dataset(tmp_path, {"a": [0, 1]}, name="usps:split=dev", task="recognition", generated=False)
    segbench.report(tmp_path)
    page = text(tmp_path / "pages/dataset.usps--split-dev.html")
    assert "handwritten digits" in page and "split: " in page and "path" not in page


def test_a_method_has_one_page_whatever_its_versions(tmp_path):
    for name, step in (("first", 1), ("second", 2)):
        add_dataset(tmp_path, {"a": Entry(SCORES, key=name, parameters={"step": step, "x": None})}, name=name)
    segbench.report(tmp_path)
    (page,) = tmp_path.glob("pages/method.*")
    assert "step1 on first; 2 on second xnot set" in text(page)


def test_a_large_dataset_lists_its_worst_cases_and_counts_all(tmp_path, monkeypatch):
    monkeypatch.setattr(case_data, "MAX_CASES", 100)
    good = np.linspace(0.5, 1, 1000).tolist()
    segbench.report(add_dataset(tmp_path, {"a": [*good[:777], 0, *good[778:]], "b": [*good[:-1], "boom"]}))
    data = cases(tmp_path, "toy")
    assert len(data["names"]) <= 100 and {"777", "999"} <= set(data["names"])
    assert [wins for wins, _, _ in data["methods"][0]["against"]] == [0, 1]
    assert data["methods"][0]["against"][1][1] == 998
    assert "cases of 1,000 are listed" in text(tmp_path / "pages/cases.toy.html")


def test_truth_and_prediction_are_told_apart_even_where_they_coincide():
    picture, truth = np.full((80, 80, 3), 128, np.uint8), np.pad(np.ones((40, 40), bool), 20)

    def shows(prediction):
        pixels = compared(picture, truth, prediction).reshape(-1, 3).astype(int)
        colours = TRUTH, PREDICTION, 0.55 * np.array(AGREEMENT) + 0.45 * 128
        return [bool((np.abs(pixels - colour).max(axis=1) < 5).sum() > 50) for colour in colours]

    assert shows(truth) == [True, True, True]
    assert shows(np.zeros_like(truth)) == [True, False, False]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ran")
    (folder / "mine.py").write_text(
        "import numpy as np, segbench\n"
        "@segbench.method('segmentation')\n"
        "def blank(template, mask, image): return np.zeros(image.shape[:2], bool)\n"
        "@segbench.method('segmentation')\n"
        "def loud(template, mask, image):\n"
        "    print('<about to fail>')\n"
        "    raise ValueError('no')\n"
    )
    methods = [folder / "mine.py", "copy-mask"]
    segbench.run("leaves:templates=4", methods, out=folder / "results", jobs=1, progress=False, report=False)
    (folder / "mine.py").write_text("# edited")
    segbench.report(folder / "results")
    return folder / "results"


def test_a_run_draws_the_same_cases_for_all_methods(ran):
    data = cases(ran, "leaves--templates-4")
    drawn = [set(method["pictures"]) for method in data["methods"]]
    assert SHARED_CASES // 2 <= len(set.intersection(*drawn)) <= SHARED_CASES < len(data["names"])
    assert set.union(*drawn) == set(data["pictures"])


def test_pages_show_empty_masks_output_and_outdated_rows(ran):
    assert text(ran / "pages/method.segmentation.blank.html").count("no match") == 4  # and in the terms
    assert "no match" not in text(ran / "pages/method.segmentation.copy-mask.html")
    page = text(ran / "pages/dataset.leaves--templates-4.html")
    assert "&lt;about to fail&gt;" in page
    assert "blank ‡ outdated" in page


@pytest.mark.parametrize("packed", [False, True])
def test_pictures_and_their_remarks_survive_publishing(ran, tmp_path, monkeypatch, packed):
    monkeypatch.setattr(publishing, "PACK_ABOVE", 0 if packed else 1e9)
    monkeypatch.setattr(publishing, "PICTURE_BYTES", 9000 if packed else 1e9)
    segbench.report(ran, tmp_path / "public", publish=True)
    segbench.report(tmp_path / "public", tmp_path / "copy")
    before, after = (cases(folder, "leaves--templates-4") for folder in (ran, tmp_path / "copy"))
    assert after["pictures"].keys() == before["pictures"].keys()
    assert text(tmp_path / "copy/pages/method.segmentation.blank.html").count("no match") == 4


def test_no_picture_of_a_users_case_is_published(tmp_path):
    own = segbench.export("leaves", tmp_path / "own", limit=1)
    results = segbench.run(own, "copy-mask", out=tmp_path / "results", isolate=False, progress=False)
    assert results.case_pictures(results.scores.index)
    public = segbench.report(results.folder, tmp_path / "public", publish=True)
    assert b"WEBP" not in (public.folder / "results.sqlite").read_bytes()
    assert not (public.folder / "gallery").exists()
    assert "These results hold no pictures" in text(public.folder / "pages/cases.own.html")
