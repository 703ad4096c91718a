"""The figures of each kind of result. Importing a module here registers its own."""

import importlib
import pkgutil

from suite.report.figures.registry import Plots

__all__ = ["Plots"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
