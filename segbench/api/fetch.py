"""``segbench.fetch``."""

from dataclasses import replace
from pathlib import Path

from segbench.datasets.base import cache_folder
from segbench.datasets.downloads import SOURCES, download
from segbench.datasets.registry import builtin_datasets
from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike


def fetch(name: str, folder: PathLike | None = None, *, url: str | None = None) -> Path:
    """Download a dataset, check its sha256, and return its folder. Files that are already right are kept.

    Parameters
    ----------
    folder : by default the user's cache, where the dataset is then found by its name.
    url : a mirror: the address of a folder with the same files.
    """
    if name in builtin_datasets() and name not in SOURCES:
        if "path" not in builtin_datasets()[name].parameters:
            raise InputError(f"{name} needs no download.")
        raise InputError(
            f"{name} cannot be fetched. Download it from its authors (datasets/{name}.md has the address), "
            f"then give {name}:path=DIR or put it under $SEGBENCH_DATA."
        )
    if name not in SOURCES:
        raise unknown("dataset to fetch", name, SOURCES)
    place = cache_folder(name) if folder is None else Path(folder).expanduser()
    download(SOURCES[name] if url is None else replace(SOURCES[name], url=url), place)
    return place
