"""A patsy or formulaic design as one of our formulas, with the very same columns.

Their terms are Python, which is translated but never run. A translation is kept only if it gives
their numbers; any other term is carried over as the columns that statsmodels computed.
"""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.design import common_rows
from suite.design.encoding import Encoding
from suite.errors import InputError
from suite.numerics import Array
from suite.spec import expression
from suite.spec.formula import read_formula
from suite.spec.model import Model
from suite.spec.study import Study
from suite.spec.syntax import parse, quoted

_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "-"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.BitAnd: "&", ast.BitOr: "|"},
}
_RENAMED = {"minimum": "pmin", "maximum": "pmax", "where": "ifelse"}
_OF_VALUE, _OF_LARGEST = 1e-11, 1e-13  # the rounding between two computations of a column
_AT_A_GLANCE = 1e-6  # a relative difference in one row that rules a column out


class Linear(NamedTuple):
    """A linear predictor of theirs. A column has no name if it came in a plain array, and there are
    no `terms` without a formula. `coefficients` has a column for each level but the first, if the
    response has levels."""

    exog: Array
    names: list[str | None]
    coefficients: Array
    terms: list[Term] | None = None

    @property
    def values(self) -> Array:
        return self.exog @ self.coefficients

    @property
    def is_constant(self) -> bool:
        return self.exog.shape[1] == 1 and bool((self.exog == 1).all())


class Term(NamedTuple):
    name: str
    factors: list[str]
    columns: list[int]


def column_of(data: pd.DataFrame, name: str, values: Array) -> str:
    """The name of a column that holds these values, which is added unless it is there."""
    name = " ".join(name.replace("`", "'").split())
    while name in data and not holds(data, name, values):
        name += "_"
    if name not in data:
        data[name] = np.asarray(values, dtype=float)
    return name


def holds(data: pd.DataFrame, name: str, values: Array) -> bool:
    if not pd.api.types.is_numeric_dtype(data[name]):
        return False
    return _same(data[name].to_numpy(float, na_value=np.nan), np.asarray(values, dtype=float))


def _same(ours: Array, theirs: Array) -> bool:
    return np.allclose(ours, theirs, rtol=_OF_VALUE, atol=_OF_LARGEST * np.abs(theirs).max())


def translated(code: str) -> str | None:
    """Python arithmetic in our grammar, or None."""
    try:
        return str(parse(_spelled(ast.parse(code.strip(), mode="eval").body)))
    except SyntaxError, ValueError, KeyError:
        return None


def _spelled(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return quoted(name)
        case ast.Constant(str(value) | int(value) | float(value)):
            return repr(value)
        case ast.UnaryOp(operator, operand):
            return f"({_OPERATORS[type(operator)]}{_spelled(operand)})"
        case ast.BinOp(left, sign, right):
            return f"({_spelled(left)} {_OPERATORS[type(sign)]} {_spelled(right)})"
        case ast.Compare(left, [test], [right]):
            return f"({_spelled(left)} {_OPERATORS[type(test)]} {_spelled(right)})"
        case ast.Call(ast.Name("C"), [subject, *_]):
            return f"C({_spelled(subject)})"
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), args, keywords):
            named = (f"{keyword.arg}={_spelled(keyword.value)}" for keyword in keywords)
            return f"{_RENAMED.get(name, name)}({', '.join([*map(_spelled, args), *named])})"
    raise ValueError(ast.dump(node))


def predictor(linear: Linear, data: pd.DataFrame, has_baseline: bool) -> tuple[str, list[str]]:
    """The right side of the formula, and the terms that became new columns of `data`. An
    unspecified baseline stands for an intercept."""
    if linear.terms is None:
        return _plain_predictor(linear, data, has_baseline), []
    exog, names = linear.exog, list(map(str, linear.names))
    terms = linear.terms
    if has_baseline:
        exog = np.c_[exog, np.ones(len(exog))]
    intercept = has_baseline or any(term.columns and not term.factors for term in terms)
    terms = [term for term in terms if term.factors and term.columns]
    texts = {term.name: _term_text(term, names, data) for term in terms}
    while True:
        parts = [
            texts[term.name]
            or " + ".join(_as_numbers(data, names[j], exog[:, j]) for j in term.columns)
            for term in terms
        ]
        right = " + ".join(parts if intercept else ["0", *parts]) or "1"
        ours = _design(right, data)
        missed = set(range(exog.shape[1])) if ours is None else _unmatched(exog, ours)
        if ours is not None and not missed and ours.any(1).sum() == exog.any(0).sum():
            return right, [name for name, text in texts.items() if not text]
        written = [term for term in terms if texts[term.name]]
        if not written:
            raise InputError("its design could not be reproduced. Declare it as a suite.Model.")
        for term in [term for term in written if missed & set(term.columns)] or written:
            texts[term.name] = None


