import itertools

import numpy as np
import pytest

import segbench
from segbench import InputError, open_dataset
from segbench.formats.images import write_image

PICTURE = np.random.default_rng(0).integers(0, 256, (8, 9), np.uint8)
CASE = {"template": PICTURE, "mask": PICTURE > 99, "image": PICTURE, "truth": PICTURE > 9}
SOURCE = """
import segbench
from helper import FIRST

@segbench.dataset("matching", version="3")
def my_pairs(*, count=1):
    from later import picture
    for index in range(count):
        yield {"reference": picture, "target": picture, "case": FIRST + index}
"""


def yielding(task, *items):
    return open_dataset(segbench.dataset(task, name="mine")(lambda: iter(items)))


def write_source(folder, first):
    folder.mkdir(exist_ok=True)
    (folder / "pairs.py").write_text(SOURCE)
    (folder / "helper.py").write_text(f"FIRST = {first}")
    (folder / "later.py").write_text("picture = [[0.5, 1.0]]")
    return folder / "pairs.py"


def test_files_keep_their_own_helpers(tmp_path):
    one = open_dataset(f"{write_source(tmp_path / 'one', 1)}:count=2")
    two = open_dataset(write_source(tmp_path / "two", 50))
    assert (one.name, one.version, one.origin) == ("my-pairs:count=2", "3", str(tmp_path / "one/pairs.py"))
    assert [case.name for case in (*one.cases, *two.cases, *one.cases)] == ["1", "2", "50", "1", "2"]


def test_an_exception_gives_its_line(tmp_path):
    file = write_source(tmp_path, "None")
    with pytest.raises(InputError, match=r"pairs\.py, line 9: TypeError"):
        open_dataset(file)
    for text, cause in [("def (", "SyntaxError"), ("x = 1", "holds no dataset"), ("exit(3)", "SystemExit")]:
        file.write_text(text)
        with pytest.raises(InputError, match=cause):
            open_dataset(file)


def test_a_file_with_two_datasets_needs_a_choice(tmp_path):
    file = write_source(tmp_path, 0)
    file.write_text(SOURCE + SOURCE.replace("my_pairs", "other"))
    with pytest.raises(InputError, match="dataset=my-pairs"):
        open_dataset(file)
    assert open_dataset(f"{file}:dataset=other").name == "other"


def test_cases_stream_share_supports_and_survive_a_reused_buffer():
    @segbench.dataset("segmentation")
    def endless():
        buffer = PICTURE.copy()
        for index in itertools.count():
            buffer[0, 0] = 10 * (index // 2)
            yield CASE | {"template": buffer, "attributes": {"index": np.int64(index)}}

    cases = list(itertools.islice(open_dataset(endless).cases, 3))
    first, second, third = (case.load() for case in cases)
    assert [case.group for case in cases] == ["0", "0", "1"] and first.support is second.support
    assert first.support[0][0, 0, 0] == 0 and third.support[0][0, 0, 0] == np.float32(10) / 255
    assert third.query.shape == (8, 9, 3) and type(third.attributes["index"]) is int


def test_recognition_takes_a_stack():
    images = np.stack([PICTURE] * 3)
    item = {"train_images": images, "train_labels": [4.0, 5, 6], "test_images": images[:2], "truth": [6, 4]}
    cases = yielding("recognition", item, item | {"test_images": PICTURE, "truth": "5", "case": "x"}).cases
    assert [(case.group, case.name) for case in cases] == [("6", "0"), ("4", "1"), ("5", "x")]
    with pytest.raises(InputError, match="not among train_labels"):
        yielding("recognition", item | {"truth": [6, 7]})


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ((1, 2), "must be a dict"),
        (CASE | {"truht": 1}, "Did you mean 'truth'"),
        ({"image": PICTURE}, "has no template and no mask"),
        (CASE | {"image": PICTURE * 1.0}, r"image must be uint8, uint16 or in \[0, 1\]"),
        (CASE | {"image": np.zeros((3, 8, 9))}, "image must have the shape"),
        (CASE | {"image": None}, "not NoneType"),
        (CASE | {"truth": PICTURE.T > 9}, "its picture's shape"),
        (CASE | {"mask": PICTURE}, "Threshold it"),
        (CASE | {"attributes": {"a": [1]}}, "number or text"),
        (CASE | {"case": 0}, "has come before"),
    ],
)
def test_slips_are_named(item, cause):
    with pytest.raises(InputError, match=f"dataset mine, item 1: .*{cause}"):
        list(yielding("segmentation", CASE, item).cases)


def test_mask_files_have_one_reading_whose_options_follow_the_name(tmp_path):
    box = np.pad(np.ones((4, 5), np.uint8), 2)
    for label in (1, 2):
        write_image(tmp_path / f"{label}.png", box * np.uint8(label))

    @segbench.dataset("segmentation")
    def files():
        yield CASE | {"mask": tmp_path / "1.png", "truth": tmp_path / "1.png"}
        yield CASE | {"mask": box, "truth": tmp_path / "2.png"}
        yield CASE | {"mask": box, "truth": 2 - box}

    with pytest.raises(InputError, match="object=1"):
        open_dataset(files)
    opened = open_dataset(files, object=1)
    assert [case.load().truth.sum() for case in opened.cases] == [20, 0, 20]
    assert (opened.name, opened.reading) == ("files:object=1", "object = 1, void = none, 1 of 2 empty")


def test_deep_arrays_have_one_range_and_flows_may_be_channels_first():
    @segbench.dataset("matching")
    def frames():
        for gain in (1, 16):
            picture = PICTURE * np.uint16(gain)
            yield {"reference": picture, "target": picture, "truth": np.indices(PICTURE.shape)}

    with pytest.raises(InputError, match="channels=first"):
        open_dataset(frames)
    dim, _ = (case.load() for case in open_dataset(frames, channels="first", order="yx").cases)
    np.testing.assert_allclose(dim.query, PICTURE / 4095, atol=1e-6)
    assert dim.truth[2, 5].tolist() == [5, 2]
