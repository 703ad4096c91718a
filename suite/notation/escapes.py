"""Users' text, made to stay text in LaTeX and HTML."""

import html
import re

from suite.errors import printable

_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
}


def latex_text(text: str) -> str:
    text = "".join(_LATEX.get(character, character) for character in printable(text))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", text)  # or they would merge into one glyph


def html_text(text: str) -> str:
    return html.escape(printable(text))
