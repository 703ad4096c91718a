"""Marginal means, average effects and ratios."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from suite.inference.delta import has_tests
from suite.inference.effects import Effects
from suite.inference.fit import Fit
from suite.inference.means import Means, spelled_level
from suite.inference.ratios import (
    Exponentiated,
    ExponentiatedSample,
    Ratio,
    exponentiated_draws,
    ratios_of,
)
from suite.report.table import Number, Row, Table, by_uncertainty, fixed, p_value
from suite.report.tables import tables_of
from suite.report.tables.fit import (
    estimate_header,
    estimates_table,
    rounded_estimate,
    wald_cells,
)
from suite.report.tables.posterior import credible_table


def _table(title: str, frame: pd.DataFrame, level: float) -> Table:
    words = ["contrast"] if "contrast" in frame else []
    tests = ["statistic", "p"] if "p" in frame else []
    rows: list[Row] = [
        [
            *map(spelled_level, key if isinstance(key, tuple) else [key]),
            *(row[name] for name in words),
            *rounded_estimate(row),
            *(wald_cells(row) if tests else ()),
        ]
        for key, row in zip(frame.index, frame.to_dict("records"))
    ]
    header = [*map(str, frame.index.names), *words, *estimate_header(level), *tests]
    return Table(title, header, rows)


@tables_of.register
def _(means: Means) -> list[Table]:
    """Pairs that were asked for come first, which makes them the table of a CSV."""
    whose, level = means.ensemble.title, means.ensemble.level
    tables = [_table(f"Marginal means of {whose}: {means.quantity}", means.levels, level)]
    if means.pairs is not None:
        title = f"Pairs of {whose}: {means.kind} for {means.quantity}"
        tables.insert(0, _table(title, means.pairs, level))
    tables[0].notes = means.notes
    return tables


@tables_of.register
def _(effects: Effects) -> list[Table]:
    title = f"Average marginal effects of {effects.ensemble.title} on {effects.quantity}"
    table = _table(title, effects.table, effects.ensemble.level)
    table.notes = effects.notes
    return [table]


@tables_of.register
def _(result: Exponentiated) -> list[Table]:
    ratios = result.fit.exponentiated
    table = estimates_table(result.fit, ratios.fillna({"term": ""}).to_dict("records"))
    table.header.insert(2, "kind")
    for row, kind in zip(table.rows, ratios["kind"].fillna("")):
        row.insert(2, kind)
    return [table]


@tables_of.register
def _(result: ExponentiatedSample) -> list[Table]:
    table, frame = credible_table(result.sample), exponentiated_draws(result.sample)
    ends = estimate_header(result.sample.level)[2:]
    table.header = ["parameter", "term", "kind", "median", *ends, "R-hat", "ESS"]
    table.rows = [
        [
            *(row[key] for key in ("parameter", "term", "kind")),
            *(rounded_ratio(row) if row["kind"] else without_error(row)),
            fixed(row["rhat"], 3),
            fixed(row["ess"], 0),
        ]
        for row in frame.fillna({"term": "", "kind": ""}).assign(se=math.nan).to_dict("records")
    ]
    return [table]


def without_error(row: Mapping[str, float]) -> list[Number]:
    estimate, _, lower, upper = rounded_estimate(row)
    return [estimate, lower, upper]


def rounded_ratio(row: Mapping[str, float]) -> list[Number]:
    """The estimate and its ends, to the precision of the error, and to three digits at least."""
    se = (row["upper"] - row["lower"]) / 4 if math.isnan(row["se"]) else row["se"]
    values = (row[key] for key in ("estimate", "lower", "upper"))
    return [by_uncertainty(x, min(x / 10, se)) for x in values]


def quoted_ratios(fit: Fit) -> dict[str, Ratio]:
    """The ratios that a paper would quote, by the names of their coefficients."""
    pairs = zip(fit.likelihood.estimands, ratios_of(fit.likelihood))
    return {
        estimand.name: ratio
        for estimand, ratio in pairs
        if ratio and estimand.is_estimable and ratio.is_quoted
    }


def ratios_table(fit: Fit) -> Table | None:
    if not (ratios := quoted_ratios(fit)):
        return None
    frame, rows = fit.exponentiated.loc[list(ratios)], list[Row]()
    for ratio, row in zip(ratios.values(), frame.to_dict("records")):
        rows.append([ratio.label, *rounded_ratio(row), p_value(row["p"])])
    header = ["ratio", "estimate", *estimate_header(fit.level)[2:], "p"]
    table = Table(f"Ratios under “{fit.name}”", header, rows, list(ratio_notes([fit])))
    if any(ratio and ratio.column.is_of_curve for ratio in ratios_of(fit.likelihood)):
        table.notes.append("A spline or a polynomial has no single ratio, and is left out.")
    return table if has_tests(fit) else table.without("p")


def ratio_notes(fits: list[Fit]) -> Iterator[str]:
    """How to read their ratios, if they have any."""
    if not (ratios := [ratio for fit in fits for ratio in quoted_ratios(fit).values()]):
        return
    yield "A ratio is for a rise of one unit, or against the level named, with all else fixed."
    if any(len(ratio.column.term) > 1 for ratio in ratios):
        yield (
            "The entry for a product of terms multiplies the ratios of its parts, which hold where "
            "the other part is zero or at its reference level."
        )
    if any(fit.model.random_terms for fit in fits):
        yield "Ratios are conditional on any random effects."
