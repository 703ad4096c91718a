"""LaTeX with booktabs tables, and its figures in a folder beside it. Any engine compiles it."""

import itertools
import re
import textwrap
import unicodedata
from dataclasses import replace
from pathlib import Path

from suite.notation.typeset import COMMANDS
from suite.report.document import Block, Code, Document, Equations, Figure, Heading
from suite.report.formats import escape_latex, tabular
from suite.report.forms import drawing
from suite.report.table import Number, Table

_LINES_ON_A_PAGE = 44
_CODE_WIDTH = 88
_UNBROKEN = 24  # characters, beyond which a word may break anywhere
# What pdfLaTeX's T1 encoding has beside ASCII.
_WESTERN = re.compile(r"[^\x00-\x7f\xa0-\xffĀ-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž–—‘’“”€]")
_FONTS = (
    "DejaVu Serif",
    "DejaVu Sans",
    "Noto Serif CJK SC",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Segoe UI",
)

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{iftex}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
\else
  \usepackage{fontspec}
\fi
\usepackage[margin=22mm]{geometry}
\usepackage{amsmath,array,booktabs,graphicx,longtable}
\usepackage[font=small,labelfont=bf,hypcap=false,singlelinecheck=false,skip=4pt]{caption}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\emergencystretch}{4em}
\raggedbottom
% Shrinks a table that is wider than the text.
\newcommand{\fitted}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\newenvironment{equations}{\setlength{\LTpre}{0pt}\setlength{\LTpost}{0pt}\begin{longtable}{%
  @{}>{\raggedleft}p{.24\linewidth}@{\ }c@{\ }>{\raggedright\arraybackslash}p{.7\linewidth}@{}}}%
  {\end{longtable}\addtocounter{table}{-1}}
"""

_OTHER_SCRIPTS = r"""% \glyph{character}{code}: XeLaTeX and LuaLaTeX take the first installed font that has it.
% pdfLaTeX has no such fonts, and prints the code.
\ifPDFTeX
  \DeclareRobustCommand{\glyph}[2]{{\scriptsize[U+#2]}\allowbreak}
\else
  \def\glyphfonts{}
  \newcommand{\addglyphfont}[2]{\IfFontExistsTF{#2}{\newfontfamily#1{#2}%
    \edef\glyphfonts{\unexpanded\expandafter{\glyphfonts}\unexpanded{\tryfont#1}}}{}}
  \DeclareRobustCommand{\glyph}[2]{{\def\tryfont##1{\iffontchar\font"#2 \else##1\fi}%
    \glyphfonts\iffontchar\font"#2 #1\else\normalfont\scriptsize[U+#2]\fi}\allowbreak}
FONTS
\fi
"""


def files(document: Document, path: Path) -> dict[Path, bytes]:
    plain_path = path.with_stem(_ascii(path.stem))
    places = drawing.beside(document, plain_path, "pdf")
    parts = [
        rf"{{\raggedright\LARGE\bfseries {_prose(document.title)}\par}}",
        *map(_prose, document.preamble),
    ]
    for section in document.sections:
        parts.append(rf"\section*{{{_prose(section.title)}}}")
        for block, following in itertools.zip_longest(section.blocks, section.blocks[1:]):
            introduces = isinstance(block, str) and not isinstance(following, str | None)
            parts.append(_block(block, places) + (r"\par\nopagebreak" if introduces else ""))
    body = _WESTERN.sub(_glyph, unicodedata.normalize("NFC", "\n\n".join(parts)))
    fonts = (rf"  \addglyphfont\font{chr(65 + j)}{{{name}}}" for j, name in enumerate(_FONTS))
    scripts = _OTHER_SCRIPTS.replace("FONTS", "\n".join(fonts)) if r"\glyph{" in body else ""
    source = f"{_PREAMBLE}{scripts}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"
    return {path: source.encode(), **drawing.files_beside(document, plain_path, "pdf")}


def _ascii(stem: str) -> str:
    return re.sub(r"[^\x00-\x7f]", lambda match: f"{ord(match[0]):x}", stem)


def _glyph(match: re.Match[str]) -> str:
    if match[0] in COMMANDS:
        return rf"\ensuremath{{{COMMANDS[match[0]].strip()}}}"
    return rf"\glyph{{{match[0]}}}{{{ord(match[0]):04X}}}"


def _prose(text: str) -> str:
    """Escape text, and let long words such as hashes break."""
    pieces = re.sub(rf"(\S{{{_UNBROKEN}}})(?=\S)", "\\1\0", text.replace("\0", "")).split("\0")
    return r"\allowbreak{}".join(map(escape_latex, pieces))


def _block(block: Block, places: dict[str, list[Path]]) -> str:
    match block:
        case Heading():
            return rf"\subsubsection*{{{_prose(block.text)}}}"
        case Table():
            return _table(block)
        case Figure():
            return _figure(block, places[block.name])
        case Equations():
            lines = (" & ".join(f"${x.latex}$" for x in line) + r" \\" for line in block.lines)
            return "\n".join([r"\begin{equations}", *lines, r"\end{equations}"])
        case Code():
            wrapped = (textwrap.wrap(line, _CODE_WIDTH) or [""] for line in block.text.split("\n"))
            lines = (escape_latex(line).replace(" ", "~") for parts in wrapped for line in parts)
            rows = "\n".join(rf"\mbox{{{line}}}\par" for line in lines)
            return f"{{\\small\\ttfamily\\setlength{{\\parskip}}{{0pt}}\\medskip\n{rows}}}"
    return _prose(block)


def _together(*lines: str) -> str:
    return "\n".join([r"\medskip\begin{minipage}{\linewidth}", *lines, r"\end{minipage}"])


def _table(table: Table) -> str:
    """A table, cut into pieces that each fit on a page."""
    tall = any(isinstance(cell, Number) and cell.detail for row in table.rows for cell in row)
    step = _LINES_ON_A_PAGE // (2 if tall else 1)
    pieces = [
        rf"\fitted{{\small {tabular(replace(table, rows=table.rows[at : at + step]))}}}"
        for at in range(0, len(table.rows), step)
    ]
    first = _together(rf"\captionof{{table}}{{{_prose(table.title)}}}", *pieces[:1])
    notes = "\n".join(rf"{_prose(note)}\par" for note in table.notes)
    small = f"{{\\footnotesize\\setlength{{\\parskip}}{{3pt}}\\nopagebreak\n{notes}}}"
    return "\n\n".join([first, *map(_together, pieces[1:]), *([small] if notes else [])])


def _figure(figure: Figure, places: list[Path]) -> str:
    size = rf"width={0.65 if figure.wide else 0.45}\linewidth,height=.85\textheight,keepaspectratio"
    images = [rf"\includegraphics[{size}]{{{place.parent.name}/{place.name}}}" for place in places]
    across = 1 if figure.wide else 2
    rows = [
        r"\centerline{" + r"\quad".join(images[at : at + across]) + "}"
        for at in range(0, len(images), across)
    ]
    caption = rf"\captionof{{figure}}{{{_prose(figure.caption)}}}"
    return "\n\n".join([*map(_together, rows[:-1]), _together(rows[-1], caption)])
