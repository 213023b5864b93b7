"""Merging and publishing."""

import gzip
import io
import lzma
import shutil

import numpy as np
import pytest
from PIL import Image

import segbench
from benchmarks.made_up import Entry, add_dataset
from segbench import InputError
from segbench.reports.render import board_plots
from segbench.store import publishing

GOOD, POOR = [0.9, 0.8, 0.7, 1 / 3], [0.1, 0.2, 0.3, 0.4]


@pytest.fixture(autouse=True)
def _here_and_without_drawing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        board_plots.Plot, "render", lambda plot: dict.fromkeys(["png", "pdf"], plot.key.encode())
    )


@pytest.fixture
def folder(tmp_path):
    return lambda place, methods, **options: add_dataset(tmp_path / place, methods, **options)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def means(results):
    return results.scores.groupby("method")["jaccard"].mean().round(2).to_dict()


def test_folders_merge_and_are_left_as_they_were(folder, tmp_path):
    sources = [folder("a", {"good": GOOD}), folder("b", {"poor": POOR}, picture=lambda *_: b"picture")]
    folder("b", {"poor": POOR}, name="second")
    before = list(map(contents, sources))
    merged = segbench.report(sources)
    assert means(merged) == {"good": 0.68, "poor": 0.25}
    assert set(merged.datasets) == {"toy", "second"}
    assert len(merged.pictures(merged.scores.index)) == 4
    assert merged.prediction(merged.scores.index[0])[0].shape == (1,)
    assert (tmp_path / "merged/index.html").is_file()
    assert list(map(contents, sources)) == before


def test_namesakes_stay_apart_unless_they_are_the_same_method(folder):
    sources = [
        folder("a", {"m": GOOD}),
        folder("same", {"m": GOOD}),
        folder("code", {"m": Entry(GOOD, key="other")}),
        folder("scores", {"m": POOR}),
    ]
    for _ in range(2):
        assert means(segbench.report(sources, "out")) == {"m": 0.68, "m (code)": 0.68, "m (scores)": 0.25}


def test_parts_of_one_run_join_and_a_success_replaces_a_failure(folder):
    sources = [folder("a", {"m": ["boom", 0.8, 0.7, None]}), folder("b", {"m": [0.9, "boom", None, 1 / 3]})]
    assert segbench.report(sources, "out").scores["jaccard"].tolist() == GOOD


def test_merging_into_a_result_folder_adds_to_it(folder):
    assert set(means(segbench.report(folder("b", {"poor": POOR}), folder("a", {"good": GOOD})))) == {
        "good",
        "poor",
    }


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"version": "2"}, "version is 2, not 1"),
        ({"size": 9}, "number of cases"),
        ({"task": "matching"}, "task"),
        ({"groups": list("wxyz")}, "different cases"),
        ({"digests": {"inputs": "x"}}, "g0/000 has other inputs"),
        ({"digests": {"truth": "x"}}, "another truth"),
    ],
)
def test_what_is_not_comparable_is_refused_and_nothing_is_added(folder, tmp_path, difference, message):
    first, second = folder("a", {"good": GOOD}), folder("b", {"poor": POOR}, **difference)
    folder("b", {"poor": POOR}, name="fine")
    for out in (tmp_path / "out", first):
        with pytest.raises(InputError, match=message):
            segbench.report([first, second], out)
    assert not (tmp_path / "out/results.sqlite").exists()
    assert set(means(segbench.load_results(first))) == {"good"}


def test_a_wrong_folder_creates_nothing(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        segbench.report("absent")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("packed", [False, True])
def test_published_results_hold_nothing_private_and_regenerate_their_report(
    folder, tmp_path, monkeypatch, packed
):
    if packed:
        monkeypatch.setattr(publishing, "PACK_ABOVE", 0)
    entry = Entry(["no '/home/secret dir/x.png'", *GOOD[1:]], parameters={"weights": "/home/secret/w.pt"})
    source = folder(
        "a", {"m:weights=/home/secret/w.pt": entry}, picture=lambda _, index: b"drawn%d" % index * 999
    )
    private = {"generated": False, "origin": "/home/secret", "picture": lambda *_: b"secret" * 999}
    for place in ("/home/secret/photos", "~/secret/photos"):
        folder("a", {"m": GOOD}, name=f"davis:path={place}", **private)
    out = tmp_path / "public"
    results = segbench.report(source, out, publish=True)
    assert set(results.datasets) == {"toy", "davis:path=photos", "davis:path=photos (2)"}
    assert results.failures["reason"].tolist() == ["no 'x.png'"]

    files = contents(out)
    assert ("results.sqlite.xz" in files, "scores.csv.gz" in files) == (packed, packed)
    assert sum(name.startswith("gallery") for name in files) == 4
    for name, content in files.items():
        assert b"secret" not in {"xz": lzma.decompress, "gz": gzip.decompress}.get(name[-2:], bytes)(content)

    segbench.report(source, out, publish=True)
    assert contents(out) == files
    shutil.rmtree(out / "tables")
    (out / "index.html").unlink()
    segbench.report(out)
    assert {name: content for name, content in contents(out).items() if "sqlite" not in name}.items() == {
        name: content for name, content in files.items() if "sqlite" not in name
    }.items()
    copy = segbench.report([out, folder("b", {"new": POOR})], "copy")
    assert contents(tmp_path / "copy/gallery") == contents(out / "gallery")
    with pytest.raises(InputError, match="no prediction"):
        copy.prediction(copy.scores.index[0])
    assert segbench.compare(out, "copy").ok


def test_large_pictures_are_published_smaller(folder, tmp_path):
    image = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 400), np.uint8)).save(image, "WEBP")
    segbench.report(folder("a", {"m": GOOD}, picture=lambda *_: image.getvalue()), "public", publish=True)
    (picture,) = (tmp_path / "public/gallery").iterdir()
    assert picture.stat().st_size <= publishing.PICTURE_BYTES < image.tell()
    assert Image.open(picture).width > 100


def test_publishing_never_replaces_unpublished_results(folder):
    source = folder("a", {"m": GOOD})
    for out in (None, source, folder("b", {"m": POOR})):
        with pytest.raises(InputError, match="publishing"):
            segbench.report(source, out, publish=True)


def test_packed_results_are_not_added_to_and_damage_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "PACK_ABOVE", 0)
    segbench.report(folder("a", {"m": GOOD}), "public", publish=True)
    with pytest.raises(InputError, match="holds published results"):
        segbench.report("a", "public")
    (tmp_path / "public/results.sqlite.xz").write_bytes(b"damaged")
    with pytest.raises(InputError, match="is damaged"):
        segbench.report("public", "out")
