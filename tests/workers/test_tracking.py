"""Ways in which code or data could change behind the cache's back, or a key could change for nothing."""

import gc
import os
import py_compile
import random
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from random import gauss

import numpy as np
import pytest

import segbench
from segbench.plan.callables import Snapshot
from segbench.plan.recipes import resolve
from segbench.provenance import libraries
from segbench.provenance.libraries import PACKAGE
from segbench.store.database import reading
from tests.runner.toys import boxes, shades

METHOD = """
import runpy, sys, tempfile
from pathlib import Path
import segbench
HERE = Path(__file__).parent
{top}

@segbench.method("segmentation")
def mine(template, mask, image, *, weights=""):
    {inside}
    return mask, {{"value": VALUE}}
"""


@pytest.fixture
def method(write):
    return lambda top="", inside="": write("mine.py", METHOD.format(top=top, inside=inside))


def value(results):
    return results.extras()["value"].item()


def test_an_edit_that_keeps_the_size_and_the_time_is_not_hidden_by_bytecode(run, method, write):
    helper = write("helper.py", "VALUE = 1")
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = helper.stat()
    write("helper.py", "VALUE = 2")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value(run(boxes(1), method("from helper import VALUE"))) == 2


def test_a_cached_numba_kernel_sees_an_edit_in_another_file(run, method, write):
    write("kernel.py", "import numba\nfrom constants import N\nget = numba.njit(cache=True)(lambda: N)")
    for number in (1, 2):
        write("constants.py", f"N = {number}")
        assert value(run(boxes(1), method("import kernel", "VALUE = kernel.get()"))) == number


#: For each way of reading VALUE: the file that holds it, and the expression.
WAYS = {
    "open": ("w.txt", "int(open('w.txt').read())"),
    "beside": ("deep/w.txt", "int((HERE / 'deep' / 'w.txt').read_text())"),
    "library": ("w.txt", "int(__import__('numpy').loadtxt('w.txt'))"),
    "updatable": ("w.txt", "int(open('w.txt', 'r+').read())"),
    "thread": ("w.txt", "int(ThreadPoolExecutor(1).submit(Path('w.txt').read_text).result())"),
    "forked": ("w.txt", "int(multiprocessing.get_context('fork').Pool(1).apply(Path('w.txt').read_text))"),
    "command": ("w.txt", "int(subprocess.check_output(['cat', 'w.txt']))"),
    "computed name": ("part_1.py", "importlib.import_module('part_' + str(1)).VALUE"),
    "changed path": ("lib/hidden.py", "sys.path.append('lib') or __import__('hidden').VALUE"),
    "by path": ("lib/run.py", "runpy.run_path(HERE / 'lib' / 'run.py')['VALUE']"),
    "native": ("w.pgm", "int(__import__('cv2').imread(str(HERE / 'w.pgm'))[0, 0, 0])"),
}
IMPORTS = (
    "import importlib, multiprocessing, os, subprocess\nfrom concurrent.futures import ThreadPoolExecutor"
)


