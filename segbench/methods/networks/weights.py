"""Where a method's ``model`` parameter leads: to a folder, or to one commit of a model on Hugging Face."""

from pathlib import Path

from segbench.errors import ModelError
from segbench.provenance.digests import signature

#: The commit that each of these names stands for.
REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/sam-vit-base": "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
}


def local_path(model: str) -> Path | None:
    """The file or folder that ``model`` names, if it does. A pinned name is never a path."""
    path = Path(model).expanduser()
    return path.absolute() if model and model not in REVISIONS and path.exists() else None


def stamp(model: str) -> tuple[object, ...]:
    """What changes with the files that ``model`` names, so that a process does not keep their old weights."""
    path = local_path(model)
    files = [] if path is None else sorted(path.iterdir()) if path.is_dir() else [path]
    return tuple((file, signature(file)) for file in files)


def commit_of(model: str) -> str:
    """The commit of ``NAME`` or ``NAME@REVISION``. A pinned name needs no look-up."""
    return REVISIONS.get(model) or _fetched(model, "config.json").parent.name


def folder_of(model: str) -> Path:
    """The folder with a model's configuration and weights, which are downloaded if need be."""
    if path := local_path(model):
        if not (path / "config.json").is_file():
            raise ModelError(f"{model} has no config.json. Name a folder that save_pretrained wrote.")
        return path
    return _fetched(
        f"{model.partition('@')[0]}@{commit_of(model)}", "config.json", "model.safetensors"
    ).parent


def _fetched(model: str, *files: str) -> Path:
    """The last of these files. One of a commit that is in the client's cache costs no request."""
    from huggingface_hub import hf_hub_download

    name, _, revision = model.partition("@")
    try:
        return Path([hf_hub_download(name, file, revision=revision or None) for file in files][-1])
    except Exception as error:  # the client's own, its HTTP library's, or the disk's
        raise ModelError(
            f"{name} is no folder here, and cannot be downloaded from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, or copy its config.json and model.safetensors into a folder "
            "and give that in the name's place, as in model=FOLDER."
        ) from error
