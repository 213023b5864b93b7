"""Data as people have it: folders of pictures and masks, COCO's JSON and LabelMe's."""

import base64
import io
import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO

from segbench import InputError, open_dataset, score
from segbench.formats.images import write_image
from segbench.formats.masks import write_mask

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning:pycocotools")
SHAPE = 20, 30


def box(number):
    mask = np.zeros(SHAPE, bool)
    mask[4:12, 3 + number : 13 + number] = True
    return mask


def photo(number):
    return np.random.default_rng(number).integers(0, 256, (*SHAPE, 3), np.uint8)


def loaded(spec):
    cases = pickle.loads(pickle.dumps(list(open_dataset(spec).cases)))
    return {f"{case.group}/{case.name}": case.load() for case in cases}


def problems(spec):
    with pytest.raises(InputError) as caught:
        open_dataset(spec)
    return str(caught.value)


def write_class(root, picture, mask, numbers=(1, 2, 10)):
    for number in numbers:
        write_image(root / picture.format(number), photo(number))
        write_mask(root / mask.format(number), box(number))


def assert_class(samples, group):
    """The first picture is the template for the two others."""
    assert [key for key in samples if key.startswith(f"{group}/")] == [f"{group}/2", f"{group}/10"]
    for number in (2, 10):
        sample = samples[f"{group}/{number}"]
        assert np.array_equal(sample.support[1], box(1)) and np.array_equal(sample.truth, box(number))
        assert np.array_equal(np.rint(sample.query * 255), photo(number))


@pytest.mark.parametrize(
    ("picture", "mask", "groups"),
    [
        ("images/{}.png", "masks/{}.png", ["set"]),
        ("Imgs/{}.bmp", "Ground Truth/{}_mask.TIF", ["set"]),
        ("horse/{}.png", "mask/{}.png", ["set"]),
        ("data_GT/{}.png", "boundary_GT/{}.bmp", ["set"]),
        ("images/CLASS/{}.png", "masks/CLASS/{}.png", ["cat", "dog"]),
        ("CLASS/images/{}.png", "CLASS/masks/{}.png", ["cat", "dog"]),
        ("CLASS/{}.png", "CLASS/GroundTruth/{}.png", ["cat", "dog"]),
        ("CLASS/images/{}.png", "CLASS/labels/{}.png", ["test", "train"]),
    ],
)
def test_pictures_and_masks(tmp_path, picture, mask, groups):
    for group in groups:
        write_class(tmp_path / "set", picture.replace("CLASS", group), mask.replace("CLASS", group))
    samples = loaded(tmp_path / "set")
    assert len(samples) == 2 * len(groups)
    for group in groups:
        assert_class(samples, group)


def test_folders_of_other_names_are_given(tmp_path):
    write_class(tmp_path / "set", "a/{}.png", "b/{}.png")
    assert_class(loaded(f"{tmp_path}/set:images=a,masks=b"), "set")
    write_class(tmp_path / "set", "images/{}.png", "gt/{}.png")
    write_class(tmp_path / "set", "images/{}.png", "labels/{}.png")
    assert "masks=gt or masks=labels" in problems(tmp_path / "set")
    assert_class(loaded(f"{tmp_path}/set:masks=gt"), "set")


def test_labels_and_groups_may_be_called_mask(tmp_path):
    for part in ("train", "test"):
        write_class(tmp_path / "faces", f"{part}/bare/{{}}.png", f"{part}/mask/{{}}.png")
    (tmp_path / "faces/about.json").write_text('{"categories": ["bare", "mask"]}')
    assert open_dataset(f"{tmp_path}/faces:polarity=light").task == "recognition"
    for group in ("label", "photo"):
        write_class(tmp_path / "set" / group, "template.png", "template_mask.png", [1])
        write_class(tmp_path / "set" / group, "images/{}.png", "masks/{}.png", [2, 10])
    assert_class(loaded(tmp_path / "set"), "label")


def test_an_empty_mask_is_no_template_and_a_lone_picture_no_class(tmp_path):
    write_class(tmp_path, "images/cat/{}.png", "masks/cat/{}.png", [0, 1, 2])
    write_class(tmp_path, "images/dog/{}.png", "masks/dog/{}.png", [0])
    write_mask(tmp_path / "masks/cat/0.png", box(0) & False)
    samples = loaded(tmp_path)
    assert list(samples) == ["cat/0", "cat/2"] and np.array_equal(samples["cat/0"].support[1], box(1))
    assert open_dataset(tmp_path).reading == (
        "object = 255, void = none, 1 of 4 empty, template = first picture with the object, "
        "1 of 2 classes left out for want of two pictures"
    )
    shutil.rmtree(tmp_path / "masks/cat")
    assert "images/cat: has no folder of that name" in problems(tmp_path)
    assert "a class needs two pictures" in problems(tmp_path)


