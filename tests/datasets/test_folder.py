import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from segbench import InputError, open_dataset
from segbench.formats.flow import write_flow
from segbench.formats.images import write_image
from segbench.formats.masks import write_mask

PICTURE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))


def loaded(spec):
    return {f"{case.group}/{case.name}": case.load() for case in open_dataset(spec).cases}


def problems(spec):
    with pytest.raises(InputError) as caught:
        open_dataset(spec)
    return str(caught.value)


@pytest.fixture
def cups(tmp_path):
    group = tmp_path / "my cups/Tasse é"
    for name in ("Template.JPG", "images/a 2.png", "images/a 10.BMP", "images/e\u0301.v1.tif"):
        write_image(group / name, PICTURE)
    for name in ("template_mask.png", "Masks/a 2.gif", "Masks/a 10.png", "Masks/é.v1.png"):
        write_mask(group / name, BOX)
    for folder in (group.parent, group, group / "images"):
        for clutter in (".DS_Store", "Thumbs.db", "._a 2.png", "README.txt"):
            (folder / clutter).write_text("clutter")
    return group


@pytest.fixture
def figures(tmp_path):
    for part in ("train", "test"):
        for label, figure in (("007", BOX), ("NA", np.roll(BOX, 4, axis=1))):
            for number in range(12):
                write_image(tmp_path / f"{part}/{label}/{number}.png", figure * 0.8)
    return tmp_path


def test_names_as_people_have_them(cups):
    assert open_dataset(cups.parent).name == "my cups"
    for spec in (cups.parent, f"{cups.parent}/", cups):
        samples = loaded(spec)
        assert list(samples) == ["Tasse é/a 2", "Tasse é/a 10", "Tasse é/é.v1"]
        assert len({id(sample.support[0]) for sample in samples.values()}) == 1
        assert all(np.array_equal(sample.truth, BOX) for sample in samples.values())


def test_all_problems_are_listed_at_once(cups):
    shutil.copytree(cups, cups.with_name("bare"), ignore=shutil.ignore_patterns("template_mask*"))
    write_image(cups / "images/lonely.png", PICTURE)
    write_mask(cups / "Masks/orphan.png", BOX)
    write_image(cups / "images/a 2.jpg", PICTURE)
    write_mask(cups / "Masks/a 10.png", BOX.T)
    write_image(cups / "Masks/é.v1.png", PICTURE[:15])
    (cups / "images/e\u0301.v1.tif").write_bytes(b"II*\0")
    (cups / "images/phone.heic").write_bytes(b"?")
    message = problems(cups.parent)
    for expected in [
        "8 problems",
        "bare: has no template_mask.png",
        "lonely.png: has no mask",
        "orphan.png: has no picture",
        "same name as a 2.jpg",
        "a 10.png: is 20 x 30, but",
        "v1.png: looks like a photograph",
        "v1.tif: damaged",
        "phone.heic",
    ]:
        assert expected in message


def test_options_and_dataset_toml(cups):
    labels = BOX * np.uint8(2)
    labels[:3, :3], labels[-1] = 1, 255
    for file in [cups / "template_mask.png", *(cups / "Masks").iterdir()]:
        Image.fromarray(labels).save(file)
    assert "object=1" in problems(cups.parent)
    assert "shows no object (object = 3)" in problems(f"{cups.parent}:object=3")
    assert "Did you mean 'void'" in problems(f"{cups.parent}:viod=3")
    assert open_dataset(f"{cups.parent}:void=255,object=2").name == "my cups:object=2,void=255"
    toml = cups.parent / "dataset.toml"
    toml.write_text('\ufeffobject = 2\r\nvoid = 255\r\n[cases."a 2"]\r\ntilt = 30\r\n', encoding="utf-8")
    sample = loaded(cups.parent)["Tasse é/a 2"]
    assert (
        np.array_equal(sample.truth, BOX)
        and (~sample.valid).sum() == 30
        and sample.attributes == {"tilt": 30}
    )
    assert loaded(f"{toml}:void=none")["Tasse é/a 2"].valid is None
    for text in ("objet = 2", "void = ", "void = [1]", 'task = "x"', "cases = 3", "object = 2\n[cases.gone]"):
        toml.write_text(text)
        assert "dataset.toml" in problems(cups.parent)


