import json
import random
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.tasks import get_task
from tests.runner.toys import boxes, shades

METHOD = """
    from pathlib import Path
    import segbench
    from parts import first

    @segbench.method("segmentation", depends=["offset.txt"])
    def shifted(template, mask, image, *, by=0, other=0):
        import late
        import numpy as np
        offset = int(Path(__file__).with_name("offset.txt").read_text())
        return np.roll(image[..., 1] > 0.5, first.SHIFT + late.SHIFT + offset + by, axis=1)
"""


@pytest.fixture
def method(write):
    for name in ("late.py", "parts/second.py", "unrelated.py"):
        write(name, "SHIFT = 0")
    write("parts/__init__.py", "")
    write("parts/first.py", "from .second import SHIFT")
    write("offset.txt", "0")
    return write("shifted.py", METHOD)


def test_a_second_run_reuses_everything_with_its_times(run, method, write):
    first = run(boxes(), [method, "copy-mask"])
    write("unrelated.py", "SHIFT = 1")
    second = run(boxes(), ["copy-mask", f"{method}:by=0"])
    assert (first.computed, second.computed, second.reused) == (8, 0, 8)
    pd.testing.assert_frame_equal(first.scores, second.scores)
    assert run(boxes(), [method, "copy-mask"], force=True).computed == 8


def test_editing_a_helper_or_a_declared_file_recomputes(run, method, write):
    overlaps = [run(boxes(1), method).scores["jaccard"].item()]
    for name, text in [("late.py", "SHIFT = 1"), ("parts/second.py", "SHIFT = 1"), ("offset.txt", "1")]:
        write(name, text)
        overlaps.append(run(boxes(1), method).scores["jaccard"].item())
    assert overlaps == pytest.approx([1, 5 / 7, 4 / 8, 3 / 9])


def test_adding_a_method_runs_only_that_one_and_settings_are_sorted(run, method, tmp_path):
    run(boxes(), f"{method}:other=2,by=1")
    results = run(boxes(), [f"{method}:by=1,other=2", "copy-mask"])
    assert (results.computed, results.reused) == (4, 4)
    assert set(results.scores["method"]) == {"copy-mask", "shifted:by=1,other=2"}
    assert set(run(boxes(), "copy-mask").scores["method"]) == {"copy-mask"}
    assert len(segbench.load_results(tmp_path / "out").scores) == 8


def test_an_edited_input_recomputes_and_an_edited_truth_rescores_every_method(run_here, tmp_path):
    def method(template, mask, image):
        return image[..., 1] > 0.5

    def edit(index, image, truth):
        if index == 0:
            truth[3:6] = False
        if index == 1:
            image[3:6] = 0

    run_here(boxes(), [method, "copy-mask"])
    results = run_here(boxes(edit=edit), method)
    assert results.computed == 1
    assert list(results.scores["jaccard"]) == [0.5, 0.5, 1, 1]
    other = segbench.load_results(tmp_path / "out").scores.query("method == 'copy-mask'")
    assert list(other["case"]) == ["000", "002", "003"]
    assert other["jaccard"].iloc[0] == 0.5


def test_a_new_version_of_a_metric_only_rescores_and_the_old_one_is_kept(run_here, monkeypatch):
    from segbench.metrics import segmentation

    first = run_here(boxes(), "copy-mask")
    task = get_task("segmentation")
    with monkeypatch.context() as patch:
        patch.setattr(task, "metrics", (replace(task.metrics[0], version=99), *task.metrics[1:]))
        patch.setattr(segmentation, "jaccard", lambda truth, prediction: 0.25)
        results = run_here(boxes(), "copy-mask")
    assert results.computed == 0 and set(results.scores["jaccard"]) == {0.25}
    assert "rescored" in results.notes[0]
    assert list(run_here(boxes(), "copy-mask").scores["jaccard"]) == list(first.scores["jaccard"])


def test_failed_cases_are_tried_again(run_here, tmp_path):
    def flaky(template, mask, image):
        assert image[0, 0, 0] > 0 or (tmp_path / "mended").exists()
        return mask

    assert len(run_here(boxes(), flaky).failures) == 1
    (tmp_path / "mended").touch()
    results = run_here(boxes(), flaky)
    assert (results.computed, len(results.failures)) == (1, 0)


