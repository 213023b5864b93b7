"""Matching-constrained active contours (Wang, Yeung and Chan, CVIU 2015)."""

from segbench.methods.segmentation.mcac.descent import Descent, descend
from segbench.methods.segmentation.mcac.energies import ChanVeseEnergy, GeodesicEnergy, MatchingEnergy
from segbench.methods.segmentation.mcac.method import mcac
from segbench.methods.segmentation.mcac.shape import ShapeModel
from segbench.methods.segmentation.mcac.training import Training, train_shape

__all__ = [
    "ChanVeseEnergy",
    "Descent",
    "GeodesicEnergy",
    "MatchingEnergy",
    "ShapeModel",
    "Training",
    "descend",
    "mcac",
    "train_shape",
]
