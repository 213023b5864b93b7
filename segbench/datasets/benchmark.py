"""How a benchmark's papers report it, and how far the files at hand are that benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from segbench.errors import InputError, unknown
from segbench.tasks import get_task

#: ``case``: the mean over cases. ``group``: the mean of the groups' means. ``pooled``: cases weigh by their
#: metric's `weight`. ``pooled-by-group``: pooled within each group, then the mean over groups.
Average = Literal["case", "group", "pooled", "pooled-by-group"]
#: What a folder's ``dataset.toml`` may declare of a `Benchmark`. ``rank_by`` moves a metric to the front.
KEYS = ("rank_by", "metrics", "average", "unweighted", "subset", "tuned_on")
#: Why scores are not a benchmark's: the mark's column in CSV files, its tag, and its sentence.
MARKS = {
    "subset": ("subset", "A subset of the benchmark: {}."),
    "partial": ("partial", "Partial results: {}."),
    "tuned_on": ("tuned on", "The built-in methods were tuned on {}."),
}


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

    def __post_init__(self) -> None:
        if self.average not in get_args(Average):
            raise unknown("average", self.average, get_args(Average))

    def declaration(self) -> dict[str, Any]:
        """What `declared_benchmark` needs to make it again, but for the published scores."""
        return {key: value for key in KEYS if (value := getattr(self, key, "")) and value != "case"}

    def marks(self, cases: int, size: int | None) -> dict[str, str]:
        """Those of `MARKS` that scores on so many of a dataset's ``size`` cases bear, each with its text."""
        of = "of an unknown number of" if size is None else f"of {size}"
        partial = f"{cases} {of} cases" if size is None or cases < size else ""
        texts = {"subset": self.subset, "partial": partial, "tuned_on": self.tuned_on}
        return {mark: text for mark, text in texts.items() if text}

    unweighted: tuple[str, ...] = ()


def declared_benchmark(task: str, table: Mapping[str, Any]) -> Benchmark:
    """The benchmark that a table with some of `KEYS` describes."""
    metrics = get_task(task).metrics
    names = [metric.name for metric in metrics]
    lists = {}
    for key in ("rank_by", "metrics", "unweighted"):
        given = table.get(key, [])
        lists[key] = [str(name).lower() for name in (given if isinstance(given, list) else [given])]
        for name in lists[key]:
            if name not in names:
                raise unknown(f"metric for {key}", name, names)
    if len(lists["rank_by"]) > 1:
        raise InputError("rank_by takes one metric.")
    usual = [metric.name for metric in metrics if not metric.special] if lists["rank_by"] else []
    texts: dict[str, Any] = {key: table[key] for key in ("average", "subset", "tuned_on") if key in table}
    for key, text in texts.items():
        if not isinstance(text, str):
            raise InputError(f"{key} must be text in quotes, not {text!r}.")
    shown = tuple(dict.fromkeys(lists["rank_by"] + (lists["metrics"] or usual)))
    return Benchmark(shown, unweighted=tuple(lists["unweighted"]), **texts)


def marked(name: str, marks: Mapping[str, str]) -> str:
    """A dataset's name with the tags of its marks."""
    return f"{name} ({', '.join(MARKS[mark][0] for mark in marks)})" if marks else name


def mark_sentences(marks: Mapping[str, str]) -> list[str]:
    return [MARKS[mark][1].format(text.rstrip(".")) for mark, text in marks.items()]