def test_seeded_random_pairs(tmp_path):
    write_class(tmp_path / "set", "images/{}.png", "masks/{}.png", range(8))
    samples = loaded(f"{tmp_path}/set:pairs=12")
    assert len(samples) == 12 and list(samples) == list(loaded(f"{tmp_path}/set:pairs=12,seed=0"))
    assert list(samples) != list(loaded(f"{tmp_path}/set:pairs=12,seed=1"))
    for key, sample in samples.items():
        example, target = map(int, key.removeprefix("set/").split("--"))
        assert np.array_equal(sample.support[1], box(example)) and np.array_equal(sample.truth, box(target))
    assert "needs pairs" in problems(f"{tmp_path}/set:seed=1")
    write_class(tmp_path / "set", "template.png", "template_mask.png", [9])
    assert "template of its own" in problems(f"{tmp_path}/set:pairs=3")


def runs(mask):
    edges = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False, append=not mask[-1, -1]))
    return {"size": list(mask.shape), "counts": np.diff(edges, prepend=0).tolist()}


def compressed(mask):
    return {
        "size": list(mask.shape),
        "counts": rle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode(),
    }


def coco(file_name="{}.png"):
    """The boxes 1, 2 and 10 as a polygon, as run lengths and as compressed ones."""
    regions = {10: compressed(box(10)), 2: runs(box(2)), 1: [[4, 4, 14, 4, 14, 12, 4, 12], [1, 1, 9, 9]]}
    return {
        "images": [{"id": n, "file_name": file_name.format(n), "height": 20, "width": 30} for n in regions],
        "categories": [{"id": 0, "name": "unused"}, {"id": 7, "name": "cat"}],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 7, "segmentation": regions[n]} for n in regions
        ],
    }


def write_coco(root, content, file="a.json", picture="{}.png"):
    for number in (1, 2, 10):
        write_image(root / picture.format(number), photo(number))
    (root / file).parent.mkdir(exist_ok=True)
    (root / file).write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("file", "file_name", "picture"),
    [
        ("annotations/instances_val2017.json", "{}.png", "val2017/{}.png"),
        ("annotations/instances_default.json", "{}.png", "images/default/{}.png"),
        ("result.json", "/data/upload/3/{}.png", "images/{}.png"),
        ("result.JSON", "images\\{}.png", "images/{}.png"),
        ("train/_annotations.coco.json", "{}.png", "train/{}.png"),
    ],
)
def test_coco_as_programs_export_it(tmp_path, file, file_name, picture):
    write_coco(tmp_path, coco(file_name), file, picture)
    assert_class(loaded(tmp_path), "cat")
    assert_class(loaded(tmp_path / file), "cat")


@pytest.mark.parametrize("seed", range(5))
def test_random_run_lengths_in_both_forms(tmp_path, seed):
    masks = np.random.default_rng(seed).random((2, *SHAPE)) < [0.01, 0.1, 0.5, 0.9, 0.99][seed]
    content = coco()
    content["annotations"][0]["segmentation"] = compressed(masks[0])
    content["annotations"][1]["segmentation"] = runs(masks[1])
    write_coco(tmp_path, content)
    assert np.array_equal([sample.truth for sample in loaded(tmp_path).values()], masks[::-1])


def test_crowds_and_bare_boxes_are_void(tmp_path):
    content, crowd = coco(), np.roll(box(0), 8, axis=0)
    content["annotations"] += [
        {"image_id": 2, "category_id": 7, "iscrowd": 1, "segmentation": runs(crowd)},
        {"image_id": 10, "category_id": 7, "segmentation": [], "bbox": [3, 12, 10, 8]},
    ]
    write_coco(tmp_path, content)
    assert_class(samples := loaded(tmp_path), "cat")
    assert all(np.array_equal(sample.valid, ~crowd) for sample in samples.values())
    assert "void = 1 boxes without an outline and 1 crowd regions" in open_dataset(tmp_path).reading
    write_coco(tmp_path, coco() | {"annotations": [one | {"iscrowd": 1} for one in coco()["annotations"]]})
    assert "crowd=object" in problems(tmp_path)
    assert_class(loaded(f"{tmp_path}:crowd=object"), "cat")


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("annotations", {"segmentation": {"size": [20, 30], "counts": [5, 10**9]}}, "do not add up"),
        ("annotations", {"segmentation": {"size": [20, 30], "counts": "55"}}, "do not add up"),
        ("annotations", {"segmentation": {"size": [30, 20], "counts": [600]}}, "its size is"),
        ("annotations", {"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "limit"),
        ("annotations", {"segmentation": [[0, 0, 9, 0, 5]]}, "pairs of numbers"),
        ("annotations", {"segmentation": "?"}, "neither polygons"),
        ("annotations", {"category_id": 3}, "category 3, which is not listed"),
        ("categories", {"id": 7}, "two categories have the id 7"),
        ("images", {"file_name": "gone.png"}, "images=FOLDER"),
        ("images", {"file_name": "2.png"}, "twice"),
        ("images", {"height": 10**6, "width": 10**6}, "limit"),
        ("images", {"height": None}, "COCO's format"),
    ],
)
def test_faults_in_coco_are_named(tmp_path, part, change, cause):
    content = coco()
    content[part][0] |= change
    write_coco(tmp_path, content)
    assert cause in problems(tmp_path)


