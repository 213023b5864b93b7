import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from segbench.methods.matching.arap.bodies import Shape
from segbench.methods.matching.arap.correspondence import alignment, nearest, transport
from segbench.methods.matching.arap.elasticity import Elasticity, Material
from segbench.methods.matching.arap.mesh import build_mesh
from segbench.methods.matching.arap.outline import Outline, trace
from segbench.methods.matching.arap.posterior import Prior, infer
from segbench.methods.matching.arap.stripes import slid
from segbench.methods.matching.arap.system import Compliance, Stencil, System


def complex_normal(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def fork():
    """Two prongs, one pixel apart, joined at the top."""
    mask = np.zeros((40, 20), bool)
    mask[2:38, 3:16] = True
    mask[10:, 9] = False
    return mask


def test_banded_system_equals_dense_least_squares():
    rng = np.random.default_rng(0)
    start, goal = complex_normal(rng, 12), complex_normal(rng, 30)
    stencil = Stencil(rng.integers(0, 9, (30, 1)) + rng.integers(0, 4, (30, 3)), complex_normal(rng, 30, 3))
    direction, along, across = np.exp(1j * rng.normal(size=30)), rng.random(30), rng.random(30)

    def residuals(vector):
        points = vector.view(complex)
        gaps = (stencil(points) - goal) / direction
        return np.concatenate(
            [along**0.5 * gaps.real, across**0.5 * gaps.imag, 0.5 * (points - start).view(float)]
        )

    offset = residuals(np.zeros(24))
    matrix = np.column_stack([residuals(column) - offset for column in np.eye(24)])
    system = System(start, reach=3, damping=0.25)
    system.pull(stencil, goal, direction, along, across)
    np.testing.assert_allclose(system.solve().view(float), np.linalg.lstsq(matrix, -offset)[0], atol=1e-9)


def test_compliance_gives_the_moves_under_added_forces():
    rng = np.random.default_rng(1)
    start, weights = complex_normal(rng, 12), complex_normal(rng, 30)
    stencil = Stencil(rng.integers(0, 9, (30, 1)) + rng.integers(0, 4, (30, 3)), rng.normal(size=(30, 3)))
    groups = np.arange(30) // 10

    def system(forces):
        system = System(start, reach=3, damping=0.25)
        system.add(stencil, np.ones(30), forces)
        return system

    forms, compliance = stencil.pooled(weights, groups, 12), Compliance(system(None))
    moves = np.array([system(weights * (groups == k)).solve() - system(None).solve() for k in range(3)])
    np.testing.assert_allclose(compliance.moves(forms[0]), moves[0], atol=1e-9)
    np.testing.assert_allclose(compliance.covariance(forms), (forms.conj() @ moves.T).real, atol=1e-9)


def test_the_evidence_prefers_the_prior_that_made_the_motion():
    mask = np.zeros((60, 60), bool)
    mask[4:56, 4:20] = mask[40:56, 4:56] = True
    shape = Shape(build_mesh(mask, 3.0), trace(mask, 3.0), 22 + 37j)
    truth = shape.rest + 0.1 * shape.rest.conj()
    start, material = (shape.rest + truth) / 2, Material(1, 1, 1)
    (sheared, nodes), (rigid, _) = (
        infer(
            shape,
            shape.moved(truth),
            start,
            shape.rest,
            Prior((0.01,) * 4, linear, 0.01, material, 0.3),
            0.05,
        )
        for linear in (0.1, 1e-5)
    )
    assert sheared < rigid - 10
    assert abs(nodes - truth).mean() < 0.03


def test_a_flow_that_has_slid_along_stripes_is_brought_back():
    rng = np.random.default_rng(0)
    scene = 0.5 + 0.3 * np.sin(np.arange(120) / 2) + 0.1 * gaussian_filter(rng.normal(size=(126, 120)), 2)
    reference, target = (
        (view + rng.normal(0, 0.002, view.shape)).astype(np.float32)[..., None]
        for view in (scene[6:], scene[:-6])
    )
    flow = np.full((120, 120, 2), (0, 6), np.float32)
    assert np.array_equal(slid(reference, target, flow), flow)
    flow[30:90, 30:90, 1] = -6
    assert np.median(abs(slid(reference, target, flow)[30:90, 30:90] - (0, 6)).sum(axis=2)) < 0.5


def test_mesh_reproduces_an_affine_map():
    mesh = build_mesh(fork(), 3.7)
    y, x = np.nonzero(fork())

    def affine(z):
        return (0.9 + 0.3j) * z + 0.2 * z.conj() + 4 - 1j

    ends = affine(mesh.rest * mesh.side - 0.5 - 0.5j)
    np.testing.assert_allclose(mesh.at(x + 1j * y)(ends), affine(x + 1j * y), atol=1e-9)
    np.testing.assert_allclose(mesh.flow(ends)[y, x] @ [1, 1j], affine(x + 1j * y) - x - 1j * y, atol=1e-4)


def test_parts_across_a_gap_share_no_node():
    mesh = build_mesh(fork(), 6.0)
    left, right = mesh.at(np.array([8 + 32j, 10 + 32j])).nodes
    assert np.array_equal(mesh.rest[left], mesh.rest[right])
    assert not set(left) & set(right)


def test_rigid_motion_is_free_and_steps_undo_a_strain():
    mesh = build_mesh(fork(), 4.0)
    elasticity, material = Elasticity(mesh), Material(1, 2, 0.3, 0.12, 0.08)
    assert elasticity.energy(mesh.rest * np.exp(1j) + 3, material) == pytest.approx(0, abs=1e-8)
    nodes = mesh.rest + 0.1 * complex_normal(np.random.default_rng(0), len(mesh.rest))
    strained = elasticity.energy(nodes, material)
    for _ in range(5):
        nodes = elasticity.linearise(nodes, material).solve()
    assert elasticity.energy(nodes, material) < strained / 1000


def test_outline_of_a_ring():
    y, x = np.mgrid[:60, :60]
    radius = np.hypot(x - 30, y - 28)
    outline = trace((radius < 20) & (radius > 9), 4.0)
    offsets = outline.points - (30 + 28j)
    np.testing.assert_allclose(abs(offsets[: outline.longest]), 20, atol=0.5)
    np.testing.assert_allclose(abs(offsets[outline.longest :]), 9, atol=0.5)
    radial = (outline.normals * offsets.conj() / abs(offsets)).real
    assert (radial[: outline.longest] * radial[-1] < -0.9).all()


@pytest.mark.parametrize(("pull", "scale"), [(transport, 1.0), (alignment, 4.0), (nearest, 1.0)])
def test_pulls_point_along_a_planted_shift(pull, scale):
    traced = trace(fork(), 4.0)
    moved, target = (
        Outline(traced.points / 4 + shift, traced.normals, traced.fullness, traced.longest)
        for shift in (0, 0.3 - 0.2j)
    )
    pulls = pull(moved, target, scale)
    system = System(np.zeros(1, complex), reach=0, damping=1e-6)
    shift = Stencil(np.zeros((len(pulls.index), 1), int), np.ones((len(pulls.index), 1)))
    system.pull(shift, pulls.goal - moved.points[pulls.index], pulls.direction, pulls.along, pulls.across)
    assert system.solve()[0] == pytest.approx(0.3 - 0.2j, abs=0.15)
