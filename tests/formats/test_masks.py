import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter

from segbench import InputError
from segbench.formats.masks import read_mask, write_mask
from segbench.tasks.matching.pictures import read_pair

Y, X = np.indices((60, 80))
MASK = np.hypot(Y - 28, X - 30) < 17
OTHER = np.hypot(Y - 20, X - 66) < 8
RIM = binary_dilation(MASK) & ~MASK
BYTES = MASK * np.uint8(255)
PHOTO = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
LABEL_COLOURS = [0, 0, 0, 128, 0, 0, 0, 128, 0, *[9, 9, 9] * 252, 224, 224, 192]


def paletted(indices, colours=LABEL_COLOURS, **info):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colours)
    image.info.update(info)
    return image


def soft(mask):
    """Grey along the outline, crossing a half exactly there."""
    blurred = gaussian_filter(mask * 255.0, 1.5)
    return np.where(mask, blurred.clip(135), blurred.clip(0, 120)).astype(np.uint8)


def saved(folder, content, name="mask.png"):
    if isinstance(content, np.ndarray) and content.ndim == 3 and content.dtype == np.uint16:
        cv2.imwrite(folder / name, content)
    else:
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(folder / name)
    return folder / name


ENCODINGS = {
    "0-1.png": MASK.astype(np.uint8),
    "0-128.png": MASK * np.uint8(128),
    "0-250.gif": MASK * np.uint8(250),
    "0-255.png": BYTES,
    "1-bit.bmp": MASK,
    "1-bit.pbm": MASK,
    "16-bit.png": MASK * np.uint16(65535),
    "16-bit-0-1.png": MASK.astype(np.uint16),
    "16-bit-rgb-0-1.png": np.dstack([MASK] * 3).astype(np.uint16),
    "float.tif": MASK.astype(np.float32),
    "palette.png": paletted(MASK),
    "palette-of-greys.png": Image.fromarray(BYTES).convert("P"),
    "palette-web.png": Image.fromarray(BYTES).convert("RGB").convert("P"),
    "palette-white-first.png": paletted(~MASK, [255, 255, 255, 0, 0, 0]),
    "palette-red-first.png": paletted(~MASK, [255, 0, 0, 0, 0, 0]),
    "palette-transparent.png": paletted(MASK, transparency=0),
    "rgb.bmp": np.dstack([BYTES] * 3),
    "red.png": np.dstack([BYTES, BYTES * 0, BYTES * 0]),
    "opaque-rgba.png": np.dstack([BYTES] * 3 + [np.full_like(BYTES, 255)]),
    "soft.png": soft(MASK),
    "soft-rgb.png": np.dstack([soft(MASK)] * 3),
    "grey.jpg": BYTES,
    "rgb.jpg": np.dstack([BYTES] * 3),
    "alpha-of-photo.png": np.dstack([PHOTO, BYTES]),
    "alpha-of-black.png": np.dstack([PHOTO * 0, soft(MASK)]),
    "alpha-of-drawing.png": np.dstack([BYTES * (X > 30), BYTES * 0, BYTES * 0, BYTES]),
    "alpha-half-opaque.png": np.dstack([np.full_like(BYTES, 255), MASK * np.uint8(100)]),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_mask(tmp_path, name):
    mask, valid = read_mask(saved(tmp_path, ENCODINGS[name], name))
    assert mask.dtype == bool and valid is None
    np.testing.assert_array_equal(mask, MASK)


@pytest.mark.parametrize("seed", range(12))
def test_random_shapes_survive_jpeg_and_a_later_png(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = np.pad(gaussian_filter(random.normal(size=random.integers(40, 200, 2)), 2 + seed) > 0, 3)
    Image.fromarray(shape * np.uint8(255)).save(tmp_path / "a.jpg", quality=40 + 5 * seed)
    for file in (tmp_path / "a.jpg", saved(tmp_path, Image.open(tmp_path / "a.jpg"))):
        assert (read_mask(file)[0] != shape).mean() < 0.002


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (BYTES + RIM * np.uint8(128), {}),
        (paletted(MASK + RIM * 255), {}),
        ((MASK + RIM * 255).astype(np.uint8), {"void": 255}),
        (paletted(MASK + RIM * 255).convert("RGB"), {"void": "#e0e0c0"}),
    ],
)
def test_void_borders(tmp_path, content, options):
    mask, valid = read_mask(saved(tmp_path, content), **options)
    np.testing.assert_array_equal(mask, MASK)
    np.testing.assert_array_equal(valid, ~RIM)


