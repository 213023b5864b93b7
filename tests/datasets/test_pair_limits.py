import numpy as np
import pytest

from segbench.errors import InputError
from segbench.formats.images import write_image
from segbench.tasks import get_task
from segbench.tasks.matching.layout import LAYOUT
from segbench.tasks.matching.pictures import MAX_SIDE, read_pair


def test_the_longest_side_can_be_scored_and_drawn():
    strip, task = np.full((2, MAX_SIDE), 0.5, np.float32), get_task("matching")
    (sample,) = LAYOUT.samples((strip,), strip, None, None)
    assert task.score(sample, None)["photometric"] == 0
    assert task.draw(sample, None, {}).ndim == 3


def test_a_longer_one_is_refused(tmp_path):
    strip = np.zeros((2, MAX_SIDE + 1), np.float32)
    write_image(tmp_path / "strip.png", strip)
    with pytest.raises(InputError, match=r"strip\.png: is 32767 x 2"):
        read_pair(tmp_path / "strip.png", tmp_path / "strip.png")
    with pytest.raises(InputError, match="target: is 32767 x 2"):
        LAYOUT.samples((strip[:, :9],), strip, None, None)
