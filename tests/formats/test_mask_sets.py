"""One reading for a whole set of true masks, and one for a set of predictions."""

import re

import matplotlib.image
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import binary_dilation

from segbench import InputError
from segbench.formats.masks import MaskReading, settle_masks
from segbench.formats.masks.predictions import settle_predictions

Y, X = np.indices((96, 128))
RADIUS = np.hypot(Y - 45, X - 60)
DISC, OTHER = RADIUS < 24, np.hypot(Y - 70, X - 108) < 12
NONE, ALL = DISC & False, DISC | True
RIM = binary_dilation(DISC) & ~DISC
BOTH = 2 * DISC + OTHER
SOFT = 1 / (1 + np.exp((RADIUS - 24) / 5 + 1e-3))
BLOCKS = SOFT[::8, ::8].repeat(8, axis=0).repeat(8, axis=1)
VOC = [0, 0, 0, 128, 0, 0, 0, 128, 0, *[64, 0, 128] * 252, 224, 224, 192]


def picture(values, name="a.png", **options):
    return name, lambda file: Image.fromarray(values).save(file, **options)


def grey(values, name="a.png"):
    return picture(np.rint(values).astype(np.uint8), name)


def colours(mask, on, off=(0, 0, 0), name="a.png"):
    return picture(np.where(mask[..., None], np.uint8(on), np.uint8(off)), name)


def paletted(indices, palette=VOC):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(palette)
    return "a.png", image.save


def tiff(values, **options):
    return "a.tif", lambda file: tifffile.imwrite(file, values, **options)


def npy(values):
    return "a.npy", lambda file: np.save(file, values)


def imsave(values, name="a.png", **options):
    return name, lambda file: matplotlib.image.imsave(file, values, **options)


@pytest.fixture
def saved(tmp_path):
    def save(*files):
        paths = [tmp_path / f"{len(list(tmp_path.iterdir())) + n}{name}" for n, (name, _) in enumerate(files)]
        for path, (_, write) in zip(paths, files, strict=True):
            write(path)
        return paths

    return save


def assert_reads(readings, files, expected):
    for reading, file, mask in zip(readings, files, expected, strict=True):
        wrong = np.count_nonzero(reading.read(file)[0] != mask)
        assert wrong <= (20 if file.suffix == ".jpg" else 0), f"{file.name}: {wrong} pixels under {reading}"


def advised(error):
    found = re.findall(r"\b(object|void|threshold|polarity)=([#\w.]*\w)", str(error))
    assert found
    return [{key: float(value) if key == "threshold" else value} for key, value in found]