@pytest.mark.parametrize("way", WAYS)
def test_a_file_counts_however_it_is_read(run, method, write, tmp_path, monkeypatch, way):
    monkeypatch.chdir(tmp_path)
    name, expression = WAYS[way]
    form = {".py": "VALUE = {}", ".pgm": "P2 1 1 255 {}\n"}.get(name[name.index(".") :], "{}")
    seen = []
    for number in (1, 2, 1):
        write(name, form.format(number))
        results = run(boxes(1), method(IMPORTS, f"VALUE = {expression}"), isolate=way == "forked")
        seen.append((value(results), results.computed))
    assert seen == [(1, 1), (2, 1), (1, 0)]


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("len(list(HERE.glob('models/*')))", "models/new.pt"),
        ("len(open('extra.txt').read()) if os.path.exists('extra.txt') else 0", "extra.txt"),
        ("optional()", "speedup.py"),
    ],
)
def test_something_that_appears_later_counts(
    run_here, method, write, tmp_path, monkeypatch, expression, name
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    optional = (
        "import os\ndef optional():\n try:\n  import speedup\n except ImportError:\n  return 0\n return 1"
    )
    file = method(optional, f"VALUE = {expression}")
    assert [run_here(boxes(1), file).computed for _ in range(2)] == [1, 0]
    write(name, "1")
    assert value(run_here(boxes(1), file)) == 1


@pytest.mark.parametrize(
    "expression", ["os.environ.get('LEVEL', 0)", "os.getenv('LEVEL', 0)", "dict(os.environ).get('LEVEL', 0)"]
)
def test_the_variables_that_it_reads_count_and_no_others(run_here, method, monkeypatch, expression):
    file = method("import os", f"VALUE = int({expression})")
    assert value(run_here(boxes(1), file)) == 0
    monkeypatch.setenv("LEVEL", "12345")
    results = run_here(boxes(1), file)
    monkeypatch.setenv("UNRELATED", "1")
    assert value(results) == 12345 and run_here(boxes(1), file).computed == 0
    with reading(results.folder) as store:
        assert "12345" not in str(store.query("SELECT * FROM reads"))


@pytest.mark.parametrize(
    "statement",
    [
        "print(time.time(), file=open('run.txt', 'a'))",
        "Path('n.txt').write_text(Path('n.txt').read_text() + '.' if Path('n.txt').exists() else '.')",
        "Path('c.txt').exists() or Path('c.txt').write_text(str(time.time())); Path('c.txt').read_text()",
        "Path('c.tmp').write_text(str(time.time())); os.replace('c.tmp', 'c.json'); open('c.json').read()",
        "os.makedirs('logs', exist_ok=True); Path('logs', str(len(os.listdir('logs')))).write_text('.')",
        "import cv2, numpy; cv2.imwrite('debug.png', numpy.full((9, 9), time.time_ns() % 251, 'u1'))",
        "os.system('date +%N > stamp.txt'); open('stamp.txt').read()",
    ],
)
def test_what_a_method_writes_does_not_make_it_run_again(run, method, tmp_path, monkeypatch, statement):
    monkeypatch.chdir(tmp_path)
    file = method("import os, time\nVALUE = 0", statement)
    both = [file, f"{file}:weights=other"]
    assert run(boxes(2), both, isolate=False).computed == 4
    assert run(boxes(2), both, isolate=False, progress=True).computed == 0  # which prints why, if not
    assert not any(record.outdated for record in segbench.load_results("out").methods.values())


def test_a_picture_that_only_later_calls_write_does_not_count(run_here, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawing = "image[0, 0, 0] and cv2.imwrite('debug.png', numpy.frombuffer(os.urandom(64), 'u1'))"
    file = method("import cv2, numpy, os\nVALUE = 0", drawing)
    assert [run_here(boxes(3), file).computed for _ in range(2)] == [3, 0]


def test_deleting_a_temporary_copy_is_no_write_to_the_file(run_here, method, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copying = "with tempfile.TemporaryDirectory() as t: VALUE = int(open(shutil.copy('w.txt', t)).read())"
    for number in (1, 2):
        write("w.txt", str(number))
        assert value(run_here(boxes(1), method("import shutil", copying))) == number


def test_a_link_that_is_resolved_and_then_turned_to_another_file_counts(run_here, method, write, tmp_path):
    file, link = method("VALUE = int((HERE / 'latest.txt').resolve().read_text())"), tmp_path / "latest.txt"
    for number in (1, 2):
        link.unlink(missing_ok=True)
        link.symlink_to(write(f"epoch{number}.txt", str(number)))
        assert value(run_here(boxes(1), file)) == number


def test_a_method_s_file_counts_even_among_installed_libraries(run_here, write):
    for number in (1, 2):
        file = write("site-packages/mine.py", METHOD.format(top=f"VALUE = {number}", inside=""))
        assert value(run_here(boxes(1), file)) == number


def test_weights_that_a_method_once_fetched_count_but_may_be_cleared(run_here, method, tmp_path):
    file = method(inside="w = HERE / 'w.txt'; w.exists() or w.write_text('1'); VALUE = int(w.read_text())")
    run_here(boxes(2), file)
    (tmp_path / "w.txt").unlink()
    assert run_here(boxes(2), file).computed == 0
    (tmp_path / "w.txt").write_text("2")
    assert value(run_here(boxes(1), file)) == 2


def test_variants_depend_on_their_own_files_even_through_a_cache(run, method, write):
    top = "import functools\nload = functools.cache(lambda name: int((HERE / name).read_text()))"
    file = method(top, "VALUE = load(weights + '.txt') + load('shared.txt')")
    variants = [f"{file}:weights={name}" for name in "ab"]
    for name in ("a", "b", "shared"):
        write(f"{name}.txt", "1")
    run(boxes(1), variants)
    write("b.txt", "2")
    assert run(boxes(1), variants).computed == 1
    write("shared.txt", "5")
    assert list(run(boxes(1), variants).extras()["value"]) == [6, 7]


def test_a_file_that_changes_during_a_run_leaves_no_mixed_row(run_here, method, write):
    write("w.txt", "1")
    file = method(inside="VALUE = int((HERE / 'w.txt').read_text())")
    retrained = boxes(edit=lambda index, image, truth: index == 2 and write("w.txt", "22"))
    assert "w.txt" in run_here(retrained, file).methods["boxes", "mine"].outdated
    assert set(run_here(boxes(), file).extras()["value"]) == {22}


def test_another_search_path_is_another_helper(run, method, write, monkeypatch):
    file = method("from kit.part import VALUE")
    for number in (1, 2):
        write(f"v{number}/kit/__init__.py", "")
        monkeypatch.setenv("PYTHONPATH", str(write(f"v{number}/kit/part.py", f"VALUE = {number}").parents[1]))
        assert value(run(boxes(1), file)) == number


def test_a_library_counts_by_its_version_wherever_it_is_installed(run, method, write, tmp_path, monkeypatch):
    write("target/toy/__init__.py", "from toy.part import VALUE")
    write("target/toy/part.py", "VALUE = 1")
    write("target/toy_kit-1.dist-info/RECORD", "toy/__init__.py,,\ntoy/part.py,,")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "target"))
    computed = []
    for version in ("1.0", "1.1", "1.0"):
        write("target/toy_kit-1.dist-info/METADATA", f"Name: toy-kit\nVersion: {version}")
        results = run(boxes(1), method("from toy import VALUE"))
        computed.append(results.computed)
    assert computed == [1, 1, 0]
    assert results.methods["boxes", "mine"].libraries == {"numpy": np.__version__, "toy-kit": "1.0"}
    with reading(results.folder) as store:
        assert "part" not in str(store.query("SELECT * FROM reads"))


def test_a_library_installed_from_a_folder_counts_by_its_code(write, tmp_path):
    write("toy-1.dist-info/METADATA", "Name: toy\nVersion: 0.1")
    found = []
    for source, module, script in [
        ("dir", "a", "a"),
        ("dir", "a", "b"),
        ("vcs", "b", "a"),
        ("archive", "b", "a"),
    ]:
        write("toy-1.dist-info/direct_url.json", f'{{"{source}_info": {{}}}}')
        write("toy-1.dist-info/RECORD", f"../bin/toy.py,sha256={script},1\ntoy/a.py,sha256={module},1")
        found.append(libraries.version("toy", [str(tmp_path)]))
    assert found[0] == found[1] != found[2] != found[3] == "0.1"


def test_an_upgrade_of_segbench_reruns_only_what_uses_its_changed_methods(method, write, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "new/segbench", ignore=shutil.ignore_patterns("__pycache__"))
    write(
        "wraps.py",
        METHOD.format(top="from segbench.methods.segmentation import copy_mask\nVALUE = 0", inside=""),
    )
    segbench.export(boxes(1), tmp_path / "data")
    script = (
        "import segbench; print(*segbench.run('../data', ['../mine.py', '../wraps.py', 'copy-mask'], "
        "out='../out',"
        "report=False, dry_run={}).notes, sep='\\n')"
    )
    method("VALUE = 0")
    subprocess.run([sys.executable, "-c", script.format(False)], cwd=copy.parent, check=True)
    for file in copy.rglob("*.py"):
        file.write_text(file.read_text() + "\n# upgraded\n")
    told = subprocess.check_output([sys.executable, "-c", script.format(True)], cwd=copy.parent, text=True)
    assert [line.partition(": ")[2][:12] for line in told.splitlines()] == [
        "1 to compute",
        "1 to reuse.",
        "1 to compute",
    ]


def test_an_old_import_without_isolation_is_not_used(run_here, method, write, monkeypatch):
    monkeypatch.syspath_prepend(write("held_helper.py", "VALUE = 1").parent)
    held = __import__("held_helper")
    write("held_helper.py", "VALUE = 2")
    assert value(run_here(boxes(1), method("from held_helper import VALUE"))) == 2
    assert sys.modules.pop("held_helper") is held


def test_a_declared_folder_includes_its_links_but_not_its_clutter(run_here, write, tmp_path, monkeypatch):
    @segbench.method("segmentation", depends=[tmp_path / "model", "$LEVEL"])
    def declaring(template, mask, image):
        return mask

    write("model/config.txt", "")
    (tmp_path / "model" / "linked").symlink_to(write("disk/weights.txt", "1").parent)
    run_here(boxes(1), declaring)
    for name in (".DS_Store", ".git/index", "results/results.sqlite", "results/plots/a.png"):
        write(f"model/{name}", "")
    assert run_here(boxes(1), declaring).computed == 0
    for change in (
        partial(write, "disk/weights.txt"),
        partial(write, "model/new.txt"),
        partial(monkeypatch.setenv, "LEVEL"),
    ):
        change("2")
        assert run_here(boxes(1), declaring).computed == 1


def test_a_partial_over_an_array_keeps_its_name_and_its_files(write):
    weights = write("weights.txt", "1")

    @segbench.method("matching", name="named", depends=[weights])
    def weighted(reference, target, *, kernel=None):
        pass

    def recipe(size):
        return resolve(partial(weighted, kernel=np.ones(size)), ["matching", "segmentation"])[0]

    first, second = recipe(2), recipe(3)
    weights.write_text("2")
    assert first.name == "named" and first.key != second.key and first.reads != recipe(2).reads


def test_the_state_of_a_user_s_wrapper_is_in_the_key():
    class Scaled:
        def __init__(self, factor):
            self.__wrapped__, self.factor = abs, factor

    assert Snapshot(Scaled(1), "").key != Snapshot(Scaled(2), "").key


def test_a_network_in_memory_is_keyed_by_its_weights():
    torch = pytest.importorskip("torch")

    def key(seed):
        torch.manual_seed(seed)
        held.append(torch.nn.Linear(2, 2).to(torch.bfloat16))
        return Snapshot(held[-1], "").key

    held = []
    assert key(0) == key(0) != key(1)


def test_an_array_s_mask_is_in_the_key_and_a_tuple_in_the_code():
    assert len({Snapshot(partial(print, np.ma.array([1], mask=m)), "").key for m in (True, False)}) == 2
    assert Snapshot(lambda: np.ones((3, 3)), "").code != Snapshot(lambda: np.ones((5, 5)), "").code


def test_functions_imported_from_a_global_generator_are_seeded(run):
    normal = np.random.normal

    def noisy(template, mask, image):
        return mask, {"value": gauss(0, 1) + normal()}

    first = run(boxes(2), noisy).extras()["value"]
    random.random(), normal()
    assert first.nunique() == 2 and run(boxes(2), noisy).computed == 0


def test_a_limit_keeps_the_chunks_of_a_full_run(run):
    def sizes(train_images, train_labels, test_images):
        return np.zeros(len(test_images)), {"size": len(test_images)}

    run = partial(run, shades(20), sizes, isolate=False)
    assert [set(run(limit=limit).extras()["size"]) for limit in (3, 6, None, 3)] == [{3}, {6}, {20}, {20}]
    assert run().computed == 0


def test_garbage_that_is_collected_during_a_call_is_not_the_methods(run_here, method, tmp_path):
    file = method("import gc", "gc.collect(); VALUE = 0")
    gc.disable()
    try:
        cycle = [tempfile.TemporaryDirectory(dir=tmp_path)]
        cycle.append(cycle)
        folder = Path(cycle[0].name)
        del cycle
        assert run_here(boxes(1), file).computed == 1 and not folder.exists()
    finally:
        gc.enable()
    assert run_here(boxes(1), file).computed == 0


@pytest.mark.parametrize("isolate", [True, False])
def test_the_folders_above_the_search_path_do_not_count(run, method, write, monkeypatch, isolate):
    library = write("above/lib/unused.py", "").parent
    monkeypatch.syspath_prepend(library)
    monkeypatch.setenv("PYTHONPATH", str(library))
    file = method("VALUE = 0")
    with reading(run(boxes(1), file, isolate=isolate).folder) as store:
        assert store.query("SELECT record FROM reads WHERE kind = 'folder'") == []
    write("above/notes.txt", "")
    assert run(boxes(1), file, isolate=isolate).computed == 0
