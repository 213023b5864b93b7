import numpy as np
import pytest
from PIL import Image

from segbench import InputError, MethodError, match, segment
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


def seen(reference, target):
    """A flow that holds what the method was given."""
    return np.dstack(
        [reference.reshape(*reference.shape[:2], -1)[..., 0], np.full(reference.shape[:2], target.mean())]
    )


@pytest.mark.parametrize(
    "pixels",
    [
        ~BOX * np.uint8(255),
        np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8),
        np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8),
        np.random.default_rng(0).integers(0, 4096, (20, 30), np.uint16),
    ],
    ids=["black on white", "colour", "transparent", "12 bits"],
)
def test_arrays_are_read_as_their_files_are(pixels):
    Image.fromarray(pixels).save("same.png")
    flow = match(pixels, pixels, method=seen, isolate=False)
    assert np.array_equal(
        flow, read_flow(match("same.png", "same.png", "f.flo", method=seen, isolate=False).files[0])
    )
    assert flow.dtype == np.float32 and 0.9 < flow.max() <= 1


def test_segment_returns_masks_of_arrays():
    def like(template, mask, image):
        assert template.dtype == np.float32 and mask.dtype == bool and np.array_equal(mask, BOX)
        return image[..., 0] == template[mask].max()

    found = segment(BOX * np.uint8(200), BOX * np.uint8(255), MOVED * np.uint8(200), method=like)
    assert found.dtype == bool and np.array_equal(found, MOVED)
    masks = segment(
        "box.png", BOX * 2 + ~BOX[::-1] * np.eye(20, 30, dtype=int), [MOVED, "box.png"], method=like, object=2
    )
    assert [mask.tolist() for mask in masks] == [MOVED.tolist(), BOX.tolist()]


def test_a_failure_or_a_wrong_array_is_named():
    with pytest.raises(MethodError, match=r"failed on image \(error\): ZeroDivisionError"):
        segment(BOX, BOX, MOVED, method=lambda template, mask, image: 1 / 0)
    with pytest.raises(InputError, match="mask: is 35 x 22, but template is 30 x 20"):
        segment(BOX, MOVED, MOVED)
    with pytest.raises(InputError, match=r"reference: holds float64 of shape \(3, 20, 30\)"):
        match(np.zeros((3, 20, 30)), BOX)
