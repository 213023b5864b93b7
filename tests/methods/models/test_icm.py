import numpy as np
import pytest

from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.icm import icm
from segbench.methods.models.mrf import total_energy
from segbench.methods.models.springs import Springs


@pytest.mark.parametrize(
    "springs", [Springs(0.3, 0.1, 0.0), Springs(0.05, 0.2), Springs(0, 0), Springs(2, 0)]
)
@pytest.mark.parametrize(("rows", "columns", "radius"), [(1, 1, 1), (1, 5, 3), (4, 5, 2), (3, 3, 0)])
def test_it_stops_where_no_single_node_can_lower_the_true_energy(rows, columns, radius, springs):
    side = 2 * radius + 1
    volumes = np.random.default_rng(0).random((2, rows, columns, side, side), np.float32) ** 2
    energies, labels = icm(volumes, springs)
    data = DataTerm.from_costs(volumes[1])
    assert energies[1] == pytest.approx(total_energy(data, springs, labels[1]))
    for y, x, v, u in np.ndindex(volumes[1].shape):
        changed = labels[1].copy()
        changed[y, x] = u - radius, v - radius
        assert total_energy(data, springs, changed) >= energies[1] - 1e-6
