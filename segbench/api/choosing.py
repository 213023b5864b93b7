"""What `table` and `show` share: finding datasets and methods among results, and the names to show."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from segbench.datasets.registry import builtin_datasets
from segbench.errors import InputError, unknown
from segbench.spec import bind, format_value, label, split_spec
from segbench.store.results import Results

Names = Mapping[str, str] | Iterable[str]


def as_list(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given or ())))


def find_dataset(results: Results, spec: str) -> str:
    """A dataset's name in the results. Its settings may come in any order, and a folder by its path."""
    name, settings = split_spec(spec)
    if spec not in results.datasets and name in builtin_datasets():  # its defaults are not part of its name
        name, settings = split_spec(label(name, bind(name, builtin_datasets()[name].parameters, settings)))
    place = str(Path(name).expanduser().resolve())
    alike = [key for key in results.datasets if split_spec(key) == (name, settings)]
    alike += [k for k, r in results.datasets.items() if r.origin == place and split_spec(k)[1] == settings]
    if not alike:
        raise unknown("dataset", spec, results.datasets)
    return alike[0]


def find_method(results: Results, spec: str) -> str:
    """A method's name in the results. Its settings may come in any order, and include defaults."""
    if any(method == spec for _, method in results.methods):
        return spec
    name, settings = split_spec(spec)
    for (_, method), record in results.methods.items():
        base, changed = split_spec(method)
        values = {key: format_value(value) for key, value in record.parameters.items()} | changed
        if base == name and changed.keys() <= settings.keys() and settings.items() <= values.items():
            return method
    raise unknown("method", spec, dict.fromkeys(method for _, method in results.methods))


def display_names(given: Names | None, known: Collection[str]) -> dict[str, str]:
    """The names to show, from a mapping or from ``OLD=NEW``, where either side may hold ``=``."""
    if isinstance(given, Mapping):
        names = {str(old): str(new) for old, new in given.items()}
    else:
        names = {}
        for text in as_list(given):
            if "=" not in text:
                raise InputError(f"{text}: a name is given as OLD=NEW.")
            starts = [name for name in known if text.startswith(f"{name}=")]
            old = max(starts, key=len, default=text.rpartition("=")[0])
            names[old] = text[len(old) + 1 :]
    for old, new in names.items():
        if old not in known:
            raise unknown("name", old, known)
        if not new.strip():
            raise InputError(f"the new name of {old} is empty.")
    return names


def refuse_namesakes(originals: Iterable[str], names: Mapping[str, str]) -> None:
    """No two of one kind may be shown under one name."""
    seen: dict[str, str] = {}
    for name in originals:
        if (other := seen.setdefault(names.get(name, name), name)) != name:
            raise InputError(f"{other} and {name} would both be called {names.get(name, name)}.")