def _plain_predictor(linear: Linear, data: pd.DataFrame, has_baseline: bool) -> str:
    """Of an array. A column without a name is looked for in the data, or else numbered."""
    is_ones = (linear.exog == 1).all(0)
    slopes = [(name, x) for name, x, one in zip(linear.names, linear.exog.T, is_ones) if not one]
    parts = [
        _as_numbers(data, name or any_column(data, f"x{number}", values), values)
        for number, (name, values) in enumerate(slopes, 1)
    ]
    return " + ".join(parts if has_baseline or is_ones.any() else ["0", *parts]) or "1"


def _as_numbers(data: pd.DataFrame, name: str, values: Array) -> str:
    """A term of one column with these values. A bare column of booleans would be a factor."""
    name = column_of(data, name, values)
    return f"I({quoted(name)})" if data[name].dtype.kind == "b" else quoted(name)


def terms_of(spec: Any, names: list[str]) -> Iterator[Term]:
    """Columns are found by name, since `drop_cols` can remove some that the spec still lists."""
    place = {name: j for j, name in enumerate(names)}
    templates = {"lookup": "Q({!r})", "python": "{}"}  # formulaic's factors, as Python
    for term, at in spec.term_slices.items():
        columns = [place[name] for name in spec.column_names[at] if name in place]
        if hasattr(spec, "factor_infos"):  # patsy
            yield Term(term.name(), [f.name() for f in term.factors], columns)
        else:
            factors = [(templates.get(f.eval_method.value), f.expr) for f in term.factors]
            yield Term(str(term), [code.format(name) for code, name in factors if code], columns)


def _term_text(term: Term, names: list[str], data: pd.DataFrame) -> str | None:
    factors = [_factor_text(code, names, data) for code in term.factors]
    text = ":".join(factor for factor in factors if factor)
    return text if all(factors) and _design(text, data) is not None else None


def _factor_text(code: str, names: list[str], data: pd.DataFrame) -> str | None:
    """The reference level of a factor is the one that names none of their columns."""
    text = translated(code)
    if not text or not text.startswith("C(") or "," not in code:
        return text
    (column, *others) = expression.symbols(parse(text)) or [""]
    if others or column not in data:
        return text
    levels = data[column].drop_duplicates().tolist()
    absent = [x for x in levels if not any(f"{code}[T.{x}]" in name for name in names)]
    return f"{text[:-1]}, ref={absent[0]!r})" if len(absent) == 1 else text


def _design(right: str, data: pd.DataFrame) -> Array | None:
    """Our raw columns, as (columns, rows), built as a fit builds them; None if it is refused."""
    scratch = data.copy(deep=False)
    response = quoted(column_of(scratch, "response", np.arange(len(data)) + 0.5))
    try:
        rows = common_rows(Study({"": Model(f"{response} ~ {right}")}, scratch))
        encoding = Encoding(read_formula(f"~ {right}")[1], rows.data, None)
        dense, sparse = encoding.runs(rows.data)
    except InputError:
        return None
    matrix, at = np.empty((len(encoding.names), len(rows.data))), 0
    for run in (*dense, *sparse):
        run.fill(matrix[at : at + run.cells], slice(None), np.zeros(run.cells))
        at += run.cells
    return None if rows.dropped else matrix


def _unmatched(theirs: Array, ours: Array) -> set[int]:
    """Their columns that are not among ours, whose order may differ.

    A level that no row has gives them a column of zeros, which needs no match.
    """
    probe = np.random.default_rng(0).normal(size=len(theirs))
    keys = ours @ probe
    return {
        j
        for j, key in enumerate(probe @ theirs)
        if theirs[:, j].any() and not _same(ours[np.abs(keys - key).argmin()], theirs[:, j])
    }


def any_column(data: pd.DataFrame, name: str, values: Array) -> str:
    """statsmodels keeps only the values of weights and offsets, so their column is looked for."""
    return holder(data, values, nameable(data)) or column_of(data, name, values)


def nameable(data: pd.DataFrame) -> list[str]:
    """The columns that a formula can name."""
    return [column for column in data if isinstance(column, str) and "`" not in column]


def holder(data: pd.DataFrame, values: Array, names: Iterable[str]) -> str | None:
    """The first of these columns that holds the values."""
    if len(values) != len(data):
        return None
    values = np.asarray(values, dtype=float)
    at = int(np.abs(values).argmax())
    row = pd.to_numeric(data.iloc[at].astype(object), errors="coerce").astype(float)
    likely = set(row.index[np.isclose(row, values[at], rtol=_AT_A_GLANCE, atol=0)])
    return next((name for name in names if name in likely and holds(data, name, values)), None)


def grouping(data: pd.DataFrame, name: str, codes: Array, within: Array) -> str:
    """A column that divides the rows as the codes do, within these larger groups."""

    def partition(values: Any) -> Array:
        return pd.factorize(pd.factorize(values)[0] * (within.max() + 1) + within)[0]

    found = (c for c in nameable(data) if np.array_equal(partition(data[c]), partition(codes)))
    return quoted(next(found, None) or any_column(data, name, codes.astype(float)))
