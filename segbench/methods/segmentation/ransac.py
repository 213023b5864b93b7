"""Match keypoints, fit an affine map by RANSAC, and carry the mask through it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from segbench.methods.registry import method
from segbench.methods.segmentation.features import Features, as_arrays, grey_bytes, nearest, sift
from segbench.methods.segmentation.scaling import (
    TemplateView,
    picture_scales,
    resized,
    template_view,
)
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Extras

#: Any three matches fit an affine map, so it takes a fourth to say anything.
_FEWEST_MATCHES = 4
#: With this many inliers, a large picture is not searched at a finer scale.
_CONVINCING = 15
#: Descriptors closer together than this, in working pixels, show the same spot.
_SAME_SPOT = 6
#: ASIFT's views of a picture hold 14 times its pixels. Above this area only the template's are simulated.
_SIMULATED_AREA = 450_000
_MOST_KEYPOINTS = 20_000


@method(
    "segmentation",
    kind="library",
    citation="Lowe, Distinctive image features from scale-invariant keypoints, IJCV, 2004; OpenCV",
)
def sift_ransac(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    contrast: float = 0.01,
    root: bool = True,
    ratio: float = 0.9,
    tolerance: float = 4.0,
) -> "Matcher":
    """SIFT matches and an affine map fitted by RANSAC.

    Parameters
    ----------
    contrast : the detector's threshold. Lower finds more keypoints.
    root : compare descriptors as RootSIFT.
    ratio : a match must be nearer than this share of the distance to the runner-up.
    tolerance : how far an inlier may lie from the map, in working pixels.
    """
    check_real("contrast", contrast, 0, 1)
    check_real("ratio", ratio, 0, 1)
    check_real("tolerance", tolerance, 0.1, 100)
    detect = partial(sift, contrast=contrast, root=root, limit=_MOST_KEYPOINTS)
    view = template_view(template, mask)
    return Matcher(view, detect(grey_bytes(view.image), view.mask), detect, ratio, tolerance)


@method(
    "segmentation",
    kind="library",
    citation="Morel and Yu, ASIFT: a new framework for fully affine invariant image comparison, "
    "SIAM Journal on Imaging Sciences, 2009; OpenCV",
    departures=[
        "The keypoints of all views are pooled and matched once, and an affine map is fitted by RANSAC.",
        "Above 0.45 megapixels, only the template's views are simulated.",
    ],
)
def asift_ransac(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    tilts: int = 5,
    contrast: float = 0.01,
    root: bool = True,
    ratio: float = 0.85,
    tolerance: float = 4.0,
) -> "Matcher":
    """SIFT on simulated tilts of both pictures, and an affine map fitted by RANSAC.

    Parameters
    ----------
    tilts : the views are tilted by the powers of the root of 2 up to this one. 5 gives 43 views.
    contrast, root, ratio, tolerance : as for ``sift-ransac``.
    """
    check_whole("tilts", tilts, 1, 7)
    check_real("contrast", contrast, 0, 1)
    check_real("ratio", ratio, 0, 1)
    check_real("tolerance", tolerance, 0.1, 100)

    def detect(grey: np.ndarray, mask: np.ndarray | None = None) -> Features:
        if grey.size > _SIMULATED_AREA or min(grey.shape) < 16:
            return sift(grey, mask, contrast=contrast, root=root, limit=_MOST_KEYPOINTS)
        detector = cv2.AffineFeature_create(cv2.SIFT_create(contrastThreshold=contrast), maxTilt=tilts)
        allowed = None if mask is None else mask.astype(np.uint8) * np.uint8(255)
        keypoints, descriptors = detector.detectAndCompute(grey, allowed)
        return as_arrays(keypoints, descriptors, root)

    view = template_view(template, mask)
    return Matcher(view, detect(grey_bytes(view.image), view.mask), detect, ratio, tolerance)


@dataclass(frozen=True)
class Matcher:
    """A prepared template. Call it with a picture for the mask, and the outcome and number of inliers."""

    template: TemplateView
    features: Features
    detect: Callable[[np.ndarray], Features]
    ratio: float
    tolerance: float

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, Extras]:
        grey = grey_bytes(image)
        mask, outcome, most = np.zeros(grey.shape, bool), "too few features in the picture", 0
        if len(self.features) < _FEWEST_MATCHES:
            return mask, {"outcome": "too few features in the template", "inliers": 0}
        for scale in picture_scales(grey.shape, self.template):
            picture = resized(grey, scale)
            found = self.detect(picture.image)
            if len(found) < _FEWEST_MATCHES:
                continue
            affine, inliers = fit_affine(
                *distinctive_matches(self.features, found, self.ratio), self.tolerance
            )
            if inliers > most:
                mask, most = self.template.carry(affine, picture), inliers
            outcome = "found" if most else "no match"
            if most >= _CONVINCING:
                break
        return mask, {"outcome": outcome, "inliers": most}


def distinctive_matches(template: Features, picture: Features, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """The matched points of both, most distinctive first, with one match at most for a spot of the picture.

    A spot may hold several descriptors (other orientations, other views), so the runner-up of Lowe's ratio
    test is the nearest descriptor elsewhere.
    """
    indices, distances = nearest(template.descriptors, picture.descriptors, 4)
    targets = picture.points[indices]
    elsewhere = np.linalg.norm(targets - targets[:, :1], axis=2) > _SAME_SPOT
    elsewhere[:, -1] = True
    ratios = distances[:, 0] / (distances[np.arange(len(indices)), elsewhere.argmax(axis=1)] + 1e-6)
    order = np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < ratio)]
    _, first = np.unique(targets[order, 0] // 2, axis=0, return_index=True)
    kept = order[np.sort(first)]
    return template.points[kept], targets[kept, 0]


def fit_affine(sources: np.ndarray, targets: np.ndarray, tolerance: float) -> tuple[np.ndarray, int]:
    """The 2 x 3 map with the most inliers, and their number: 0 if it mirrors or collapses the object."""
    if len(sources) >= _FEWEST_MATCHES:
        affine, inliers = cv2.estimateAffine2D(
            sources, targets, ransacReprojThreshold=tolerance, maxIters=10_000, confidence=0.999
        )
        if affine is not None and inliers.sum() >= _FEWEST_MATCHES and np.linalg.det(affine[:, :2]) > 1e-3:
            return affine, int(inliers.sum())
    return np.eye(2, 3), 0
