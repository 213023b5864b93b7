"""The ``dccoseg`` method."""

from collections.abc import Callable

import numpy as np

from segbench.methods.registry import method
from segbench.methods.segmentation.cosegmentation import Example, Superpixels, as_prediction
from segbench.methods.segmentation.dccoseg.problem import Cells, Problem
from segbench.methods.segmentation.dccoseg.solvers import refine, relax, round_classes
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Extras

_SIDE = 160


@method(
    "segmentation",
    kind="reimplementation",
    citation="Joulin, Bach and Ponce, Multi-class cosegmentation, CVPR, 2012, and Discriminative clustering "
    "for image co-segmentation, CVPR, 2010",
    departures=[
        "Features are colour counts only, and superpixels are SLIC's and not quick shift's.",
        "The kernel is factored by the Nystrom method and not by incomplete Cholesky, at a lower rank.",
        "The relaxation is solved at rank 8 by L-BFGS, with a penalty for the bounds on class sizes.",
        "It is rounded, together with the features, by splits on principal components, not a normalised cut.",
        "The method is unsupervised: the template's mask only says which classes are the object.",
    ],
)
def dccoseg(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    classes: int = 16,
    superpixels: int = 150,
    compactness: float = 10.0,
    landmarks: int = 200,
    freedom: float = 100.0,
    smoothness: float = 1.0,
    smallest_class: float = 0.05,
    rounds: int = 12,
    balance: float = 0.3,
) -> Callable[[np.ndarray], tuple[np.ndarray, Extras]]:
    """Co-segmentation by discriminative clustering, with the multi-class refinement.

    Parameters
    ----------
    classes : how many classes the two pictures share.
    superpixels, compactness : about how many SLIC superpixels a picture has, and how square they are.
    landmarks : the rank of the kernel's factorisation.
    freedom : the classifier's degrees of freedom, which set its ridge.
    smoothness : the weight mu of the spatial Laplacian.
    smallest_class : the relaxation keeps either side at least this share of each picture.
    rounds : of the 2012 refinement. With 0, and two classes, this is the method of 2010.
    balance : the refinement's reward for the entropy of each picture's class sizes.
    """
    check_whole("classes", classes, 2, 32)
    check_whole("superpixels", superpixels, 10, 1500)
    check_real("compactness", compactness, 0.1, 1000)
    check_whole("landmarks", landmarks, 2, 2000)
    check_real("freedom", freedom, 1, 2000)
    check_real("smoothness", smoothness, 0, 1000)
    check_real("smallest_class", smallest_class, 0, 0.5)
    check_whole("rounds", rounds, 0, 1000)
    check_real("balance", balance, 0, 1000)
    example = Example.of(template, mask, _SIDE, superpixels, compactness)
    first = Cells.of(example.superpixels)

    def segment(image: np.ndarray) -> tuple[np.ndarray, Extras]:
        picture = Superpixels.of(image, _SIDE, superpixels, compactness)
        problem = Problem.of(first, Cells.of(picture), landmarks, freedom, smoothness)
        # The relaxation is of two classes. Split further by itself, it tends to part the two pictures.
        rows = np.hstack([relax(problem, smallest_class), problem.appearance])
        start = round_classes(rows, problem.areas, classes)
        labels, energies = refine(problem, np.eye(classes)[start], rounds, balance)
        of_template, of_picture = np.split(labels.argmax(axis=1), [example.superpixels.count])
        chosen = np.isin(of_picture, example.object_classes(of_template, classes))
        found, extras = as_prediction(chosen, picture, image.shape)
        return found, extras | {"energies": np.array(energies)}

    return segment
