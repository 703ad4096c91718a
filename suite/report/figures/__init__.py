"""The figures of each kind of result. Importing a module here registers its own."""

from suite.report.discovery import import_modules
from suite.report.figures.registry import Plots

__all__ = ["Plots"]

import_modules(__name__)