@pytest.mark.parametrize(
    ("content", "second"),
    [
        (paletted(MASK + 2 * OTHER), 2),
        (paletted(MASK + 2 * OTHER, transparency=0), 2),
        ((MASK + 2 * OTHER).astype(np.uint8), 2),
        ((MASK + 300 * OTHER).astype(np.uint16), 300),
        (BYTES + OTHER * np.uint8(200), 200),
        (paletted(MASK + 2 * OTHER).convert("RGB"), "#008000"),
    ],
)
def test_several_objects_need_a_choice(tmp_path, content, second):
    file = saved(tmp_path, content)
    with pytest.raises(InputError, match=rf"mask\.png: holds several objects.*{second}.*object="):
        read_mask(file)
    np.testing.assert_array_equal(read_mask(file, object=second)[0], OTHER)
    np.testing.assert_array_equal(read_mask(file, object="all")[0], MASK | OTHER)


def test_an_undeclared_thin_void_is_not_taken_for_the_object(tmp_path):
    with pytest.raises(InputError, match="void=255"):
        read_mask(saved(tmp_path, (MASK + RIM * 255).astype(np.uint8)))


def test_a_photograph_is_refused_unless_a_threshold_is_given(tmp_path):
    file = saved(tmp_path, PHOTO.clip(30) * MASK[..., None])
    with pytest.raises(InputError, match=r"mask\.png: looks like a photograph.*threshold="):
        read_mask(file)
    np.testing.assert_array_equal(read_mask(file, threshold=20)[0], MASK)


def test_black_on_white(tmp_path):
    file = saved(tmp_path, soft(~MASK))
    with pytest.raises(InputError, match="polarity=dark"):
        read_mask(file)
    np.testing.assert_array_equal(read_mask(file, polarity="dark")[0], MASK)
    np.testing.assert_array_equal(read_mask(file, polarity="light")[0], ~MASK)
    np.testing.assert_array_equal(read_pair(file, file)[0], MASK)
    with pytest.raises(InputError, match="clearly fills the border"):
        read_pair(*[saved(tmp_path, X < 40)] * 2)


@pytest.mark.parametrize("mask", [MASK, MASK & False, MASK | True, np.ones((1, 1), bool)])
def test_round_trip(tmp_path, mask):
    write_mask(tmp_path / "a.png", mask)
    np.testing.assert_array_equal(read_mask(tmp_path / "a.png")[0], mask)


@pytest.mark.parametrize(
    "options", [{"object": "cat"}, {"void": 1.5}, {"threshold": "x"}, {"polarity": "up"}]
)
def test_meaningless_options(tmp_path, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_mask(saved(tmp_path, BYTES), **options)


@pytest.mark.parametrize(
    ("pattern", "cut", "voids"),
    [
        ("grabcut/boundary_GT/*", 128, 5),
        ("msrc/cow/GroundTruth/*", 127, 0),
        ("eth80/*/1/maps/*", 127, 0),
        ("weizmann-horses/mask/*", 0, 0),
        ("tss/*/*/mask*", 127, 0),
    ],
)
def test_real_masks(data, pattern, cut, voids):
    read = {file: read_mask(file) for file in data.glob(pattern)}
    assert read and sum(valid is not None for _, valid in read.values()) == voids
    for file, (mask, _) in read.items():
        assert (mask != (np.asarray(Image.open(file).convert("L")) > cut)).sum() < 20


@pytest.mark.parametrize(
    "pattern", ["plantvillage/*/*", "bsds500/*/*/*", "leafsnap/*/LTV*", "msrc/cow/*.bmp"]
)
def test_real_photographs_are_no_masks(data, pattern):
    files = list(data.glob(pattern))
    assert files
    for file in files:
        with pytest.raises(InputError, match="looks like a photograph"):
            read_mask(file)


@pytest.mark.parametrize(
    ("pattern", "dark"),
    [("kimia*/*.*", True), ("mpeg7/*/rat-09.gif", True), ("mpeg7/*/*-1.gif", False), ("ling*/*", False)],
)
def test_real_silhouettes(data, pattern, dark):
    files = list(data.glob(pattern))
    assert files
    for file in files:
        light = np.asarray(Image.open(file).convert("L")) > 127
        np.testing.assert_array_equal(read_pair(file, file)[0], light != dark)
