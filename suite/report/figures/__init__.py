"""The figures of each kind of result. Every module here registers its own."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from suite.errors import unknown
from suite.report.discovery import import_modules
from suite.results import Result

_FIGURES: dict[type, dict[str, Callable[..., None]]] = defaultdict(dict)


def figure[Draw: Callable[..., None]](kind: type[Result]) -> Callable[[Draw], Draw]:
    """Register `draw(result, ax, ...)` as a method of `result.plot`, under its own name."""

    def register(draw: Draw) -> Draw:
        _FIGURES[kind][draw.__name__] = draw
        return draw

    return register


class Plots:
    """Each method draws on the Axes that it is given, or on a new one, and returns it.

    Called itself, it draws the first figure.
    """

    def __init__(self, result: Result) -> None:
        self._result = result
        self._figures: dict[str, Callable[..., None]] = {}
        for kind in reversed(type(result).__mro__):
            self._figures |= _FIGURES.get(kind, {})

    def __getattr__(self, name: str) -> Callable[..., Axes]:
        if name.startswith("_") or name not in self._figures:
            raise AttributeError(str(unknown("figure", name, vars(self).get("_figures", ()))))

        def method(*args: Any, ax: Axes | None = None, **keys: Any) -> Axes:
            ax = ax or next((arg for arg in args if isinstance(arg, Axes)), None) or _new_axes()
            self._figures[name](self._result, ax, *(a for a in args if a is not ax), **keys)
            return ax

        method.__doc__ = self._figures[name].__doc__
        return method

    def __call__(self, *args: Any, **keys: Any) -> Axes:
        return getattr(self, next(iter(self._figures), "plot"))(*args, **keys)

    def __dir__(self) -> list[str]:
        return list(self._figures)

    def __repr__(self) -> str:
        lines = (
            f"plot.{name}: {(inspect.getdoc(draw) or '').partition(chr(10))[0]}"
            for name, draw in self._figures.items()
        )
        return "\n".join(lines) or "This result has no figures."


def _new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


import_modules(__name__)
