import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from segbench import InputError
from segbench.formats.images import as_rgb, read_image, write_image
from segbench.formats.masks import read_mask

RGB = np.random.default_rng(0).integers(0, 256, (12, 17, 3), np.uint8)
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif", "a.pnm", "é b.PNG"])
@pytest.mark.parametrize("stored", [RGB, RGB[..., 0]])
def test_eight_bits_are_read_exactly(tmp_path, name, stored):
    expected = stored.astype(np.float32) / 255
    write_image(tmp_path / name, expected)
    image = read_image(tmp_path / name)
    assert image.dtype == np.float32
    np.testing.assert_array_equal(image, expected)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 3)])
def test_sixteen_bits_are_kept(tmp_path, name, shape):
    stored = np.random.default_rng(1).integers(0, 65536, shape, np.uint16)
    cv2.imwrite(tmp_path / name, stored[..., ::-1] if stored.ndim == 3 else stored)
    np.testing.assert_allclose(read_image(tmp_path / name), stored / 65535, atol=1e-6)


def test_a_grey_png_is_written_with_sixteen_bits_if_it_needs_them(tmp_path):
    image = np.random.default_rng(2).random((5, 6), np.float32)
    write_image(tmp_path / "a.png", image)
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), image, atol=1e-5)


def test_transparent_parts_are_black_and_black_ink_survives(tmp_path):
    alpha = (RGB[..., 0] > 128) * np.uint8(255)
    Image.fromarray(np.dstack([RGB, alpha])).save(tmp_path / "cut.png")
    Image.fromarray(np.dstack([RGB * 0, alpha])).save(tmp_path / "ink.png")
    np.testing.assert_allclose(
        read_image(tmp_path / "cut.png"), RGB / 255 * (alpha > 0)[..., None], atol=1e-6
    )
    np.testing.assert_array_equal(read_image(tmp_path / "ink.png"), alpha > 0)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("tag", STORED)
def test_exif_orientation_turns_pictures_and_masks(tmp_path, tag, suffix):
    upright = np.zeros((32, 48), bool)
    upright[8:16, 8:24] = True
    exif = Image.Exif()
    exif[0x0112] = tag
    file = tmp_path / f"a{suffix}"
    Image.fromarray(STORED[tag](upright) * np.uint8(255)).save(file, exif=exif)
    np.testing.assert_array_equal(read_image(file) > 0.5, upright)
    np.testing.assert_array_equal(read_mask(file)[0], upright)


@pytest.mark.parametrize("tag", STORED)
def test_orientation_turns_a_tiff_of_floats(tmp_path, tag):
    upright = RGB[..., 0] / 255
    tifffile.imwrite(tmp_path / "a.tif", STORED[tag](upright), extratags=[(274, "H", 1, tag)])
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), upright, atol=1e-6)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".gif", ".tif", ".ppm"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damage_is_an_input_error_that_names_the_file(tmp_path, suffix):
    file = tmp_path / f"a{suffix}"
    Image.fromarray(np.tile(RGB, (4, 4, 1))).save(file)
    whole = file.read_bytes()
    for length in (0, 5, 20, len(whole) // 2):
        file.write_bytes(whole[:length])
        with pytest.raises(InputError, match=file.name):
            read_image(file)


@pytest.mark.parametrize("side", [9_200, 10_000, 2_000_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_absurd_header_is_refused(tmp_path, side):
    write_image(tmp_path / "a.png", RGB)
    whole = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
    (tmp_path / "a.png").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    with pytest.raises(InputError, match="limit"):
        read_image(tmp_path / "a.png")


def test_ambiguous_pictures_are_refused(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(255 - RGB)])
    Image.fromarray(RGB[..., 0].astype(np.float32)).save(tmp_path / "b.tif")
    with pytest.raises(InputError, match="several frames"):
        read_image(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"outside 0\.\.1"):
        read_image(tmp_path / "b.tif")


def test_all_of_pngsuite_agrees_with_libpng(data):
    files = sorted((data / "formats/pngsuite").glob("*.png"))
    assert len(files) == 161
    for file in files:
        stored = cv2.imread(file, cv2.IMREAD_UNCHANGED)
        expected = stored / np.iinfo(stored.dtype).max
        content = file.read_bytes()
        if content[25] == 0 and b"tRNS" in content:  # OpenCV ignores a grey picture's transparent value.
            clear = int.from_bytes(content.partition(b"tRNS")[2][:2]) / (2 ** content[24] - 1)
            expected[np.isclose(expected, clear)] = 0
        if expected.ndim == 3:
            expected = expected[..., 2::-1] * (expected[..., 3:] if expected.shape[2] == 4 else 1)
        np.testing.assert_allclose(
            as_rgb(read_image(file)), as_rgb(expected), atol=1 / 255, err_msg=file.name
        )


def test_real_exif_photographs_come_out_upright(data):
    first, *others = (
        read_image(file)[::8, ::8] for file in sorted(data.glob("formats/exif-orientation/*.jpg"))
    )
    assert len(others) == 7
    assert all(np.abs(image - first).mean() < 0.02 for image in others)
