"""Matching two photographs of one scene: by the mesh alone, or by layers where it cannot hold their edges."""

from functools import partial

import cv2
import numpy as np

from segbench.methods.matching.arap.evidence import support
from segbench.methods.matching.arap.features import feature_flows, plane_flow
from segbench.methods.matching.arap.layers import refine_layers
from segbench.methods.matching.arap.photographs import match_photographs
from segbench.methods.matching.peers.optical_flow import dis, inverse_search
from segbench.methods.matching.pictures import grey, pixel_grid, pulled, resize, within
from segbench.tasks.base import Extras

MOST_PIXELS = 2_500_000  #: larger photographs are matched at this size
JUDGED_SIDE = 256  #: the long side at which flows are judged
DOUBTFUL = 0.7  #: a mesh with less support may have missed a steep change of viewpoint
PLAINNESS = 1.5  #: a homography replaces a mesh that is wrong in places, unless that has this lead
LEAD = 1.25  #: layers build on an outdone mesh only if it has this many times a search's support
DEFEAT = 1.1  #: ``dis`` stands unrefined if it has this many times the support of its refinement
#: A search also fits noise. It shows the mesh wrong if it brings the pictures' difference below this share,
GAIN = 0.85
#: or if it halves the difference, and takes off a grey level more, in this share of the picture.
PATCHY = 0.002
quick_search = partial(inverse_search, patch=8, stride=3, smoothness=20, iterations=5)


def match_scene(
    reference: np.ndarray, target: np.ndarray, turns: np.ndarray, stiffness: float, detail: bool, least: float
) -> tuple[np.ndarray | None, Extras]:
    """The flow, or None if neither the mesh nor a search finds the ``least`` share of the texture again."""
    if reference.ndim != target.ndim:
        reference, target = grey(reference), grey(target)
    zoom = np.sqrt(target.size / reference.size)
    zoom = 1.0 if 0.8 < zoom < 1.25 else zoom  # a near size is rather another crop than another scale
    shrink = max(1.0, np.sqrt(reference.shape[0] * reference.shape[1] / MOST_PIXELS))
    (first, own), (second, stretch) = _reduced(reference, shrink), _reduced(target, shrink * zoom)
    flow, model = match_photographs(np.atleast_3d(first), np.atleast_3d(second), turns, stiffness), "mesh"
    grid = pixel_grid(first.shape)

    small, other = _judged(first, second)
    by_mesh = support(small, other, flow)
    plane = plane_flow(np.atleast_3d(first), np.atleast_3d(second)) if by_mesh < DOUBTFUL else None
    if plane is not None:
        by_plane = support(small, other, plane)
        if by_plane > by_mesh or (
            PLAINNESS * by_plane > by_mesh and any(_outdone(grey(first), grey(second), flow))
        ):
            flow, model, by_mesh = plane, "plane", by_plane
    by_search = support(small, other, quick_search(small, pulled(other, pixel_grid(small.shape))))
    found = max(by_mesh, by_search)
    if found < least:
        return None, {"support": found}
    overall, in_places = _outdone(grey(first), grey(second), flow) if detail else (False, False)
    if overall or in_places:
        if by_mesh > (LEAD if overall else 1) * by_search:
            rest = _layers(first, pulled(second, grid + flow), 0 * flow)
            rest *= within(grid + flow, second.shape)[..., None]
            flow = rest + pulled(flow, grid + rest)
        else:
            flow = _layers(first, pulled(second, grid), flow)
        model = "layers"
    moves = (grid + 0.5 + flow) * stretch - (grid + 0.5) * own
    return resize(moves, reference.shape), {"model": model, "support": found}


def _outdone(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> tuple[bool, bool]:
    """Whether a search, alone or on top of the flow, fits grey pictures better: overall, and in places."""
    grid = pixel_grid(reference.shape)
    rest = quick_search(reference, pulled(target, grid + flow))
    searches = rest + pulled(flow, grid + rest), quick_search(reference, pulled(target, grid))
    own, *others = (
        cv2.GaussianBlur(abs(pulled(target, grid + each) - reference), (0, 0), 4)
        for each in (flow, *searches)
    )
    seen = within(grid + flow, target.shape)
    return (
        any((seen * other).sum() < GAIN * (seen * own).sum() for other in others),
        any(np.mean(seen & (other + 0.004 < own / 2)) > PATCHY for other in others),
    )


def _layers(reference: np.ndarray, target: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """The flow of ``dis`` between pictures of one size, improved with a smooth flow and with features."""
    first, second = np.atleast_3d(reference), np.atleast_3d(target)
    forward, backward = feature_flows(first, second)
    back = quick_search(*(_reduced(grey(image), 2)[0] for image in (target, reference)))
    plain = dis(reference, target)
    refined = refine_layers(first, second, [plain, smooth, *forward], [back, *backward])
    judge = partial(support, *_judged(reference, target))
    return plain if judge(plain) > DEFEAT * judge(refined) else refined


def _judged(reference: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pictures as flows are judged on them: grey and small."""
    factor = max(1.0, max(reference.shape[:2]) / JUDGED_SIDE)
    return _reduced(grey(reference), factor)[0], _reduced(grey(target), factor)[0]


def _reduced(image: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """The picture, smaller by about this factor, and the exact factors in x and y."""
    small = resize(image, tuple(max(1, round(length / factor)) for length in image.shape[:2]))
    return small, np.divide(image.shape[1::-1], small.shape[1::-1], dtype=np.float32)
