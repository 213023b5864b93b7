import ctypes
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.plan.recipes import resolve
from segbench.runner import contenders
from segbench.workers import resources, worker
from segbench.workers.messages import Request
from segbench.workers.sandbox import Limits, Sandbox
from tests.runner.toys import boxes, is_gone, method_file, shades, wait_for


def exact(template, mask, image):
    return image[..., 1] > 0.5


def faulty(template, mask, image):
    match round(image[0, 0, 0] * 255):
        case 1:
            raise ValueError("planted")
        case 2:
            sys.exit(0)
        case 3:
            print("last words")
            ctypes.string_at(0)
        case 4:
            os._exit(3)
        case 5:
            np.ones(1 << 50)
        case 6:
            ctypes.PyDLL(None).sleep(600)  # native code that holds the GIL
        case 7:
            return mask[0]
        case 8:
            return "mask"
        case 9:
            return np.full(mask.shape, np.nan)
        case 10:
            return image[..., 1] * 1.7
    return image[..., 1] > 0.5


def test_each_fault_costs_its_own_case_only(run, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    results = run(boxes(12), [faulty, exact], timeout=2)
    table = results.scores.join(results.details).query("method == 'faulty'").reset_index()
    assert list(table["status"]) == [
        "ok",
        "error",
        "error",
        "crash",
        "crash",
        "error",
        "timeout",
        "invalid",
        "invalid",
        "invalid",
        "invalid",
        "ok",
    ]
    assert list(table["jaccard"]) == [1] + [0] * 10 + [1]
    assert list(table["hausdorff"]) == [0] + [20] * 10 + [0]
    reasons = [
        "planted",
        "sys.exit",
        "Segmentation",
        "status 3",
        "out of memory",
        "2 s",
        "shape",
        "type",
        "NaN",
        "threshold",
    ]
    for reason, expected in zip(table["reason"][1:], reasons, strict=False):
        assert expected in reason
    assert 'raise ValueError("planted")' in table["traceback"][1]
    assert "last words" in table["output"][3]
    assert (results.scores.query("method == 'exact'")["jaccard"] == 1).all()
    assert len(results.failures) == 10


def test_a_timeout_kills_even_children_that_left_the_session(run, tmp_path):
    def spawner(template, mask, image):
        script = f"sleep 600 & echo $! > '{tmp_path}/pid'"
        subprocess.run(["sh", "-c", script], start_new_session=True)
        time.sleep(600)

    assert list(run(boxes(1), spawner, timeout=2).scores["status"]) == ["timeout"]
    wait_for(lambda: is_gone(int((tmp_path / "pid").read_text())), 10)


def test_a_worker_over_its_memory_limit_is_killed(run):
    def hog(template, mask, image):
        if image[0, 0, 0] == 0:
            held = np.ones(100_000_000)
            time.sleep(60 * held[0])
        return mask

    results = run(boxes(2), hog, memory=0.4)
    assert list(results.scores["status"]) == ["crash", "ok"]
    assert "out of memory" in results.failures["reason"].item()


def test_pages_shared_with_forked_children_count_once(run):
    def forking(template, mask, image):
        held = np.ones(25_000_000)
        with multiprocessing.get_context("fork").Pool(5):
            time.sleep(0.5 * held[0])
        return mask

    assert list(run(boxes(1), forking, memory=1).scores["status"]) == ["ok"]


def test_a_cgroup_s_limit_is_the_memory_that_there_is(write, monkeypatch):
    for name, text in {
        "max": "1000",
        "current": "900",
        "stat": "anon 700\nactive_file 50\ninactive_file 150",
    }.items():
        write(f"job/memory.{name}", text)
    monkeypatch.setattr(resources, "CGROUPS", write("job/step/memory.max", "max").parents[2])
    monkeypatch.setattr(resources, "MEMBERSHIP", write("cgroup", "0::/job/step"))
    assert resources.memory() == (1000, 300)


def test_there_are_no_more_workers_than_jobs_and_each_is_a_program_of_its_own(run, tmp_path):
    count = f"[' '.join(p.cmdline()) for p in psutil.Process({os.getpid()}).children(True)]"
    answer = f"mask, {{'workers': sum('workers.serving' in line for line in {count})}}"
    files = [method_file(tmp_path / f"m{number}.py", answer, "import psutil") for number in range(3)]
    assert set(run(boxes(2), files).extras()["workers"]) == {1}


def test_a_built_in_s_bad_parameter_stops_the_run_but_a_user_s_words_do_not(run_here):
    def picky(template, mask, image, *, scales=1):
        raise ValueError("scales must be other")

    with pytest.raises(segbench.InputError, match="scales must be a number"):
        run_here(boxes(1), "gs-gac:scales=99")
    assert len(run_here(boxes(1), partial(picky, scales=2)).failures) == 1


def test_writing_into_inputs_and_printing_harm_nobody(run, write, capfd):
    methods = write(
        "two.py",
        """
        import segbench

        @segbench.method("segmentation")
        def a_vandal(template, mask, image):
            found = (image[..., 1] > 0.5) & mask.any()
            template[:] = mask[:] = image[:] = 0
            print("noise" * 1_000_000)
            return found

        @segbench.method("segmentation")
        def b_victim(template, mask):
            return lambda image: (image[..., 1] > 0.5) & mask.any() & template.any()
        """,
    )
    scores = run(boxes(), methods).scores
    assert len(scores) == 8 and (scores["jaccard"] == 1).all()
    assert "noise" not in "".join(capfd.readouterr())


def test_a_failed_chunk_is_split_to_find_its_bad_images(run):
    def picky(train_images, train_labels, test_images):
        indices = set(np.rint(test_images[:, 0, 0] * 1000))
        if 5 in indices:
            raise ValueError("five")
        if 200 in indices:
            os.abort()
        return [7 if round(image[0, 0] * 1000) == 9 else round(image[1, 1] * 10) for image in test_images]

    results = run(shades(), picky)
    assert dict(results.failures[["case", "status"]].values) == {"5": "error", "9": "invalid", "200": "crash"}
    assert results.scores["error"].sum() == 3


def test_a_failed_matching_case_scores_as_zero_flow(run_here):
    scores = run_here(
        "deform:split=dev", {"identity": "identity", "broken": lambda a, b: 1 / 0}, limit=2
    ).scores
    broken, identity = (scores.query("method == @name") for name in ("broken", "identity"))
    assert list(broken["status"]) == ["error"] * 2
    assert list(broken["epe"]) == list(identity["epe"])


def test_leave_one_out_needs_exclude_and_others_get_folds(run_here):
    def remember(train_images, train_labels):
        seen = set(train_images[:, 0, 0])
        return lambda images: [2 if image[0, 0] in seen else 0 for image in images]

    def honest(train_images, train_labels):
        return lambda images, exclude=None: train_labels[exclude]

    results = run_here(shades(30, loo=True), [remember, honest])
    table = results.scores.join(results.details).groupby("method")
    assert table["protocol"].first().to_dict() == {"honest": "", "remember": "10-fold"}
    assert set(table.get_group("remember")["label"]) == {"0"}
    assert table["error"].sum()["honest"] == 0


def test_a_reason_points_at_the_method_s_line_and_not_into_a_library(run_here):
    results = run_here(boxes(1), lambda template, mask, image: np.stack([mask, image]))
    assert "(test_isolation.py, line" in results.failures["reason"].item()


def test_without_isolation_a_method_runs_in_this_process(run):
    results = run(boxes(1), lambda template, mask, image: (mask, {"pid": os.getpid()}), isolate=False)
    assert results.extras()["pid"].item() == os.getpid()


@pytest.mark.parametrize(
    "body",
    [
        "raise SystemExit",
        "import ctypes; ctypes.string_at(0)",
        "def (",
        "import segbench\nf = segbench.method('segmentation')(lambda image: 0)",
        "import absent_module",
    ],
)
def test_a_method_file_that_cannot_load_is_bad_input(run, write, body):
    with pytest.raises(segbench.InputError, match=r"cannot load .*broken\.py"):
        run(boxes(), write("broken.py", body))


def test_a_preparation_that_hangs_is_waited_for_once_a_group(run, tmp_path):
    def stuck(template, mask):
        if template[0, 0, 0] == 0:
            with (tmp_path / "tries").open("a") as tries:
                tries.write(".")
            time.sleep(600)
        return lambda image: mask

    results = run(boxes(4, group_size=3), stuck, timeout=1)
    assert list(results.scores["status"]) == ["timeout"] * 3 + ["ok"]
    assert results.failures["reason"].str.endswith("while preparing").all()
    assert (tmp_path / "tries").read_text() == "."


def test_a_chunk_whose_images_all_fail_slowly_is_given_up(run_here, tmp_path, monkeypatch):
    def broken(train_images, train_labels, test_images):
        with (tmp_path / "tries").open("a") as tries:
            tries.write(".")
        raise ValueError

    monkeypatch.setattr(contenders, "COSTLY_SECONDS", 0)
    assert len(run_here(shades(100), broken).failures) == 100
    assert len((tmp_path / "tries").read_text()) == 1 + contenders.PROBES


def test_huge_extras_and_messages_cost_their_case_only(run_here, monkeypatch):
    def wordy(template, mask, image):
        index = round(image[0, 0, 0] * 255)
        if index == 0:
            raise segbench.InputError("\udc80" + "word" * 100_000)
        return mask, {"kept": pd.Series(np.sqrt(np.arange(2000)) if index == 1 else np.ones(2))}

    monkeypatch.setattr(worker, "EXTRAS_BYTES", 10_000)
    results = run_here(boxes(3), wordy)
    assert list(results.scores["status"]) == ["error", "invalid", "ok"]
    assert results.details["reason"].str.len().max() < 2 * worker.TEXT_LIMIT
    assert list(results.prediction(results.scores.index[2])[1]["kept"]) == [1, 1]


def test_a_method_may_start_processes_and_have_any_defaults(run, write):
    file = write(
        "my-method.py",
        """
        import multiprocessing
        from pathlib import Path
        import segbench

        def double(x):
            return 2 * x

        @segbench.method("segmentation")
        def pooled(template, mask, *, step=double, other=lambda: 0, to=Path()):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                found = pool.map_async(step, [2]).get(60)
            return lambda image: (mask, {"found": found[0], "to": to.name})
        """,
    )
    results = run(boxes(1), f"{file}:to=a/b", jobs=np.int64(1), memory=np.float64(8))
    assert results.extras().to_numpy().tolist() == [[4, "b"]]
    (record,) = results.methods.values()
    assert record.parameters["step"] == "<function>"


def test_the_worker_is_sent_a_method_and_a_support_once():
    sandbox = Sandbox(Limits())
    request = Request(resolve(exact, ["segmentation"])[0], "key", (), [])
    first, second = (sandbox._trimmed(request) for _ in range(2))
    assert first == request and (second.support, second.recipe.source.target) == (None, None)


@pytest.mark.parametrize(("quota", "most"), [("150000 100000", 1), ("max 100000", None)])
def test_a_container_s_quota_caps_the_cores(write, monkeypatch, quota, most):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.setattr(resources, "CGROUPS", write("job/cpu.max", quota).parents[1])
    monkeypatch.setattr(resources, "MEMBERSHIP", write("cgroup", "0::/job/step"))
    assert resources.cores() == (most or 8)
