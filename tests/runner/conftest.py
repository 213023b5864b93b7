from functools import partial

import pytest

import segbench


@pytest.fixture
def run(tmp_path):
    return partial(segbench.run, out=tmp_path / "out", jobs=1, report=False, progress=False)


@pytest.fixture
def run_here(run):
    """For tests that need no worker, which takes a while to start."""
    return partial(run, isolate=False)
