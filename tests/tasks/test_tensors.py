"""What methods may return: tensors, and soft masks."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import segbench
from segbench.store.codec import decode_extras, encode_extras
from segbench.tasks import get_task

BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))


@dataclass(frozen=True)
class StandIn:
    """Refuses to become an array for the reasons that a PyTorch tensor does."""

    values: np.ndarray
    dtype: str = "bfloat16"
    device: str = "cuda"
    requires_grad: bool = True

    def detach(self):
        return replace(self, requires_grad=False)

    def cpu(self):
        return replace(self, device="cpu")

    def float(self):
        return replace(self, dtype="float32")

    def numpy(self):
        if self.requires_grad or self.device != "cpu" or self.dtype == "bfloat16":
            raise TypeError("cannot be converted")
        return np.asarray(self.values, np.float32)

    __array__ = numpy


@pytest.fixture(params=["stand-in", "torch"])
def tensor(request):
    if request.param == "stand-in":
        return StandIn
    torch = pytest.importorskip("torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return lambda values: torch.tensor(np.array(values), dtype=torch.bfloat16, device=device).requires_grad_()


def answers(task, returned, support, count=1):
    """As a worker takes what a method returned."""
    task = get_task(task)
    unpacked = task.unpack(returned, count)
    return [
        (task.validate(value, support, BOX), decode_extras(encode_extras(extras)))
        for value, extras in unpacked
    ]


def test_a_soft_mask_is_cut_at_a_half(tensor):
    ((mask, extras),) = answers("segmentation", (tensor(0.5 + 0.25 * BOX), {"energy": tensor(2.5)}), ())
    assert np.array_equal(mask, BOX) and extras == {"energy": 2.5}


def test_flow(tensor):
    flow = np.tile([3.0, -0.5], (*BOX.shape, 1))
    np.testing.assert_array_equal(answers("matching", tensor(flow), (BOX,))[0][0], flow)


def test_labels_and_their_extras(tensor):
    for labels in (tensor([7, 4]), [tensor(7), tensor(4)]):
        found = answers("recognition", (labels, {"cost": tensor([1, 2])}), (BOX, np.array([4, 7])), 2)
        assert found == [(7, {"cost": 1}), (4, {"cost": 2})]


def test_a_generator_may_yield_tensors(tensor):
    item = dict.fromkeys(["template", "mask", "image", "truth"], tensor(BOX))
    (case,) = segbench.open_dataset(segbench.dataset("segmentation")(lambda: [item])).cases
    assert np.array_equal(case.load().truth, BOX) and np.array_equal(case.load().query[..., 0], BOX)
