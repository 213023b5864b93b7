"""Runs the examples of each page in order, in an empty folder.

A block with ``title="NAME"`` is written to that file. ``python`` and ``sh`` blocks are run, the latter
on a few cases. Blocks marked ``py`` or ``shell`` need what a test lacks, such as the reader's own files.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted(page for folder in ("docs", "datasets", "methods") for page in (ROOT / folder).rglob("*.md"))
PAGES += [ROOT / "README.md", ROOT / "reports" / "README.md"]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|sh)\\b", p.read_text())], ids=name
)
def test_examples_run(page, tmp_path):
    for folder in ("methods", "datasets"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    script = ["import subprocess as _subprocess"]
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            script.append(f"with open({title!r}, 'w') as _file: _file.write({code!r})")
        elif language == "sh":
            code = re.sub(
                r"^segbench run (?!.*--(limit|case|worst)).*", r"\g<0> --limit 2", code, flags=re.MULTILINE
            )
            script.append(f"_subprocess.run(['sh', '-ec', {code!r}], check=True)")
        elif language == "python":
            script.append(code)
    (tmp_path / "page.py").write_text("\n".join(script))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        place = page.parent / target if target else page
        assert place.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", place.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
