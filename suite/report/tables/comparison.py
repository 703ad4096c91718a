"""The ranking, and the tests between models."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from suite.comparison.compare import Comparison
from suite.comparison.lrtest import LRTest
from suite.errors import listed
from suite.report.table import Cell, Table, count, fixed, p_value, significant
from suite.report.tables.fit import indices_table
from suite.report.tables.registry import tables_of

_FIXED_COLUMNS = {
    "loglik",
    "k",
    "delta",
    "weight",
    "evidence_ratio",
    "status",
    "backend",
    "estimator",
}
_CAPITALS = {
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "qaic": "QAIC",
    "qaicc": "QAICc",
    "cv": "CV",
    "loo": "LOO",
}


def criterion_name(criterion: str) -> str:
    words = criterion.replace("c_hat", "c-hat").split("_")
    return " ".join(_CAPITALS.get(word, word) for word in words)


@tables_of.register
def _(result: Comparison) -> list[Table]:
    further = (
        tests_table(result.lrtests),
        ratios_table(result),
        indices_table(list(result.fits.values())),
    )
    details = (table for details in result.details.values() for table in tables_of(details))
    return [ranking_table(result), *details, *filter(None, further)]


@tables_of.register
def _(test: LRTest) -> list[Table]:
    return list(filter(None, [tests_table([test])]))


def grouped_notes(notes: Iterable[tuple[str, str]]) -> list[str]:
    """Each distinct note once, after the names that it is about."""
    subjects = defaultdict(list)
    for name, note in notes:
        subjects[note].append(name)
    return [f"{listed(names, 6)}: {note}" for note, names in subjects.items()]


def ranking_table(result: Comparison) -> Table:
    table, fits = result.table, result.fits
    criteria = [key for key in table if key not in _FIXED_COLUMNS]
    notes = grouped_notes((name, note) for name in result.ranking for note in fits[name].notes)
    by = criterion_name(result.criterion)
    title = f"{result.study.title or 'Models'}, ranked by {by} (n = {result.n:,})"
    weight = "weight" if result.scores.weights is None else "stacking"
    return ranked_table(title, table, criteria, [*result.notes, *notes], weight)


def ranked_table(
    title: str, table: pd.DataFrame, criteria: list[str], notes: list[str], weight: str = "weight"
) -> Table:
    """From the `table` of a comparison or a search."""
    columns: dict[str, Iterable[Cell]] = {
        "model": table.index,
        "loglik": (fixed(value, 3) for value in table["loglik"]),
        "k": (count(k) if k == int(k) else fixed(k) for k in table["k"]),
        **{criterion_name(key): map(fixed, table[key]) for key in criteria},
        "delta": map(fixed, table["delta"]),
        weight: (fixed(value, 3) for value in table["weight"]),
        "evidence ratio": map(significant, table["evidence_ratio"]),
        "status": map(_status, table["status"], table.get("estimator", itertools.repeat("ML"))),
    }
    return Table(title, list(columns), [list(row) for row in zip(*columns.values())], notes)


def _status(status: str, estimator: str) -> str:
    return status.replace("failed", "FAILED") + " (MAP)" * (estimator == "MAP")


def tests_table(tests: list[LRTest]) -> Table | None:
    exact = any(test.f is not None for test in tests)
    rows: list[list[Cell]] = [
        [
            test.null,
            test.alternative,
            *([fixed(test.f), count(test.f_df), p_value(test.f_p)] if exact else []),
            fixed(test.statistic),
            count(test.df),
            p_value(test.p),
            test.reference,
        ]
        for test in tests
    ]
    header = [
        "null",
        "alternative",
        *["F", "error df", "exact p"] * exact,
        "statistic",
        "df",
        "p",
        "reference",
    ]
    notes = grouped_notes((f"{test.null} in {test.alternative}", test.reason) for test in tests)
    if len(notes) == 1:
        notes = [tests[0].reason]
    return Table("Likelihood-ratio tests", header, rows, notes) if tests else None


def ratios_table(result: Comparison) -> Table | None:
    rows: list[list[Cell]] = [
        [row.favoured, row.against, fixed(row.log_ratio, 3), significant(row.ratio)]
        for row in result.ratios.itertuples()
    ]
    header = ["favoured", "against", "log ratio", "ratio"]
    return Table("Likelihood ratios between fixed hypotheses", header, rows) if rows else None
