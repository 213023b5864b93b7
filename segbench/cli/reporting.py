"""The commands that turn results into reports."""


def report() -> None:
    """."""


def compare() -> None:
    """."""


def paper() -> None:
    """."""
