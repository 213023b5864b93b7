"""Whether a flow has found the same surfaces in two photographs, judged without any true flow."""

import cv2
import numpy as np

from segbench.methods.matching.pictures import pixel_grid, pulled, resize_flow, within

WINDOW = 3.0  #: the Gaussian radius, in pixels, over which the pictures are compared
ALIKE = 0.8  #: the correlation from which a window counts
FAINT = 0.004  #: slopes below this are noise


def support(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> float:
    """The share of a grey reference's texture that the flow finds again, from 0 to 1.

    The slopes must correlate in every direction, since any two outlines can be laid on each other. The flow
    is smoothed first, so that it earns nothing by bending to chance likenesses.
    """
    flow = cv2.GaussianBlur(cv2.medianBlur(resize_flow(flow, reference.shape), 5), (0, 0), WINDOW)
    ends = pixel_grid(reference.shape) + flow
    first, second = (_slopes(image) for image in (reference, pulled(target, ends)))
    own, other, shared = (_moments(a, b) for a, b in ((first, first), (second, second), (first, second)))
    weakest = -np.exp(1j * np.angle(own[1]))  # as a doubled angle
    a, b, both = (plain + (skew * weakest.conj()).real for plain, skew in (own, other, shared))
    texture = a.clip(0) / (a.clip(0) + FAINT**2)
    alike = (both > ALIKE * np.sqrt(abs(a * b))) & within(ends, target.shape)
    return float((texture * alike).sum() / (texture.sum() + 1e-9))


def _slopes(image: np.ndarray) -> np.ndarray:
    return (cv2.Sobel(image, -1, 1, 0) + 1j * cv2.Sobel(image, -1, 0, 1)) / 8


def _moments(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Local means, from which that of the product along a direction d is ``plain + Re(skew conj(d)^2)``."""
    skew = first * second
    parts = cv2.GaussianBlur(
        np.dstack([(first * second.conj()).real, skew.real, skew.imag]) / 2, (0, 0), WINDOW
    )
    return parts[..., 0], parts[..., 1] + 1j * parts[..., 2]
