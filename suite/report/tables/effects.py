"""Marginal means, average effects and ratios."""

from collections.abc import Iterator

import pandas as pd

from suite.inference.delta import has_tests
from suite.inference.effects import Effects
from suite.inference.fit import Fit
from suite.inference.means import Means, spelled_level
from suite.inference.ratios import Exponentiated, Ratio, ratios_of
from suite.report.table import Row, Table, by_uncertainty, p_value
from suite.report.tables import tables_of
from suite.report.tables.fit import (
    estimate_header,
    estimates_table,
    rounded_estimate,
    wald_cells,
)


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
    tables = [_table(f"Marginal means of {whose}: {means.quantity}", means.table, level)]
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


def quoted_ratios(fit: Fit) -> dict[str, Ratio]:
    """The ratios that a paper would quote, by the names of their coefficients."""
    pairs = zip(fit.likelihood.estimands, ratios_of(fit.likelihood))
    return {
        estimand.name: ratio
        for estimand, ratio in pairs
        if ratio and estimand.is_estimable and not (ratio.is_baseline or ratio.is_of_curve)
    }


def ratios_table(fit: Fit) -> Table | None:
    if not (ratios := quoted_ratios(fit)):
        return None
    frame, rows = fit.exponentiated.loc[list(ratios)], list[Row]()
    for ratio, row in zip(ratios.values(), frame.to_dict("records")):
        # To the precision of the error, and to three digits at least.
        values = (row[key] for key in ("estimate", "lower", "upper"))
        cells = (by_uncertainty(x, min(x / 10, row["se"])) for x in values)
        rows.append([ratio.label, *cells, p_value(row["p"])])
    header = ["ratio", "estimate", *estimate_header(fit.level)[2:], "p"]
    table = Table(f"Ratios of {fit.name}", header, rows, list(_ratio_notes(fit, ratios)))
    return table if has_tests(fit) else table.without("p")


def _ratio_notes(fit: Fit, ratios: dict[str, Ratio]) -> Iterator[str]:
    yield "A ratio is for a rise of one unit, or against the level named, with all else fixed."
    if any(len(ratio.term) > 1 for ratio in ratios.values()):
        yield (
            "The entry for a product of terms multiplies the ratios of its parts, which hold where "
            "the other part is zero or at its reference level."
        )
    if any(ratio and ratio.is_of_curve for ratio in ratios_of(fit.likelihood)):
        yield "A spline or a polynomial has no single ratio, and is left out."
    if fit.model.random_terms:
        yield "Ratios are conditional on the random effects."
