import asyncio
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import segbench
from segbench.plan.recipes import resolve
from segbench.provenance.reads import Read
from segbench.workers import cluster, remote
from segbench.workers.sandbox import Limits, Sandbox
from tests.runner.toys import boxes, is_gone, method_file, shades, wait_for

distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")

METHOD = """
    import ctypes, os, time
    from pathlib import Path
    import numpy as np
    import psutil
    import segbench
    from beside import FOLDER

    @segbench.method("segmentation")
    def remote(template, mask, image):
        index = round(image[0, 0, 0] * 255)
        if index == 3:
            ctypes.string_at(0)
        if index == 6 and not Path(FOLDER, "victim").exists():
            Path(FOLDER, "victim").write_text(f"{psutil.Process(os.getppid()).ppid()} {os.getpid()}.")
            time.sleep(600)
        return np.random.random(mask.shape) < 0.5
"""


@pytest.fixture
def dask(tmp_path):
    """A real scheduler and two workers on loopback."""
    file = tmp_path / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path / "dask"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *role, *common], stderr=subprocess.DEVNULL)
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        with distributed.Client(json.loads(file.read_text())["address"], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[0], {process.pid: process for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_scores_of_a_local_run(
    dask, run, write, tmp_path, monkeypatch
):
    client, scheduler, workers = dask
    write("beside.py", f"FOLDER = {str(tmp_path)!r}")
    method, victim = write("remote.py", METHOD), tmp_path / "victim"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, boxes(12), method, scheduler=client.scheduler.address, jobs=None)
        wait_for(lambda: running.done() or (victim.exists() and victim.read_text().endswith(".")))
        worker, sandbox = map(int, victim.read_text()[:-1].split())
        workers[worker].kill()
        far = running.result(timeout=180).scores
    wait_for(lambda: is_gone(sandbox), 20)
    local = run(boxes(12), method, out=tmp_path / "local").scores
    assert list(far["status"]) == list(local["status"]) == ["ok"] * 3 + ["crash"] + ["ok"] * 8
    assert list(far["jaccard"]) == list(local["jaccard"])

    gather = client._gather

    async def slowly(*arguments, **options):
        await asyncio.sleep(0.6)
        return await gather(*arguments, **options)

    monkeypatch.setattr(client, "_gather", slowly)
    monkeypatch.setattr(cluster, "INLINE_BYTES", 0)
    results = run(shades(20), {"grey": lambda a, b, images: (images[:, 1, 1] * 10).round()}, scheduler=client)
    assert results.scores["error"].sum() == 0

    with ThreadPoolExecutor(1) as pool:
        victim.unlink()
        running = pool.submit(run, boxes(7), method, scheduler=client.scheduler.address, force=True)
        wait_for(lambda: running.done() or victim.exists())
        scheduler.kill()
        with pytest.raises(segbench.InputError, match="scheduler went away"):
            running.result(timeout=120)


@pytest.fixture
def local_cluster(tmp_path, monkeypatch):
    """A cluster with no workers yet. They start in a working folder of their own."""
    (tmp_path / "node").mkdir()
    monkeypatch.chdir(tmp_path / "node")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with (
        distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield cluster, client


def test_a_run_waits_for_a_worker_whose_own_files_and_settings_do_not_count(
    local_cluster, run, write, tmp_path, monkeypatch, capfd
):
    cluster, client = local_cluster
    plain = method_file(
        tmp_path / "plain.py", "mask, {'trim': 'MALLOC_TRIM' in open('/proc/self/environ').read()}"
    )
    told = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, boxes(2), plain, scheduler=client, progress=True)
        wait_for(lambda: told.append(capfd.readouterr().err) or "waiting for a worker" in "".join(told))
        cluster.scale(1)
        assert not running.result(timeout=120).extras()["trim"].any()

    monkeypatch.chdir(tmp_path)
    reading = method_file(tmp_path / "reading.py", "np.roll(mask, int(open('w.txt').read()))")
    write("w.txt", "1"), write("node/w.txt", "2")
    with pytest.raises(segbench.InputError, match=r"w\.txt on Dask's worker .* is not as on this machine"):
        run(boxes(2), {"reading": reading}, scheduler=client)
    assert set(segbench.load_results("out").scores["method"]) == {"mine"}
    write("node/w.txt", "1")
    assert [run(boxes(2), {"reading": reading}, scheduler=where).computed for where in (client, None)] == [
        2,
        0,
    ]


def test_an_adaptive_cluster_grows(local_cluster, run):
    cluster, client = local_cluster
    cluster.adapt(maximum=2, interval="100ms")

    def slow(template, mask, image):
        time.sleep(0.4)
        return mask, {"process": os.getpid()}

    assert run(boxes(40), slow, scheduler=client, jobs=None).extras()["process"].nunique() >= 2


def test_method_files_reach_a_worker_that_cannot_see_them(write, tmp_path):
    write("home/beside.py", "FOLDER = ''")
    write("home/late.py", "")
    recipe = resolve(write("home/remote.py", METHOD + "        import late"), ["segmentation"])[0]
    source, digests, contents, _ = cluster._belongings(recipe)
    (tmp_path / "home").rename(tmp_path / "elsewhere")
    copy = remote.unpack(source, digests, contents, tmp_path / "worker")
    with closing(Sandbox(Limits())) as sandbox:
        assert list(sandbox.call(copy).methods) == ["remote"]
    assert Path(copy.target).with_name("late.py").exists()


def test_a_worker_with_other_libraries_is_refused():
    source, _, _, libraries = cluster._belongings(resolve("copy-mask", ["segmentation"])[0])
    assert remote.difference(remote.software(), libraries, source.place) == ""
    assert "0.1" in remote.difference(remote.software(), [Read("library", "numpy", "0.1")], source.place)


def test_a_wrong_address_is_bad_input(run):
    with pytest.raises(segbench.InputError, match="cannot reach"):
        run(boxes(), "copy-mask", scheduler="nonsense://127.0.0.1")
