import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

from segbench.methods.segmentation.affine_vote.aligning import Aligner
from segbench.methods.segmentation.affine_vote.bending import Bender
from segbench.methods.segmentation.affine_vote.cutting import cut
from segbench.methods.segmentation.affine_vote.neighbours import closest
from segbench.methods.segmentation.affine_vote.spots import sample, spots
from segbench.methods.segmentation.affine_vote.texture import Pyramid, blurred, texture
from segbench.methods.segmentation.affine_vote.views import Renderer
from segbench.methods.segmentation.affine_vote.voting import vote
from segbench.methods.segmentation.affine_vote.warping import pixel_grid, sampled, warped
from segbench.methods.segmentation.features import Features
from segbench.methods.segmentation.scaling import map_points

POSE = np.array([[0.7, -0.4, 70], [0.3, 0.5, 15], [0, 0, 1]])


@pytest.fixture(scope="module")
def disc():
    noise = blurred(np.random.default_rng(0).normal(size=(200, 200, 3)).astype(np.float32), 3)
    return (0.5 + 1.5 * noise).clip(0, 1), np.linalg.norm(pixel_grid((200, 200)) - 100, axis=2) < 60


def test_sample_is_bilinear_interpolation(disc):
    rng = np.random.default_rng(0)
    places, turns, pattern = (rng.normal(mean, 3, (5, 2)) @ (1, 1j) for mean in (100, 0, 0))
    points = places[:, None] + turns[:, None] * pattern
    plain = [map_coordinates(disc[0][..., c], [points.imag, points.real], order=1) for c in range(3)]
    assert np.allclose(sample(disc[0], places, turns, pattern), np.dstack(plain).reshape(5, -1), atol=1e-5)


def test_closest_equals_brute_force():
    queries, candidates = np.random.default_rng(0).normal(size=(2, 300, 7)).astype(np.float32)
    indices, distances = closest(queries, candidates)
    assert np.array_equal(indices, cdist(queries, candidates).argmin(axis=1))
    assert np.allclose(distances, cdist(queries, candidates).min(axis=1), atol=1e-5)


def test_spots_turn_with_the_picture(disc):
    before, after = (spots(texture(image), 1) for image in (disc[0], np.rot90(disc[0]).copy()))
    expected = before.mapped(np.array([[0, 1, 0], [-1, 0, 199]]))
    found = after[closest(before.descriptors, after.descriptors)[0]]
    assert np.isclose(found.points, expected.points, atol=0.01).mean() > 0.98
    assert np.isclose(found.frames, expected.frames, atol=0.05).mean() > 0.98


def test_votes_go_to_the_planted_pose():
    rng = np.random.default_rng(0)
    points = np.argwhere(np.ones((10, 10))) * 20.0
    sources = Features(points, np.tile(7 * np.eye(2), (100, 1, 1)), np.zeros((100, 0)), np.zeros(100))
    targets = sources.mapped(POSE)
    targets.points[12:] = rng.uniform(1000, 9000, (88, 2))
    repeated = np.r_[:100, 0, 0]
    poses, votes = vote(sources[repeated], targets[repeated])
    assert np.allclose(poses[:12], POSE)
    assert np.allclose(votes[:12], 12)
    assert votes[12:100].max() == 1


def test_alignment_recovers_a_pose_although_part_is_hidden(disc):
    picture = warped(disc[0], POSE, (200, 200))
    picture[:, 115:] = disc[0][:, :85]
    starts = np.array([POSE + np.array([[0.02, 0, 0], [0, -0.02, 3], [0, 0, 0]]), np.eye(3)])
    poses, scores = Aligner(Renderer(*disc).views(2000), 60).align(Pyramid(picture), 0, starts, 8)
    points = np.argwhere(disc[1])[:, ::-1]
    assert np.abs(map_points(poses[0], points) - map_points(POSE, points)).mean() < 0.4
    assert scores[0] > 0.4 > scores[1]


def test_bending_recovers_a_smooth_displacement(disc):
    image, mask = disc
    grid = pixel_grid(mask.shape)
    places = grid + 5 * np.sin(grid[..., ::-1] / 30)
    truth = sampled(mask.astype(np.float32), places) > 0.5
    pyramid = Pyramid(np.where(truth[..., None], sampled(image, places), np.float32(0.2)))
    bender = Bender(Renderer(image, mask))
    fit = bender.unbent(np.eye(3))
    assert (bender.carry(fit, mask, np.eye(3), mask.shape) != mask).sum() < 10
    for area in (2000, 10_000):
        fit = bender.refine(fit, pyramid, area, 6)
    assert (bender.carry(fit, mask, np.eye(3), mask.shape) != truth).sum() < 0.1 * (mask != truth).sum()


def test_the_cut_follows_edges_and_drops_strays():
    square = np.zeros((60, 90), bool)
    square[15:45, 10:40] = True
    odds = np.where(square, 1.0, -1.0) + np.random.default_rng(0).normal(0, 2, square.shape)
    odds[20:40, 60:80] = 5
    assert np.array_equal(cut(cv2.merge([square.astype(np.float32)] * 3), odds, square), square)
