import resource
import signal
import subprocess
import sys

import pandas as pd
import pytest

import segbench
from tests.runner.toys import is_gone, wait_for

METHOD = """
    import ctypes, os, subprocess
    from pathlib import Path
    import numpy as np
    import segbench

    HERE = Path(__file__).parent

    @segbench.method("matching")
    def stalling(reference, target):
        with (HERE / "calls").open("a") as calls:
            calls.write(".")
        if (HERE / "stall").exists() and (HERE / "calls").stat().st_size > 5:
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            (HERE / "pids").write_text(f"{os.getpid()} {os.getppid()} {child.pid}.")
            while (HERE / "stall").exists():
                ctypes.PyDLL(None).usleep(50_000)
        return np.random.normal(size=(*reference.shape, 2))
"""


@pytest.fixture
def start(write, tmp_path):
    command = [sys.executable, "-m", "segbench", "run", "deform", "-m", write("stalling.py", METHOD)]
    command += ["--out", tmp_path / "out", "--limit", "12", "--jobs", "1"]
    started = []

    def start(**options):
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def stalled(start, folder):
    (folder / "stall").touch()
    process = start()
    wait_for(lambda: (folder / "pids").exists() and (folder / "pids").read_text().endswith("."))
    return process, list(map(int, (folder / "pids").read_text()[:-1].split()))


def assert_resumes(run, folder, kept):
    resumed = run("deform", folder / "stalling.py", limit=12)
    unbroken = run("deform", folder / "stalling.py", limit=12, out=folder / "unbroken", isolate=False)
    assert resumed.reused in kept
    assert list(resumed.scores["epe"]) == list(unbroken.scores["epe"])


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_worker_and_continues(start, run, tmp_path, how, status):
    process, pids = stalled(start, tmp_path)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == status
    wait_for(lambda: all(map(is_gone, pids)), 20)
    (tmp_path / "stall").unlink()
    assert set(segbench.load_results(tmp_path / "out").scores["status"]) == {"ok"}
    assert_resumes(run, tmp_path, kept=[4])


def test_a_full_disk_is_said_plainly_and_the_run_continues(start, run, tmp_path):
    process = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)))
    message = process.communicate(timeout=120)[1]
    assert process.returncode == 2
    assert "disk is full" in message and "Traceback" not in message
    assert_resumes(run, tmp_path, kept=range(1, 12))


def test_a_second_run_waits_for_the_first(start, tmp_path):
    first, _ = stalled(start, tmp_path)
    second = start()
    assert "waiting" in second.stderr.readline()
    (tmp_path / "stall").unlink()
    assert [first.wait(120), second.wait(120)] == [0, 0]
    assert len((tmp_path / "calls").read_text()) == 13  # twelve cases and a warm-up
    assert len(pd.read_csv(tmp_path / "out" / "scores.csv")) == 12
