"""What the matching benchmarks' loaders share: pairs whose true flow is a file, and a check of the cases."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from segbench.datasets.attributes import Attributes
from segbench.errors import InputError
from segbench.formats.files import check_same_size
from segbench.formats.flow import read_flow
from segbench.formats.images import read_raster
from segbench.tasks.base import Case, Sample
from segbench.tasks.matching.layout import read_true_flow
from segbench.tasks.matching.pictures import read_pair


@dataclass(frozen=True)
class FlowPair:
    """The files of a pair. A map is a picture that marks pixels of the reference by any value but 0.

    Attributes
    ----------
    left_out : maps of the pixels that are not scored.
    maps : maps that become annotations, by name.
    visible_flow : the true flow of just the pixels that the target shows. The others are ``occluded``.
    """

    reference: Path
    target: Path
    flow: Path
    left_out: tuple[Path, ...] = ()
    maps: Mapping[str, Path] = field(default_factory=dict)
    visible_flow: Path | None = None
    attributes: Attributes = field(default_factory=dict)

    def case(self, group: str, name: str) -> Case:
        """The pair as a case, if all its files are there."""
        for file in (
            self.reference,
            self.target,
            self.flow,
            *self.left_out,
            *self.maps.values(),
            self.visible_flow,
        ):
            if file and not file.is_file():
                raise InputError(f"{file}: no such file, which the pair {group}/{name} needs.")
        return Case(group, name, self.load)

    def load(self) -> Sample:
        reference, target = read_pair(self.reference, self.target, kind="picture")

        def fitting(file: Path, values: np.ndarray) -> np.ndarray:
            check_same_size(file, values.shape, self.reference, reference.shape)
            return values

        truth = fitting(self.flow, read_true_flow(self.flow))
        marked = {file: fitting(file, _read_map(file)) for file in {*self.left_out, *self.maps.values()}}
        for file in self.left_out:
            truth[marked[file]] = np.nan
        annotations = {name: marked[file] for name, file in self.maps.items()}
        if self.visible_flow:
            visible = fitting(self.visible_flow, read_flow(self.visible_flow))
            annotations["occluded"] = np.isnan(visible[..., 0]) & ~np.isnan(truth[..., 0])
        return Sample((reference,), target, truth, attributes=self.attributes, annotations=annotations)


def checked_cases(root: Path, cases: list[Case], layout: str) -> list[Case]:
    """The cases found under ``root``, unless there are none or the folder holds the set twice."""
    if not cases:
        raise InputError(f"{root}: holds no pairs. Expected {layout}.")
    (group, name), count = Counter((case.group, case.name) for case in cases).most_common(1)[0]
    if count > 1:
        raise InputError(f"{root}: holds {count} copies of {group}/{name}. Give one's folder as path=DIR.")
    return cases


def _read_map(file: Path) -> np.ndarray:
    return np.asarray(np.atleast_3d(read_raster(file).values).any(axis=2))
