"""The one grammar of formulas, expressions and conditions.

Text becomes a tree of `Node`s and never reaches Python's compiler. A grammar of our own also
reads what Python's cannot: `a:b`, `x^2`, `growth.mean`, `class` and backticks.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from suite.errors import InputError, shortened
from suite.spellings import function_meant

MOST_CHARACTERS = 20_000
MOST_DEPTH = 60
DOT = "."  # in a formula, the other columns

_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?:(?:base|splines|stats|survival)::)?(?P<name>{_NAME}|\.(?![\w.]))
    |`(?P<quoted>[^`]+)`|(?P<text>"[^"]*"|'[^']*')
    |(?P<symbol>\*\*|[=!<>]=|&&?|\|\|?|[-+*/^:~<>()\[\],=!])|(?P<other>\S))""",
    re.VERBOSE,
)
_SYNONYMS = {"**": "^", "&&": "&", "and": "&", "||": "|", "or": "|", "not": "!"}
_PI = ("np.pi", "numpy.pi", "math.pi")
_COMPARISONS = dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 5)
_BINDING = {"~": 1, "|": 2, "&": 3, **_COMPARISONS, "+": 6, "-": 6, "*": 7, "/": 7, ":": 8, "^": 10}
_PREFIX = {"~": 1, "!": 4, "-": 9, "+": 9}


