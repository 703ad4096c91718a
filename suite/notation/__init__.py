"""Mathematics and users' text, spelled for LaTeX, HTML and plain text at once."""

from suite.notation.typeset import Line, Math, expression, join, line, markup, number, word

__all__ = ["Line", "Math", "expression", "join", "line", "markup", "number", "word"]
