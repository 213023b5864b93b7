"""The datasets that can be downloaded. Nothing else in segbench touches the network."""

from dataclasses import dataclass
from pathlib import Path

from segbench.errors import InputError


@dataclass(frozen=True)
class Source:
    """A folder on the web, and the sha256 of each file to take from it."""

    url: str
    files: dict[str, str]


SOURCES = {
    "usps": Source(
        "https://hastie.su.domains/ElemStatLearn/datasets/",
        {
            "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
            "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
        },
    )
}


def download(source: Source, folder: Path) -> None:
    """Get the files that are not in ``folder`` yet. A file appears only once its checksum is right."""
    import pooch

    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        for name, digest in source.files.items():
            url = f"{source.url.rstrip('/')}/{name}"
            try:
                pooch.retrieve(url, f"sha256:{digest}", fname=name, path=folder)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cannot fetch {url}: {error}\n"
                    f"You can put {' and '.join(source.files)} in {folder} by hand."
                ) from error
    finally:
        logger.setLevel(level)
