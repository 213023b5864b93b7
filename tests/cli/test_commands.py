import subprocess
import sys

import pandas as pd
import pytest

import segbench
from segbench.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return call


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_no_numerical_library(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "segbench", command], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported
    assert not imported & {"numpy", "numba", "cv2", "pandas", "matplotlib", "scipy"}


def test_list_describes_a_method(cli):
    status, text = cli("list", "mcac")
    assert status == 0 and "Defaults:" in text and "Wang" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run leves", "Did you mean 'leaves'"),
        ("run leaves:tier=hrad", "Did you mean 'hard'"),
        ("run leaves:teir=hard", "Did you mean 'tier'"),
        ("run deform -m arp", "Did you mean 'arap'"),
        ("run deform -m mcac", "is for segmentation"),
        ("run deform digits -m dis", "none of the methods"),
        ("run deform --limit 0", "from 1 up"),
        ("run no/such/folder", "no/such/folder"),
        ("run usps:path=nowhere", "nowhere does not exist"),
        ("report nowhere", "does not exist"),
        ("paper dmd", "Choose from: mcac, ddm"),
        ("sweep deform -m dis --vary patch", "KEY=A,B"),
        ("match a.png b.png -o c.flo", "a.png"),
        ("list mcak", "Did you mean 'mcac'"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(cli, tmp_path, arguments, cause):
    status, text = cli(*arguments.split())
    assert status == 2 and cause in text
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("command", ["run deform --jobs 1 -m", "check"])
def test_a_built_in_s_parameter_out_of_range_is_a_wrong_call(cli, command):
    status, text = cli(*command.split(), "dis:patch=-1")
    assert status == 2 and "dis:patch=-1: patch must be" in text


def test_list_describes_a_user_s_file(cli, write):
    file = write("m.py", "import segbench\n@segbench.method('matching')\ndef mine(a, b, *, gain=2): pass")
    status, text = cli("list", file)
    assert status == 0 and "mine: a matching method" in text and "gain=2" in text


def test_the_suite_covers_every_task_and_repeats_its_scores(cli, tmp_path):
    assert cli("run", "--limit", 2, "--out", "a")[0] == 0
    segbench.run(limit=2, out="b", jobs=1, report=False)
    first, second = (
        segbench.load_results(out).scores.drop(columns=["seconds", "prepare_seconds"]).reset_index(drop=True)
        for out in "ab"
    )
    assert set(first["task"]) == {"segmentation", "matching", "recognition"}
    pd.testing.assert_frame_equal(first, second)
    assert cli("compare", "a", "b")[0] == 0
    assert (tmp_path / "a" / "index.html").is_file()


def test_failed_cases_exit_1_and_fail_a_comparison(cli, write, tmp_path):
    source = "import segbench\n@segbench.method('recognition')\ndef mine(a, labels, images):\n    return {}"
    good = write("m.py", source.format("labels[:len(images)]"))
    segbench.run("digits", good, limit=3, out="old", jobs=1, report=False)
    status, text = cli("run", "digits", "-m", write("m.py", source.format("1 / 0")), "--limit", 3)
    assert status == 1 and "ZeroDivisionError" in text
    assert cli("compare", "old", "results")[0] == 1
    assert cli("report", "old", "--out", "again")[0] == 0
    assert (tmp_path / "again" / "index.html").is_file()


def test_usps_has_the_paper_s_error_counts(cli, data, tmp_path):
    assert cli("run", f"usps:path={data / 'usps'}", "-m", "euclidean", "-m", "idm")[0] == 0
    errors = pd.read_csv(tmp_path / "results" / "scores.csv").groupby("method")["error"]
    assert errors.sum().to_dict() == {"euclidean": 113, "idm": 48}
    assert list(errors.size()) == [2007, 2007]
