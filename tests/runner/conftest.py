from functools import partial

import pytest

import segbench


@pytest.fixture
def run(tmp_path):
    return partial(segbench.run, out=tmp_path / "out", jobs=1, report=False, progress=False)
