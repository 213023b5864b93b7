"""Ways in which code or data could change behind the cache's back, or a key could change for nothing."""

import os
import py_compile
import random
import shutil
from functools import partial
from random import gauss

import numpy as np
import pytest

import segbench
from segbench.plan.callables import Snapshot
from segbench.plan.imports import Tracer
from segbench.plan.recipes import resolve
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


def test_files_loaded_by_path_or_named_by_a_parameter_count_and_generated_ones_do_not(method, write):
    top = """
runpy.run_path(HERE / "lib" / "by_path.py")
sys.path.append(tempfile.mkdtemp())
Path(sys.path[-1], "generated.py").touch()
import generated"""
    by_path, weights = write("lib/by_path.py", ""), write("best.txt", "1")
    (first,) = resolve(f"{method(top)}:weights=best.txt", ["segmentation"])
    assert set(first.source.files) == {str(by_path), first.source.target}
    weights.write_text("2")
    assert resolve(f"{method(top)}:weights=best.txt", ["segmentation"])[0].key != first.key


def test_a_helper_that_the_key_cannot_cover_is_never_reused(run, method, write):
    file = method(inside='sys.path.append(str(HERE / "lib")); from hidden import VALUE')
    for number in (1, 2):
        write("lib/hidden.py", f"VALUE = {number}")
        with pytest.warns(UserWarning, match=r"hidden\.py.*depends="):
            assert value(run(boxes(1), file)) == number


def test_an_old_import_without_isolation_does_not_poison_the_cache(run, method, write, monkeypatch):
    monkeypatch.syspath_prepend(write("held_helper.py", "VALUE = 1").parent)
    __import__("held_helper")
    write("held_helper.py", "VALUE = 2")
    file = method("from held_helper import VALUE")
    with pytest.warns(UserWarning, match="held_helper"):
        run(boxes(1), file, isolate=False)
    assert value(run(boxes(1), file)) == 2


def test_a_declared_folder_includes_its_links_but_not_its_clutter(write, tmp_path):
    def key():
        return Tracer().footprint(data=[tmp_path / "model"]).key

    write("model/config.txt", "")
    (tmp_path / "model" / "linked").symlink_to(write("disk/weights.txt", "1").parent)
    first = key()
    for name in (".DS_Store", ".git/index", "results/results.sqlite", "results/plots/a.png"):
        write(f"model/{name}", "")
    assert key() == first
    write("disk/weights.txt", "2")
    assert key() != first


def test_a_script_and_its_interpreter_keep_their_key_when_the_script_moves(write, tmp_path):
    interpreter = tmp_path / shutil.which("sh")
    scripts = [write(f"{folder}/run.sh", "true") for folder in ("old", "new/place")]
    assert len({Tracer().footprint(data=[script, interpreter]).key for script in scripts}) == 1


def test_a_partial_over_an_array_keeps_its_name_and_its_files(write):
    weights = write("weights.txt", "1")

    @segbench.method("matching", name="named", depends=[weights])
    def weighted(reference, target, *, kernel=None):
        pass

    def recipe(size):
        return resolve(partial(weighted, kernel=np.ones(size)), ["matching", "segmentation"])[0]

    first, second = recipe(2), recipe(3)
    weights.write_text("2")
    assert first.name == "named" and len({first.key, second.key, recipe(2).key}) == 3


def test_the_state_of_a_user_s_wrapper_is_in_the_key():
    class Scaled:
        def __init__(self, factor):
            self.__wrapped__, self.factor = abs, factor

    assert Snapshot(Scaled(1), "").key != Snapshot(Scaled(2), "").key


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