# How programs write a mask, given as bool.
WRITERS = {
    "bool tiff": tiff,
    "uint8 tiff": lambda mask: tiff(np.uint8(mask)),
    "int8 tiff": lambda mask: tiff(np.int8(mask)),
    "int16 tiff": lambda mask: tiff(np.int16(mask) * 255, byteorder=">"),
    "int64 tiff": lambda mask: tiff(np.int64(mask), compression="zlib"),
    "float16 tiff": lambda mask: tiff(np.float16(mask)),
    "float64 tiff": lambda mask: tiff(np.float64(mask)),
    "float tiff to 255": lambda mask: tiff(np.float32(mask) * 255),
    "tiff with a batch axis": lambda mask: tiff(np.uint8(mask)[None] * 255),
    "planar tiff": lambda mask: tiff(np.float32([mask] * 3), photometric="rgb", planarconfig="separate"),
    "imagej tiff": lambda mask: tiff(np.uint8(mask) * 255, imagej=True),
    "imagej inverting lut": lambda mask: tiff(np.uint8(mask) * 255, photometric="miniswhite"),
    "imagej png": lambda mask: paletted(mask * 255, np.repeat(np.arange(255, -1, -1), 3).tolist()),
    "bool npy": npy,
    "int64 npy": lambda mask: npy(np.int64(mask)[None, None]),
    "float npy": lambda mask: npy(np.asfortranarray(mask, ">f4")[..., None]),
    "16 bits": lambda mask: picture(np.uint16(mask) * 65535),
    "255 in 16 bits": lambda mask: picture(np.uint16(mask) * 255),
    "viridis": lambda mask: imsave(mask, vmin=0, vmax=1),
    "viridis jpeg": lambda mask: imsave(mask, "a.jpg", vmin=0, vmax=1),
    "matplotlib grey": lambda mask: imsave(mask, cmap="gray", vmin=0, vmax=1),
    "magma": lambda mask: imsave(mask, cmap="magma", vmin=0, vmax=1),
    "jpeg": lambda mask: grey(mask * 255, "a.jpg"),
    "red jpeg": lambda mask: colours(mask, (255, 0, 0), name="a.jpg"),
    "voc": paletted,
    "palette of 0 and 255": lambda mask: paletted(mask * 255),
    "palette without black": lambda mask: paletted(mask, [120, 120, 120, 180, 120, 120]),
    "painted on glass": lambda mask: picture(np.uint8(mask[..., None] * [255, 0, 0, 128])),
    "black on glass": lambda mask: picture(np.uint8(mask[..., None] * [0, 0, 0, 255])),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_plain_empty_and_full_masks_as_programs_write_them(saved, writer):
    masks = [DISC, NONE, ALL, OTHER]
    files = saved(*map(WRITERS[writer], masks))
    reading = settle_masks([files])
    assert_reads([reading] * 4, files, masks)
    assert "void = none, 1 of 4 empty" in str(reading)
    for truth in (None, reading, settle_masks([saved(grey(DISC * 255))])):
        readings, line = settle_predictions([(file, truth) for file in files])
        assert_reads(readings, files, masks)
        assert "1 of 4 empty" in line


@pytest.mark.parametrize(
    ("files", "options", "masks", "line"),
    [
        ([grey(DISC * 255), grey(NONE)], {}, [DISC, NONE], "object = 255, void = none, 1 of 2 empty"),
        ([grey(128 + 127 * DISC), grey(128 + NONE)], {}, [DISC, NONE], "object = 255, void = none"),
        ([grey(1 + DISC), grey(1 + NONE), grey(1 + ALL)], {}, [DISC, NONE, ALL], "object = 2,"),
        ([grey(255 * DISC + 128 * RIM), grey(128 * RIM)], {}, [DISC, NONE], "void = 128"),
        ([paletted(DISC + 255 * RIM), paletted(255 * RIM)], {}, [DISC, NONE], "object = 1, void = 255"),
        ([paletted(DISC), paletted(2 * DISC)], {"object": 1}, [DISC, NONE], "object = 1,"),
        (
            [grey(255 * ~DISC), grey(255 * ALL), grey(NONE)],
            {"polarity": "dark"},
            [DISC, NONE, ALL],
            "object = 0",
        ),
        (
            [grey(255 * DISC), grey(255 * OTHER), grey(255 * ~DISC)],
            {},
            [DISC, OTHER, ~DISC],
            "1 with the object",
        ),
        ([grey(DISC * np.where(X > 60, 248, 250)), grey(255 * DISC)], {}, [DISC, DISC], "object = 255"),
        ([grey(DISC), grey(255 * OTHER, "a.jpg"), paletted(DISC)], {}, [DISC, OTHER, DISC], "1 or 255"),
        (
            [picture(np.uint8(np.dstack([DISC, DISC | (RADIUS.max() == RADIUS), DISC])))],
            {},
            [DISC],
            "object = 1",
        ),
        ([grey(255 * DISC, "a.jpg")], {"object": 255}, [DISC], "object = 255"),
        ([grey(255 - 100 * BOTH)], {"object": "all", "polarity": "dark"}, [DISC | OTHER], "all but 255"),
        ([tiff(np.int16(BOTH) - RIM)], {"object": 2, "void": -1}, [DISC], "void = -1"),
        ([tiff(~DISC)], {}, [DISC], "0 of 1 empty"),
    ],
)
def test_the_set_settles_what_one_file_cannot(saved, files, options, masks, line):
    paths = saved(*files)
    reading = settle_masks([paths], **options)
    assert_reads([reading] * len(paths), paths, masks)
    assert line in str(reading)


def test_each_class_may_have_its_own_label(saved):
    cats, dogs = saved(paletted(DISC), paletted(OTHER)), saved(paletted(2 * DISC), paletted(NONE))
    reading = settle_masks([cats, dogs])
    assert_reads([reading] * 4, cats + dogs, [DISC, OTHER, DISC, NONE])
    files = saved(paletted(BOTH), paletted(BOTH))
    readings, _ = settle_predictions([(file, reading.of_group(index)) for index, file in enumerate(files)])
    assert_reads(readings, files, [OTHER, DISC])


@pytest.mark.parametrize(
    "files",
    [
        [paletted(DISC), paletted(2 * DISC)],
        [grey(DISC), grey(2 * DISC)],
        [npy(DISC * 1.0), npy(DISC * 2.0)],
        [colours(DISC, (255, 0, 0)), colours(DISC, (0, 255, 0))],
        [picture(np.uint8(DISC[..., None] * ink)) for ink in ([255, 0, 0, 255], [0, 255, 0, 255])],
        [grey(255 * DISC + 128 * OTHER)],
        [grey(255 * DISC + 200 * (Y == 5))],
        [grey(DISC + 255 * RIM)],
        [grey(255 * ~DISC), grey(255 * ~OTHER)],
        [grey(255 - 127 * DISC)],
        [grey(255 * DISC), grey(ALL)],
        [grey(255 * SOFT)],
        [npy(24 - RADIUS)],
        [grey(DISC, "a.jpg")],
    ],
)
def test_ambiguous_truth_is_refused_with_options_that_work(saved, files):
    paths = saved(*files)
    with pytest.raises(InputError) as caught:
        settle_masks([paths])
    for options in advised(caught.value):
        assert settle_masks([paths], **options).read(paths[0])[0].shape == DISC.shape


LABELLED, DARK = ([paletted(BOTH + 255 * RIM)], {"object": 2}), ([grey(255 * ~DISC)], {"polarity": "dark"})
PLAIN, MERGED = ([grey(255 * DISC)], {}), ([paletted(BOTH)], {"object": "all"})


@pytest.mark.parametrize(
    ("dataset", "files", "masks"),
    [
        (PLAIN, [grey(255 * SOFT), grey(255 * 0.3 * SOFT), grey(SOFT)], [DISC, NONE, NONE]),
        (PLAIN, [grey(255 * 0.3 * SOFT)], [NONE]),
        (PLAIN, [grey(255 * 0.1 * SOFT)], [NONE]),
        (PLAIN, [grey(255 * SOFT, "a.jpg")], [DISC]),
        (PLAIN, [picture(np.uint16(65535 * SOFT + 0.5))], [DISC]),
        (PLAIN, [npy(SOFT), tiff(np.float32(0.49 * SOFT)), npy(0.5 + NONE)], [DISC, NONE, NONE]),
        (PLAIN, [npy(np.int64(255 * SOFT + 0.5))], [DISC]),
        (PLAIN, [npy(0.3 * DISC)], [NONE]),
        (PLAIN, [npy(1.04 * SOFT - 0.02), npy(np.dstack([SOFT] * 3)), grey(DISC)], [DISC] * 3),
        *(
            (dataset, [grey(255 * BLOCKS)], [BLOCKS > 0.5])
            for dataset in (PLAIN, LABELLED, ([grey(DISC)], {}))
        ),
        (LABELLED, [grey(255 * DISC + 128 * RIM)], [DISC | RIM]),
        (PLAIN, [grey(26 + 204 * DISC)], [DISC]),
        (PLAIN, [grey(255 * DISC + 128 * OTHER)], [DISC | OTHER]),
        (PLAIN, [grey(255 * ~DISC)], [~DISC]),
        (([grey(DISC)], {}), [grey(255 * 0.2 * SOFT)], [NONE]),
        (([grey(DISC)], {}), [grey(BOTH)], [OTHER]),
        (([grey(DISC)], {}), [grey(ALL)], [ALL]),
        (([grey(100 * DISC)], {}), [grey(100 * DISC + 200 * OTHER)], [DISC]),
        (([grey(128 + 127 * DISC)], {}), [grey(128 + 127 * DISC), grey(255 * ALL)], [DISC, ALL]),
        (([grey(128 + 127 * DISC)], {}), [grey(255 * DISC)], [DISC]),
        (LABELLED, [paletted(BOTH), paletted(DISC)], [DISC, NONE]),
        (LABELLED, [paletted(DISC)], [NONE]),
        (LABELLED, [grey(BOTH), npy(1.0 * BOTH)], [DISC, DISC]),
        (LABELLED, [picture(np.uint8(VOC).reshape(-1, 3)[BOTH])], [DISC]),
        (LABELLED, [grey(255 * DISC)], [DISC]),
        (LABELLED, [npy(DISC)], [DISC]),
        (LABELLED, [grey(255 * SOFT)], [DISC]),
        (([grey(255 * DISC + 100 * OTHER)], {"object": 100}), [grey(255 * DISC + 100 * OTHER)], [OTHER]),
        (MERGED, [paletted(BOTH)], [DISC | OTHER]),
        (MERGED, [grey(255 * SOFT)], [DISC]),
        (MERGED, [npy(0.3 * DISC + 0.9 * OTHER)], [OTHER]),
        (DARK, [grey(255 * ~DISC), grey(255 * ALL)], [DISC, NONE]),
        (([grey(255 * SOFT)], {"threshold": 20}), [grey(255 * SOFT)], [255 * SOFT > 20.5]),
        (([grey(255 * SOFT)], {"threshold": 20}), [grey(DISC)], [DISC]),
    ],
)
def test_predictions_follow_their_dataset(saved, dataset, files, masks):
    truth, paths = settle_masks([saved(*dataset[0])], **dataset[1]), saved(*files)
    assert_reads(settle_predictions([(path, truth) for path in paths])[0], paths, masks)


def test_a_probability_map_in_matplotlibs_colours(saved):
    (file,) = saved(imsave(SOFT, vmin=0, vmax=1))
    (reading,), _ = settle_predictions([(file, None)])
    assert np.count_nonzero(reading.read(file)[0] != DISC) < 20


@pytest.mark.parametrize(
    ("dataset", "files"),
    [
        (PLAIN, [grey(77 * DISC)]),
        (PLAIN, [grey(BOTH)]),
        (PLAIN, [paletted(BOTH)]),
        (PLAIN, [grey(DISC + 255 * RIM)]),
        (PLAIN, [grey(128 + 127 * DISC)]),
        (PLAIN, [grey(ALL)]),
        (PLAIN, [colours(NONE, (0, 0, 0), (0, 0, 131))]),
        (PLAIN, [npy(24 - RADIUS)]),
        (PLAIN, [picture(np.uint16(4095 * SOFT))]),
        (PLAIN, [tiff(~DISC)]),
        (PLAIN, [picture(np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8))]),
        (([paletted(DISC)], {}), [paletted(2 * DISC)]),
        (([paletted(2 * DISC)], {}), [paletted(DISC)]),
        (([grey(DISC)], {}), [grey(2 * DISC)]),
        (LABELLED, [grey(DISC)]),
        (LABELLED, [imsave(BOTH)]),
        (LABELLED, [grey(127 * BOTH)]),
        (PLAIN, [npy(3 * SOFT)]),
        (LABELLED, [paletted(3 * DISC)]),
        (DARK, [grey(255 * DISC)]),
    ],
)
def test_ambiguous_predictions_are_refused_with_options_that_work(saved, dataset, files):
    truth, paths = settle_masks([saved(*dataset[0])], **dataset[1]), saved(*files)
    with pytest.raises(InputError) as caught:
        settle_predictions([(path, truth) for path in paths])
    for options in advised(caught.value):
        (reading,), _ = settle_predictions([(paths[0], truth)], **options)
        assert reading.read(paths[0])[1] is None


def test_a_declared_reading_looks_at_no_other_file(saved):
    labels, faint = saved(paletted(BOTH + 255 * RIM), grey(100 * DISC))
    mask, valid = MaskReading(object=2, void=255).read(labels)
    assert np.array_equal(mask, DISC) and np.array_equal(valid, ~RIM)
    assert not MaskReading().read(faint)[0].any()
    assert str(MaskReading(threshold=127)) == "object = above 127, void = none"


def test_the_datasets_colours_in_a_jpeg(saved):
    truth = settle_masks([saved(*LABELLED[0])], **LABELLED[1])
    (file,) = saved(picture(np.uint8(VOC).reshape(-1, 3)[BOTH], "a.jpg"))
    mask, _ = settle_predictions([(file, truth)])[0][0].read(file)
    assert not (mask & ~DISC).any() and mask.sum() > 0.9 * DISC.sum()


@pytest.mark.parametrize(
    "file", [npy(DISC * np.nan), npy(DISC * 1e30), tiff(DISC * 1j), npy(np.stack([DISC] * 2))]
)
def test_arrays_that_are_no_mask(saved, file):
    (path,) = saved(file)
    with pytest.raises(InputError, match=path.name):
        MaskReading().read(path)
