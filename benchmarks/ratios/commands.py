"""Every command on usual and on large input, on a quiet machine: ``python -m benchmarks.ratios.commands``.

Cold is the command with nothing compiled, warm the command again, and Python the call in this process.
Each starts from an empty result folder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stdout, suppress
from functools import partial
from io import StringIO
from pathlib import Path

from PIL import Image

import segbench
from segbench.cli import main as command_in_process

COMMANDS = [
    ("The quick suite", "run -o out"),
    ("100 pairs", "run deform -m dis -m identity -o out"),
    ("1,200 pictures, ten times the usual", "run leaves:templates=300 -m copy-mask -o out"),
    ("3 settings", "sweep deform -m dis --vary patch=6,8,12 -o out"),
    ("120 masks", "score leaves --predictions masks --name mine -o out"),
    ("2 methods, 100 pairs", "report scored -o out"),
    ("2 methods, 100 pairs", "compare scored scored"),
    ("120 pictures", "export leaves out"),
    ("", "check methods/farneback.py"),
    ("400 x 320", "segment template.jpg mask.png image.jpg -o out"),
    ("4000 x 3000", "segment large_template.jpg large_mask.png large_image.jpg -o out"),
    ("80 px silhouettes", "match small/reference.png small/target.png -o out"),
    ("1000 px silhouettes", "match large/reference.png large/target.png -o out"),
    ("1024 px photographs", "match photo/reference.png photo/target.png -o out"),
    ("4000 x 3000 photographs", "match large_template.jpg large_image.jpg -o out"),
]


def write_inputs() -> None:
    segbench.export("leaves", "leaves-files")
    for group in (folder for folder in Path("leaves-files").iterdir() if folder.is_dir()):
        shutil.copytree(group / "masks", Path("masks", group.name))
    files = {"template.jpg": "template.png", "mask.png": "template_mask.png", "image.jpg": "images/*.png"}
    group = min(Path("leaves-files").glob("*/"))
    for name, pattern in files.items():
        picture = Image.open(min(group.glob(pattern)))
        picture.save(name)
        picture.resize((4000, 3000), Image.NEAREST if "mask" in name else Image.BICUBIC).save(f"large_{name}")
    for name, spec in {
        "small": "deform",
        "large": "deform:size=1000",
        "photo": "deform-colour:size=1024",
    }.items():
        next(segbench.export(spec, f"{name}-files", limit=1).rglob("target.png")).parent.rename(name)
    segbench.run("deform", ["dis", "identity"], out="scored", progress=False)
    Path("methods").symlink_to(Path(__file__).parents[2] / "methods")


def seconds(call: Callable[[], object]) -> float:
    shutil.rmtree("out", ignore_errors=True)
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def in_process(words: list[str]) -> None:
    with redirect_stdout(StringIO()), suppress(SystemExit):
        command_in_process(words)


def main() -> None:
    print("| Command | Input | Cold (s) | Warm (s) | Python (s) |\n| --- | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        for index, (size, line) in enumerate(COMMANDS):
            os.environ["NUMBA_CACHE_DIR"] = f"{folder}/compiled-{index}"
            command = partial(
                subprocess.run,
                [sys.executable, "-m", "segbench", *line.split()],
                check=True,
                capture_output=True,
            )
            times = [seconds(call) for call in (command, command, partial(in_process, line.split()))]
            print(f"| `{line.split()[0]}` | {size} | {' | '.join(f'{t:.1f}' for t in times)} |", flush=True)


if __name__ == "__main__":
    main()
