"""The tables of each kind of result. Importing a module here registers its own."""

import importlib
import pkgutil

from suite.report.tables.registry import tables_of

__all__ = ["tables_of"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
