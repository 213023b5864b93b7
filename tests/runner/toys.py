"""Tiny datasets whose cases a method can tell apart, and helpers for watching processes."""

import time
from functools import partial

import numpy as np
import psutil

from segbench.datasets.base import Dataset
from segbench.tasks.base import Case, Sample


def boxes(count=4, *, edit=None, group_size=2):
    """Segmentation: the object is where the picture is white, and ``image[0, 0, 0] * 255`` is the index."""
    mask = np.zeros((12, 16), bool)
    mask[3:9, 4:10] = True

    def load(index):
        truth = np.roll(mask, index % 4, axis=1)
        template, image = (np.dstack([shape] * 3).astype(np.float32) for shape in (mask, truth))
        template[0, 0, 0], image[0, 0, 0] = index // group_size / 255, index / 255
        if edit:
            edit(index, image, truth)
        return Sample((template, mask), image, truth, attributes={"shift": index % 4})

    cases = [Case(f"g{index // group_size}", f"{index:03}", partial(load, index)) for index in range(count)]
    return Dataset("segmentation", cases, name="boxes")


def shades(count=300, *, loo=False):
    """Recognition: the label is the grey level times ten, and ``image[0, 0] * 1000`` is the index."""
    labels = np.arange(count) % 3
    images = np.ones((count, 4, 4), np.float32) * labels[:, None, None].astype(np.float32) / 10
    images[:, 0, 0] = np.arange(count) / 1000
    support = images, labels

    def load(index):
        return Sample(support, images[index], np.asarray(labels[index]), exclude=index if loo else None)

    cases = [Case(str(labels[index]), str(index), partial(load, index)) for index in range(count)]
    return Dataset("recognition", cases, name="shades")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def method_file(path, answer="mask", top="", parameters=""):
    """Writes a segmentation method called ``mine`` that returns the expression ``answer``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "import os, sys\nfrom pathlib import Path\nimport numpy as np\nimport segbench\n"
        f"HERE = Path(__file__).parent\n{top}\n\n@segbench.method('segmentation')\n"
        f"def mine(template, mask, image{parameters}):\n    return {answer}\n"
    )
    return path