@dataclass(frozen=True)
class Node:
    """`kind` is number, text, name, call, keyword, prefix, infix or sum.

    A sum holds all of its operands, with their signs as its value, so that a long formula is
    not a deep tree. `bar` is "|" or "||" for a bar in parentheses, which a formula reads as a
    random effect.
    """

    kind: str
    value: Any
    args: tuple[Node, ...] = ()
    depth: int = field(default=0, compare=False)
    bar: str = field(default="", compare=False)

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.kind, self.value, self.args))

    def __reduce__(self) -> tuple[type, tuple]:
        """Pickle without the hash, which differs between processes."""
        return Node, (self.kind, self.value, self.args, self.depth, self.bar)

    def walk(self) -> Iterator[Node]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def is_call(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    def names(self) -> list[str]:
        return unique(node.value for node in self.walk() if node.kind == "name")

    def __str__(self) -> str:
        match self.kind:
            case "number":
                return f"{self.value:.15g}"
            case "text":
                return f"'{self.value}'" if '"' in self.value else f'"{self.value}"'
            case "name":
                return quoted(self.value)
            case "call":
                return f"{self.value}({', '.join(map(str, self.args))})"
            case "keyword":
                return f"{self.value}={self.args[0]}"
            case "prefix":
                return self.value + self.args[0]._inside(_PREFIX[self.value])
            case "sum":
                signed = (f" {sign} {arg._inside(7)}" for sign, arg in zip(self.value, self.args))
                return "".join(signed)[3:]
        binding, apart = _BINDING[self.value], self.value == "^" or self.value in _COMPARISONS
        gap = "" if self.value in ":^" else " "
        left, right = self.args[0]._inside(binding + apart), self.args[1]._inside(binding + 1)
        return f"{left}{gap}{self.value}{gap}{right}"

    def _inside(self, binding: int) -> str:
        own = {"sum": 6, "prefix": _PREFIX.get(self.value), "infix": _BINDING.get(self.value)}
        return f"({self})" if (own.get(self.kind) or 99) < binding else str(self)


def unique[T](items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def quoted(name: str) -> str:
    is_plain = name == DOT or (re.fullmatch(_NAME, name) and name not in _SYNONYMS)
    return name if is_plain else f"`{name}`"


def right_side(formula: str) -> str:
    """What follows the ~, as it was typed."""
    tilde = next(token for token in _TOKEN.finditer(formula) if token["symbol"] == "~")
    return formula[tilde.end() :].strip()


def with_dot_as(formula: str, terms: str) -> str:
    def replaced(token: re.Match[str]) -> str:
        return f" {terms}" if DOT in (token["name"], token["quoted"]) else token[0]

    return _TOKEN.sub(replaced, formula.rstrip())


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"it is longer than the limit of {MOST_CHARACTERS:,} characters.")
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        found = [(m.lastgroup or "", m[m.lastgroup or 0]) for m in _TOKEN.finditer(text.rstrip())]
        self.words = [word for _, word in found]
        self.last_bar = ""
        self.tokens = [
            ("symbol", _SYNONYMS[word]) if word in _SYNONYMS and kind != "quoted" else (kind, word)
            for kind, word in found
        ]
        self.tokens.append(("symbol", ""))
        self.at = 0

    def symbol(self, ahead: int = 0) -> str | None:
        kind, word = self.tokens[min(self.at + ahead, len(self.tokens) - 1)]
        return word if kind == "symbol" else None

    def expect(self, symbol: str) -> None:
        if self.symbol() != symbol:
            raise self.unexpected(repr(symbol) if symbol else "an operator")
        self.at += 1

    def unexpected(self, wanted: str) -> InputError:
        kind, word = self.tokens[self.at]
        hint = "Put a column name with spaces or signs in `backticks`."
        if word == "=":
            hint = "Write == to compare."
        elif (kind, word) == ("symbol", ""):
            hint = "Complete it."
        elif kind == "other" and word in "“”‘’":
            hint = "Use straight quotes."
        shown = shortened(self.text)
        found = repr(word) if word else "the end"
        return InputError(f"cannot read {shown!r}: found {found} in place of {wanted}. {hint}")

    def expression(self, binding: int, depth: int) -> Node:
        _check_depth(depth)
        left = self.operand(depth + 1)
        while (symbol := self.symbol()) in _BINDING and _BINDING[symbol] > binding:
            if symbol in "+-":
                signs, args = "+", [left]
                while (sign := self.symbol()) in ("+", "-"):
                    self.at += 1
                    signs += sign
                    args.append(self.expression(6, depth + 1))
                left = _node("sum", signs, *args)
            else:
                word = self.words[self.at]
                self.at += 1
                right = self.expression(8 if symbol == "^" else _BINDING[symbol], depth + 1)
                left = _node("infix", symbol, left, right)
                self.last_bar = word if word in ("|", "||") else ""
                if symbol in _COMPARISONS and self.symbol() in _COMPARISONS:
                    raise InputError(
                        f"comparisons do not chain, as after {left}. Join them: a < x & x < b."
                    )
        return left

    def operand(self, depth: int) -> Node:
        kind, word = self.tokens[self.at]
        if kind == "other" or (kind == "symbol" and word not in (*_PREFIX, "(", "[")):
            raise self.unexpected("a name or a number")
        self.at += 1
        if kind == "number":
            return Node("number", float(word))
        if kind == "text":
            return Node("text", word[1:-1])
        if kind == "name" and self.symbol() == "(":
            self.at += 1
            return _call(function_meant(word), self.arguments(")", depth))
        if kind != "symbol":
            return Node("name", "pi" if kind == "name" and word in _PI else word)
        if word == "[":
            return _node("call", "c", *self.arguments("]", depth))
        if word in _PREFIX:
            return _node("prefix", word, self.expression(_PREFIX[word], depth))
        inner = self.expression(0, depth)
        self.expect(")")
        return replace(inner, bar=self.last_bar) if inner.value == "|" and inner.args else inner

    def arguments(self, closing: str, depth: int) -> list[Node]:
        args: list[Node] = []
        while self.symbol() != closing:
            if args:
                if self.symbol() != ",":
                    raise self.unexpected(repr(closing))
                self.at += 1
            kind, word = self.tokens[self.at]
            if kind == "name" and self.symbol(1) == "=":
                self.at += 2
                args.append(_node("keyword", word, self.expression(0, depth)))
            else:
                args.append(self.expression(0, depth))
        self.at += 1
        return args


def _call(function: str, args: list[Node]) -> Node:
    """NumPy's functions for powers become the operator."""
    match function, args:
        case "np.square", [base]:
            return _node("call", "I", _node("infix", "^", base, Node("number", 2.0)))
        case "np.power", [base, exponent]:
            return _node("call", "I", _node("infix", "^", base, exponent))
    return _node("call", function, *args)


def _node(kind: str, value: str, *args: Node) -> Node:
    depth = 1 + max((arg.depth for arg in args), default=0)
    _check_depth(depth)
    return Node(kind, value, args, depth)


def _check_depth(depth: int) -> None:
    if depth > MOST_DEPTH:
        raise InputError(f"it is nested more than {MOST_DEPTH} deep, the limit. Simplify it.")
