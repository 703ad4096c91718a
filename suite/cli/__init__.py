"""The command: argument parsing only. Commands import the library when they run."""

import importlib
import os
import pkgutil
import sys
from typing import TYPE_CHECKING

from suite.cli.interruption import Interrupted, interruptible
from suite.errors import InputError, say

if TYPE_CHECKING:
    from typer import Typer

__all__ = ["application", "main"]

# The order of the help: that of an analysis. Commands not named here follow.
_ORDER = (
    *("example", "compare", "fit", "derive", "predict", "means", "effects"),
    *("lrtest", "vuong", "terms", "subsets", "goodness"),
    *("distributions", "simulate", "estimators", "crosscheck", "likelihood", "report"),
)


def application() -> Typer:
    """The Typer application, with the commands of every module of this package."""
    from suite.cli.app import app

    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    place = {name: index for index, name in enumerate(_ORDER)}
    app.registered_commands.sort(
        key=lambda info: place.get(info.name or getattr(info.callback, "__name__", ""), len(place))
    )
    return app


def main() -> None:
    try:
        with interruptible():
            if sys.stdout is None:
                raise InputError("standard output is closed, so there is nowhere to print.")
            # On Windows, Typer would expand the * and ~ of a formula as if it named files.
            application()(prog_name="suite", windows_expand_args=False)
    except Interrupted:
        say("Interrupted.")
        sys.exit(130)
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
