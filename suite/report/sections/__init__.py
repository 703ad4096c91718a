"""The sections of each kind of result's report. Importing a module here registers its own."""

import importlib
import pkgutil

from suite.report.sections.registry import document_of, sources_of

__all__ = ["document_of", "sources_of"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
