"""Which entries are numbers, which mean missing, and which only look like numbers."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import product
from numbers import Real

import numpy as np
import pandas as pd

from suite.data.options import ReadOptions, setting
from suite.data.precision import as_written

# Among numbers these can only mean missing. Among labels they may be a level.
MISSING = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "#n/a", "."})
MISSING_SPELLINGS = ("", *(case(word) for word in MISSING for case in (str, str.upper, str.title)))

SHEET_ERROR = re.compile(r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|#NAME\?|Err:\d{3}")
_MANY_ROWS = 5_000

_MONTH = (
    r"(jan(uary?|vier)?|feb(ruary?)?|mar(ch|s|zo)?|apr(ile?)?|ma[iy]o?|jun[eio]*|jul[yio]*"
    r"|aug(ust)?|sep(t|ti?emb(er|re))?|o[ck]t([ou]b(er|re))?|nov(i?emb(er|re))?"
    r"|de[cz](emb(er|re))?)\.?"
)
_DAY, _YEAR, _GAP = r"\d\d?(st|nd|rd|th)?", r"(1[6-9]|2[01])\d\d", r"[-/.,'’ ]*"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[a-z]{1,2}[sd]?t|[+-]\d\d(:?\d\d)?)?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_DATES = (
    r"\d{4}(?P<first>[-/.])\d\d?(?P=first)\d\d?",  # 2020-01-31
    r"\d\d?(?P<second>[-/.]) ?\d\d?(?P=second) ?\d\d(\d\d)?",  # 31.1.20
    rf"{_DAY}( of)?{_GAP}{_MONTH}({_GAP}\d\d(\d\d)?)?",  # 31Jan2020, 31-Jan
    rf"{_MONTH}{_GAP}({_DAY}|({_DAY}[-/., ]+({_TIME} )?)?\d\d(\d\d)?)",  # Jan-20, Jan 31, 2020
    rf"{_YEAR}{_GAP}{_MONTH}({_GAP}{_DAY})?",  # 2020-Jan
    rf"{_YEAR}([-/]|[-: ]?m)(0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/]{_YEAR}",  # 2020-01, 2020m1
    rf"{_YEAR}[-/.: ]?(q[1-4]|h[12]|w\d\d?(-\d)?)|(q[1-4]|[1-4]q){_GAP}({_YEAR}|\d\d)",  # 2020Q1
    rf"{_YEAR}\d{{4}}[t_ ]\d{{4,6}}z?",  # 20200131T1200
    rf"{_YEAR}[年년] ?\d\d?[月월]( ?\d\d?[日일])?",
)
DATE = re.compile(rf"{_WEEKDAY}({'|'.join(_DATES)})([t,:_ ]+{_TIME})?|{_TIME}", re.IGNORECASE)
# Digits with marks and signs only: 1,5 and 1 234 and (12) and 12-.
MARKED = re.compile(r"[-+−(]?[.,]?\d+([.,'’\s]\d+)*([eE][-+]?\d+)?[-)]?")
# A number beside a unit, a currency or a bound: 12 kg and $5 and <0.5.
MEASURE = re.compile(r"[-+−]?([$€£¥<>≤≥~']?)\s*[-+−]?\d+(?:[.,\s]\d+)*\s*([^\d\s][^\d]{0,11}\d?)?")


def floats(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(np.float64)
    return column.to_numpy(np.float64, na_value=np.nan)


def decimals(column: pd.Series | pd.Index) -> np.ndarray:
    """A numeric column in float64, with single precision read as it would be printed."""
    stored = np.dtype(
        getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "subtype", column.dtype))
    )
    if stored.kind == "f" and stored.itemsize < 8:
        return as_written(column.to_numpy(stored, na_value=np.nan))
    return floats(column)


def number_reader(options: ReadOptions) -> Callable[[object], float | None]:
    """A function from an entry to its number under the stated marks, or None."""
    point = re.escape(options.decimal_mark)
    group = {" ": r"\s", "'": "['’]", ",": ",", ".": r"\.", None: "(?!)"}[options.thousands]
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    numeral = re.compile(
        rf"[-+−]?(({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE
    )
    groups = re.compile(group)

    def read(entry: object) -> float | None:
        if not isinstance(entry, str):
            return float(entry) if isinstance(entry, Real | Decimal | np.bool_) else None
        if not numeral.fullmatch(entry):
            return None
        digits = groups.sub("", entry) if options.thousands else entry
        return float(digits.replace(",", ".").replace("−", "-"))

    return read


def missing_numbers(options: ReadOptions) -> list[float]:
    """The stated codes that are numbers, so that -999 also matches -999.0."""
    if not options.missing:
        return []
    readers = number_reader(options), number_reader(ReadOptions())
    return [n for code in options.missing for read in readers if (n := read(code)) is not None]


def split_numbers(raw: pd.Series, options: ReadOptions) -> tuple[np.ndarray, pd.Series] | None:
    """Parse a long text column at once. Returns its plain numbers (NaN elsewhere), and the column
    with all of those replaced by the first, so that few distinct entries are left to read."""
    if len(raw) < _MANY_ROWS or isinstance(raw.dtype, pd.CategoricalDtype):
        return None
    if pd.api.types.infer_dtype(raw) != "string":
        return None
    point = re.escape(options.decimal_mark)
    numeral = rf"-?[0-9]+({point}[0-9]+)?([eE][-+]?[0-9]{{1,2}})?"
    if not raw.iloc[:: len(raw) // 100].astype("string").str.fullmatch(numeral).any():
        return None
    text = raw.astype("string[pyarrow]")
    coded = text.isin(options.missing_words)
    plain = text.where(text.str.fullmatch(numeral, na=False) & ~coded).str.replace(",", ".")
    numbers = floats(plain.astype("float64[pyarrow]"))
    numbers = np.where(np.isin(numbers, missing_numbers(options)), np.nan, numbers)
    read = ~np.isnan(numbers)
    return numbers, text.mask(read, text.iloc[int(read.argmax())])


def marks_remedy(texts: list[str], options: ReadOptions) -> str:
    """Name the settings under which every entry is a number."""
    seen = set(re.sub(r"\s", " ", "".join(texts)).replace("’", "'"))
    remedies = []
    for decimal, thousands in product(".,", [None, *sorted(seen & set(",. '"))]):
        if decimal == thousands:
            continue
        marks = ReadOptions.model_validate({"decimal": decimal, "thousands": thousands})
        if None not in map(number_reader(marks), texts):
            needed = [setting("thousands", thousands)] if thousands else []
            if decimal != options.decimal_mark and (decimal in seen or not thousands):
                needed.insert(0, setting("decimal", decimal))
            remedies.append(" and ".join(needed))
    if not remedies:
        return "Write it like -1234.5."
    return f"Correct it, or set {' or '.join(dict.fromkeys(remedies))}."


def spelled(entry: object) -> str:
    """An entry as text. As in R and spreadsheets, 2.0 is 2, and 0.1 + 0.2 is 0.3."""
    if not isinstance(entry, float | np.floating):
        return str(entry)
    if isinstance(entry, float) and not entry.is_integer():
        return f"{entry:.15g}"
    return str(entry).removesuffix(".0")
