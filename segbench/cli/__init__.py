"""The command line: it parses, calls the Python API, and prints.

The API loads on use, so help and listing import no numerical library.
"""

import os
import signal
import sys
from collections.abc import Sequence

from segbench.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit 0 if all is well, 1 if cases failed, 2 on a wrong call or bad input, and 130 if interrupted."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # shells start background jobs deaf to it
    try:
        from segbench.cli.app import app

        app(arguments, prog_name="segbench")
    except InputError as error:
        _leave(2, str(error))
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        _leave(2, f"{place}{error.strerror or error}.")
    except (KeyboardInterrupt, SystemExit) as stop:
        if getattr(stop, "code", 130) == 130:
            _leave(130, "interrupted. The same command continues a run.")
        raise


def _leave(status: int, message: str) -> None:
    print(f"segbench: {message}", file=sys.stderr)
    sys.exit(status)
