"""Ways in which code or data could change behind the cache's back, or a key could change for nothing."""

import os
import py_compile
import random
from functools import partial
from random import gauss

import numpy as np
import pytest

import segbench
from segbench.plan.callables import Snapshot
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
