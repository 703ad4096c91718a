"""A Word document, with real headings, tables and equations, and its figures inside it."""

from pathlib import Path

from suite.report.document import Document


def files(document: Document, path: Path) -> dict[Path, bytes]:
    from suite.report.forms.word.pages import written  # only this form needs python-docx

    return {path: written(document)}
