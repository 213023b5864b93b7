"""How a benchmark's papers report it, and how far the files at hand are that benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

#: ``case``: the mean over cases. ``group``: the mean of the groups' means. ``pooled``: cases weigh by their
#: metric's `weight`. ``pooled-by-group``: pooled within each group, then the mean over groups.
Average = Literal["case", "group", "pooled", "pooled-by-group"]


@dataclass(frozen=True)
class Published:
    """A method's scores on the whole benchmark, by metric and in its units, and where they were read."""

    method: str
    scores: Mapping[str, float]
    source: str


@dataclass(frozen=True)
class Benchmark:
    """What a dataset declares about its scores.

    Attributes
    ----------
    metrics : the names of those that its tables show. The first ranks. By default, the task's.
    subset : what part of the benchmark these cases are, as in "1 of 200 pairs"; empty for the whole.
    tuned_on : what part of these cases the built-in methods were tuned on, as in "all 5 clips".
    published : shown beside the scores, unless the cases are a subset.
    unweighted : metrics whose cases weigh alike even where the others' are pooled. KITTI pools its outliers
        over pixels, but averages the end-point error over pairs.
    """

    metrics: tuple[str, ...] = ()
    average: Average = "case"
    subset: str = ""
    tuned_on: str = ""
    published: tuple[Published, ...] = ()
    unweighted: tuple[str, ...] = ()
