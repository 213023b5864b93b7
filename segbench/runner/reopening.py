"""The cases behind stored results. The store has no inputs, so their dataset is opened again and checked."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segbench.datasets.base import Dataset
from segbench.datasets.registry import builtin_datasets, open_dataset, plug_in_datasets
from segbench.errors import InputError
from segbench.runner.feed import Key, case_digests, support_digest
from segbench.spec import label, split_spec
from segbench.store.database import reading
from segbench.store.names import whereabouts
from segbench.tasks.base import Sample

_ADVICE = "Say where it is with --data (in Python, data=)."


def reopen(folder: Path, name: str, data: Any = None) -> Dataset:
    """The dataset that a result folder calls ``name``: ``data`` if given, else what the folder recalls.

    A path is opened with the settings of the run. Code runs only if the caller names it.
    """
    with reading(folder) as store:
        given, origin = whereabouts(store, name)
    base, settings = split_spec(given)
    if data is not None:
        bare = not isinstance(data, Dataset) and not (isinstance(data, str) and split_spec(data)[1])
        if (
            bare
            and isinstance(data, str | Path)
            and base in builtin_datasets()
            and Path(data).is_dir()
            and not origin
        ):
            return open_dataset(base, **settings | {"path": str(data)})
        return open_dataset(data, **settings if bare else {})
    if origin.lower().endswith(".py"):
        raise InputError(
            f"{name} is made by code, which is not run unless you name it. Give --data {origin}, or in "
            "Python the dataset's function as data=."
        )
    if origin and not Path(origin).exists():
        raise InputError(f"the data of {name} is no longer at {origin}. {_ADVICE}")
    # A loader may name its files for what they turn out to be, as in usps-blurred.
    known = [n for n in (base, base.rpartition("-")[0]) if n in builtin_datasets() or n in plug_in_datasets()]
    if not origin and not known:
        raise InputError(f"{folder} does not know where {name} came from. {_ADVICE}")
    try:
        return open_dataset(Path(origin), **settings) if origin else open_dataset(label(known[0], settings))
    except InputError as error:
        raise InputError(f"{name} cannot be opened again: {error} {_ADVICE}") from None


def checked_samples(dataset: Dataset, digests: Mapping[Key, tuple[str, str]]) -> dict[Key, Sample]:
    """These cases, whose inputs and truth must be those that the ``digests`` were taken of."""
    samples: dict[Key, Sample] = {}
    advice = "Run the methods on it again, or give the data of that run with --data."
    held: tuple[Any, str] = ((), "")
    for case in dataset.cases:
        if (key := (case.group, case.name)) not in digests:
            continue
        sample = samples[key] = case.load()
        if list(map(id, sample.support)) != list(map(id, held[0])):
            held = sample.support, support_digest(sample)
        pairs = zip(("inputs", "truth"), case_digests(sample, held[1]), digests[key], strict=True)
        if changed := [part for part, now, then in pairs if now != then]:
            raise InputError(
                f"{dataset.name} has changed since the run, in the {' and '.join(changed)} of "
                f"{case_name(key)}. {advice}"
            )
        if len(samples) == len(digests):
            return samples
    missing = next(key for key in digests if key not in samples)
    raise InputError(f"{dataset.name} no longer has the case {case_name(missing)}. {advice}")


def case_name(key: Key) -> str:
    return "/".join(filter(None, key))
