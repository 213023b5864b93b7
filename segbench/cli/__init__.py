"""The command line: it parses, calls the Python API, and prints."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from segbench.errors import InputError


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit 0 if all is well, 1 if cases failed, 2 on a wrong call or bad input, and 130 if interrupted."""
    from segbench.cli.commands import app

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        app(arguments, prog_name="segbench")
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        _refuse(f"{place}{error.strerror or error}.")
    sys.exit(0)


def _refuse(message: str) -> NoReturn:
    print(f"segbench: {message}", file=sys.stderr)
    sys.exit(2)
