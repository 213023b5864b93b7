"""The vector kernel and the exact searches, against plain definitions."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.baselines.idm_plain import idm_distances
from segbench import pairwise_distances
from segbench.methods.models.idm import idm_match
from segbench.methods.recognition import search
from segbench.methods.recognition.distances import LocalCostModel, Pseudo2D
from segbench.methods.recognition.nearest import euclidean, idm


def random_images(count, shape, seed=0):
    return np.random.default_rng(seed).random((count, *shape), np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (5, 2), (13, 17), (28, 28)])
@pytest.mark.parametrize(("warp", "context"), [(0, 0), (1, 1), (2, 1), (1, 2), (3, 1), (5, 1)])
def test_the_vector_kernel_is_the_plain_idm(shape, warp, context):
    queries, references = random_images(2, shape), random_images(19, shape, 1)
    found = pairwise_distances(queries, references, warp=warp, context=context)
    np.testing.assert_allclose(found, idm_distances(queries, references, warp, context), rtol=1e-5)


@pytest.mark.parametrize("features", ["gradient", "pixel", "both", "saturated"])
def test_the_vector_kernel_is_the_idm_that_matching_uses(features):
    queries, references = random_images(5, (9, 6)), random_images(5, (9, 6), 1)
    costs = LocalCostModel.local_costs(Pseudo2D(1, 1, features, 0, 0), queries, references)
    found = pairwise_distances(queries, references, features=features).diagonal()
    np.testing.assert_allclose(found, idm_match(costs)[0].sum(axis=(0, 1)), rtol=1e-5)


@pytest.mark.parametrize("count", [1, 5, 40])
@pytest.mark.parametrize("kept", [0, 2**30])
def test_abandoning_early_changes_no_neighbour(digits, monkeypatch, count, kept):
    monkeypatch.setattr(search, "KEPT_BYTES", kept)
    monkeypatch.setattr(search, "_PART_PIXELS", 2**12)
    images, labels = digits[0][:333], digits[1][:333]
    plain = idm_distances(images[:30], images, warp=1)
    np.fill_diagonal(plain, np.inf)
    distances, indices = idm(images, labels).kneighbors(images[:30], count, np.arange(30))
    np.testing.assert_array_equal(indices, np.argsort(plain, kind="stable")[:, :count])
    np.testing.assert_allclose(distances, np.sort(plain)[:, :count], rtol=1e-5)


def faint(images):
    return images * np.float32(1e-4)


def with_outliers(images):
    return images * np.where(np.arange(len(images)) % 7, 1, 1e4).astype(np.float32)[:, None, None]


def nearly_equal(images):
    return images[0] + faint(images)


def mostly_blank(images):
    return images * (np.arange(len(images)) % 3 == 0)[:, None, None]


@pytest.mark.parametrize("change", [faint, with_outliers, nearly_equal, mostly_blank, np.negative])
@pytest.mark.parametrize("seed", range(3))
def test_the_integers_lose_no_neighbour_whatever_the_scale(change, seed):
    images = change(random_images(150, (7, 9), seed))
    plain = pairwise_distances(images[:20], images, warp=1)
    np.fill_diagonal(plain, np.inf)
    indices = idm(images, np.zeros(150)).kneighbors(images[:20], 3, np.arange(20))[1]
    np.testing.assert_array_equal(indices, np.argsort(plain, kind="stable")[:, :3])


@pytest.mark.parametrize("offset", [0, 1000])
def test_euclidean_neighbours_are_exact(offset):
    images, queries = random_images(300, (6, 5)) + offset, random_images(20, (6, 5), 1) + offset
    plain = cdist(queries.reshape(20, -1), images.reshape(300, -1))
    distances, indices = euclidean(images, np.zeros(300)).kneighbors(queries, 4)
    np.testing.assert_array_equal(indices, np.argsort(plain)[:, :4])
    np.testing.assert_allclose(distances, np.sort(plain)[:, :4])


def test_of_equal_images_the_first_wins():
    distances, indices = idm(np.ones((70, 8, 8)), np.arange(70)).kneighbors(np.ones((1, 8, 8)), 3)
    assert (distances.tolist(), indices.tolist()) == ([[0, 0, 0]], [[0, 1, 2]])


def test_feature_maps_past_the_budget_are_not_kept(monkeypatch):
    monkeypatch.setattr(search, "KEPT_BYTES", 2**22)
    images = random_images(8000, (16, 16))
    idm(images[:1], [0])(images[:1])
    tracemalloc.start()
    idm(images, np.zeros(len(images)))(images[:8])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(images) * 22 * 22 * 2 * 4 * 0.8


PROBE = """
import sys
import numpy as np
from segbench.methods.models.idm_lanes import _all_blocks
from segbench.methods.recognition.nearest import idm
images = np.load(sys.argv[1])
np.save(sys.argv[2], idm(images, np.zeros(len(images)), warp=1).kneighbors(images[:3], 5)[0])
print(sum(_all_blocks.stats.cache_misses.values()))
"""


def test_a_generic_processor_agrees_and_a_later_process_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    files = [Path(tmp_path, name) for name in ("images.npy", "found.npy")]
    for shape, compiled in ((9, 7), 2), ((12, 15), 0):
        images = random_images(40, shape)
        np.save(files[0], images)
        command = [sys.executable, "-c", PROBE, *files]
        assert int(subprocess.check_output(command, env=environment)) == compiled
        plain = np.sort(idm_distances(images[:3], images, 1))[:, :5]
        np.testing.assert_allclose(np.load(files[1]), plain, rtol=1e-5)
