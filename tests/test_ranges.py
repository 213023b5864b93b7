import numpy as np
import pytest

from segbench.errors import InputError
from segbench.ranges import check_real, check_whole


@pytest.mark.parametrize("check", [check_whole, check_real])
def test_both_ends_are_allowed_and_nothing_beyond(check):
    for value in (1, 5, np.int32(3)):
        check("size", value, 1, 5)
    for value in (0, 6, 10**400, np.nan, True, None, "3", (2, 3)):
        with pytest.raises(InputError, match=r"size must be a (whole )?number from 1 to 5, not "):
            check("size", value, 1, 5)


def test_a_fraction_is_not_whole():
    check_real("size", np.float32(2.5), 1)
    with pytest.raises(InputError, match=r"^size must be a whole number from 1 up, not 2\.5\.$"):
        check_whole("size", np.float32(2.5), 1)
