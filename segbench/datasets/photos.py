"""Real photographs from the wheels of our dependencies, so that generated datasets work offline."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from segbench.errors import InputError, unknown

_FOLDERS = {"skimage": "data", "sklearn": "datasets/images", "matplotlib": "mpl-data/sample_data"}
_CC_BY = "CC BY 2.0, creativecommons.org/licenses/by/2.0"
_UNRESTRICTED = "no known copyright restrictions"
#: The colours between which a grey photograph's tint lies.
_TINTS = np.array([(1.0, 0.82, 0.62), (0.72, 0.95, 0.58)])


@dataclass(frozen=True)
class Photo:
    """Where a photograph is, which split may use it, and whose it is."""

    split: str
    package: str
    file: str
    credit: str
    terms: str
    colour: bool = True


PHOTOS = {
    "astronaut": Photo("test", "skimage", "astronaut.png", "NASA", "public domain"),
    "china": Photo(
        "test", "sklearn", "china.jpg", "danielbuechele, flickr.com/photos/danielbuechele", _CC_BY
    ),
    "coffee": Photo("test", "skimage", "coffee.png", "Rachel Michetti", "CC0"),
    "cat": Photo("test", "skimage", "chelsea.png", "Stefan van der Walt", "CC0"),
    "rocket": Photo("test", "skimage", "rocket.jpg", "SpaceX", "public domain"),
    "galaxies": Photo("test", "skimage", "hubble_deep_field.jpg", "NASA", "public domain"),
    "retina": Photo("test", "skimage", "retina.jpg", "Mikael Häggström", "CC0"),
    "grass": Photo("test", "skimage", "grass.png", "linolafett on DeviantArt", "CC0", colour=False),
    "brick": Photo("test", "skimage", "brick.png", "CC0Textures", "CC0", colour=False),
    "camera": Photo("test", "skimage", "camera.png", "Lav Varshney", "CC0", colour=False),
    "motorcycle": Photo(
        "dev", "skimage", "motorcycle_left.png", "Middlebury 2014, Scharstein et al.", "no terms stated"
    ),
    "flower": Photo("dev", "sklearn", "flower.jpg", "vultilion, flickr.com/photos/vultilion", _CC_BY),
    "hopper": Photo("dev", "matplotlib", "grace_hopper.jpg", "US Navy", "public domain"),
    "tissue": Photo(
        "dev", "skimage", "ihc.png", "Center for Microscopy and Molecular Imaging", _UNRESTRICTED
    ),
    "gravel": Photo("dev", "skimage", "gravel.png", "CC0Textures", "CC0", colour=False),
    "coins": Photo("dev", "skimage", "coins.png", "Brooklyn Museum", _UNRESTRICTED, colour=False),
}


def photo_names(split: str, *, colour_only: bool = False) -> tuple[str, ...]:
    """The photographs of ``dev`` or ``test``, which have none in common. Those in colour come first."""
    if split not in ("dev", "test"):
        raise unknown("split", split, ("dev", "test"))
    return tuple(
        name for name, entry in PHOTOS.items() if entry.split == split and (entry.colour or not colour_only)
    )


def photo_credits() -> list[str]:
    """Each photograph's name, owner and terms, to go with any published picture that may show it."""
    return [f"{name}: {entry.credit} ({entry.terms})" for name, entry in PHOTOS.items()]


def tint(rng: np.random.Generator) -> np.ndarray:
    """Random gains of red, green and blue for a grey photograph."""
    return _TINTS[0] + rng.random() * (_TINTS[1] - _TINTS[0])


@cache
def photo(name: str) -> np.ndarray:
    """A photograph as a read-only uint8 RGB array, at least 300 px on either side."""
    if name not in PHOTOS:
        raise unknown("photograph", name, PHOTOS)
    entry = PHOTOS[name]
    package = find_spec(entry.package)  # finds the folder without the cost of importing the package
    if package is None or package.origin is None:
        raise InputError(f"the photograph {name!r} comes with {entry.package}, which is not installed.")
    with Image.open(Path(package.origin).parent / _FOLDERS[entry.package] / entry.file) as picture:
        return np.asarray(picture.convert("RGB"))
