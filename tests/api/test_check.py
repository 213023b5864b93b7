from contextlib import contextmanager

import numpy as np
import pytest

import segbench
from segbench.provenance.digests import digest
from segbench.workers.messages import Request
from segbench.workers.worker import Worker


@pytest.fixture
def check(monkeypatch):
    """`segbench.check` without the second that a new worker takes to start."""

    @contextmanager
    def in_process(recipe, timeout):
        def call(support, queries, seed=0):
            answer = Worker(None).handle(
                Request(recipe, digest(*support), support, queries, None, seed, seed)
            )
            return answer.outcomes * len(queries) if answer.failed_in else answer.outcomes

        yield call

    monkeypatch.setattr("segbench.api.check.isolated", in_process)
    return lambda method, task: segbench.check(method, task=task)[0]


@pytest.mark.parametrize(
    ("spoil", "slip"),
    [
        (lambda flow: flow, None),
        (lambda flow: flow * 0, None),
        (lambda flow: flow[..., ::-1], "x and y are swapped"),
        (lambda flow: -flow, "reversed"),
        (lambda flow: flow / flow.shape[1::-1] * 2, "normalised"),
        (lambda flow: flow + np.dstack(np.indices(flow.shape[:2])[::-1]), "positions"),
        (lambda flow: flow.transpose(2, 0, 1), "components last"),
        (lambda flow: None, "wrong type"),
        (lambda flow: flow[999], "IndexError"),
        (
            lambda flow: flow + int.from_bytes(__import__("os").urandom(4)) / 2**33 * np.arange(80)[:, None],
            "varies",
        ),
    ],
)
def test_flow_slips(check, spoil, slip):
    found = check(lambda reference, target: spoil(np.tile([4.0, 2.0], (*reference.shape[:2], 1))), "matching")
    assert slip in " ".join(found.slips) if slip else found.ok


@pytest.mark.parametrize(
    ("spoil", "slip"),
    [
        (lambda mask: mask, None),
        (lambda mask: ~mask, "inverted"),
        (lambda mask: mask.T, "x and y are swapped"),
        (lambda mask: mask * 0.9, None),
        (lambda mask: mask * 9.0 - 4, "threshold"),
        (lambda mask: mask[::-1], "upside down"),
        (lambda mask: mask[:160, :200], "template's shape"),
    ],
)
def test_mask_slips(check, spoil, slip):
    found = check(lambda template, mask, image: spoil(image[..., 0] > 0.15), "segmentation")
    assert slip in " ".join(found.slips) if slip else found.ok and not found.notes


@pytest.mark.parametrize(
    ("spoil", "slip"),
    [
        (lambda labels: labels, None),
        (lambda labels: np.searchsorted([3, 5, 8], labels), "not their positions"),
        (lambda labels: np.sort(labels), "order"),
        (lambda labels: labels.squeeze(), "one test image"),
    ],
)
def test_label_slips(check, spoil, slip):
    def nearest(train_images, train_labels, test_images):
        return spoil(
            train_labels[np.abs(test_images[:, None] - train_images).sum(axis=(2, 3)).argmin(axis=1)]
        )

    found = check(nearest, "recognition")
    assert slip in " ".join(found.slips) if slip else found.ok and not found.notes


def test_a_poor_answer_is_a_note_and_no_slip():
    (found,) = segbench.check("identity")
    assert found.ok and "came back as (0, 0)" in found.notes[0]


@pytest.mark.parametrize("level", [0.4, 0.5, 0.6])
def test_a_right_method_is_not_accused_for_a_chance_answer(check, level):
    def centred(reference, target):
        shift = np.argwhere(target > level).mean(axis=0) - np.argwhere(reference > level).mean(axis=0)
        return np.broadcast_to(shift[1::-1], (*reference.shape[:2], 2))

    assert check(centred, "matching").ok


def test_a_timid_flow_is_not_called_normalised(check):
    assert check(lambda reference, target: np.tile([0.1, 0.05], (*reference.shape[:2], 1)), "matching").ok


def test_confused_classes_are_not_called_a_wrong_order(check):
    def turned(train_images, train_labels, test_images):
        distances = np.abs(test_images.swapaxes(1, 2)[:, None] - train_images).sum(axis=(2, 3))
        return train_labels[distances.argmin(axis=1)]

    found = check(turned, "recognition")
    assert found.ok and found.notes
