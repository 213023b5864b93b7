import numpy as np
import pytest

from segbench.datasets.photos import PHOTOS, photo, photo_names
from segbench.errors import InputError


def test_splits_partition_the_photographs():
    assert sorted(photo_names("dev") + photo_names("test")) == sorted(PHOTOS)


@pytest.mark.parametrize("name", PHOTOS)
def test_photograph_is_as_described(name):
    pixels = photo(name)
    assert pixels.dtype == np.uint8 and pixels.shape[2] == 3 and min(pixels.shape[:2]) >= 300
    assert not pixels.flags.writeable
    coloured = np.any(pixels[..., 0] != pixels[..., 1])
    assert coloured == (name in photo_names(PHOTOS[name].split, colour_only=True))


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="dev, test"):
        photo_names("train")
    with pytest.raises(InputError, match="coffee"):
        photo("cofee")
