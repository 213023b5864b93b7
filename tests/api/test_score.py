from functools import partial

import numpy as np
import pytest

import segbench
from segbench import InputError
from segbench.formats.flow import write_flow
from segbench.formats.images import write_image

BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))
FLOW = np.tile([3.0, 4.0], (20, 30, 1))


@pytest.fixture
def score(tmp_path):
    return partial(segbench.score, name="theirs", out=tmp_path / "results", report=False, progress=False)


def test_masks_missing_invalid_and_stray(tmp_path, score):
    @segbench.dataset("segmentation")
    def boxes():
        return ({"template": BOX, "mask": BOX, "image": BOX, "truth": BOX, "group": "g"} for _ in range(4))

    write_image(tmp_path / "p/g/0.PNG", BOX.astype(np.uint8))
    write_image(tmp_path / "p/g/1.jpg", BOX)
    write_image(tmp_path / "p/g/2.png", BOX.T)
    write_image(tmp_path / "p/h/3.png", BOX)
    (tmp_path / "p/g/.DS_Store").write_text("?")
    results = score(boxes, tmp_path / "p")
    assert list(results.scores["status"]) == ["ok", "ok", "invalid", "missing"]
    assert list(results.scores["jaccard"]) == [1, 1, 0, 0] and results.strays == ["h/3.png"]
    assert "2.png: is 20 x 30" in results.failures["reason"].iloc[0]

    write_image(tmp_path / "p/g/0.PNG", ~BOX)
    assert score(boxes, tmp_path / "p").scores["jaccard"].iloc[0] == 0
    write_image(tmp_path / "p/g/0.bmp", BOX)
    with pytest.raises(InputError, match="same case"):
        score(boxes, tmp_path / "p")
    with pytest.raises(InputError, match="no prediction for any case"):
        score(boxes, tmp_path / "results")


def test_flow_needs_its_group_only_among_namesakes(tmp_path, score):
    @segbench.dataset("matching")
    def pairs():
        for group, case in ("ax", "bx", "by"):
            yield {"reference": BOX, "target": BOX, "truth": FLOW, "group": group, "case": case}

    for name in ("a/x.flo", "x.flo", "y.npy"):
        write_flow(tmp_path / "p" / name, FLOW)
    results = score(pairs, tmp_path / "p")
    assert list(results.scores["epe"]) == [0, 5, 0] and results.strays == ["x.flo"]


def test_labels_as_a_spreadsheet_leaves_them(tmp_path, score):
    @segbench.dataset("recognition")
    def figures():
        images = np.stack([BOX] * 7)
        cases = ["007", "a", "b", "c", "d", "twin", "twin"]
        labels = [1, 1, 2, 2, 1, 1, 2]
        yield {
            "train_images": images,
            "train_labels": labels,
            "test_images": images,
            "truth": labels,
            "case": cases,
        }

    file = tmp_path / "p.csv"
    file.write_text("case;label\n7;1.0\ntest\\1\\a.png;1,00\nb;1\nc;cat\n2/twin;2\nzz;1\n")
    results = score(figures, file)
    assert list(results.scores["status"]) == ["ok", "ok", "ok", "invalid", "missing", "missing", "ok"]
    assert list(results.scores["error"]) == [0, 0, 1, 1, 1, 1, 0] and results.strays == ["zz"]
    file.write_text("case,label\ntwin,1\n")
    with pytest.raises(InputError, match="1/twin or 2/twin"):
        score(figures, file)
