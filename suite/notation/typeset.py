"""Formulas in LaTeX, HTML, plain text and atoms at once. Users' text is escaped by `word`."""

import html
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from suite.errors import printable
from suite.spec.syntax import Node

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


_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"
)
GREEK = dict(zip(_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΠΣΦΨΩ", strict=True))
_SIGNS = "sim leq geq neq sum cdots ldots infty mid cdot times in"
COMMANDS = {letter: rf"\{name} " for name, letter in GREEK.items()} | {
    **{sign: rf"\{name} " for name, sign in zip(_SIGNS.split(), "∼≤≥≠∑⋯…∞∣·×∈", strict=True)},
    "−": "-",
}
_TOKEN = re.compile(r"\{(\w+)\}|([_^])(?:\[(.*?)\]|(.))|([A-Za-z][A-Za-z' ]*[A-Za-z])|(.)")
_SMALL = {
    "_": dict(zip("0123456789ijm", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₘ")),
    "^": dict(zip("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")),
}
_OPERATORS = {"*": "·", "==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "-": "−"}


class Atom(NamedTuple):
    """An upright word, an italic variable, any other sign, or a script of the atom before it."""

    role: Literal["word", "variable", "sign", "subscript", "superscript"]
    text: str = ""
    inner: tuple[Atom, ...] = ()  # of a script


class Math(NamedTuple):
    """One formula, as LaTeX, as HTML, as plain text, and as atoms for an equation editor."""

    latex: str
    html: str
    text: str
    atoms: tuple[Atom, ...] = ()


Line = tuple[Math, Math, Math]  # a left side, a relation and a right side


def line(left: str, relation: str, right: str, /, **slots: Math) -> Line:
    return markup(left, **slots), markup(relation), markup(right, **slots)


def join(parts: Iterable[Math], between: str = "") -> Math:
    glue = markup(between) if between else Math("", "", "")
    glued = [each for part in parts for each in (glue, part)][1:]
    return Math(
        "".join(part.latex for part in glued),
        "".join(part.html for part in glued),
        "".join(part.text for part in glued),
        tuple(atom for part in glued for atom in part.atoms),
    )


def word(text: str) -> Math:
    """Any text, upright."""
    shown = printable(text)
    return Math(rf"\text{{{latex_text(text)}}}", html_text(text), shown, (Atom("word", shown),))


def number(value: float) -> Math:
    digits, _, power = f"{value:.12g}".replace("-", "−").replace("inf", "∞").partition("e")
    power = re.sub(r"^\+?(−?)0*", r"\1", power)
    return markup(f"{digits}×10^[{power}]" if power else digits)


def script(mark: str, inner: Math) -> Math:
    """A subscript ("_") or a superscript ("^")."""
    tag, small = "sub" if mark == "_" else "sup", _SMALL[mark]
    text = mark + (inner.text if len(inner.text) == 1 else f"({inner.text})")
    if set(inner.text) <= set(small):
        text = "".join(map(small.__getitem__, inner.text))
    atom = Atom("subscript" if mark == "_" else "superscript", inner=inner.atoms)
    return Math(f"{mark}{{{inner.latex}}}", f"<{tag}>{inner.html}</{tag}>", text, (atom,))


def grouped(inner: Math) -> Math:
    """Add braces, so that LaTeX accepts a further script."""
    return inner._replace(latex=f"{{{inner.latex}}}")


def markup(template: str, /, **slots: Math) -> Math:
    """`{name}` is a slot, `_` and `^` take one character or [several], and words are upright."""
    parts = []
    for slot, mark, several, one, words, sign in _TOKEN.findall(template):
        if slot:
            parts.append(slots[slot])
        elif mark:
            inner = several or one
            lifted = join(map(_sign, inner)) if inner.isalpha() else markup(inner, **slots)
            base = parts.pop()
            base = grouped(base) if base.latex[-1] == "}" else base
            parts.append(join([base, script(mark, lifted)]))
        else:
            parts.append(word(words) if words else _sign(sign))
    return join(parts)


def _sign(sign: str) -> Math:
    if sign == "`":  # a space within a product, which no line breaks at
        return Math(r"\,", "&nbsp;", " ", (Atom("word", "\N{THIN SPACE}"),))
    if sign == "~":  # a space that LaTeX keeps, and may break at
        return Math(r"\ \allowbreak ", " ", " ", (Atom("word", " "),))
    is_variable = sign.isalpha() and not "Γ" <= sign <= "Ω"
    shown = f"<var>{sign}</var>" if is_variable else html_text(sign)
    # Like LaTeX, an equation editor chooses the space around a sign itself.
    atoms = () if sign == " " else (Atom("variable" if is_variable else "sign", sign),)
    return Math(COMMANDS.get(sign, r"\&" if sign == "&" else sign), shown, sign, atoms)


def expression(tree: Node, names: dict[str, Math]) -> Math:
    """Typeset an expression. `names` has the symbols of the parameters; all else is a column."""

    def inside(node: Node, *loose: str) -> Math:
        kind = node.value if node.kind == "infix" else node.kind
        own = expression(node, names)
        needs_brackets = kind in (*loose, "sum", *"&|<>", "==", "!=", "<=", ">=")
        return markup("({x})", x=own) if needs_brackets else own

    match tree.kind, tree.value:
        case "number", value:
            return number(value)
        case "name", name:
            return names.get(name) or markup("π" if name == "pi" else "{x}_i", x=word(name))
        case "call", name:
            arguments = join((expression(arg, names) for arg in tree.args), ", ")
            return markup("{f}({x})", f=word(name), x=arguments)
        case "prefix", sign:
            return markup({"-": "−{x}", "!": "not~{x}"}.get(sign, "{x}"), x=inside(tree.args[0]))
        case "sum", signs:
            total = inside(tree.args[0])
            for sign, arg in zip(signs[1:], tree.args[1:]):
                total = join([total, inside(arg, "prefix")], f" {_OPERATORS.get(sign, sign)} ")
            return total
        case "infix", "^":
            base = inside(tree.args[0], *"*/^", "prefix")
            return join([grouped(base), script("^", expression(tree.args[1], names))])
        case "infix", sign:
            left, right = inside(tree.args[0]), inside(tree.args[1], *("*/" if sign == "/" else ""))
            between = {"&": "~and~", "|": "~or~"}.get(sign, f" {_OPERATORS.get(sign, sign)} ")
            return join([left, right], between)
    return word(str(tree))
