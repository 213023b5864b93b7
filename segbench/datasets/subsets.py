"""Words for `Benchmark.subset` and `Benchmark.tuned_on`."""


def shortfall(**counts: tuple[int, int]) -> str:
    """Those counts that differ from the whole benchmark's, given as ``noun=(found, whole)``.

    ``shortfall(clips=(5, 20))`` is "5 of 20 clips". The text is empty for the whole benchmark.
    """
    return ", ".join(
        f"{found:,} of {whole:,} {noun}" if found < whole else f"{found:,} {noun}, not {whole:,}"
        for noun, (found, whole) in counts.items()
        if found != whole
    )


def portion(count: int, total: int, noun: str) -> str:
    """A part of the cases at hand: "all 5 clips" or "2 of the 30 clips". Empty if there is none."""
    if count == total > 1:
        return f"all {count} {noun}"
    return f"{count} of the {total} {noun}" if count else ""
