"""The progress display. It writes to standard error, and only when asked to."""

import sys
import threading
import time

from tqdm import tqdm

_DOING = {"load": "loading", "prepare": "preparing", "pause": "compiling or importing for"}


class Progress:
    """A bar over all outcomes, with what each slot is doing. Off a terminal, a line every 15 s."""

    def __init__(self, total: int | None, shown: bool) -> None:
        self.computed = self.reused = self.failed = 0
        self._doing: dict[int, str] = {}
        self._lock = threading.Lock()
        self._live = shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar = tqdm(total=total, unit="case", disable=not self._live, leave=False, dynamic_ncols=True)
        self._total, self._started = total, time.monotonic()
        self._closed = threading.Event()
        if shown:
            threading.Thread(target=self._refresh, daemon=True).start()

    def doing(self, slot: int, dataset: str, method: str, event: str) -> None:
        self._doing[slot] = f"{_DOING.get(event, 'running')} {method} on {dataset}"

    def advance(self, *, computed: int, reused: int, failed: int) -> None:
        with self._lock:
            self.computed += computed
            self.reused += reused
            self.failed += failed

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._bar.close()

    def _refresh(self) -> None:
        while not self._closed.wait(0.2 if self._live else 15):
            with self._lock:
                done = self.computed + self.reused
                doing = list(dict.fromkeys(self._doing.copy().values()))[:2]
                status = "; ".join([f"{self.failed} failed"] * bool(self.failed) + doing)
                if not self._live:
                    elapsed = time.monotonic() - self._started
                    print(f"{done}/{self._total or '?'} after {elapsed:.0f} s; {status}", file=sys.stderr)
                elif not self._closed.is_set():
                    self._bar.n = done
                    self._bar.set_postfix_str(status)
