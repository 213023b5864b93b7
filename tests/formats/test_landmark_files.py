import numpy as np
import pytest

from segbench import InputError
from segbench.formats.landmarks import common_ids, read_landmarks, read_points, write_landmarks

RIGHT = [[1234.5, 2, 3, -4.25], [5, 6, 7, 8]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,target_x,target_y\n1234.5,2,3,-4.25\n5,6,7,8",
        "\ufeffTitle\r\n\r\nX;Y;Target X (px);Target Y (px);\r\n1234,5;2;3;-4,25;\r\n;;;;\r\n5;6;7;8;\r\n",
        "x;y;target_x;target_y\n1.234,50;2,00;3;\N{MINUS SIGN}4,25\n5;6;7;8\n",
        'x,y,target_x,target_y\n"1,234.5",2,3,-4.25\nx,y,target_x,target_y\n5,6,7,8\n',
        'x,y,target_x,target_y\n"1234,5",2,3,"-4,25"\n5,6,7,8\n',
        "note\ttarget_y\ttarget_x\ty\tx\ni\t-4.25\t3\t2\t1.2345E+03\n\t8\t7\t6\t5\nTotal\t3.75\t10\t8\t1239.5\n",
        "x|y|target_x|target_y\npx|(px)|-|\n1\N{NO-BREAK SPACE}234.5|2|3|-4.25\n 5 |6|7|8\n",
    ],
)
def test_spreadsheets_forms_read_alike(write, text):
    assert read_landmarks(write("landmarks.csv", text)).tolist() == RIGHT


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,234;2;3;4", "line 2: 1,234 may have decimals"),
        ("1.234;2;3;4", "line 2: 1.234 may have decimals"),
        ("1.5;2;3;4\n1,5;2;3;4", "line 3: x is '1,5'"),
        ("1;2;;4", "line 2: target_x is ''"),
        ("1;nan;3;4", "y is 'nan'"),
        ("1;2;3;4;5", "5 cells under a header of 4"),
        ("", "holds 0 landmarks"),
    ],
)
def test_what_is_ambiguous_is_refused(write, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_landmarks(write("landmarks.csv", f"x;y;target_x;target_y\n{rows}"))


@pytest.mark.parametrize("seed", range(4))
def test_round_trip_is_exact(tmp_path, seed):
    rng = np.random.default_rng(seed)
    landmarks = rng.normal(0, 1, (50, 4)) * 10.0 ** rng.integers(-8, 5, (50, 4))
    write_landmarks(tmp_path / "landmarks.csv", landmarks)
    np.testing.assert_array_equal(read_landmarks(tmp_path / "landmarks.csv"), landmarks)


def test_imagejs_results_pair_with_birls_by_number(write):
    imagej = " ,Label,Area,X,Y\n1,a.tif,0,1.500,2.250\n2,a.tif,0,3.000,4.000\n3,a.tif,0,5,6\n4,Mean,0,3,4\n"
    first, second = (
        read_points(write("a.csv", imagej)),
        read_points(write("b.csv", ",X,Y\n3.0,7,8\n1,9,9\n4,0,0")),
    )
    assert common_ids([first, second]) == ["1", "3"]
    assert (first.places["1"].tolist(), second.places["3"].tolist()) == ([1.5, 2.25], [7, 8])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("X,Y\n1,2", "hold 2 and 1 landmarks"),
        (",X,Y\n0,1,2\n1,3,4", "only one has a landmark 0"),
        (",X,Y\n3,1,2\n4,3,4", "no landmark has the same number"),
        (",X,Y\n1,1,2\n1,3,4", "line 3: a second landmark is called 1"),
    ],
)
def test_rows_that_may_not_correspond_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        common_ids([read_points(write("a.csv", ",X,Y\n1,1,2\n2,3,4")), read_points(write("b.csv", text))])
