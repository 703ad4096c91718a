"""A report as files. Each form turns a document into bytes by path, the named file first."""

from collections.abc import Callable, Iterable
from pathlib import Path

from suite.errors import InputError
from suite.files import PathLike, require_writable, write_files
from suite.report.document import Document
from suite.report.forms import drawing, hypertext, latex, markdown, word, workbook
from suite.report.sections import document_of
from suite.report.sections.crosscheck import with_crosscheck
from suite.report.sections.provenance import sources_of
from suite.results import Result

FORMS: dict[str, Callable[[Document, Path], dict[Path, bytes]]] = {
    ".html": hypertext.files,
    ".htm": hypertext.files,
    ".md": markdown.files,
    ".markdown": markdown.files,
    ".docx": word.files,
    ".tex": latex.files,
    ".xlsx": workbook.files,
}
_PICTURES = (".png", ".svg")
_ADVICE = {
    ".pdf": " For a PDF, print the HTML or compile the LaTeX.",
    **dict.fromkeys((".doc", ".odt", ".rtf"), " Word and LibreOffice both open .docx."),
}


def check_destination(path: PathLike, inputs: Iterable[object] = (), pictures: bool = True) -> None:
    """Refuse, before any work is done, a path that a report cannot or must not be written to."""
    require_writable(path, inputs)
    suffix = Path(path).suffix.lower()
    if suffix not in FORMS and not (pictures and suffix in _PICTURES):
        figure = ", or .png or .svg for the main figure alone" if pictures else ""
        raise InputError(
            f"the extension of {path} picks the report's form. "
            f"Use .html, .docx, .md, .tex or .xlsx{figure}.{_ADVICE.get(suffix, '')}"
        )


def write_report(result: Result, path: PathLike, crosscheck: bool | None) -> None:
    check_destination(path, sources_of(result))
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if crosscheck is None:
        crosscheck = not getattr(result, "was_saved", False)
    if suffix in FORMS:
        files = FORMS[suffix](document_of(with_crosscheck(result) if crosscheck else result), path)
    elif figures := document_of(result).figures:
        files = {path: drawing.whole(figures[0], suffix[1:])}
    else:
        raise InputError(f"this result has no figure to draw in {path}. Write .html instead.")
    write_files(files, sources_of(result))
