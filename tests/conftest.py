import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real datasets."""
    if not os.environ.get("SEGBENCH_DATA"):
        pytest.skip("needs real data: set SEGBENCH_DATA")
    return Path(os.environ["SEGBENCH_DATA"]).resolve()
