"""A fourth task, installed from outside: the one that ``docs/extending.md`` shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import segbench

DOCS = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
TASK = re.search(r"## A task.*?```py\n(.*?)```", DOCS, re.DOTALL)[1]
ENTRY_POINTS = """
[segbench.tasks]
counting = counting
broken = no_such_package
[segbench.datasets]
dots = counting.data:make
lost = no_such_package:lost
[segbench.methods]
blobs = counting.methods:blobs
"""
DATA = '''
import numpy as np
import segbench

@segbench.dataset("counting")
def make(*, groups=8):
    """Dots on a line."""
    for count in range(1, groups + 1):
        image = np.arange(40) < 2 * count
        image[::2] = False
        yield {"example": np.ones(1), "image": image, "truth": count, "group": f"g{count}"}
'''
METHODS = """
import os
import segbench

@segbench.method("counting")
def blobs(example, image):
    return int(image.sum()), {"pid": os.getpid()}

@segbench.method("counting")
def crashes(example, image):
    return os.abort() if image.sum() == 3 else 1
"""
PLANTED = """
import numpy as np
from segbench.tasks.planted import Finding, Planted

def cases():
    diagnose = lambda answers: None if answers[0] == 2 else Finding("not 2")
    yield Planted("two dots", (np.ones(1),), [np.array([1, 0, 1])], diagnose)
"""
LAYOUT = """
import numpy as np
from segbench.tasks.base import Case, Sample
from segbench.tasks.layout import Layout, Scanned

class Lines(Layout):
    pattern, options = "COUNT.txt", {}

    def recognises(self, folder):
        return True  # greedy, and yet it must take no other task's folder

    def scan(self, folder, options, problems):
        def load(file):
            return lambda: Sample((np.ones(1),), np.loadtxt(file), np.array(int(file.stem)))

        return Scanned([Case("all", file.stem, load(file)) for file in sorted(folder.glob("*.txt"))])

    support = samples = saved = read_output = None

LAYOUT = Lines()
"""
DRAW = "\nCounting.draw = lambda self, sample, prediction, extras: np.zeros((8, 8, 3), np.uint8)\n"


@pytest.fixture
def command(write, tmp_path):
    write("site/counting-1.dist-info/METADATA", "Name: counting\nVersion: 1")
    write("site/counting-1.dist-info/entry_points.txt", ENTRY_POINTS)
    for name, text in {"__init__": TASK, "data": DATA, "methods": METHODS}.items():
        write(f"site/counting/{name}.py", text)

    def command(*arguments, status=0, installed=True, python=()):
        done = subprocess.run(
            [sys.executable, *python, "-m", "segbench", *arguments],
            cwd=tmp_path,
            env=os.environ | ({"PYTHONPATH": str(tmp_path / "site")} if installed else {}),
            capture_output=True,
            text=True,
        )
        said = done.stdout + done.stderr
        assert done.returncode == status, said
        assert "Traceback" not in said
        return said

    return command


def test_a_task_without_optional_parts_runs_and_reports(command, tmp_path):
    said = command("run", "dots", "-m", "site/counting/methods.py", "-j", "1", status=1)
    assert "16 computed" in said
    scores = pd.read_csv(tmp_path / "results/scores.csv")
    assert scores.groupby("method")["miscount"].sum().to_dict() == {"blobs": 0, "crashes": 29}
    assert scores["status"].value_counts().to_dict() == {"ok": 15, "crash": 1}
    assert "Miscount" in (tmp_path / "results/index.html").read_text()
    assert "not checked" in command("check", "blobs")
    assert "counting.layout" in command("export", "dots", "files", status=2)
    said = command("report", "results", installed=False)
    assert "The task counting is not installed" in said
    assert re.search(r"1 +blobs +0.00", said)
    assert "no usual methods" in command("run", "dots", status=2)


def test_its_optional_parts_are_used_and_leave_other_tasks_alone(command, write, tmp_path):
    for name, text in {"__init__": TASK + DRAW, "planted": PLANTED, "layout": LAYOUT}.items():
        write(f"site/counting/{name}.py", text)
    write("lines/2.txt", "1 0 1")
    segbench.export("deform", tmp_path / "shapes", limit=1)
    said = command("run", "lines", "shapes", "-m", "blobs", "-m", "identity", "-j", "1")
    assert "lines (counting" in said
    assert "shapes (matching" in said
    assert '<img src="data:image/webp' in (tmp_path / "results/pages/method.counting.blobs.html").read_text()
    said = command("check", "site/counting/methods.py", status=1)
    assert "blobs (counting): ok" in said
    assert "On two dots: not 2." in said
    assert "ok" in command("check", "copy-mask")


def test_plug_ins_are_listed_without_being_imported(command):
    said = command("list", python=["-X", "importtime"])
    assert re.search(
        r"Tasks from plug-ins\n  broken .*\n  counting .*\n\nDatasets from plug-ins\n  dots", said
    )
    assert not re.search(r"\| +(counting|numpy)$", said, re.MULTILINE)
    assert "groups=8" in command("list", "dots")
    assert "A method takes example, image" in command("list", "counting")
    assert "No module named 'no_such_package'" in command("list", "broken", status=2)
    assert "No module named 'no_such_package'" in command("list", "lost", status=2)
