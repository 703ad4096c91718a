"""Type one column as numbers or labels, refusing what could be either."""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import date, time, timedelta
from enum import Enum, auto
from functools import cached_property

import numpy as np
import pandas as pd

from suite.data import numerals
from suite.data.dataset import Column
from suite.data.names import collation, fold, gist, tidy
from suite.data.numerals import DATE, MARKED, MEASURE, MISSING, decimals, spelled
from suite.data.options import ReadOptions, setting
from suite.errors import InputError

_TRUTH = {"true": 1.0, "false": 0.0}
_EXACT_INTEGERS = 2.0**53
_FEW_DOSES = 6  # "10mg", "20mg" and "50mg" are treatments; many such entries are measurements


_FEW_CODES = 10  # numbers among short codes, as in stages 1, 2a, 2b and 3; more are measurements
_SHORT_CODE = re.compile(r"\d*[^\W\d_]\d*")
_ANSWERS = {"yes", "no", "y", "n", *_TRUTH}  # beside 0 and 1, these are a second coding


class Use(Enum):
    VALUES = auto()  # numbers or labels, but clearly one of them
    CATEGORIES = auto()  # numbers and text may mix
    TEXT = auto()  # labels, whatever they look like


def typed(
    raw: pd.Series, name: str, use: Use, options: ReadOptions, where: Callable[[int], str]
) -> Column:
    if raw.dtype.kind == "c" and use is Use.VALUES:
        raise InputError(f"column {name!r} holds complex numbers. Use their parts or modulus.")
    if raw.dtype.kind in "biuf" and use is not Use.TEXT:
        values = np.ascontiguousarray(decimals(raw))
        if not (use is Use.CATEGORIES and _too_long(values)):
            codes = [] if raw.dtype.kind == "b" else numerals.missing_numbers(options)
            return np.where(np.isin(values, codes), np.nan, values) if codes else values
    if use is Use.VALUES and (split := numerals.split_numbers(raw, options)):
        numbers, rest = split
        others = _Entries(rest, name, options, where).checked(use)
        if isinstance(others, np.ndarray):
            return np.where(np.isnan(numbers), others, numbers)
    entries = _Entries(raw, name, options, where)
    return entries.labels() if use is Use.TEXT else entries.checked(use)


def is_boolean(raw: pd.Series, column: Column) -> bool:
    """Whether the numbers of a typed column stand for true and false."""
    if not isinstance(column, np.ndarray) or raw.dtype.kind in "iuf":
        return False
    if raw.dtype.kind == "b":
        return True
    first = tidy(str(raw.iloc[int(np.isnan(column).argmin())])).lower()
    # Only Python objects can mix True with other numbers.
    return first in _TRUTH and (
        raw.dtype != object or not (np.abs(column * (column - 1)) > 0).any()
    )


def _too_long(values: np.ndarray) -> bool:
    """Whether float64 could merge distinct identifiers."""
    return bool((np.abs(values) >= _EXACT_INTEGERS).any())


def _is_alphabetical(levels: list[str]) -> bool:
    return levels in (sorted(levels), sorted(levels, key=collation))


