"""Figures as bytes that depend on nothing but the result: no dates, random ids or user's style."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib.figure
import matplotlib.style

from suite.process import quiet
from suite.report.document import Document, Figure

NARROW, WIDE = 3.6, 5.0  # inches
_PRINT_DPI = 300  # what journals ask of a picture

_STYLE = {
    "font.size": 9,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.edgecolor": "#555555",
    "axes.linewidth": 0.7,
    "axes.formatter.limits": (-4, 6),
    "lines.linewidth": 1.5,
    "svg.fonttype": "none",
    "pdf.fonttype": 3,
}
_UNDATED = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate", "Creator", "Producer")),
    "png": {"Software": None},
}
_style_lock = threading.RLock()  # matplotlib has one style for all threads


@contextlib.contextmanager
def _styled(salt: str) -> Iterator[None]:
    # Fallback fonts seldom come in every weight, or with every glyph.
    style = _STYLE | {"svg.hashsalt": salt}
    with _style_lock, quiet(), matplotlib.style.context(["default", style]):
        yield


def _drawn(figure: Figure, panels: Sequence[int], kind: str, salt: str) -> bytes:
    across = 1 if figure.wide else min(len(panels), 3 if len(panels) != 4 else 2)
    heights, out = [figure.height_of(at) for at in panels[::across]], io.BytesIO()
    with _styled(salt):
        size = across * (WIDE if figure.wide else NARROW), sum(heights)
        sheet = matplotlib.figure.Figure(size, layout="constrained")
        grid = sheet.add_gridspec(len(heights), across, height_ratios=heights)
        for place, at in enumerate(panels):
            figure.panels[at](sheet.add_subplot(grid[place]))
        sheet.savefig(out, format=kind, dpi=_PRINT_DPI, metadata=_UNDATED[kind])
    return _compact(out.getvalue().decode()).encode() if kind == "svg" else out.getvalue()


def whole(figure: Figure, kind: str) -> bytes:
    return _drawn(figure, range(len(figure.panels)), kind, figure.name)


def panel(figure: Figure, at: int, kind: str) -> bytes:
    return _drawn(figure, [at], kind, f"{figure.name}-{at}")


def _compact(svg: str) -> str:
    """Drop an SVG's prologue, unused ids and needless digits. Its text is untouched."""

    def tag(match: re.Match[str]) -> str:
        text = re.sub(r'^<g id="[^"]*"', "<g", match[1])
        if "scale(" not in text and "matrix(" not in text:
            text = re.sub(r"(\.\d\d)\d+", r"\1", text)
        return re.sub(r"\s+", " ", text).replace(": ", ":").replace("; ", ";")

    return re.sub(r"(?:\n *)?(<[^>]*>)", tag, svg[svg.index("<svg") :]).strip()


def beside(document: Document, path: Path, kind: str) -> dict[str, list[Path]]:
    """Where each figure's panels go: in a folder named after the document."""
    folder = path.with_name(re.sub(r"[^\w-]", "-", path.stem) + "-figures")
    places = {}
    for figure in document.figures:
        count = len(figure.panels)
        suffixes = [f"-{at + 1}" for at in range(count)] if count != 1 else [""]
        places[figure.name] = [folder / f"{figure.name}{suffix}.{kind}" for suffix in suffixes]
    return places


def files_beside(document: Document, path: Path, kind: str) -> dict[Path, bytes]:
    places = beside(document, path, kind)
    return {
        place: panel(figure, at, kind)
        for figure in document.figures
        for at, place in enumerate(places[figure.name])
    }
