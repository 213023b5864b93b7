import os
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest

import segbench

if os.environ.get("SEGBENCH_DATA"):  # tests change folders
    os.environ["SEGBENCH_DATA"] = str(Path(os.environ["SEGBENCH_DATA"]).resolve())


@pytest.fixture(scope="session")
def data():
    """The folder of real datasets."""
    if not os.environ.get("SEGBENCH_DATA"):
        pytest.skip("needs real data: set SEGBENCH_DATA")
    return Path(os.environ["SEGBENCH_DATA"])


@pytest.fixture(scope="session")
def program():
    """The path of a program, without which the test is skipped."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@pytest.fixture
def assert_fit(program, tmp_path_factory):
    """Compiles ``.tex`` files in a plain article, where each must fit a page, in a float and in the text."""

    def assert_fit(files, width=345):
        folder, files = tmp_path_factory.mktemp("latex"), list(files)
        lines = [r"\documentclass{article}\usepackage{booktabs}\newsavebox\measured\begin{document}"]
        for number, file in enumerate(files):
            shutil.copy(file, folder / f"{number}.tex")
            lines += [
                rf"\sbox\measured{{\input{{{number}}}\unskip}}\typeout{{WIDTH=\the\wd\measured}}",
                rf"\begin{{table}}\centering\caption{{One line.}}\input{{{number}}}\end{{table}}\clearpage",
                rf"\input{{{number}}}\clearpage",
            ]
        (folder / "all.tex").write_text("\n".join([*lines, r"\end{document}"]))
        command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "all.tex"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1000:]
        assert not re.findall("Overfull.*|Float too large.*", done.stdout), done.stdout[-3000:]
        widths = dict(zip(files, map(float, re.findall(r"WIDTH=([\d.]+)", done.stdout)), strict=True))
        assert files and max(widths.values()) <= width, widths

    return assert_fit


@pytest.fixture
def write(tmp_path):
    """Writes dedented text to a file under the test's folder, and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    return write


@pytest.fixture
def run(tmp_path):
    return partial(segbench.run, out=tmp_path / "out", jobs=1, report=False, progress=False)


@pytest.fixture
def run_here(run):
    """For tests that need no worker, which takes a while to start."""
    return partial(run, isolate=False)
