"""Pictures that use only a part of their 16 bits."""

import cv2
import numpy as np
import pytest
import tifffile

import segbench
from segbench import InputError, open_dataset
from segbench.formats.masks import write_mask

RAMP = np.linspace(0, 1, 12 * 16).reshape(12, 16)
BOX = np.pad(np.ones((4, 6), bool), ((4, 4), (5, 5)))
FILES = {
    "segmentation": ["images/a", "images/b"],
    "matching": ["a/reference", "a/target"],
    "recognition": ["train/x/a", "test/x/b"],
}


def write(root, task, bright, dim, suffix=".png"):
    for name, values in zip(FILES[task], (bright, dim), strict=True):
        file = root / f"{name}{suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(file, values) if suffix == ".tif" else cv2.imwrite(file, values)
        if task == "segmentation":
            write_mask(root / f"masks/{file.stem}.png", BOX)


def query(spec):
    return np.atleast_3d(next(iter(open_dataset(spec).cases)).load().query)[..., 0]


@pytest.mark.parametrize("task", FILES)
@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
def test_the_whole_set_gives_the_range(tmp_path, task, white):
    dim = np.uint16(RAMP * white / 10)
    write(tmp_path, task, np.uint16(RAMP * white * 0.9), dim)
    spec = f"{tmp_path}:polarity=light"
    np.testing.assert_allclose(query(spec), dim / white, atol=1e-6)
    assert f"range = 0/{white} " in open_dataset(spec).reading
    np.testing.assert_allclose(
        query(f"{spec},range={white // 12}"), (dim / (white // 12)).clip(0, 1), atol=1e-6
    )


@pytest.mark.parametrize("kind", [">i2", "<i2", np.int32, np.float32, np.float64])
def test_signed_tiffs_run_from_their_least_value_to_their_greatest(tmp_path, kind):
    values = np.rint(RAMP * 4000 - 1000).astype(kind)
    write(tmp_path, "matching", values, (values // 2).astype(kind), ".tif")
    np.testing.assert_allclose(query(tmp_path), (values // 2 + 1000) / 4000, atol=1e-6)
    (tmp_path / "dataset.toml").write_text("range = [-500, 1500]")
    np.testing.assert_allclose(query(tmp_path), (values // 2 + 500) / 2000, atol=1e-6)


def test_colour_too_and_an_export_is_not_stretched_again(tmp_path):
    colour = np.uint16(np.dstack([RAMP] * 3) * [4095, 2000, 4095])
    write(tmp_path / "colour", "matching", colour, colour)
    np.testing.assert_allclose(query(tmp_path / "colour"), RAMP, atol=1e-3)
    write(tmp_path / "grey", "matching", colour[..., 0], colour[..., 0])
    exported = segbench.export(f"{tmp_path}/grey:range=65535", tmp_path / "exported")
    np.testing.assert_allclose(query(exported), RAMP / 16, atol=1e-3)


@pytest.mark.parametrize("given", ["0", "9/3", "x", "1/2/3", "nan"])
def test_meaningless_ranges(tmp_path, given):
    write(tmp_path, "matching", *[np.uint8(RAMP * 255)] * 2)
    with pytest.raises(InputError, match="range must be"):
        open_dataset(f"{tmp_path}:range={given}")
