"""Every kind of dataset can be read in another process, as a PyTorch DataLoader reads it."""

import multiprocessing
import pickle
import re
import subprocess
import sys
from dataclasses import asdict
from operator import call
from pathlib import Path

import numpy as np
import pytest

import segbench
from segbench.datasets.registry import builtin_datasets

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def spawned():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool


def check(dataset, spawned):
    first = next(iter(dataset.cases))
    expected = asdict(first.load())  # which also fills whatever the dataset keeps
    copy = pickle.loads(pickle.dumps(dataset))
    assert [(case.group, case.name) for case in copy.cases] == [
        (case.group, case.name) for case in dataset.cases
    ]
    np.testing.assert_equal(asdict(spawned.apply_async(call, [copy.cases[0].load]).get(120)), expected)


@pytest.mark.parametrize("name", builtin_datasets())
def test_built_in_datasets(request, spawned, name):
    if "path" in builtin_datasets()[name].parameters:
        data = request.getfixturevalue("data")
        if name.endswith("mnist") and not (data / name).is_dir():
            pytest.skip(f"needs {name}")
    check(segbench.open_dataset(name), spawned)


@pytest.mark.parametrize(
    "place",
    [*sorted((ROOT / "datasets/examples").iterdir()), ROOT / "datasets/shifted_discs.py"],
    ids=lambda p: p.name,
)
def test_folders_and_files(spawned, place):
    check(segbench.open_dataset(place), spawned)


@pytest.mark.parametrize("name", ["leaves", "deform", "digits"])
def test_exported_folders(spawned, tmp_path, name):
    check(segbench.open_dataset(segbench.export(name, tmp_path / name, limit=2)), spawned)


@pytest.mark.parametrize(
    "folder", ["annotation-exports/coco-rle", "annotation-exports/labelme", "weizmann-horses", "birl"]
)
def test_folders_as_others_wrote_them(data, spawned, folder):
    check(segbench.open_dataset(data / folder), spawned)


def test_a_generator_that_cannot_be_imported(spawned):
    @segbench.dataset("matching")
    def local():
        for shift in range(2):
            yield {"reference": np.eye(8), "target": np.eye(8, k=shift)}

    check(segbench.open_dataset(local), spawned)


def test_the_documented_data_loader_under_spawn(tmp_path):
    pytest.importorskip("torch")
    (code,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.DOTALL)
    code = code.replace("templates=1000", "templates=4").replace("num_workers=2", "num_workers=1")
    (tmp_path / "train.py").write_text(
        code.replace("collate_fn=", "multiprocessing_context='spawn', collate_fn=")
    )
    assert "[16, 320, 400, 3]" in subprocess.check_output([sys.executable, tmp_path / "train.py"], text=True)
