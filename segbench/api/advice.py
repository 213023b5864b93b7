"""Telling the user of `segment` or `match` that the extra ``deep`` has a better method for their pictures."""

import logging
from functools import cache

from segbench.methods.registry import builtin_methods
from segbench.store.codec import decode_extras
from segbench.store.records import Outcome
from segbench.workers.messages import Recipe

#: For each default method: the extra and its values that show it out of its depth, the words for that, and
#: the better method.
_BETTER = {
    "affine-vote": (
        "outcome",
        {"reshaped", "by appearance", "no match"},
        "Where the object has changed shape, or is another of its kind",
        "locate-zoom",
    ),
    "arap": ("model", {"edges"}, "Between different objects", "dino-arap"),
}


def advise(recipe: Recipe, outcome: Outcome) -> None:
    """Log the better method, if there is one for this outcome. Each is named once in a process."""
    if recipe.source.kind == "builtin" and recipe.info.name in _BETTER and outcome.extras:
        extra, values, where, better = _BETTER[recipe.info.name]
        if decode_extras(outcome.extras, arrays=False).get(extra) in values:
            hint = builtin_methods()[recipe.info.task, better].install_hint()
            _log_once(
                f"{where}, the method {better} usually does better."
                + (f" It needs the extra deep: {hint}." if hint else "")
            )


@cache
def _log_once(text: str) -> None:
    logging.getLogger("segbench").warning(text)
