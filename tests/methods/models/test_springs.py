import numpy as np
import pytest

from benchmarks.baselines import ddm_plain
from segbench.errors import InputError
from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.location import location_moves
from segbench.methods.models.mrf import total_energy
from segbench.methods.models.spring_forces import ContinuousEnergy
from segbench.methods.models.springs import Springs, bending_energy, bending_table, spring_table


def grey_pair(shape=(9, 12), radius=6):
    reference, target = np.random.default_rng(0).random((2, *shape), np.float32)
    return reference, target, DataTerm.from_features(reference[..., None], np.pad(target, radius)[..., None])


def test_tables_hold_hand_computed_energies():
    assert spring_table(4)[4 + 4, 4 + 3] == 8 and spring_table(4)[4, 4] == 0.5
    after_unit_x = bending_table(1, collapsed_angle=1.0)[1, 2]
    turns = np.pi / 4 * np.array([[3, 2, 1], [4, 4 / np.pi, 0], [3, 2, 1]])
    np.testing.assert_allclose(after_unit_x, turns**2 / 2)


def test_bending_is_the_cosine_theorem_of_eq_12():
    first, second = np.random.default_rng(0).normal(size=(2, 50, 3))
    uv, vw, uw = (np.linalg.norm(side, axis=1) for side in (first, second, first + second))
    angle = np.arccos((uv**2 + vw**2 - uw**2) / (2 * uv * vw))
    np.testing.assert_allclose(bending_energy(first, second), (angle - np.pi) ** 2 / 2)


def test_a_rigid_motion_is_free():
    y, x = np.indices((6, 7))
    moved = (x + 1j * y) * (np.exp(0.7j) - 1) + 3
    assert Springs(1, 1).energy(np.dstack([moved.real, moved.imag])) == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize("kt", [-1, np.nan, np.inf, 1e30])
def test_a_bad_modulus_is_refused(kt):
    with pytest.raises(InputError, match="kt"):
        Springs(kt, 1)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("shape", [(9, 12), (1, 5), (5, 1), (2, 2)])
def test_every_form_of_the_energy_is_the_baselines(whole, shape):
    reference, target, data = grey_pair(shape)
    flow = np.random.default_rng(1).uniform(-2, 2, (*shape, 2))
    flow = np.rint(flow) if whole else flow
    expected, springs = ddm_plain.energy(reference, target, flow, 0.3, 0.2), Springs(0.3, 0.2)
    assert total_energy(data, springs, flow) == pytest.approx(expected)
    planes = np.ascontiguousarray(flow.transpose(2, 0, 1), np.float32)
    objective = ContinuousEnergy(reference[..., None], np.pad(target, 1)[..., None], springs)
    assert objective(planes, np.empty_like(planes)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("squared", [True, False])
def test_the_gradient_is_the_energys(squared):
    rng = np.random.default_rng(0)
    objective = ContinuousEnergy(rng.random((5, 6, 3)), rng.random((7, 8, 3)), Springs(0.3, 0.2), squared)
    point = rng.uniform(0.1, 0.6, (2, 5, 6)).astype(np.float32)
    gradient, unused = np.empty((2, *point.shape), np.float32)
    objective(point, gradient)
    steps = 2e-3 * np.eye(point.size, dtype=np.float32).reshape(-1, *point.shape)
    slopes = [(objective(point + step, unused) - objective(point - step, unused)) / 4e-3 for step in steps]
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=0.01)


def test_location_moves_are_the_baselines():
    reference, target, data = grey_pair()
    labels = np.random.default_rng(1).integers(-1, 2, (9, 12, 2))
    expected = ddm_plain.location_moves(reference, target, labels, passes=6)
    np.testing.assert_allclose(location_moves(data, Springs(0.02, 0.02), labels, 6), expected, atol=1e-6)


def test_location_moves_lower_the_energy_within_the_radius():
    rng = np.random.default_rng(0)
    data, springs = DataTerm.from_costs(rng.random((8, 8, 3, 3))), Springs(1, 0.5)
    labels = rng.integers(-1, 2, (8, 8, 2))
    moved = [location_moves(data, springs, labels, passes) for passes in range(5)]
    assert (np.diff([total_energy(data, springs, step) for step in moved]) < 0).all()
    assert np.abs(moved[-1]).max() <= 1