class _Entries:
    """A column's distinct entries, each read once. `codes` has each row's place in them, or -1."""

    def __init__(
        self, raw: pd.Series, name: str, options: ReadOptions, where: Callable[[int], str]
    ) -> None:
        self.name, self.options, self.where = name, options, where
        self.declared = isinstance(raw.dtype, pd.CategoricalDtype)  # then it gives the order too
        try:
            self.codes, found = (
                (raw.array.codes, raw.dtype.categories) if self.declared else raw.array.factorize()
            )
        except TypeError, NotImplementedError:
            raise InputError(
                f"column {name!r} holds lists or records. Give each value a column of its own."
            ) from None
        if found.dtype.kind == "f":
            found = decimals(pd.Series(found))
        self.distinct = [tidy(x) if isinstance(x, str) else x for x in found.tolist()]
        self.ordered = self.declared and raw.dtype.ordered

    @cached_property
    def numbers(self) -> list[float | None]:
        return list(map(numerals.number_reader(self.options), self.distinct))

    @cached_property
    def texts(self) -> dict[int, str]:
        """The entries that are neither empty nor a stated code for missing."""
        words = {"", *map(tidy, self.options.missing_words)}
        codes = numerals.missing_numbers(self.options)
        return {
            at: text
            for at, text in enumerate(map(spelled, self.distinct))
            if text not in words and (self.numbers[at] not in codes or text.lower() in _TRUTH)
        }

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.distinct) + 1)[1:]

    def checked(self, use: Use) -> Column:
        if self.declared:
            return self.labels(self._one_spelling())
        filled = {at: text for at, text in self.texts.items() if text.lower() not in MISSING}
        words = {at: text for at, text in filled.items() if self.numbers[at] is None}
        if not words or all(text.lower() in _TRUTH for text in filled.values()):
            values = np.full(len(self.distinct) + 1, np.nan)
            values[list(filled)] = [
                _TRUTH[text.lower()] if words else self.numbers[at] for at, text in filled.items()
            ]
            if use is Use.CATEGORIES and (_too_long(values) or self._share_numbers(filled, words)):
                return self.labels(filled)
            return values[self.codes]
        for at, text in words.items():
            if numerals.SHEET_ERROR.fullmatch(text):
                raise InputError(
                    f"{self._shown(at)}, a spreadsheet's error. Correct its formula or, if it "
                    f"means missing, set {setting('missing', text)}."
                )
        if use is not Use.CATEGORIES:
            self._refuse_dates(words)
            self._refuse_numbers(filled, words)
            self._refuse_measures(words)
        for at, text in self.texts.items():
            if text.lower() in MISSING - {"none"}:  # among labels, "None" is an ordinary level
                raise InputError(
                    f"{self._shown(at)}, which could be a level or a gap. If it means missing, "
                    f"set {setting('missing', text)}; if it is a level, set "
                    f"{setting('labels', self.name)}."
                )
        return self.labels(self._one_spelling())

    def labels(self, texts: dict[int, str] | None = None) -> pd.Categorical:
        texts = self.texts if texts is None else texts
        numeric = all(self.numbers[at] is not None for at in texts)
        if self.declared:
            order = list(texts)
        elif numeric:
            order = sorted(texts, key=lambda at: (self.numbers[at], texts[at]))
        else:
            order = sorted(texts, key=lambda at: collation(texts[at]))
        levels: dict[str, int] = {}
        recode = np.full(len(self.distinct) + 1, -1, np.min_scalar_type(-len(order) - 1))
        recode[order] = [levels.setdefault(texts[at], len(levels)) for at in order]
        # The order means something if it is that of numbers, or if somebody chose it.
        rising = numeric and pd.Index([self.numbers[at] for at in order]).is_monotonic_increasing
        ordered = self.ordered or rising or (self.declared and not _is_alphabetical(list(levels)))
        dtype = pd.CategoricalDtype(pd.Index(list(levels), dtype=object), ordered)
        return pd.Categorical.from_codes(recode.take(self.codes), dtype=dtype, validate=False)

    def _share_numbers(self, filled: dict[int, str], words: dict[int, str]) -> bool:
        """Whether different codes, such as 1.1 and 1.10, would be the same number."""
        codes = {(self.numbers[at], text.lstrip("+-−")) for at, text in filled.items()}
        return not words and len(codes) > len({number for number, _ in codes})

    def _one_spelling(self) -> dict[int, str]:
        """Merge the spellings of yes and of no. Refuse any other level spelled in two ways."""
        texts, groups = dict(self.texts), defaultdict(list)
        whole = set(texts.values())
        for at, text in texts.items():
            first_line = re.split("[\t\r\n]", text, maxsplit=1)[0].strip()  # the rest is a remark
            groups[gist(first_line if first_line in whole else text)].append(at)
        for key, group in groups.items():
            if len({texts[at] for at in group}) == 1:
                continue
            group.sort(key=lambda at: (-self.counts[at], texts[at]))
            usual = texts[group[0]]
            odd = [at for at in group if texts[at] != usual and self.counts[at]]
            if key in ("yes", "no"):
                texts.update(dict.fromkeys(group, usual))
            elif odd:
                raise InputError(
                    f"{self._shown(odd[0])} and {usual!r} elsewhere. Spell them alike or, if "
                    f"they are different groups, set {setting('labels', self.name)}."
                )
        return texts

    def _refuse_dates(self, words: dict[int, str]) -> None:
        timed = date | time | timedelta | pd.Period
        dates = [
            at for at in words if isinstance(self.distinct[at], timed) or DATE.fullmatch(words[at])
        ]
        if 2 * len(dates) > len(words):
            remedy = "Convert it to a number, such as days since the start."
            raise self._ambiguous(dates[0], f", a date or time. {remedy}")

    def _refuse_numbers(self, filled: dict[int, str], words: dict[int, str]) -> None:
        """Refuse text that would otherwise turn a column of numbers into a factor."""
        truths = {at for at, text in filled.items() if text.lower() in _TRUTH}
        numbers = [at for at in filled if at in truths or not (at in words or filled[at].isalpha())]
        strays = [at for at in words if at not in truths]
        marked = [at for at in strays if MARKED.fullmatch(words[at])]
        if marked and (numbers or 2 * len(marked) > len(words)):
            remedy = numerals.marks_remedy([words[at] for at in marked[:1000]], self.options)
            raise self._ambiguous(marked[0], f", which is not a plain number. {remedy}")
        if not numbers or self._are_codes(numbers, list(words)):
            return
        if self.counts[numbers].sum() < self.counts[strays].sum() / 2:
            text = words[strays[0]]
            raise self._ambiguous(numbers[0], f" among text such as {text!r}. Correct the entries.")
        at = (strays or list(words))[0]
        raise self._ambiguous(at, f" among numbers. {self._stray_remedy(at)}")

    def _are_codes(self, numbers: list[int], words: list[int]) -> bool:
        """Whether numbers among text are labels too, as in 4, f and r, and not measurements
        with remarks: they are whole, they recur, and text is no exception in the column."""
        digits, texts = ({self.texts[at] for at in part} for part in (numbers, words))
        in_numbers, in_words = self.counts[numbers].sum(), self.counts[words].sum()
        if not all(map(str.isdigit, digits)) or in_numbers == len(digits):
            return False
        if any(fold(text) in {*_ANSWERS, fold(self.name)} for text in texts):
            return False
        lettered = [text for text in texts if any(map(str.isalpha, text))]
        short = [text for text in texts if _SHORT_CODE.fullmatch(text)]
        are_short = len(short) == len(texts) > 1 and len(digits) <= _FEW_CODES
        mostly_text = len(lettered) > len(digits) or len(lettered) == len(digits) == 1
        return (mostly_text or are_short) and 3 * in_words >= in_numbers

    def _refuse_measures(self, words: dict[int, str]) -> None:
        units = defaultdict(list)
        for at, text in words.items():
            if match := MEASURE.fullmatch(text):
                units[match.groups()].append(at)
        measures = max(units.values(), key=len, default=[])
        many = len(measures) > min(_FEW_DOSES, max(2, len(self.codes) / 2))
        if many and 2 * len(measures) > len(words):
            remedy = "Keep only the numbers in the cells."
            raise self._ambiguous(measures[0], f", a number with a unit or sign. {remedy}")

    def _stray_remedy(self, at: int) -> str:
        text = self.texts[at]
        if fold(text) == fold(self.name):
            return "If that row repeats the header, delete it."
        correct = f"it or, if it means missing, set {setting('missing', text)}."
        if self.codes[0] == at and self.counts[at] == 1:
            return f"If that is a row of units, delete the row. Otherwise correct {correct}"
        return f"Correct {correct}"

    def _shown(self, at: int) -> str:
        row = int(np.argmax(self.codes == at))
        return f"column {self.name!r} has {self.texts[at][:60]!r} in {self.where(row)}"

    def _ambiguous(self, at: int, problem: str) -> InputError:
        remedy = f"If the column holds categories, set {setting('labels', self.name)}."
        return InputError(f"{self._shown(at)}{problem} {remedy}")
