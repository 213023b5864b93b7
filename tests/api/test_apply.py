import numpy as np
import pytest

from segbench import InputError, match, segment
from segbench.formats.flow import read_flow
from segbench.formats.images import read_image, write_image
from segbench.formats.masks import read_mask

BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))
MOVED = np.pad(BOX, ((2, 0), (5, 0)))


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in {
        "box": BOX,
        "in/moved é": MOVED,
        "in/blank": BOX * 0.0,
        "ink": ~BOX,
        "ink2": ~MOVED,
    }.items():
        write_image(f"{name}.png", image)


def test_segment_writes_masks_and_overlays_and_reports_failures():
    def bright(template, mask, image):
        return image[..., 0] > 0.5, {"confidence": 1 / int(image.max())}

    blank, moved = segment("box.png", "box.png", "in", "out", method=bright)
    assert (blank.status, blank.files) == ("error", []) and "ZeroDivisionError" in blank.reason
    assert list(map(str, moved.files)) == ["out/moved é.png", "out/moved é_overlay.jpg"]
    assert np.array_equal(read_mask(moved.files[0])[0], MOVED) and moved.extras == {"confidence": 1}
    assert read_image(moved.files[1]).shape == (*MOVED.shape, 3)


def test_match_takes_black_on_white_of_unequal_sizes():
    def centres(reference, target):
        shift = np.argwhere(target).mean(axis=0) - np.argwhere(reference).mean(axis=0)
        return np.tile(shift[::-1], (*reference.shape, 1))

    flow, warped, *views = match("ink.png", "ink2.png", "out/f.flo", method=centres).files
    np.testing.assert_array_equal(read_flow(flow), np.tile([5, 2], (*BOX.shape, 1)))
    np.testing.assert_array_equal(read_image(warped)[..., 0], MOVED)
    assert [view.name for view in views if view.exists()] == ["f_lattice.png", "f_colours.png"]


@pytest.mark.parametrize(
    ("images", "output", "cause"),
    [
        ("in", "in", "would overwrite"),
        ("ink.png", "in/../box.png", "would overwrite"),
        ("ink.png", "link.png", "would overwrite"),
        ("in", "one.png", "Give a folder"),
        (["box.png", "in/../box.png"], "out", "for two pictures"),
        ("ink.png", "mask.jpg", "must end in"),
        (["gone.png", "lost.png"], "out", "2 problems"),
        ("ink.png", "box.png/out", "cannot be written"),
    ],
)
def test_segment_refuses(tmp_path, images, output, cause):
    (tmp_path / "link.png").symlink_to("ink.png")
    with pytest.raises(InputError, match=cause):
        segment("box.png", "box.png", images, output, method="copy-mask")


@pytest.mark.parametrize(("output", "cause"), [("box.png", "would overwrite"), ("f.txt", "must end in")])
def test_match_refuses(output, cause):
    with pytest.raises(InputError, match=cause):
        match("box.png", "ink.png", output, method="identity")
