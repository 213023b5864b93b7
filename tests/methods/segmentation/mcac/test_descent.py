import numpy as np
import pytest

from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.mcac.descent import descend, projected
from segbench.methods.segmentation.mcac.energies import ChanVeseEnergy, GeodesicEnergy, MatchingEnergy
from segbench.methods.segmentation.scaling import map_points

OFF = np.array([[0.04, 0.02, 1.0], [-0.03, 0.02, -2.5]])


def anchored(shape, pose):
    """A matching energy that is least at ``pose``."""
    points = shape.centres[::7]
    return MatchingEnergy(points, map_points(pose, points)[:, None], np.ones((len(points), 1)), 4)


def error(shape, found, pose):
    return np.abs(map_points(found - pose, shape.outline[0])).max()


def test_eq_15_the_projected_flow_keeps_e_and_lowers_j(shape, pose, picture):
    contour, matching = GeodesicEnergy(shape.outline, edge_indicator(picture, 3)), anchored(shape, pose)
    for offset in np.random.default_rng(0).normal(0, (0.02, 0.02, 2), (10, 2, 3)):
        at = pose + offset
        velocity = -projected(contour(at)[1], matching(at)[1])
        step = 1e-7 * velocity / np.linalg.norm(velocity)
        assert (matching(at + step)[0] - matching(at - step)[0]) / 2e-7 == pytest.approx(0, abs=1e-4)
        assert contour(at + step)[0] < contour(at)[0]


def test_the_projection_is_defined_at_a_converged_match():
    np.testing.assert_array_equal(projected(OFF, np.zeros((2, 3))), OFF)


@pytest.mark.parametrize("kind", ["matching", "geodesic", "chan-vese"])
def test_descent_finds_a_planted_pose(shape, pose, picture, kind):
    energy = {
        "matching": anchored(shape, pose),
        "geodesic": GeodesicEnergy(shape.outline, edge_indicator(picture)),
        "chan-vese": ChanVeseEnergy(shape.outline, picture),
    }[kind]
    descent = descend(energy, pose + OFF, shape.outline)
    assert descent.stop == "converged"
    assert (np.diff(descent.values) < 0).all()
    assert error(shape, descent.poses[-1], pose) < 0.6


def test_the_constraint_holds_at_every_step_and_the_end_is_a_constrained_minimum(shape, pose, picture):
    contour, matching = ChanVeseEnergy(shape.outline, picture), anchored(shape, pose + OFF)
    tau = 0.8 * matching(pose + OFF)[0]
    descent = descend(contour, pose + OFF, shape.outline, constraint=matching, tau=tau)
    assert descent.projected > 0
    assert all(matching(step)[0] <= tau for step in descent.poses)
    (_, downhill), (value, normal) = contour(descent.poses[-1]), matching(descent.poses[-1])
    assert value == pytest.approx(tau, rel=0.01)
    assert np.vdot(downhill, normal) < -0.98 * np.linalg.norm(downhill) * np.linalg.norm(normal)


def test_only_the_constraint_stops_a_contour_without_edges_from_shrinking(shape, pose):
    length, matching = GeodesicEnergy(shape.outline, np.ones((9, 9))), anchored(shape, pose)
    free = descend(length, pose, shape.outline)
    held = descend(length, pose, shape.outline, constraint=matching, tau=0.95 * matching(pose)[0])
    assert free.values[-1] < 0.3 * free.values[0] < 0.9 * free.values[0] < held.values[-1]
