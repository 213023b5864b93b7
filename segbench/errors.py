"""The errors that segbench raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A wrong call or bad input. The command line prints the message, without a traceback, and exits 2."""


class ParameterError(InputError):
    """A parameter's value is out of its range. The message begins with the parameter's name."""

    def __init__(self, name: str, complaint: str) -> None:
        super().__init__(name, complaint)
        self.name, self.complaint = name, complaint

    def __str__(self) -> str:
        return f"{self.name} {self.complaint}"


class ModelError(InputError):
    """A pretrained model cannot be had. That is no fault of a case, so it ends the run."""


class AmbiguousError(InputError):
    """Files can be read in more than one way. ``advice`` has ``{set}`` before each option that settles it."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause, advice)
        self.cause, self.advice = cause, advice

    def __str__(self) -> str:
        return f"{self.cause} {self.advice.replace('{set}', '')}"

    def for_command(self) -> InputError:
        """The error, with the options as a command takes them."""
        return InputError(f"{self.cause} {self.advice.replace('{set}', '--')}")

    def without_options(self, demand: str = "It must show one white object on black.") -> InputError:
        """The error, for where there are no options to give."""
        return InputError(f"{self.cause} {demand}")


class InvalidPredictionError(ValueError):
    """A method returned something that its task does not accept."""


class MethodError(RuntimeError):
    """A method failed where its prediction was to be returned."""


def unknown(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among ``choices``, with the nearest ones first."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name).lower(), names, n=3)
    hint = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    valid = f"Choose from: {', '.join(names)}." if names else "There are none."
    return InputError(f"unknown {what} {str(name)!r}.{hint} {valid}")
