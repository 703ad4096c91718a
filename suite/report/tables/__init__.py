"""The tables of each kind of result. Importing a module here registers its own."""

from suite.report.discovery import import_modules
from suite.report.tables.registry import tables_of

__all__ = ["tables_of"]

import_modules(__name__)
