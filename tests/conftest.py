import os
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest

import segbench

if os.environ.get("SEGBENCH_DATA"):  # tests change folders
    os.environ["SEGBENCH_DATA"] = str(Path(os.environ["SEGBENCH_DATA"]).resolve())


@pytest.fixture(scope="session")
def data():
    """The folder of real datasets."""
    if not os.environ.get("SEGBENCH_DATA"):
        pytest.skip("needs real data: set SEGBENCH_DATA")
    return Path(os.environ["SEGBENCH_DATA"])


@pytest.fixture
def write(tmp_path):
    """Writes dedented text to a file under the test's folder, and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    return write


@pytest.fixture
def run(tmp_path):
    return partial(segbench.run, out=tmp_path / "out", jobs=1, report=False, progress=False)


@pytest.fixture
def run_here(run):
    """For tests that need no worker, which takes a while to start."""
    return partial(run, isolate=False)
