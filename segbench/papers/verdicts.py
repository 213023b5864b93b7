"""A paper's claim, the rules that decide its verdict, and the cause where it fails."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any

from segbench.papers.measures import Difference
from segbench.reports.statistics import ALPHA, FEW_UNITS, Estimate, units_needed


class Verdict(StrEnum):
    """`MEANINGS` says what each stands for. The class methods decide."""

    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARABLE = "not comparable"

    @classmethod
    def of(cls, holds: Any) -> "Verdict":
        """The verdict on an exact condition; None means that it cannot be compared."""
        return cls.NOT_COMPARABLE if holds is None else cls.REPRODUCED if holds else cls.NOT_REPRODUCED

    @classmethod
    def of_value(cls, found: Estimate, paper: float, *, tolerance: float, rounding: float = 0) -> "Verdict":
        """On a figure that the paper prints. A miss is inconclusive while our interval holds that figure.

        The figure stands for any that is within ``rounding`` of it.
        """
        if abs(found.mean - paper) <= tolerance:
            return cls.REPRODUCED
        outside = paper + rounding < found.low or paper - rounding > found.high
        return cls.NOT_REPRODUCED if outside else cls.INCONCLUSIVE

    @classmethod
    def of_bound(
        cls, found: Estimate | float, bound: float, *, above: bool = True, margin: float = 0
    ) -> "Verdict":
        """On a result that must lie ``above`` a bound of ours, or below it.

        It is inconclusive where the bound lies in its interval, or within ``margin`` of the result itself.
        Give a plain number, which has no interval, a margin. A `Difference` needs `FEW_UNITS` to decide.
        """
        if isinstance(found, Difference) and found.units < FEW_UNITS:
            return cls.INCONCLUSIVE
        value = found if isinstance(found, Estimate) else Estimate(found, found, found)
        if value.low > bound and value.mean - margin > bound:
            return cls.of(above)
        if value.high < bound and value.mean + margin < bound:
            return cls.of(not above)
        return cls.INCONCLUSIVE

    @classmethod
    def of_lead(cls, lead: Difference, *, least: float = 0) -> "Verdict":
        """On a claim that something is better. ``least`` is the smallest lead that would matter.

        Reproduced: the lead is significant, and at least that. Not reproduced: it is significantly
        negative, or it is not significant and its interval ends below ``least``. All else is inconclusive,
        such as a lead that is real but too small to matter, or one over too few units for any test.
        """
        if lead.units < units_needed(lead.tests):
            return cls.INCONCLUSIVE
        if lead.p < ALPHA and lead.mean > 0:
            return cls.REPRODUCED if lead.mean >= least else cls.INCONCLUSIVE
        return cls.NOT_REPRODUCED if lead.p < ALPHA or lead.high < least else cls.INCONCLUSIVE

    @classmethod
    def of_all(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """On a claim of several parts, all of which must hold."""
        found = set(verdicts)
        order = cls.NOT_REPRODUCED, cls.INCONCLUSIVE, cls.NOT_COMPARABLE, cls.REPRODUCED
        return next((verdict for verdict in order if verdict in found), cls.NOT_COMPARABLE)


MEANINGS = {
    Verdict.REPRODUCED: "Our measurement shows what the paper says.",
    Verdict.NOT_REPRODUCED: "Our measurement shows otherwise. The cause is given, as far as one is known.",
    Verdict.INCONCLUSIVE: (
        "The data could not have shown the effect, the paper's value lies inside our interval, or the result "
        "is too near a bound of our own."
    ),
    Verdict.NOT_COMPARABLE: "The claim is about data or hardware that we do not have.",
}


class Blame(StrEnum):
    """The kinds of cause."""

    DATA = "other data"
    IMPLEMENTATION = "our implementation"
    SETTING = "a setting that the paper does not give"
    PAPER = "an error in the paper"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Cause:
    """Why a claim fails: the kind, what an ``experiment`` showed of it, and that experiment's exhibit."""

    blame: Blame = Blame.UNKNOWN
    experiment: str = ""
    exhibit: str = ""


@dataclass(frozen=True)
class Claim:
    """What a paper says, ``where`` it does, and the verdict computed from the scores.

    Attributes
    ----------
    found : what we found, with the numbers and bounds that decide the verdict.
    paper : what the paper found, with its numbers where it gives any.
    exhibit : the name of the one that it stands beside; none where nothing could be measured.
    cause : shown where it is not reproduced, and where it is inconclusive if it has an experiment.
    """

    statement: str
    where: str
    verdict: Verdict
    found: str
    _: KW_ONLY
    paper: str = ""
    exhibit: str = ""
    cause: Cause = Cause()

    @property
    def shows_cause(self) -> bool:
        doubted = self.verdict == Verdict.INCONCLUSIVE and bool(self.cause.experiment)
        return doubted or self.verdict == Verdict.NOT_REPRODUCED
