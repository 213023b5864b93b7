import numpy as np
import pytest

from segbench.errors import InputError
from segbench.methods.segmentation.scaling import (
    map_points,
    picture_scales,
    picture_view,
    resized,
    template_view,
    warp_mask,
)


def scene(width):
    mask = np.zeros((2 * width, 2 * width + 7), bool)
    mask[width // 3 : width, width // 2 : width // 2 + width] = True
    return mask.astype(np.float32), mask


@pytest.mark.parametrize("scale", [0.25, 2])
def test_a_view_keeps_pixel_centres(scale):
    view = resized(np.tile(np.arange(80, dtype=np.float32), (40, 1)), scale)
    assert view.image[5, 7] == pytest.approx(map_points(view.to_full, np.array([7, 5]))[0])


@pytest.mark.parametrize("width", [40, 200, 900])
def test_a_mask_comes_back_at_full_resolution(width):
    image, mask = scene(width)
    template = template_view(image, mask)
    picture = picture_view(image, template)
    assert 60 <= np.sqrt(template.mask.sum()) <= 281
    between = np.linalg.inv(picture.to_full) @ template.to_full
    np.testing.assert_array_equal(template.carry(between, picture), mask)


def test_large_pictures_are_searched_as_finely_as_the_object_needs():
    small, large = (template_view(*scene(width)) for width in (40, 1500))
    assert picture_scales((3000, 4000), small) == pytest.approx([1 / 9, 1 / 3, 1])
    assert max(picture_scales((3000, 4000), large)) < 0.25
    assert picture_scales((320, 400), large) == [1]


def test_degenerate_inputs():
    image, mask = scene(40)
    assert not warp_mask(mask, np.zeros((2, 3)), (5, 6)).any()
    with pytest.raises(InputError, match="empty"):
        template_view(image, np.zeros_like(mask))
