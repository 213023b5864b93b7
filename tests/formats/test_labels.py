import pytest

from segbench import InputError
from segbench.formats.labels import read_labels


@pytest.mark.parametrize(
    "text",
    [
        "case,label\n007,3\nNA,é\n",
        "\ufeffcase,label\r\n007,3\r\nNA,é",
        "case,label\r007,3\rNA,e\u0301\r",
        "sep=;\nCase;Label\n007;3\nNA;é\n;\n",
        "My run, final\n\n label \t score \t case\n3\t0,5\t007\n\né\t1\tNA\n",
        ',case,label,\n0, "007", "3",\n1,NA,é,\n2,empty,,\n',
        "case,label\n007,3\ncase,label\nNA,é\n007,3\n",
    ],
)
def test_spreadsheet_forms(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_labels(tmp_path / "a.csv") == {"007": "3", "NA": "é"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,3\nb,4\n", "no header"),
        (b"case,label\na,3\na,4\n", "line 3.*both"),
        (b"case,label\na,3,5\n", "line 2: 3 cells"),
        (b"case,label\n,3\n", "no case"),
        (b"case,label,label\na,1,2\n", "more than one"),
        (b'case,label\n"a,3\nb,4\n', "CSV"),
        ("case,label\né,3".encode("utf-16"), "UTF-8"),
    ],
)
def test_ambiguous_files(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.csv.*{cause}"):
        read_labels(tmp_path / "a.csv")


def test_quoted_cells(tmp_path):
    (tmp_path / "a.csv").write_text('case,label\n"a,""b""",x;y\n"line\nbreak",1\n')
    assert read_labels(tmp_path / "a.csv") == {'a,"b"': "x;y", "line\nbreak": "1"}
