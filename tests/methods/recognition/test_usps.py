"""The paper's Table 2, on the real data."""

import numpy as np
import pytest

import segbench
from segbench.methods.recognition.hmdm_ridge import hmdm_ridge
from segbench.methods.recognition.nearest import ddm, euclidean, hmdm, hmm, hungarian, idm


@pytest.fixture(scope="module")
def usps(data):
    samples = [case.load() for case in segbench.open_dataset("usps").cases]
    return *samples[0].support, np.stack([s.query for s in samples]), np.stack([s.truth for s in samples])


@pytest.fixture(scope="module")
def shortlists(usps):
    """Each training image's 32 nearest others under IDM: the costly part, which all the models share."""
    images, labels = usps[:2]
    return idm(images, labels).kneighbors(images, 32, np.arange(len(images)))[1]


@pytest.mark.parametrize(("method", "errors"), [(euclidean, 113), (idm, 48)])
def test_the_papers_test_errors(usps, method, errors):
    images, labels, queries, truth = usps
    assert np.count_nonzero(method(images, labels)(queries)[0] != truth) == errors


def disputed(classes):
    return np.flatnonzero((classes != classes[:, :1]).any(axis=1))


@pytest.mark.parametrize(("method", "floor"), [(hmm, 47), (hungarian, 47), (hmdm, 37), (ddm, 39)])
def test_leave_one_out_errors(usps, shortlists, method, floor):
    images, labels = usps[:2]
    predict = method(images, labels)
    classes = labels[shortlists[:, : predict.shortlist]]
    found, mixed = classes[:, 0], disputed(classes)  # a shortlist of one class decides the label
    found[mixed] = predict(images[mixed], mixed)[0]
    assert np.count_nonzero(found != labels) <= floor


def test_ours_halves_the_errors_of_idm_where_five_neighbours_disagree(usps, shortlists):
    images, labels = usps[:2]
    mixed = disputed(labels[shortlists[:, :5]])
    ours = hmdm_ridge(images, labels)(images[mixed], mixed)[0]
    assert 2 * np.sum(ours != labels[mixed]) <= np.sum(labels[shortlists[mixed, 0]] != labels[mixed])
