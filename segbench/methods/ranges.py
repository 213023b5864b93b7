"""Checking a method's numeric parameters."""

from segbench.errors import InputError


def check_ranges(method: str, **parameters: tuple[float, float, float]) -> None:
    """Refuse any ``name=(value, low, high)`` whose value is not from low to high."""
    for name, (value, low, high) in parameters.items():
        if not low <= value <= high:
            raise InputError(f"{method}: {name} must be from {low:g} to {high:g}, not {value}.")
