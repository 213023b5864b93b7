"""Leaves under known maps: the datasets ``leaves``, ``leaves-noise`` and ``leaves-occlusion``."""

from segbench.datasets.leaves.pose import Pose
from segbench.datasets.leaves.sets import template, true_map

__all__ = ["Pose", "template", "true_map"]
