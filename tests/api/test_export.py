import numpy as np
import pytest

import segbench
from segbench import InputError, export, open_dataset

PICTURE = np.random.default_rng(0).integers(0, 256, (8, 9, 3), np.uint8)
MASK = PICTURE[..., 0] > 99


@segbench.dataset("segmentation")
def awkward():
    for index, name in enumerate(["../up", "/root", "a.b", "..", "con", 'q"\\', "é" * 300, "007"]):
        yield {
            "template": np.roll(PICTURE, index % 2),
            "mask": MASK,
            "image": PICTURE,
            "truth": np.pad(np.zeros((6, 7), bool), 1, constant_values=True),
            "valid": np.pad(MASK[1:-1, 1:-1], 1, constant_values=True),
            "group": "../g",
            "case": name,
            "attributes": {"a b": 'x"\n', "tilt": index / 3},
        }


@segbench.dataset("matching")
def dark_and_unknown():
    yield {
        "reference": ~np.pad(MASK, 2),
        "target": PICTURE[..., 0],
        "truth": np.ones((12, 13, 2)),
        "valid": np.pad(MASK, 2),
    }
    yield {"reference": ~np.pad(MASK, 2), "target": ~np.pad(MASK, 3)}


@segbench.dataset("recognition")
def slashes():
    images = PICTURE.transpose(2, 0, 1)
    yield {
        "train_images": images,
        "train_labels": ["a/b", ".", "5%"],
        "test_images": images[:2],
        "truth": [".", "a/b"],
    }


def assert_same(first, second):
    assert (first.task, first.version) == (second.task, second.version)
    for one, other in zip(first.cases, second.cases, strict=True):
        assert (one.group, one.name) == (other.group, other.name)
        np.testing.assert_equal(vars(one.load()), vars(other.load()))


@pytest.mark.parametrize(
    "source", [awkward, dark_and_unknown, slashes, "digits:split=dev", "digits:split=loo"]
)
def test_an_export_holds_the_very_same_cases(tmp_path, source):
    folder = export(source, tmp_path / "deep/out")
    assert_same(open_dataset(source), open_dataset(folder))
    assert list(tmp_path.iterdir()) == [folder.parent] and list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["leaves", "deform", "deform-colour"])
def test_generated_sets_export_exactly(tmp_path, name):
    original, exported = open_dataset(name), open_dataset(export(name, tmp_path, limit=2))
    kept = {(case.group, case.name) for case in exported.cases}
    assert len(kept) == 2
    cases = [case for case in original.cases if (case.group, case.name) in kept]
    assert_same(type(original)(original.task, cases, original.version), exported)


def test_nothing_is_overwritten(tmp_path):
    folder = export(slashes, tmp_path / "out")
    for place, cause in [
        (folder, "never overwrites"),
        (folder / "dataset.toml", "never overwrites"),
        (folder / "test/x", "inside"),
    ]:
        with pytest.raises(InputError, match=cause):
            export(folder, place)


def test_a_failed_export_leaves_nothing(tmp_path):
    @segbench.dataset("matching")
    def twins():
        return ({"reference": MASK, "target": MASK, "case": name} for name in "aA")

    with pytest.raises(InputError, match="share their files"):
        export(twins, tmp_path)
    assert not any(tmp_path.iterdir())
