"""``demons`` and ``syn``. A parameter left at None takes its tuned value for the kind of picture."""

import numpy as np

from segbench.methods.matching.peers.adapter import pyramid_levels, run_peer
from segbench.methods.matching.pictures import resize, resize_flow
from segbench.methods.registry import method


@method(
    "matching",
    kind="library",
    citation="Vercauteren, Pennec, Perchant and Ayache, Diffeomorphic Demons, NeuroImage 2009",
    requires=["SimpleITK"],
    extra="peers",
)
def demons(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    sigma: float | None = None,
    fluid: float | None = None,
    step: float | None = None,
    coarsest: int | None = None,
    iterations: int | None = None,
    clip: float | None = None,
    centre: bool | None = None,
) -> np.ndarray:
    """SimpleITK's diffeomorphic demons, on a pyramid.

    Parameters
    ----------
    sigma, fluid : the smoothing of the flow and of each update; 0 turns it off.
    step : the longest update.
    coarsest : about the long side of the pyramid's top.
    iterations : at each level; fewer at levels of over 256 x 256 pixels.
    clip : silhouettes become signed distances up to this, in 80ths of the long side; 0 keeps the masks.
    centre : align the centroids of silhouettes first.
    """
    settings = {"sigma": sigma, "fluid": fluid, "step": step, "coarsest": coarsest, "iterations": iterations}
    return run_peer("demons", _demons, reference, target, clip=clip, centre=centre, **settings)


def _demons(
    reference: np.ndarray,
    target: np.ndarray,
    sigma: float,
    fluid: float,
    step: float,
    coarsest: int,
    iterations: int,
) -> np.ndarray:
    import SimpleITK as sitk

    solver = sitk.DiffeomorphicDemonsRegistrationFilter()
    solver.SetSmoothDisplacementField(sigma > 0)
    solver.SetStandardDeviations(sigma)
    solver.SetSmoothUpdateField(fluid > 0)
    solver.SetUpdateFieldStandardDeviations(fluid)
    solver.SetMaximumUpdateStepLength(step)
    solver.SetMaximumRMSError(0)
    flow = np.zeros((1, 1, 2), np.float32)
    for shape, rounds in _schedule(reference.shape, coarsest, iterations):
        solver.SetNumberOfIterations(rounds)
        fixed, moving = (sitk.GetImageFromArray(255 * resize(image, shape)) for image in (reference, target))
        start = sitk.GetImageFromArray(resize_flow(flow, shape).astype(float), isVector=True)
        flow = sitk.GetArrayFromImage(solver.Execute(fixed, moving, start))
    return flow


@method(
    "matching",
    kind="library",
    citation="Avants, Epstein, Grossman and Gee, Symmetric Diffeomorphic Image Registration with "
    "Cross-Correlation, Medical Image Analysis 2008",
    requires=["dipy"],
    extra="peers",
)
def syn(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    sigma: float | None = None,
    radius: int | None = None,
    step: float | None = None,
    coarsest: int | None = None,
    iterations: int | None = None,
    clip: float | None = None,
    centre: bool | None = None,
) -> np.ndarray:
    """DIPY's symmetric normalisation (SyN), with local cross-correlation.

    Parameters
    ----------
    sigma : the smoothing of each update.
    radius : of the correlation window.
    step : the longest update.
    coarsest : about the long side of the pyramid's top, if the window fits there.
    iterations : the most at each level; fewer at levels of over 256 x 256 pixels.
    clip : silhouettes become signed distances up to this, in 80ths of the long side; 0 keeps the masks.
    centre : align the centroids of silhouettes first.
    """
    settings = {
        "sigma": sigma,
        "radius": radius,
        "step": step,
        "coarsest": coarsest,
        "iterations": iterations,
    }
    return run_peer("syn", _syn, reference, target, clip=clip, centre=centre, **settings)


def _syn(
    reference: np.ndarray,
    target: np.ndarray,
    sigma: float,
    radius: int,
    step: float,
    coarsest: int,
    iterations: int,
) -> np.ndarray:
    from dipy.align.imwarp import SymmetricDiffeomorphicRegistration
    from dipy.align.metrics import CCMetric

    radius = min(radius, min(reference.shape) // 2 - 1)
    levels = _schedule(reference.shape, coarsest, iterations)
    solver = SymmetricDiffeomorphicRegistration(
        CCMetric(2, sigma_diff=sigma, radius=radius),
        level_iters=[rounds for shape, rounds in levels if min(shape) > 2 * radius + 1],
        step_length=step,
    )
    solver.verbosity = 0
    return solver.optimize(reference, target).get_forward_field()[..., ::-1]


def _schedule(shape: tuple[int, ...], coarsest: int, iterations: int) -> list[tuple[tuple[int, ...], int]]:
    """Each level's shape and iterations, from the top. Large levels only refine, and get fewer."""
    levels = reversed(range(pyramid_levels(shape, coarsest)))
    shapes = [tuple(round(length / 2**level) for length in shape) for level in levels]
    return [(size, min(iterations, max(5, iterations * 256**2 // (size[0] * size[1])))) for size in shapes]
