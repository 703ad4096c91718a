"""The sections of each kind of result's report. Importing a module here registers its own."""

from suite.report.discovery import import_modules
from suite.report.sections.registry import document_of, sources_of

__all__ = ["document_of", "sources_of"]

import_modules(__name__)
