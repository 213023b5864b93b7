"""GPUs, with real workers and a stand-in for the driver."""

import shutil
from pathlib import Path

import pytest

import segbench
from segbench.workers import cuda, devices
from tests.runner.toys import boxes

METHOD = """
    import os, time
    import segbench
    from fake_cuda import ASSERTION, OutOfMemoryError, gpu, visible
    held = []

    @segbench.method("segmentation", gpu={declared})
    def mine(template, mask, image):
        index = round(image[0, 0, 0] * 255)
        {body}
        return mask, dict(index=index, process=os.getpid(), sees=",".join(visible()))
"""


@pytest.fixture(autouse=True)
def two_gpus(tmp_path, monkeypatch):
    """Every process that the test starts finds the stand-in."""
    (site := tmp_path / "site").mkdir()
    shutil.copy(Path(__file__).with_name("fake_cuda.py"), site)
    (site / "sitecustomize.py").write_text("import fake_cuda\nfake_cuda.install()\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(cuda, "driver", object)


@pytest.fixture
def run_body(run, write):
    """Runs a method with these lines. Gives a row for each case, with its extras and its details."""

    def run_body(*lines, declared=True, count=8, jobs=3, **options):
        file = write("mine.py", METHOD.format(declared=declared, body="\n        ".join(lines)))
        results = run(boxes(count), file, jobs=jobs, **options)
        rows = results.scores[["status", "seconds"]].join(results.details[["machine", "reason"]])
        return rows.join(results.extras()[["process", "sees"]])

    return run_body


def workers(rows):
    """The GPUs that each worker saw."""
    return sorted(rows.drop_duplicates("process")["sees"])


@pytest.mark.parametrize("declared", [True, False])
def test_each_gpu_has_one_worker_whose_times_include_its_queue(run_body, declared):
    rows = run_body("gpu.launch(0.05)", declared=declared)
    assert workers(rows) == ["0", "1"] and (rows.seconds >= 0.05).all()
    assert [name[-9:] for name in rows.machine] == [f"Toy GPU {'AB'[int(n)]}" for n in rows.sees]


def test_devices_are_counted_among_the_visible_ones_and_may_be_shared(run_body, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,0")
    assert workers(run_body("gpu.launch()", devices="0,0")) == ["1", "1"]


@pytest.mark.parametrize("how", ["asked", "none visible"])
def test_without_gpus_every_core_works(run_body, monkeypatch, how):
    if how != "asked":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    rows = run_body("pass", devices="cpu" if how == "asked" else None)
    assert workers(rows) == ["", "", ""] and not rows.machine.str.contains("GPU").any()


def test_a_method_that_uses_no_gpu_is_not_held_to_the_gpus_workers(run_body):
    rows = run_body("gpu.cuInit(0)", declared=False, devices=[1])
    assert len(workers(rows)) >= 3 and not rows.machine.str.contains("GPU").any()


def test_a_late_turn_to_the_gpu_is_made_again_in_its_worker(run_body):
    rows = run_body("if index >= 4: gpu.launch()", declared=False, devices=1, jobs=2)
    assert workers(rows[4:]) == ["1"] and rows.machine[4:].str.endswith("Toy GPU B").all()


def test_running_out_of_memory_tries_a_new_worker_and_then_the_cpu(run_body, capsys):
    rows = run_body(
        "if index == 3 or visible(): gpu.launch()",
        "if visible() and (index in (2, 3) or (index == 1 and 0 in held)):",
        "    raise OutOfMemoryError('CUDA out of memory. Tried to allocate 2.00 GiB')",
        "held.append(index)",
        count=5,
        jobs=1,
        progress=True,
    )
    assert list(rows.status) == ["ok", "ok", "ok", "error", "ok"]
    assert ["GPU" in name for name in rows.machine] == [True, True, False, True, True]
    assert rows.reason.iloc[3].startswith("out of GPU memory")
    assert capsys.readouterr().err.count("tried on the CPU") == 1


def test_slots_that_share_a_gpu_do_not_undo_each_others_preparations(run, write):
    code = """
        import time
        import segbench
        from fake_cuda import gpu

        @segbench.method("segmentation", gpu=True)
        def staged(template, mask):
            gpu.launch(0.5)
            began = time.time()
            return lambda image: (mask, {"began": began})
    """
    results = run(boxes(24, group_size=8), write("staged.py", code), jobs=3, devices=0)
    assert results.scores.prepare_seconds.sum() >= 3 * 0.5
    assert results.extras()["began"].nunique() <= 9  # slots help each other at the end; taking turns gives 24


def test_a_broken_context_costs_one_case(run_body):
    rows = run_body("gpu.launch(error=ASSERTION if index == 1 else 0)", count=3, jobs=1)
    assert list(rows.status) == ["ok", "error", "ok"] and "CUDA error 710" in rows.reason.iloc[1]


def test_a_program_that_declares_a_gpu_sees_one(run, write):
    script = 'test "$CUDA_VISIBLE_DEVICES" = 1 && cp {mask} {output}'
    file = write("copy.toml", f"task = 'segmentation'\ngpu = true\ncommand = ['sh', '-c', '{script}']")
    results = run(boxes(2), file, devices=1)
    assert results.failures.empty and results.details.machine.str.endswith("Toy GPU B").all()


def test_on_dask_calls_go_to_the_worker_with_the_resource(run_body):
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, **options) as cluster, distributed.Client(cluster) as client:
        spec = cluster.new_spec
        cluster.worker_spec["gpu"] = spec | {"options": spec["options"] | {"resources": {"GPU": 1}}}
        cluster.scale(2)
        client.wait_for_workers(2)
        assert workers(run_body("gpu.launch()", scheduler=client, jobs=None)) == ["0"]
        counts = client.run(lambda dask_worker: (dask_worker.name, dask_worker.state.executed_count))
        assert dict(counts.values()) == {0: 0, "gpu": 8}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": "0,2"}, "no GPU 2; the last one visible here is 1"),
        ({"devices": "cpu,0"}, "must be cpu, or the numbers"),
        ({"devices": []}, "must be cpu, or the numbers"),
        ({"devices": -1}, "must be cpu, or the numbers"),
        ({"devices": 0, "isolate": False}, "needs isolation"),
        ({"devices": 0, "scheduler": object()}, "--resources GPU=N"),
    ],
)
def test_wrong_devices_are_refused(run, options, message):
    with pytest.raises(segbench.InputError, match=message):
        run(boxes(), "copy-mask", **options)


def test_devices_are_taken_as_people_write_them():
    for given in ("1, 0", "cuda:1 CUDA:0", [1, 0], ("cuda:1", "0")):
        assert devices.choose_gpus(given) == ["1", "0"]
