"""How the asv benchmarks are timed."""

import resource
import time


def cpu_time() -> float:
    """CPU seconds of this process and of its finished children. Unlike wall time, it barely feels load."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Timed:
    """Settings for all ``time_`` benchmarks: few samples in each of several rounds, which asv interleaves."""

    timer = staticmethod(cpu_time)
    rounds = 3
    repeat = (3, 5, 0.5)  # with under eight samples in all, asv finds no change significant
    sample_time = 0.05
    warmup_time = 0.02
    timeout = 600
