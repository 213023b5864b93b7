import struct

import cv2
import numpy as np
import pytest

from segbench import InputError
from segbench.formats.flow import FlowReading, read_flow, write_flow


@pytest.mark.parametrize("name", ["a.flo", "a.NPY", "a.png", "a.pfm"])
@pytest.mark.parametrize("seed", range(3))
def test_round_trip_keeps_unknown_vectors(tmp_path, name, seed):
    random = np.random.default_rng(seed)
    flow = (random.integers(-30000, 30000, (*random.integers(1, 20, 2), 2)) / 64).astype(np.float32)
    flow[random.random(flow.shape[:2]) < 0.2] = np.nan
    write_flow(tmp_path / name, flow)
    np.testing.assert_array_equal(read_flow(tmp_path / name), flow)


def test_flo_agrees_with_opencv_but_huge_values_are_unknown(tmp_path):
    flow = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
    flow[1, 2, 0] = 1e10
    cv2.writeOpticalFlow(str(tmp_path / "a.flo"), flow)
    flow[1, 2] = np.nan
    np.testing.assert_array_equal(read_flow(tmp_path / "a.flo"), flow)


def test_kitti_has_x_in_red_and_validity_in_blue(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.array([[[1, 32768 - 32, 32768 + 128], [0, 0, 0]]], np.uint16))
    np.testing.assert_array_equal(read_flow(tmp_path / "a.png"), [[[2, -0.5], [np.nan, np.nan]]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"PIE", "PIEH"),
        (struct.pack("<4sii", b"PIEH", 3, 2) + bytes(40), "truncated"),
        (struct.pack("<4sii", b"PIEH", 2**30, 2**30), "limit"),
        (struct.pack("<4sii", b"PIEH", -1, -1) + bytes(8), "limit"),
    ],
)
def test_damaged_flo(tmp_path, content, cause):
    if content:
        (tmp_path / "a.flo").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.flo.*{cause}"):
        read_flow(tmp_path / "a.flo")


def test_things_that_are_no_flow(tmp_path):
    np.save(tmp_path / "rows-first.npy", np.zeros((2, 5, 6)))
    np.save(tmp_path / "objects.npy", np.array([{}]))
    cv2.imwrite(tmp_path / "picture.png", np.zeros((4, 4, 3), np.uint8))
    for name, cause in [
        ("rows-first.npy", "height, width, 2"),
        ("objects.npy", "objects"),
        ("picture.png", "16-bit"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_flow(tmp_path / name)
    with pytest.raises(InputError, match="512 pixels"):
        write_flow(tmp_path / "far.png", np.full((2, 2, 2), 600))


FLOW = np.random.default_rng(0).integers(-900, 900, (5, 7, 2)).astype(np.float32) / 64
KNOWN = np.ones((5, 7, 1))


@pytest.mark.parametrize(
    ("header", "kind"), [(b"PF\n7 5\n-1.0\n", "<f4"), (b"PF\r\n7\n5\r\n1.000000\r\n", ">f4")]
)
def test_pfm_is_bottom_up_in_either_byte_order(tmp_path, header, kind):
    (tmp_path / "a.pfm").write_bytes(header + np.dstack([FLOW, 0 * KNOWN])[::-1].astype(kind).tobytes())
    np.testing.assert_array_equal(read_flow(tmp_path / "a.pfm"), FLOW)


@pytest.mark.parametrize(
    ("name", "red_first", "cause"),
    [
        ("a.png", np.dstack([KNOWN, FLOW[..., ::-1] * 64 + 32768]), "reversed"),
        ("a.png", np.dstack([FLOW * 64 + 32768, KNOWN * 65535]), "Virtual KITTI"),
        ("a.png", np.dstack([FLOW * 64 % 65536, KNOWN]), "plus 32768"),
        ("a.pfm", np.dstack([0 * KNOWN, FLOW[..., ::-1]]), "reversed"),
        ("a.pfm", FLOW[..., :1], "three channels"),
    ],
)
def test_other_layouts_are_refused(tmp_path, name, red_first, cause):
    cv2.imwrite(tmp_path / name, red_first[..., ::-1].astype(np.uint16 if name == "a.png" else np.float32))
    with pytest.raises(InputError, match=cause):
        read_flow(tmp_path / name)


def test_options_declare_how_arrays_hold_flow(tmp_path):
    np.save(tmp_path / "torch.npy", FLOW.transpose(2, 0, 1)[None])
    np.save(tmp_path / "skimage.npy", FLOW.transpose(2, 0, 1)[::-1])
    np.testing.assert_array_equal(FlowReading("first").read(tmp_path / "torch.npy"), FLOW)
    np.testing.assert_array_equal(FlowReading("first", "yx").read(tmp_path / "skimage.npy"), FLOW)
    with pytest.raises(InputError, match="channels=first"):
        FlowReading().check(tmp_path.iterdir())
