"""Which entries are numbers, which mean missing, and which only look like numbers."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import product
from numbers import Real

import numpy as np
import pandas as pd

from suite.data.options import ReadOptions, setting

# Among numbers these can only mean missing. Among labels they may be a level.
MISSING = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "#n/a", "."})
MISSING_SPELLINGS = ("", *(case(word) for word in MISSING for case in (str, str.upper, str.title)))

SHEET_ERROR = re.compile(r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|#NAME\?|Err:\d{3}")
_MANY_ROWS = 5_000

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?\d\d)?"
DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?"
    rf"|\d\d?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([t, ]+{_TIME})?|{_TIME}",
    re.IGNORECASE,
)
# Digits with marks and signs only: 1,5 and 1 234 and (12) and 12-.
MARKED = re.compile(r"[-+−(]?[.,]?\d+([.,'’\s]\d+)*([eE][-+]?\d+)?[-)]?")
# A number beside a unit, a currency or a bound: 12 kg and $5 and <0.5.
MEASURE = re.compile(r"[-+−]?([$€£¥<>≤≥~']?)\s*[-+−]?\d+(?:[.,\s]\d+)*\s*([^\d\s][^\d]{0,11}\d?)?")


def floats(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(np.float64)
    return column.to_numpy(np.float64, na_value=np.nan)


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
    """An entry as text, with whole numbers written as a spreadsheet shows them."""
    return str(entry).removesuffix(".0") if isinstance(entry, float | np.floating) else str(entry)
