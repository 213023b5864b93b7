import cv2
import numpy as np
import pytest
from PIL import Image

from segbench.datasets.leaves.files import pictures_in, read_cutout
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.metrics.segmentation import jaccard

SHAPE = cv2.ellipse(np.zeros((300, 500), np.uint8), (200, 140), (150, 80), 20, 0, 360, 255, -1)
TEXTURE = np.random.default_rng(0).integers(60, 200, (300, 500, 3), np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def on_ground(level):
    picture = np.where(SHAPE[..., None] > 0, TEXTURE, np.uint8(level))
    picture[285:290, 350:450] = 128  # a scale bar
    return picture


def test_every_way_of_giving_an_object_agrees(tmp_path):
    expected = read_cutout(save(tmp_path / "clear.png", np.dstack([TEXTURE, SHAPE])))
    save(tmp_path / "masked_mask.PNG", SHAPE)
    for name, pixels in [("masked.bmp", TEXTURE), ("black.png", on_ground(0)), ("white.tif", on_ground(255))]:
        assert np.array_equal(read_cutout(save(tmp_path / name, pixels)).rgba, expected.rgba)
    assert jaccard(read_cutout(save(tmp_path / "grey.jpg", on_ground(0)[..., 0])).mask, expected.mask) > 0.97
    assert expected.mask.sum() == pytest.approx(np.pi * 120 * 64, rel=0.02)


def test_every_third_picture_is_for_dev(tmp_path):
    for name in ("a.png", "a_mask.png", "b/b.JPG", "c.png", "d.png", ".hidden/e.png", "._a.png"):
        save(tmp_path / name, TEXTURE)
    assert [file.stem for file in pictures_in(str(tmp_path), "test")] == ["a", "b", "d"]
    assert [file.stem for file in pictures_in(str(tmp_path), "dev")] == ["c"]


@pytest.mark.parametrize("size", [(1, 1), (20, 900), (1500, 2000)])
def test_one_cutout_on_one_background_of_any_size(tmp_path, size):
    leaf = save(tmp_path / "elm" / "leaf.png", on_ground(0))
    ground = save(tmp_path / "ground.png", np.full(size, 200, np.uint8))
    dataset = open_dataset(f"leaves:tier=extreme,cutouts={leaf},backgrounds={ground}")
    sample = dataset.cases[0].load()
    assert not dataset.generated and len(dataset.cases) == 4
    assert (sample.attributes["species"], sample.attributes["background"]) == ("elm", "ground.png")
    assert sample.truth.any() and np.allclose(sample.support[0][0], 200 / 255)


def test_unusable_cutouts_are_named(tmp_path):
    speck = np.zeros_like(SHAPE)
    speck[:40, :40] = speck[-1, -1] = 255
    save(tmp_path / "sizes_mask.png", SHAPE[:-1])
    for name, pixels, cause in [
        ("busy.png", TEXTURE, "cannot be told from its background"),
        ("blank.png", TEXTURE * 0, "no object"),
        ("speck.png", np.dstack([TEXTURE, speck]), "stray specks"),
        ("sizes.png", TEXTURE, "500 x 300"),
    ]:
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_cutout(save(tmp_path / name, pixels))


def test_unusable_folders_are_named(tmp_path):
    with pytest.raises(InputError, match="absent: no such"):
        open_dataset(f"leaves:backgrounds={tmp_path / 'absent'}")
    with pytest.raises(InputError, match="no pictures"):
        open_dataset(f"leaves:cutouts={tmp_path}")
    save(tmp_path / "leaf.png", on_ground(0))
    for setting in ("split=dev", "templates=2"):
        with pytest.raises(InputError, match="only 1"):
            open_dataset(f"leaves:cutouts={tmp_path},{setting}")


def test_leafsnap_on_bsds500(data):
    cases = open_dataset(f"leaves:cutouts={data / 'leafsnap'},backgrounds={data / 'bsds500'},cases=1").cases
    samples = [case.load() for case in cases]
    assert len({sample.attributes["species"] for sample in samples}) == 8
    assert all(3000 < sample.support[1].sum() < 30_000 for sample in samples)
