import pytest

from benchmarks.made_up import add_dataset
from segbench.reports.leaderboard import leaderboards
from segbench.store.results import load_results


@pytest.fixture
def board(tmp_path):
    """The leaderboard of made-up scores."""
    return lambda methods, **options: leaderboards(load_results(add_dataset(tmp_path, methods, **options)))[0]


@pytest.fixture(scope="session")
def odd_names():
    return [
        "a_b & 50%",
        "<b>",
        "</table><script>document.title='x'</script>",
        '=HYPERLINK("x")',
        "$x^$ #{~}\\input|`",
        "../../up",
        "[1]*--\r\nline",
        "_é τ 葉",
        "007",
        "NA",
        "-1",
        "Group",
    ]
