"""What the loaders of real segmentation sets share: a photo with its truth, and a case of two of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from segbench.caching import Cached
from segbench.datasets.attributes import Attributes
from segbench.errors import InputError
from segbench.formats.masks import MaskReading
from segbench.tasks.base import Sample, Support
from segbench.tasks.segmentation.classes import Masked


@dataclass(frozen=True)
class MaskedPhoto:
    """A picture's file, and the file that gives its mask."""

    picture: Path
    mask: Path

    def read(self, reading: MaskReading) -> Support:
        """The RGB picture and its mask, if that is a picture too."""
        return Masked(self.picture.stem, self.picture, self.mask, partial(reading.read, self.mask)).read(
            None
        )[:2]


def paired_by_name(pictures: Mapping[str, Path], masks: Mapping[str, Path]) -> list[MaskedPhoto]:
    """Each picture with the mask under the same key. One without the other is refused."""
    for kind, files, others in (("mask", pictures, masks), ("picture", masks, pictures)):
        if alone := [file for name, file in files.items() if name not in others]:
            raise InputError(f"{alone[0]}: has no {kind}.")
    return [MaskedPhoto(picture, masks[name]) for name, picture in pictures.items()]


def by_stem(files: list[Path]) -> dict[str, Path]:
    """The files by their names without endings, which must differ."""
    found: dict[str, Path] = {}
    for file in files:
        if (first := found.setdefault(file.stem, file)) != file:
            raise InputError(f"{file}: has the same name as {first.name}. Keep one of them.")
    return found


class PairLoader:
    """Makes the loaders of cases, given how to ``read`` a photo as a picture and a mask."""

    def __init__(self, read: Callable[[MaskedPhoto], Support]) -> None:
        self._read, self._read_example = read, Cached(read, 4)

    def __call__(
        self, example: MaskedPhoto, target: MaskedPhoto, /, **attributes: str | int
    ) -> Callable[[], Sample]:
        return partial(self._load, example, target, dict(attributes))

    def _load(self, example: MaskedPhoto, target: MaskedPhoto, attributes: Attributes) -> Sample:
        image, truth = self._read(target)
        return Sample(self._read_example(example), image, truth, attributes=attributes)
