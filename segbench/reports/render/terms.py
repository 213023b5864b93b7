"""What the pages' terms mean. A page lists those that it uses."""

from segbench.reports.statistics import ALPHA
from segbench.tasks.base import Metric, Task

_TERMS = {
    "rank": "The place by score. A method with failed cases ranks below all that completed.",
    "95% interval": (
        "A bootstrap interval of the score: how far it could move on other cases of the same kind. Cases "
        "are resampled by group, where they come in groups."
    ),
    "ties": (
        f"Paired permutation tests at the {ALPHA:.0%} level, corrected for all pairs, do not tell apart "
        "methods that share a letter. a-d stands for a, b, c and d."
    ),
    "95% range": "The places that a method takes in the middle 95% of the bootstrap's resamples.",
    "SD over seeds": "The standard deviation of the score over the random seeds that it is the mean of.",
    "time": "The mean wall time of a completed case, without preparation.",
    "prepare": "The time spent once on a template, reference or training set, shared out over its cases.",
    "failed": "Cases on which a method raised, crashed, hung or returned nonsense. Each scores as a miss.",
    "†": "Has failed cases. They score as misses, and it ranks below all that completed.",
    "‡": "Not ranked: it is outdated, or ran on other cases or by another protocol than the rest.",
    "outdated": "Its code, or a file that it read, changed after it ran. It is not ranked.",
    "version": "The method's code and settings, numbered as they came. The same number is the same method.",
    "group": "Cases that are not independent, such as those of one template, clip or class.",
    "family": "A kind of case, such as articulated or elastic, that is also ranked on its own.",
    "automatic": "The method chooses this setting from its input.",
    "no match": "The method found nothing, and returned an empty mask.",
    # Datasets
    "generated": "segbench makes these pictures itself, so their truth is exact.",
    "real": "Pictures that segbench reads from a public dataset, and did not make.",
    "own data": "Data that whoever ran this supplied.",
    "subset": "Only part of the benchmark's files were at hand, so this is not the benchmark's score.",
    "partial": "The methods ran on only some of the dataset's cases.",
    "tuned on": "Dev scores: the built-in methods were tuned on some or all of these cases.",
    # Methods
    "paper": "A method as its paper describes it.",
    "reimplementation": "Our reading of others' method. Its page lists where it departs from theirs.",
    "library": "A library's code, behind an adapter.",
    "ours": "A method designed for segbench.",
    "user": "A method that whoever ran this added.",
    "published": "A score from the literature. It was not measured here, and is not ranked.",
    # Failures
    "error": "The method raised an exception.",
    "crash": "The method's process died.",
    "timeout": "The method ran past the time limit.",
    "invalid": "The method returned something of the wrong type or shape.",
    "missing": "There is no saved prediction for the case.",
    "skipped": "The case was not tried, since the method had kept failing.",
}

#: Of the built-in datasets' cases.
_ATTRIBUTES = {
    "tilt": "How slanted the view is: the ratio of the affine map's singular values.",
    "scale": "The root of the affine map's determinant.",
    "a11": "With a12, tx, a21, a22 and ty, the affine map from the template to the picture.",
    "bend": "A smooth displacement on top of the affine map, in template pixels r.m.s.",
    "hidden": "The share of the object that something covers.",
    "blur": "The sigma of the Gaussian blur, in pixels.",
    "noise": "The sigma of the Gaussian noise, in levels of 255.",
    "family": _TERMS["family"],
    "level": "How large the deformation is, from 1 for the mildest.",
    "frame": "The frame's number in its clip.",
    "gap": "How many frames after the reference the target comes.",
    "view": "The picture's number in its scene. The change from the first grows with it.",
}


class Glossary(dict[str, str]):
    """The terms of one page, collected as it is filled."""

    def explain(self, term: str) -> str:
        """A term's meaning, or nothing if it is none of ours."""
        return self.setdefault(term, _TERMS[term]) if term in _TERMS else ""

    def explain_attribute(self, name: str) -> str:
        return self.setdefault(name, _ATTRIBUTES[name]) if name in _ATTRIBUTES else ""

    def explain_metric(self, task: Task, metric: Metric) -> str:
        meaning = task.definitions.get(metric.name, "")
        if metric.own:
            meaning = metric.summary or "A metric that whoever ran this added."
        direction = "Higher (↑)" if metric.higher_is_better else "Lower (↓)"
        self[metric.title] = f"{meaning} {direction} is better.".strip()
        return self[metric.title]
