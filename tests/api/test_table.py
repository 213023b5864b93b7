import numpy as np
import pandas as pd
import pytest

import segbench
from benchmarks.made_up import Entry, add_dataset
from segbench import InputError, table
from segbench.cli import main

NOISE = np.random.default_rng(0).normal(0, 0.02, (3, 24))
NOISE -= NOISE.mean(axis=1, keepdims=True)


@pytest.fixture
def folder(tmp_path):
    scores = {"good": 0.8 + NOISE[0], "close": 0.799 + NOISE[1], "bad": 0.3 + NOISE[2]}
    add_dataset(tmp_path / "a", scores, name="big", attributes={"tilt": [5, 10] * 12})
    few = {"good": [0.5] * 4, "bad": [0.6] * 4, "close": [1, 1, 1, "boom"], "short": [0.9, None, None, None]}
    return add_dataset(tmp_path / "a", few, name="few", benchmark={"subset": "4 of 400 cases"})


def rows(made):
    return [line.strip("| ").split(" | ") for line in made.markdown().splitlines() if line.startswith("| ")]


def test_the_best_the_ties_and_every_doubt_are_marked(folder):
    made = table(folder, methods=["bad", "close", "good", "short"], names={"good": "Ours", "big": "Big"})
    assert rows(made)[0] == ["Method", "Big: Jaccard ↑", "few (subset): Jaccard ↑"]
    assert rows(made)[2:] == [
        ["bad", "0.300", "**0.600**"],
        ["close", "0.799 ≈", "0.750 †"],
        ["Ours", "**0.800**", "0.500"],
        ["short", "\N{EN DASH}", "0.900 ‡"],
    ]
    printed = " ".join(line for line in made.latex().splitlines() if not line.startswith("%"))
    for note in ("Too few groups to test on few", "4 of 400 cases", "short is not ranked on few"):
        assert note in made.markdown() and note in printed


def test_the_csv_has_numbers_and_marks(folder, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "table",
                str(folder),
                "-d",
                "big",
                "--name",
                "close=a=b",
                "--intervals",
                "-o",
                str(tmp_path / "t.CSV"),
            ]
        )
    frame = pd.read_csv(tmp_path / "t.CSV", keep_default_na=False)
    assert frame["Method"].tolist() == ["good", "a=b", "bad"]
    assert frame["big: Jaccard ↑"].tolist() == pytest.approx([0.8, 0.799, 0.3])
    assert frame["big: Jaccard ↑: marks"].tolist() == ["best", "tied with the best", ""]
    board = segbench.load_results(folder).leaderboard().query("dataset == 'big'")
    assert frame["big: Jaccard ↑: low"].tolist() == pytest.approx(board["low"].tolist(), rel=1e-5)


def test_each_metric_has_its_own_best(folder):
    made = table(folder, datasets="big", metrics="jaccard,hausdorff,time", methods=["good", "bad"])
    assert [row[:3] for row in rows(made)[2:]] == [["good", "**0.800**", "0.8"], ["bad", "0.300", "**0.3**"]]
    assert rows(made)[2][3].endswith("ms")


def test_folders_are_merged_and_tasks_kept_apart(folder, tmp_path, assert_fit):
    add_dataset(tmp_path / "b", {"good": [2, 4]}, name="pairs", task="matching")
    made = table([folder, tmp_path / "b"], tmp_path / "t.tex", width=237)
    assert [item.title for item in made.tables] == ["Matching", "Segmentation"]
    assert made.frame["pairs: End-point error (px) ↓"].dropna().tolist() == [3]
    assert [item.title for item in table([folder, tmp_path / "b"], metrics="epe").tables] == ["Matching"]
    assert_fit(made.files, 237)


def test_folders_need_agree_only_on_what_is_shown(folder, tmp_path):
    add_dataset(tmp_path / "b", {"new": [1] * 4}, name="few", version="2")
    with pytest.raises(InputError, match="cannot rank few"):
        table([folder, tmp_path / "b"])
    assert len(table([folder, tmp_path / "b"], datasets="big").frame) == 3


def test_equal_scores_are_not_said_to_differ(tmp_path):
    add_dataset(tmp_path, {"one": 0.5 + NOISE[0], "twin": 0.5 + NOISE[0], "bad": NOISE[1]})
    assert "differ" not in table(tmp_path, methods=["one", "twin"]).markdown()
    assert "All other ranked scores differ" in table(tmp_path).markdown()


