"""The generators, the loaders, the file formats and the metrics."""

import json
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

import segbench
from segbench.datasets.registry import builtin_datasets
from segbench.formats.flow import read_flow, write_flow
from segbench.formats.images import read_image, write_image
from segbench.formats.landmarks import read_landmarks, write_landmarks
from segbench.formats.masks import read_mask, write_mask
from segbench.tasks import BUILTIN_TASKS, get_task

from .common import Timed


def load(dataset: str | Path, count: int = 4) -> None:
    for case in islice(segbench.open_dataset(dataset).cases, count):
        case.load()


class Datasets(Timed):
    """Opening each built-in dataset and loading its first cases. Those that are not on disk are skipped."""

    params = sorted(builtin_datasets())
    param_names = ("dataset",)

    def setup(self, dataset: str) -> None:
        try:
            load(dataset)
        except segbench.InputError as error:
            raise NotImplementedError(str(error)) from None

    def time_load(self, dataset: str) -> None:
        load(dataset)

    def peakmem_load(self, dataset: str) -> None:
        load(dataset)


class Folders(Timed):
    params = BUILTIN_TASKS
    param_names = ("task",)

    def setup(self, task: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        segbench.export(get_task(task).quick_datasets[0], Path(self.folder.name, "set"), limit=4)

    def teardown(self, task: str) -> None:
        self.folder.cleanup()

    def time_check_and_load(self, task: str) -> None:
        load(Path(self.folder.name, "set"))


class OwnData(Timed):
    """Opening 200 pictures of 320 x 240 with their masks, which settles the reading and checks every file."""

    params = ("masks", "coco", "labelme")
    param_names = ("form",)

    def setup(self, form: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        write_own_data(Path(self.folder.name), form, 200)

    def teardown(self, form: str) -> None:
        self.folder.cleanup()

    def time_open(self, form: str) -> None:
        segbench.open_dataset(self.folder.name)


def write_own_data(root: Path, form: str, count: int) -> None:
    mask = np.pad(np.ones((120, 160), bool), ((60, 60), (80, 80)))
    corners = [[80, 60], [240, 60], [240, 180], [80, 180]]
    for number in range(count):
        write_image(root / f"images/{number}.jpg", np.dstack([mask] * 3))
        if form == "masks":
            write_mask(root / f"masks/{number}.png", mask)
        elif form == "labelme":
            content = {
                "imagePath": f"{number}.jpg",
                "imageHeight": 240,
                "imageWidth": 320,
                "shapes": [{"label": "box", "points": corners}],
            }
            (root / f"images/{number}.json").write_text(json.dumps(content))
    if form == "coco":
        outline = [np.ravel(corners).tolist()]
        content = {
            "images": [{"id": n, "file_name": f"{n}.jpg", "height": 240, "width": 320} for n in range(count)],
            "categories": [{"id": 1, "name": "box"}],
            "annotations": [{"image_id": n, "category_id": 1, "segmentation": outline} for n in range(count)],
        }
        (root / "instances.json").write_text(json.dumps(content))


class Formats(Timed):
    """Files of the size of a Sintel frame."""

    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name)
        ramp = np.linspace(0, 1, 436 * 1024, dtype=np.float32).reshape(436, 1024)
        write_image(self.root / "image.png", np.dstack([ramp, ramp[::-1], ramp[:, ::-1]]))
        write_mask(self.root / "mask.png", ramp > 0.5)
        write_flow(self.root / "flow.flo", np.dstack([ramp, ramp]))
        write_landmarks(self.root / "landmarks.csv", 1000 * ramp[:, :4])

    def teardown(self) -> None:
        self.folder.cleanup()

    def time_read_image(self) -> None:
        read_image(self.root / "image.png")

    def time_read_mask(self) -> None:
        read_mask(self.root / "mask.png")

    def time_read_flow(self) -> None:
        read_flow(self.root / "flow.flo")

    def time_read_landmarks(self) -> None:
        read_landmarks(self.root / "landmarks.csv")


class Metrics(Timed):
    """All of a task's metrics, for a prediction that is a few pixels off."""

    params = ("leaves", "deform", "deform-colour")
    param_names = ("dataset",)

    def setup(self, dataset: str) -> None:
        opened = segbench.open_dataset(dataset)
        self.task, self.sample = get_task(opened.task), next(iter(opened.cases)).load()
        self.prediction = np.roll(np.nan_to_num(self.sample.truth), (2, 3), axis=(0, 1))
        self.time_score(dataset)

    def time_score(self, dataset: str) -> None:
        self.task.score(self.sample, self.prediction)
