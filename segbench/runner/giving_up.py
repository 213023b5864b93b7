"""When to stop running a method that only fails."""

import threading
from collections.abc import Callable, Sequence

from segbench.runner.contenders import COSTLY_SECONDS
from segbench.runner.feed import Batch, Feed
from segbench.store.records import Outcome

#: After so many failures and no success, a method is tried on further cases from all over the dataset: on
#: fewer where a failure is costly. If it fails on those too, it is given up.
FIRST_FAILURES, COSTLY_TRIALS, CHEAP_TRIALS = 3, 5, 12
SKIPPED = Outcome(
    "skipped", reason="not tried, since every case that was tried failed (--no-give-up tries them all)"
)


class Patience:
    """One method's failures on one dataset, which several threads report."""

    def __init__(self) -> None:
        self.failures, self.succeeded = 0, False
        self._costly = self._failed_trial = False
        self._trial = threading.Lock()

    @property
    def exhausted(self) -> bool:
        return self._failed_trial and not self.succeeded

    def note(self, failures: Sequence[Outcome], cases: int) -> None:
        """Count the failures among so many cases. The caller holds its pairing's lock."""
        self.failures += len(failures)
        self.succeeded |= len(failures) < cases
        self._costly |= any(
            o.status in ("crash", "timeout") or (o.seconds or 0) > COSTLY_SECONDS for o in failures
        )

    def try_elsewhere(self, feed: Feed, take: Callable[[Batch], None]) -> None:
        """If it has only failed so far, have it ``take`` cases from all over the dataset, once."""
        if self.succeeded or self.failures < FIRST_FAILURES:
            return
        with self._trial:
            if self._failed_trial or self.succeeded:
                return
            trials = COSTLY_TRIALS if self._costly else CHEAP_TRIALS
            for batch in feed.spread_batches(-(-trials // (feed.task.batch or 1))):
                take(batch)
                if self.succeeded:
                    return
            self._failed_trial = True
