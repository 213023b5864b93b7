import csv
import io

import numpy as np
import pandas as pd
import pytest

from segbench.reports.render.escaping import for_csv, slug
from segbench.reports.render.tables import Table, best, format_seconds, to_csv


@pytest.fixture
def table():
    frame = pd.DataFrame({"Group": ["a|b", "Mean"], "x_1": [0.5, np.nan], "Theirs": [0.25, 1]})
    bold = best(frame[["x_1"]], higher_is_better=True)
    return Table(frame, "Title", "50% of it", digits=2, paper=["Theirs"], bold=bold, footer=1)


def test_markdown(table):
    assert table.markdown().splitlines()[2:5] == [
        r"| Group | x\_1 | Theirs (paper) |",
        "| :--- | ---: | ---: |",
        r"| a\|b | **0.50** | 0.25 |",
    ]


def test_latex(table):
    assert table.latex().splitlines()[2:] == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"Group & x\_1 & Theirs (paper) \\",
        r"\midrule",
        r"a\textbar{}b & \textbf{0.50} & 0.25 \\",
        r"\midrule",
        r"Mean & -- & 1.00 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_csv(table):
    assert table.csv() == "Group,x_1,Theirs (paper)\na|b,0.5,0.25\nMean,,1\n"


def test_all_that_print_as_the_best_are_marked():
    marks = best(pd.DataFrame([[1.001, 1.004, 2]]), higher_is_better=False, digits=2)
    assert marks.to_numpy().tolist() == [[True, True, False]]


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_are_defused(text):
    assert for_csv(text) == f"'{text}"


def test_other_text_survives_csv():
    texts = ["007", "NA", "-1", "+2.5e3", "a,b", 'say "x"', "two\nlines", "return\r=1", "é"]
    rows = csv.reader(io.StringIO(to_csv(pd.DataFrame({"=name": texts, "n": -1.5})), newline=""))
    assert list(rows) == [["'=name", "n"], *([text.replace("\r", "\n"), "-1.5"] for text in texts)]


def test_file_names_are_plain_and_distinct(odd_names):
    names = [*odd_names, "a", "A", "a:b=c-d", "a:b=c", "a--b-c", "a-b-c", "", "x" * 300, "x" * 301]
    slugs = {slug(name) for name in names}
    assert len(slugs) == len(names)
    assert all(
        set(text) <= set("abcdefghijklmnopqrstuvwxyz0123456789-_") and len(text) < 80 for text in slugs
    )
    assert slug("leaves:tier=hard") == "leaves--tier-hard"


def test_times():
    assert list(map(format_seconds, [0, 2.5e-5, 0.9996, 0.01234, 1234.5])) == [
        "0",
        "25 µs",
        "1 s",
        "12.3 ms",
        "1230 s",
    ]
