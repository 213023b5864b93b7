import re
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest

from benchmarks.made_up import Entry
from segbench.reports.render.board_plots import board_plots
from segbench.reports.render.board_tables import board_tables
from segbench.reports.render.colours import looks
from segbench.reports.render.terminal import board_text
from segbench.reports.ties import letters

BASE, NOISE = np.random.default_rng(0).random((2, 40)) / 10


def ranks(board):
    return {item.method: item.rank_text for item in board.standings}


def bold(table):
    return [[cell.text for cell in row if cell.bold] for row in table.cells]


def test_the_rank_is_the_place_and_letters_show_the_ties(board):
    made = board({"low": BASE, "top": BASE + 0.8, "near": NOISE - NOISE.mean() + BASE.mean() + 0.799})
    assert list(ranks(made).items()) == [("top", "1"), ("near", "2"), ("low", "3")]
    assert [item.letters for item in made.standings] == ["a", "a", "b"]
    assert made.tied_with(made.standings[0]) == ["near"]
    assert [item.place_range for item in made.standings] == ["1\N{EN DASH}2", "1\N{EN DASH}2", "3"]


def test_only_equal_scores_share_a_rank(board):
    assert ranks(board({"a": BASE, "b": BASE[::-1], "c": BASE - 1e-4})) == {"a": "1", "b": "1", "c": "3"}


@pytest.mark.parametrize(("count", "density"), [(1, 0), (6, 0.5), (12, 0.8), (40, 0.1), (40, 0.9)])
def test_letters_never_contradict_the_tests(count, density):
    tied = np.triu(np.random.default_rng(count).random((count, count)) < density, 1)
    tied = tied | tied.T | np.eye(count, dtype=bool)
    spelled = letters(tied)
    alphabet = ["".join(word) for size in (1, 2) for word in product(ascii_lowercase, repeat=size)]
    word = "[a-z]+" if "," in "".join(spelled) else "[a-z]"
    sets = [
        {
            number
            for first, last in re.findall(f"({word})(?:-({word}))?", text)
            for number in range(alphabet.index(first), alphabet.index(last or first) + 1)
        }
        for text in spelled
    ]
    assert [[bool(one & other) for other in sets] for one in sets] == tied.tolist()


def test_a_lower_error_ranks_first(board):
    assert ranks(board({"far": BASE + 2, "close": BASE}, task="matching")) == {"close": "1", "far": "2"}


def test_many_cases_in_few_groups_prove_nothing(board):
    made = board({"a": BASE + 0.5, "b": BASE}, groups=list("wxyz") * 10)
    assert ranks(made) == {"a": "1", "b": "2"}
    assert "too few groups to test" in made.cautions()[0]
    assert made.tied_with(made.standings[0]) == []
    tables = board_tables(made)
    assert "tests" not in tables
    assert "too few groups to test" in tables["leaderboard"].csv()
    assert [row[2].bold for row in tables["leaderboard"].cells] == [True, False]
    assert "too narrow" in made.cautions()[1]


def test_classes_do_not_count_as_groups(board):
    made = board({"a": [0] * 40, "b": [1] * 12 + [0] * 28}, task="recognition", groups=list("01") * 20)
    assert ranks(made) == {"a": "1", "b": "2"}
    assert made.p_values.at["a", "b"] == pytest.approx(2 / 2**12)


def test_failing_never_pays(board):
    made = board({"fragile": ["boom", "boom", "bang", *[0.9] * 37], "weak": [0.1] * 40})
    assert list(ranks(made).items()) == [("weak", "1"), ("fragile", "2")]
    assert made.standings[1].label == "fragile †"
    assert made.standings[1].score.mean == pytest.approx(0.9 * 37 / 40)
    assert made.standings[1].place_range == "2"
    tables = board_tables(made)
    assert bold(tables["leaderboard"])[1] == []
    assert bold(tables["jaccard"])[-2:] == [["0.900"], ["0.100"]]
    assert "fragile: 2 x error: boom" in board_text(made)


def test_other_cases_or_another_protocol_are_shown_but_not_ranked(board):
    made = board(
        {"whole": [0.5] * 4, "few": [0.9, None, None, None], "folds": Entry([0.8] * 4, protocol="10-fold")}
    )
    assert ranks(made) == {"whole": "1", "few": "", "folds": ""}
    assert "it ran on 1 case, the rest on 4" in board_text(made)
    assert "10-fold" in " ".join(made.cautions())
    assert bold(board_tables(made)["jaccard"]) == [["0.500"]] * 3


def test_fewer_cases_than_the_dataset_has_are_partial(board):
    made = board({"a": BASE}, size=100)
    assert "40 of 100 cases" in board_tables(made)["jaccard"].markdown()
    assert "partial" in board_text(made)


def test_without_the_ranking_metric_scores_are_shown_but_not_ranked(board):
    made = board({"a": [0.5] * 4, "b": [0.75] * 4}, task="matching", metrics=["matching_ratio"])
    assert ranks(made) == {"a": "", "b": ""}
    assert "75.0" in board_text(made)
    assert "Not ranked" in board_text(made)


def test_times_from_two_machines_say_so_everywhere(board):
    made = board({"a": Entry(list(BASE), machine="here"), "b": Entry(list(NOISE), machine="there")})
    table = board_tables(made)["leaderboard"]
    for text in (board_text(made), table.markdown(), table.latex()):
        assert "(M2)" in text
        assert "different machines" in text
    assert "there" in table.csv()
    assert "different machines" in str(board_plots(made, "toy", looks("ab"))["time"].arguments)


def test_the_mean_row_is_over_cases(board):
    table = board_tables(board({"a": [0, 0, 0, 1]}, groups=list("xxxy")))["jaccard"]
    assert table.csv() == "Group,a\nx,0\ny,1\nMean,0.25\n"


def test_families_are_ranked_apart(board):
    made = board({"a": [1] * 20 + [0] * 20, "b": [0.5] * 40}, attributes={"family": ["x"] * 20 + ["y"] * 20})
    rows = board_tables(made)["families"].data
    assert rows.loc[rows["rank"] == 1, ["family", "method"]].to_numpy().tolist() == [["x", "a"], ["y", "b"]]


def test_curves_follow_the_attributes_that_vary(board):
    attributes = {"noise": [1, 5] * 20, "tilt": [2] * 40, "hidden": list(np.linspace(0, 1, 40))}
    plots = board_plots(board({"a": [1, 0.5] * 20}, attributes=attributes), "toy", looks("a"))
    assert set(plots) == {"boxplot", "time", "noise", "hidden"}
    assert plots["noise"].arguments[0] == {"a": ([1, 5], [1, 0.5])}
    assert len(plots["hidden"].arguments[0]["a"][0]) == 3


def test_the_summary_fits_a_terminal(board):
    made = board({"m" * 90: ["x " * 400, *BASE[1:]], "b": NOISE * 900}, task="matching", note="word " * 50)
    assert max(map(len, board_text(made).splitlines())) <= 100


def test_methods_keep_distinct_looks():
    palette = looks(["dis", "identity", *(f"mine-{n}" for n in range(30))])
    assert len(set(palette.values())) == 32
    assert palette["dis"] == looks(["dis"])["dis"]
    assert palette["dis"].colour != palette["identity"].colour
