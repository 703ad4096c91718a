"""The ranking, the diagnostics of LOO, and the tests between models."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pandas as pd

from suite.comparison.compare import Comparison
from suite.comparison.criteria.loo import LooRuns
from suite.comparison.lrtest import LRTest
from suite.comparison.vuong import VuongTest
from suite.errors import listed
from suite.inference.fit import Fit
from suite.report.table import Cell, Number, Row, Table, count, fixed, p_value, significant
from suite.report.tables import tables_of
from suite.report.tables.fit import indices_table

_NOT_CRITERIA = ("loglik", "k", "delta", "weight", "evidence_ratio", "status", "backend")
_OF_THE_RANK = ("cumulative_weight", "idle")
_LARGEST_RATIO = 10_000  # beyond it the digits say nothing more, and delta has the size
_CAPITALS = {name.lower(): name for name in ("AIC", "AICc", "BIC", "QAIC", "QAICc", "CV", "LOO")}


def ranked_fits(result: Comparison | Fit) -> list[Fit]:
    return [result] if isinstance(result, Fit) else [result.fits[name] for name in result.ranking]


def criterion_name(criterion: str) -> str:
    words = criterion.replace("c_hat", "c-hat").split("_")
    return " ".join(_CAPITALS.get(word, word) for word in words)


@tables_of.register
def _(result: Comparison) -> list[Table]:
    fits = list(result.fits.values())
    further = tests_table(result.lrtests), ratios_table(result), indices_table(fits)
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
    criteria = [
        key for key in table if key not in (*_NOT_CRITERIA, *_OF_THE_RANK, "estimator", "evidence")
    ]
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
        "k": map(parameter_count, table["k"]),
        **{
            criterion_name(key): [fixed(x, 3 if key.startswith("log_") else 2) for x in table[key]]
            for key in criteria
        },
        "delta": map(fixed, table["delta"]),
        weight: (fixed(value, 3) for value in table["weight"]),
        "cumulative": (fixed(value, 3) for value in table["cumulative_weight"]),
        "evidence ratio": map(evidence_ratio, table["evidence_ratio"]),
        "status": map(_status, table["status"], table.get("estimator", itertools.repeat("ML"))),
    }
    if table["idle"].any():
        columns["flag"] = ("idle" if is_idle else "" for is_idle in table["idle"])
    return table_of_columns(title, columns, notes)


def table_of_columns(title: str, columns: Mapping[str, Iterable[Cell]], notes: list[str]) -> Table:
    return Table(title, list(columns), [list(row) for row in zip(*columns.values())], notes)


def parameter_count(k: float) -> Number:
    """Whole as a rule, but an effective number need not be."""
    return count(k) if math.isnan(k) or k == int(k) else fixed(k)


def evidence_ratio(ratio: float) -> Number:
    return Number(ratio, f">{_LARGEST_RATIO}") if ratio > _LARGEST_RATIO else significant(ratio)


def _status(status: str, estimator: str) -> str:
    return status.replace("failed", "FAILED") + ("" if estimator == "ML" else f" ({estimator})")


def tests_table(tests: list[LRTest]) -> Table | None:
    if not tests:
        return None
    rows: list[Row] = []
    for t in tests:
        numbers = fixed(t.statistic), count(t.df), fixed(t.f), count(t.f_df)
        p = p_value(t.p, t.p_is_bound)
        if t.f_p is not None and t.reference == "chi2":  # as the first release saved them
            p = p._replace(detail=f"(by F: {p_value(t.f_p).text})")
        rows.append([t.null, t.alternative, *numbers, p, t.reference])
    f_test = "F", "error df"
    header = ["null", "alternative", "statistic", "df", *f_test, "p", "reference"]
    notes = grouped_notes((f"{test.null} in {test.alternative}", test.reason) for test in tests)
    if len(notes) == 1:
        notes = [tests[0].reason]
    table = Table("Likelihood-ratio tests", header, rows, notes)
    return table if any(test.f is not None for test in tests) else table.without(*f_test)


def ratios_table(result: Comparison) -> Table | None:
    rows: list[Row] = [
        [row.favoured, row.against, fixed(row.log_ratio, 3), evidence_ratio(row.ratio)]
        for row in result.ratios.itertuples()
    ]
    header = ["favoured", "against", "log ratio", "ratio"]
    return Table("Likelihood ratios between fixed hypotheses", header, rows) if rows else None


@tables_of.register
def _(result: LooRuns) -> list[Table]:
    models = result.to_dict()["models"]
    rows: list[Row] = [
        [
            model["name"],
            *(fixed(model[key]) for key in ("elpd", "se", "p", "pareto_k")),
            count(model["high_k"]),
            fixed(model["rhat"], 3),
            fixed(model["ess"], 0),
            count(model["divergences"]),
            "trusted" if model["trusted"] else "UNTRUSTWORTHY",
        ]
        for model in models
    ]
    header = ["model", "elpd", "se", "p", "Pareto k", "high k", "R-hat", "ESS", "divergences"]
    worst = "Pareto k, R-hat and ESS are each model's worst; high k counts the rows or groups over the limit."
    tables = [Table("Leave-one-out diagnostics", [*header, "run"], rows, [worst])]
    priors: list[Row] = [
        [model["name"], p["parameter"], p["prior"], "default" if p["default"] else "declared"]
        for model in models
        for p in model["priors"]
    ]
    margins = (
        "Default priors are weakly informative and scaled to the data. Those of one predictor are "
        "correlated as its least-squares coefficients would be; these are their margins."
    )
    notes = [margins] if any(row[-1] == "default" for row in priors) else []
    if priors:
        tables.append(Table("Priors", ["model", "parameter", "prior", "origin"], priors, notes))
    return tables


@tables_of.register
def _(test: VuongTest) -> list[Table]:
    steps = [
        ("1. they differ", test.variance_statistic, test.variance_p, "weighted chi-square"),
        ("2. one is closer", test.statistic, test.p, "normal"),
        ("2. with AIC's penalty", test.aic_statistic, test.aic_p, "normal"),
        ("2. with BIC's penalty", test.bic_statistic, test.bic_p, "normal"),
    ]
    rows: list[Row] = [[step, fixed(value, 3), p_value(p), law] for step, value, p, law in steps]
    notes = [test.conclusion, f"In step 2 a positive statistic favours {test.a}.", *test.notes]
    title = f"Vuong's test of {test.a} against {test.b}"
    return [Table(title, ["step", "statistic", "p", "reference"], rows, notes)]
