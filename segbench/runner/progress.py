"""The progress display. It writes to standard error, and only when asked to."""

import sys
import textwrap
import threading
import time

from tqdm import tqdm

from segbench.store.records import Outcome

_DOING = {
    "load": "loading",
    "prepare": "preparing",
    "pause": "compiling or loading for",
    "wait": "waiting for a worker to run",
}
_OUTPUT_LINES = 10


class Progress:
    """A bar over all outcomes, with what each slot is doing. Off a terminal, a line every 15 s."""

    def __init__(self, shown: bool) -> None:
        self._shown, self._done, self._failed = shown, 0, 0
        self._said: set[str] = set()
        self._doing: dict[int, str] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._live = shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar = tqdm(unit="case", disable=not self._live, leave=False, dynamic_ncols=True)

    def start(self, total: int | None) -> None:
        self._bar.total, self._started = total, time.monotonic()
        if self._shown:
            threading.Thread(target=self._refresh, daemon=True).start()

    def say_once(self, text: str) -> None:
        with self._lock:
            if self._shown and text not in self._said:
                self._said.add(text)
                tqdm.write(text, file=sys.stderr)

    def failed_first(self, where: str, outcome: Outcome) -> None:
        printed = "\n".join(outcome.output.splitlines()[-_OUTPUT_LINES:])
        self.say_once(
            f"{where}: {outcome.status}: {outcome.reason}\n{textwrap.indent(printed, '  | ')}".rstrip()
        )

    def doing(self, slot: int, dataset: str, method: str, event: str) -> None:
        self._doing[slot] = f"{_DOING.get(event, 'running')} {method} on {dataset}"
        if event == "wait":
            self.say_once("The cluster has no workers: waiting for a worker.")
        if event == "fallback":
            self.say_once(f"{method} ran out of GPU memory. Cases that do not fit are tried on the CPU.")

    def advance(self, *, computed: int, reused: int, failed: int) -> None:
        with self._lock:
            self._done += computed + reused
            self._failed += failed

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._bar.close()

    def _refresh(self) -> None:
        while not self._closed.wait(0.2 if self._live else 15):
            with self._lock:
                doing = list(dict.fromkeys(self._doing.copy().values()))[:2]
                status = "; ".join([f"{self._failed} failed", *doing] if self._failed else doing)
                if not self._live:
                    elapsed = time.monotonic() - self._started
                    print(
                        f"{self._done}/{self._bar.total or '?'} after {elapsed:.0f} s; {status}",
                        file=sys.stderr,
                    )
                elif not self._closed.is_set():
                    self._bar.n = self._done
                    self._bar.set_postfix_str(status)
