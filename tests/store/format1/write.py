"""Writes the folders beside this file. Run it with the segbench of the commit that released format 1."""

import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

import segbench

HERE = Path(__file__).resolve().parent
KILLED = """
import os, numpy as np, segbench
calls = []
def dying(reference, target):
    calls.append(0)
    if len(calls) > 4:
        os.kill(os.getpid(), 9)
    return np.ones((*reference.shape, 2))
segbench.run("deform", dying, out="killed", limit=6, isolate=False)
"""


def grown(template, mask, image):
    if image.mean() > template.mean():
        raise ValueError("planted")
    return np.roll(mask, 2, axis=1), {"energy": 1.5, "trace": np.arange(3.0)}


def keep(name, *files):
    (HERE / name).mkdir(exist_ok=True)
    for file in files:
        (HERE / name / f"{file}.lzma").write_bytes(lzma.compress(Path(name, file).read_bytes()))


if __name__ == "__main__":
    grown.__code__ = grown.__code__.replace(co_filename="write.py")  # for the stored traceback
    os.chdir(tempfile.mkdtemp())
    shutil.copytree(HERE.parents[2] / "datasets/examples", "examples")
    segbench.run("examples/segmentation", [grown, "copy-mask"], out="plain", seed=3)
    segbench.run("examples/recognition", "euclidean", out="plain")
    segbench.run("deform", "identity", out="plain", limit=3)
    Path("labels.csv").write_text("case,label\n06,cross\n07,ring\n08,ring\n")
    segbench.score("examples/recognition", "labels.csv", name="guesses", out="plain")
    keep("plain", "results.sqlite", "scores.csv")

    import_module("segbench.reports.publishing").PACK_ABOVE = 0
    segbench.report("plain", "packed", publish=True)
    shutil.copytree("packed/gallery", HERE / "packed/gallery", dirs_exist_ok=True)
    keep("packed", "results.sqlite.xz", "scores.csv.gz")

    subprocess.run([sys.executable, "-c", KILLED])
    keep("killed", "results.sqlite", "results.sqlite-wal")
    segbench.report("killed")
    keep("killed", "scores.csv")
