"""The ranking, and the tests between models."""

from collections import defaultdict
from collections.abc import Iterable

from suite.comparison.compare import Comparison
from suite.comparison.lrtest import LRTest
from suite.errors import listed
from suite.report.table import Cell, Table, count, fixed, p_value, significant
from suite.report.tables.fit import indices_table
from suite.report.tables.registry import tables_of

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
    return _CAPITALS.get(criterion, criterion.replace("_", " "))


@tables_of.register
def _(result: Comparison) -> list[Table]:
    further = (
        tests_table(result.lrtests),
        ratios_table(result),
        indices_table(list(result.fits.values())),
    )
    return [ranking_table(result), *filter(None, further)]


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
    criteria = list(dict.fromkeys(["aic", "aicc", "bic", result.criterion, *result.scores.columns]))
    rows: list[list[Cell]] = []
    for name, ranked in result.ranking.items():
        fit = result.fits[name]
        values = (ranked[key] if key in ranked else getattr(fit, key) for key in criteria)
        relative = (
            fixed(ranked["delta"]),
            fixed(ranked["weight"], 3),
            significant(ranked["evidence_ratio"]),
        )
        status = fit.status if fit.is_sound else "FAILED"
        rows.append(
            [name, fixed(fit.loglik, 3), count(fit.k), *map(fixed, values), *relative, status]
        )
    header = [
        "model",
        "loglik",
        "k",
        *map(criterion_name, criteria),
        "delta",
        "weight",
        "evidence ratio",
        "status",
    ]
    notes = grouped_notes(
        (name, note) for name in result.ranking for note in result.fits[name].notes
    )
    title = f"{result.study.title or 'Models'}, ranked by {criterion_name(result.criterion)} (n = {result.n:,})"
    return Table(title, header, rows, [*result.notes, *notes])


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
