"""A read-only installation with no writable home, as under ``docker run --user``."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import segbench
from segbench import kernel_cache

KERNEL = """
import numba, numpy
from segbench.methods.matching.lbfgs import _dot
print(_dot(numpy.ones(3), numpy.ones(3)), _dot.stats.cache_path)
"""


def test_a_kernel_runs_where_neither_the_package_nor_the_home_can_be_written(tmp_path):
    package = tmp_path / "segbench"
    shutil.copytree(Path(segbench.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):  # root ignores permissions, but cannot write under a file
        module.with_name("__pycache__").touch()
    variables = {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", KERNEL], env=variables, cwd=tmp_path, text=True)
    assert printed.startswith(f"3.0 {tmp_path / 'segbench-numba-'}")


def test_a_folder_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_can_write", lambda _: False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    planted = tmp_path / f"segbench-numba-{os.getuid()}"
    planted.mkdir()
    planted.chmod(0o777)
    kernel_cache.give_numba_a_folder()
    chosen = Path(os.environ["NUMBA_CACHE_DIR"])
    assert chosen != planted and chosen.parent == tmp_path