def test_matching_pairs(tmp_path):
    write_mask(tmp_path / "shapes/ink/reference.png", ~BOX)
    write_image(tmp_path / "shapes/ink/Target.jpg", np.dstack([BOX.T] * 3))
    write_image(tmp_path / "photo/reference.png", PICTURE[..., 0])
    write_image(tmp_path / "photo/target.png", PICTURE)
    write_flow(tmp_path / "photo/flow.npy", np.ones((20, 30, 2)))
    photo, ink = loaded(tmp_path).values()
    assert np.array_equal(ink.support[0], BOX) and np.array_equal(ink.query, BOX.T) and ink.truth is None
    assert photo.support[0].shape == photo.query.shape == (20, 30, 3) and (photo.truth == 1).all()
    assert np.array_equal(loaded(f"{tmp_path}:kind=picture")["shapes/ink"].support[0][..., 0], ~BOX)

    write_flow(tmp_path / "photo/flow.npy", np.ones((30, 20, 2)))
    write_flow(tmp_path / "shapes/ink/truth.flo", np.ones((20, 30, 2)))
    write_mask(tmp_path / "shapes/half/reference.png", BOX)
    message = problems(tmp_path)
    assert all(
        part in message for part in ("flow.npy: is 20 x 30", "call it flow.flo", "half: has no target")
    )


def test_a_small_grey_figure_is_not_taken_for_a_silhouette(tmp_path):
    figure = gaussian_filter(BOX[2:18, 7:23] * 1.0, 0.8)
    for part in ("reference", "target"):
        write_image(tmp_path / f"{part}.png", figure)
    np.testing.assert_allclose(open_dataset(tmp_path).cases[0].load().query, figure, atol=1e-4)


def test_recognition_labels_stay_text_and_order_hides_them(figures):
    samples = list(loaded(figures).values())
    for labels in (samples[0].support[1], np.array([sample.truth for sample in samples])):
        assert sorted(labels) == ["007"] * 12 + ["NA"] * 12
        assert 4 < (labels[1:] != labels[:-1]).sum() < 20


def test_dark_ink_gives_the_same_pixels(figures):
    before = loaded(figures)
    for file in figures.glob("*/*/*.png"):
        write_image(file, 255 - np.asarray(Image.open(file).convert("RGB")))
    for key, sample in loaded(figures).items():
        np.testing.assert_array_equal(sample.query, before[key].query)


def test_recognition_problems(figures):
    write_image(figures / "test/NA/0.png", ~BOX)
    assert "0.png: its background is the opposite" in problems(figures)
    write_image(figures / "test/new/a.png", BOX)
    write_image(figures / "test/loose.png", BOX)
    write_image(figures / "train/NA/1.png", BOX.T)
    message = problems(figures)
    assert all(part in message for part in ("the label 'new'", "loose.png: is in no", "1.png: is 20 x 30"))


def test_what_is_no_dataset(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.zip").write_text("?")
    assert "GROUP/template.png" in problems(tmp_path / "empty")
    assert f"Did you mean {tmp_path}/empty?" in problems(f"{tmp_path}/emtpy")
    assert "Unpack" in problems(tmp_path / "a.zip")
    assert "Did you mean 'usps'" in problems("USPS")
    assert "usps:key=value" in problems("usps:loo")
    assert "Did you mean 'split'" in problems("digits:splt=dev")
    assert "@segbench.dataset" in problems(lambda: [])


def write_pair(folder, picture):
    for part in ("reference", "target"):
        write_image(folder / f"{part}.png", picture)


@pytest.mark.parametrize(("sigma", "gain"), [(0.7, 1), (1, 1), (2, 1), (1, 20)])
def test_sparse_grey_spots_are_no_silhouette(tmp_path, sigma, gain):
    spots = gaussian_filter((np.random.default_rng(0).random((128, 128)) < 0.002) * 1.0, sigma)
    spots = (gain * spots / spots.max()).clip(0, 1)
    write_pair(tmp_path / "light", spots)
    write_pair(tmp_path / "dark", 1 - spots)
    assert open_dataset(tmp_path).reading.startswith("kind = picture")
    np.testing.assert_allclose(loaded(tmp_path)["light/light"].query, spots, atol=1e-4)


def test_a_tightly_cropped_silhouette_follows_its_set(tmp_path):
    cropped = np.ones_like(BOX)
    cropped[:8, :12] = False
    for name, shape in {"a": BOX, "b": BOX.T, "c": cropped}.items():
        write_pair(tmp_path / name, ~shape)
    assert open_dataset(tmp_path).reading == "kind = silhouette, polarity = dark"
    assert np.array_equal(loaded(tmp_path)["c/c"].query, cropped)