def test_several_coco_files(tmp_path, monkeypatch):
    for split in ("train", "valid"):
        write_coco(tmp_path, coco(), f"{split}/a.json", f"{split}/{{}}.png")
    assert list(loaded(tmp_path))[1:3] == ["cat/train-10", "cat/valid-1"]
    write_coco(tmp_path, coco(), "train/b.json", "train/{}.png")
    assert "annotations=train/a.json" in problems(tmp_path)
    assert_class(loaded(f"{tmp_path}:annotations=train/a.json"), "cat")
    assert "does not apply" in problems(f"{tmp_path}:object=2")
    monkeypatch.setattr("segbench.formats.files.MAX_TEXT_BYTES", 100)
    assert "larger than the limit" in problems(tmp_path)


@pytest.mark.parametrize("options", ["", ":pairs=4"])
def test_own_truth_scores_perfectly(tmp_path, options):
    write_coco(tmp_path / "coco", coco())
    write_class(tmp_path / "set", "images/cat/{}.png", "masks/cat/{}_mask.png")
    for name, truth in (("coco", "coco/a.json"), ("set", "set/masks")):
        results = score(
            f"{tmp_path / name}{options}", tmp_path / truth, name="a", out=tmp_path / "out", report=False
        )
        assert set(results.scores["jaccard"]) == {1} and set(results.scores["status"]) == {"ok"}


def encoded(values):
    stream = io.BytesIO()
    Image.fromarray(values).save(stream, "PNG")
    return base64.b64encode(stream.getvalue()).decode()


def test_labelme(tmp_path):
    def shape(label, kind, *points, **more):
        return {"label": label, "shape_type": kind, "points": points, **more}

    size = {"imageHeight": 20, "imageWidth": 30}
    files = {
        1: {"imagePath": "..\\pictures\\1.png", "shapes": [shape("cat", "rectangle", [13, 11], [4, 4])]},
        2: size | {"imagePath": "C:/gone/2.png", "imageData": encoded(photo(2))},
        10: size | {"imagePath": "10.png", "imageData": None},
    }
    files[2]["shapes"] = [
        shape("cat", "polygon", [5, 4], [20, 4], [20, 11], [5, 11]),
        shape("dog", "rectangle", [15, 0], [29, 19]),
        shape("__ignore__", "rectangle", [0, 18], [29, 19]),
    ]
    files[10]["shapes"] = [shape("cat ", "mask", [13, 4], [22, 11], mask=encoded(np.ones((8, 10), np.uint8)))]
    (tmp_path / "json").mkdir()
    for number, content in files.items():
        (tmp_path / f"json/{number}.json").write_text(json.dumps(content), encoding="utf-8-sig")
        if number != 2:
            write_image(tmp_path / f"pictures/{number}.png", photo(number))
    assert_class(samples := loaded(tmp_path), "cat")
    assert samples["cat/10"].valid is None and (~samples["cat/2"].valid).sum() == 60
    (tmp_path / "json/10.json").write_text(json.dumps(files[10])[:-9])
    assert "10.json: cannot be read as JSON" in problems(tmp_path)
    (tmp_path / "json/10.json").write_text("")
    assert "10.json: the file is empty" in problems(tmp_path)


@pytest.mark.parametrize(("name", "cases"), [("weizmann-horses", 9), ("grabcut", 7), ("msrc", 4)])
def test_real_folders(data, name, cases):
    samples = loaded(data / name).values()
    assert len(samples) == cases and all(0.03 < sample.truth.mean() < 0.6 for sample in samples)


@pytest.mark.parametrize("file", ["coco/instances*", "coco-rle/*detection*"])
def test_real_coco_agrees_with_pycocotools(data, file):
    (path,) = (data / "annotation-exports").glob(file)
    samples, reference = loaded(path.parent), COCO(path)
    assert samples
    for key, sample in samples.items():
        name, image = key.split("/")
        regions = reference.loadAnns(reference.getAnnIds(int(image), reference.getCatIds([name])))
        objects, crowds = (
            [reference.annToMask(one) for one in regions if one["iscrowd"] == n] for n in (0, 1)
        )
        assert np.array_equal(sample.truth, np.any(objects, axis=0))
        assert np.array_equal(sample.valid, ~np.any(crowds, axis=0)) if crowds else sample.valid is None


def test_real_labelme_agrees_with_its_own_rendering(data, tmp_path):
    root = data / "annotation-exports/labelme"
    assert list(loaded(root)) == ["person/2011_000006"]
    for name in "ab":
        shutil.copy(root / "tutorial/apc2016_obj3.json", tmp_path / f"{name}.json")
    labels = np.asarray(Image.open(root / "tutorial/apc2016_obj3/label.png"))
    samples = loaded(tmp_path).values()
    assert len(samples) == 4
    # Pillow has changed a few pixels of its polygons since that picture was made.
    assert all((one.truth != (labels == np.median(labels[one.truth]))).sum() < 10 for one in samples)