def test_variants_make_an_ablation(tmp_path):
    def variant(score, **changed):
        return Entry([score] * 4, parameters={"size": 8, "fast": False, "same": 1} | changed)

    variants = {"m": variant(0.5), "m:size=16": variant(0.7, size=16), "m:fast=true": variant(0.6, fast=True)}
    add_dataset(tmp_path, variants | {"other": [0.9] * 4})
    found = rows(table(tmp_path, ablation="m"))
    assert [row[:3] for row in found[:1] + found[2:]] == [
        ["size", "fast", "toy: Jaccard ↑"],
        ["8", "false", "0.500"],
        ["8", "true", "0.600"],
        ["16", "false", "**0.700**"],
    ]
    assert rows(table(tmp_path, methods=["m:size=16", "m:size=8"]))[2:] == [
        ["16", "**0.700**"],
        ["8", "0.500"],
    ]


def test_by_attribute_by_group_and_tests(folder):
    split = table(folder, datasets="big", by="tilt")
    assert rows(split)[0] == ["Method", "tilt 5: Jaccard ↑", "tilt 10: Jaccard ↑"]
    assert split.frame.set_index("Method").iloc[:, 0]["bad"] == pytest.approx(0.3 + NOISE[2, ::2].mean())
    groups = rows(table(folder, datasets="big", by="group", metrics="dice", names=["good=Ours"]))
    assert groups[0] == ["Group", "Ours", "close", "bad"] and groups[-1][:2] == ["Mean", "**0.800**"]
    tests = table(folder, datasets="big", tests=True).frame.set_index("Method")
    assert tests.at["good", "bad"] < 0.05 < tests.at["good", "close"]


def test_published_scores_are_apart_and_never_best(tmp_path):
    theirs = {"method": "Theirs", "scores": {"jaccard": 0.9}, "source": "A paper"}
    add_dataset(tmp_path, {"mine": [0.5, 0.5]}, benchmark={"published": [theirs]})
    made = table(tmp_path, published=True)
    assert (
        rows(made)[2:] == [["mine", "**0.500**"], ["Theirs \\[1\\]", "0.900"]] and "A paper" in made.latex()
    )


def test_seeds_a_users_metric_and_an_outdated_method(run_here, write):
    source = """
        import numpy as np
        import segbench

        @segbench.method("matching")
        def {}(reference, target):
            return np.random.normal(0, {}, (*reference.shape, 2))
        """
    files = [write(f"{name}.py", source.format(name, size)) for name, size in (("calm", 0.1), ("wild", 9))]

    @segbench.metric("matching", higher_is_better=False)
    def reach(truth, prediction):
        return np.abs(prediction).max()

    results = run_here("deform:size=40", files, limit=2, seeds=2, metrics=[reach])
    calm, wild = (row[1] for row in rows(table(results, metrics="reach"))[2:])
    spread = results.by_seed.query("method == 'wild'").groupby("seed")["reach"].mean().std()
    assert calm.startswith("**0.") and wild.endswith(f"± {spread:.3f}")

    write("calm.py", source.format("calm", 0.2))
    run_here("deform:size=40", files[1], limit=2, seeds=2)
    made = table(results.folder, metrics="reach")
    assert [(row[0], row[1][:2] == "**", row[1][-1]) for row in rows(made)[2:]] == [
        ("wild", True, "*"),
        ("calm", False, "‡"),
    ]
    assert "outdated" in made.latex()


def test_the_parts_of_a_longer_table_go(tmp_path):
    add_dataset(tmp_path / "r", {f"m{n}": [n / 99] for n in range(70)})
    assert [file.name for file in table(tmp_path / "r", tmp_path / "t.tex").files] == ["t.tex", "t.part2.tex"]
    table(tmp_path / "r", tmp_path / "t.tex", methods="m1")
    assert not (tmp_path / "t.part2.tex").exists()


def test_a_built_in_is_not_ours(run_here):
    results = run_here("deform:size=40", "identity", limit=2, report=True)
    texts = [file.read_text() for file in results.folder.glob("tables/*.leaderboard.*")]
    assert len(texts) == 3 and not any("ours" in text for text in [*texts, str(table(results))])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "t.xlsx"}, "must end in"),
        ({"methods": "godo"}, "Did you mean 'good'"),
        ({"datasets": "bgi"}, "unknown dataset"),
        ({"metrics": "epe"}, "unknown metric"),
        ({"names": ["good"]}, "OLD=NEW"),
        ({"names": {"good": "bad"}}, "both be called"),
        ({"datasets": "big", "methods": ["good", "short"]}, "short has no results with big"),
        ({"ablation": "good"}, "just one variant"),
        ({"by": "family"}, "Choose from: group, tilt"),
        ({"tests": True}, "too few groups"),
    ],
)
def test_a_wrong_call_is_named(folder, options, message):
    with pytest.raises(InputError, match=message):
        table(folder, **options)
