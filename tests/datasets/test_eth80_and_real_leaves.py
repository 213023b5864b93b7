import cv2
import numpy as np
import pytest

from segbench import InputError, open_dataset
from segbench.formats.images import write_image


def test_eth80_pairs_neighbouring_views_and_cuts_soft_masks(tmp_path):
    soft = np.full((20, 20, 3), 127, np.uint8)
    soft[5:10, 5:9] = 128
    for view in ("090-000", "090-022", "090-338", "090-090", "000-000"):
        write_image(tmp_path / f"car1/car1-{view}.png", soft)
        write_image(tmp_path / f"car1/maps/car1-{view}-map.png", soft)
    dataset = open_dataset("eth80", path=tmp_path)
    names = ["090-000_090-022", "090-000_090-338", "090-022_090-000", "090-338_090-000"]
    assert [(case.group, case.name) for case in dataset.cases] == [("car1", name) for name in names]
    sample = dataset.cases[1].load()
    assert sample.truth.sum() == 20 and sample.attributes == {"turn": 22}
    assert dataset.benchmark.subset.startswith("1 of 80 objects")
    (tmp_path / "car1/maps/car1-000-000-map.png").unlink()
    with pytest.raises(InputError, match=r"car1-000-000\.png: has no mask"):
        open_dataset("eth80", path=tmp_path)


@pytest.mark.parametrize(("name", "folder"), [("leafsnap", "Acer rubrum"), ("plantvillage", "raw/segmented")])
def test_a_real_leaf_is_cut_out_without_its_scale_bar(tmp_path, name, folder):
    photo = cv2.circle(np.zeros((400, 260, 3), np.uint8), (130, 120), 90, (60, 140, 40), -1)
    photo[370:390, 180:240] = 255
    photo[200:360, 129:132] = 120 if name == "leafsnap" else 0  # the stalk
    for number in range(3):
        write_image(tmp_path / folder / f"{number}.JPG", photo)
    dataset = open_dataset(name, path=tmp_path, templates=2, cases=1, tier="easy")
    assert len(dataset.cases) == 2 and not dataset.generated
    assert 0.7 < dataset.cases[0].load().support[1].sum() / (np.pi * 120**2) < 1.02


@pytest.mark.parametrize("name", ["eth80", "leafsnap", "plantvillage"])
def test_an_empty_folder_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=str(tmp_path)):
        open_dataset(name, path=tmp_path)


@pytest.mark.parametrize("spec", ["eth80", "leafsnap:cases=1,tier=easy", "plantvillage:cases=1,tier=easy"])
def test_the_real_files(data, spec):
    for case in open_dataset(spec).cases[::4]:
        sample = case.load()
        assert 0.03 < sample.truth.mean() < 0.5 and 0.03 < sample.support[1].mean() < 0.5
