import numpy as np

from segbench.methods.segmentation.edges import edge_indicator


def test_g_is_least_on_an_edge_whatever_its_contrast():
    image = np.zeros((20, 41, 3), np.float32)
    image[:, 20, 1], image[:, 21:, 1] = 0.5, 1
    g = edge_indicator(image)
    assert (g.argmin(axis=1) == 20).all()
    np.testing.assert_allclose(edge_indicator(image[..., 1] / 5), g, atol=1e-5)


def test_a_flat_picture_has_no_edges():
    assert (edge_indicator(np.zeros((4, 5, 3))) == 1).all()
