"""The command: argument parsing only. Commands import the library when they run."""

import os
import sys

from suite.cli import examples, fitting
from suite.cli.app import app, say
from suite.errors import InputError

__all__ = ["examples", "fitting", "main"]


def main() -> None:
    try:
        app(prog_name="suite")
    except InputError as error:
        _stop(str(error), 2)
    except MemoryError:
        _stop("out of memory. Use fewer rows, terms or replicates.", 2)
    except OSError as error:
        # Python flushes standard output once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _stop(f"{error.filename or 'the output'}: {error.strerror or error}.", 2)


def _stop(message: str, status: int) -> None:
    say(f"Error: {message}")
    sys.exit(status)