def test_vanished_cases_go_and_a_limit_takes_some(run_here):
    limited = run_here(boxes(6), "copy-mask", limit=4)
    assert (len(limited.scores), limited.scores["group"].nunique()) == (4, 3)
    assert limited.datasets["boxes"].size == 6
    assert list(run_here(boxes(3), "copy-mask").scores["case"]) == ["000", "001", "002"]


def test_functions_of_a_script_are_keyed_by_their_code_across_sessions(write, tmp_path):
    script = """
        import functools, sys, numpy as np, segbench
        {padding}
        NAMES = {{"a", "b", "c"}}

        class Settings:
            shift = {shift}

        @functools.cache
        def helper():
            return Settings.shift + len(NAMES) - 3

        @segbench.method("matching")
        def mine(reference, target):
            return np.full((*reference.shape, 2), float(helper()))

        results = segbench.run("deform", mine, out=sys.argv[1], limit=1, report=False, jobs=1)
        print([results.computed, float(results.prediction(results.scores.index[0])[0].max())])
    """
    seen = []
    for padding, shift in [("", 1), ("import os; unrelated = 5", 1), ("", 2)]:
        path = write("script.py", script.format(padding=padding, shift=shift))
        seen.append(json.loads(subprocess.check_output([sys.executable, path, tmp_path / "out"])))
    assert seen == [[1, 1], [0, 1], [1, 2]]


SHARED = np.random.default_rng(5)


def lottery(template, mask):
    own = np.random.default_rng()
    generators = own, SHARED
    return lambda image: (
        mask,
        {"draw": sum(g.random() for g in (*generators, np.random.default_rng())) + _globals()},
    )


def _globals():
    return np.random.rand() + random.random()  # noqa: NPY002


def test_randomised_methods_do_not_depend_on_jobs_order_or_resume(run, tmp_path):
    dataset = boxes(12, group_size=6)
    whole = run(dataset, lottery, out=tmp_path / "a").extras()["draw"]
    run(dataset, lottery, out=tmp_path / "b", limit=5)
    resumed = run(dataset, lottery, out=tmp_path / "b", jobs=3).extras()["draw"]
    assert list(whole) == list(resumed) and whole.nunique() == 12
    assert list(run(dataset, lottery, seed=1).extras()["draw"]) != list(whole)


def test_chunks_do_not_depend_on_jobs(run, tmp_path):
    def sizes(train_images, train_labels, test_images):
        return np.zeros(len(test_images)), {"size": len(test_images), "first": test_images[:, 0, 0]}

    one, two = (run(shades(), sizes, jobs=jobs, out=tmp_path / str(jobs)).extras() for jobs in (1, 2))
    assert list(one["size"]) == list(two["size"]) == [128] * 256 + [44] * 44
    assert list(np.rint(two["first"] * 1000)) == list(range(300))


def test_the_warm_up_call_is_not_the_one_that_is_kept(run):
    calls = []

    def counted(template, mask):
        calls.append("prepare")

        def predict(image):
            import cv2

            calls.append("predict")
            return mask, {"calls": len(calls), "threads": cv2.getNumThreads()}

        time.sleep(0.01)
        return predict

    results = run(boxes(), counted)
    assert list(results.extras()["calls"]) == [4, 5, 7, 8]
    assert set(results.extras()["threads"]) == {1}
    assert results.details["machine"].str.endswith("1 thread").all()
    assert (results.scores.groupby("group")["prepare_seconds"].nunique() == 1).all()


def test_the_clock_stands_still_for_imports_and_compilation(write, tmp_path, monkeypatch):
    import numba

    from segbench.workers.clock import Clock

    write("never_imported.py", "")
    monkeypatch.syspath_prepend(tmp_path)
    events = []
    with Clock(events.append).watching():
        __import__("never_imported")
        assert events == ["pause", "resume"]
        function = numba.njit(lambda: 1)
        events.clear()
        function()
        assert events == ["pause", "resume"]
