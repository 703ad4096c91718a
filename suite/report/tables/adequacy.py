"""How well models fit: their measures, chi-squares, standardized solutions and bootstrap tests."""

import math
from collections.abc import Iterator

from suite.inference.adequacy import Goodness, has_paths
from suite.inference.fit import Fit
from suite.report.table import Number, Row, Table, count, fixed, p_value, significant
from suite.report.tables import tables_of
from suite.report.tables.fit import estimate_header, indices_table, rounded_estimate

_HEADINGS = {
    "deviance": "deviance",
    "r2": "R²",
    "mcfadden": "McFadden R²",
    "nagelkerke": "Nagelkerke R²",
    "auc": "AUC",
    "concordance": "concordance",
    "r2_marginal": "marginal R²",
    "r2_conditional": "conditional R²",
    "icc": "ICC",
}


def adequacy_tables(fit: Fit) -> Iterator[Table]:
    """Those that follow one fit's estimates."""
    yield from filter(None, [measures_table([fit]), chi_square_table([fit]), indices_table([fit])])
    if has_paths(fit):
        yield standardized_table(fit)


def shown_measures(fits: list[Fit]) -> list[str]:
    """Those of the best model that has any. With no covariates they have nothing to describe."""
    if not any(fit.model.predictor_columns or fit.model.symbols for fit in fits):
        return []
    return list(next((fit.measures for fit in fits if fit.measures), {}))


def measures_table(fits: list[Fit], among: int = 0) -> Table | None:
    """`among` is the number of models of which these are the best."""
    if not (names := shown_measures(fits)):
        return None
    rows: list[Row] = [
        [fit.name, *(_measure(name, fit.measures.get(name)) for name in names)]
        for fit in fits
        if fit.measures
    ]
    notes = []
    if (
        len({(fit.model.resolved_family.key, fit.model.zero, fit.model.transform) for fit in fits})
        > 1
    ):
        if set(names) - {"auc", "concordance"}:
            notes.append(
                "A deviance or R² is relative to the model's own family and scale, so it does not "
                "rank models that differ in those."
            )
    whose = f" of the {len(fits)} leading models" if among > len(fits) else ""
    return Table(
        f"Measures of fit{whose}", ["model", *map(_HEADINGS.get, names, names)], rows, notes
    )


def _measure(name: str, value: float | None) -> Number:
    """A deviance may be in the response's units, and so of any size."""
    if name != "deviance":
        return fixed(value, 3)
    return fixed(value) if value and 1 <= value < 1e9 else significant(value, 4)


def chi_square_table(fits: list[Fit]) -> Table | None:
    tests = {fit.name: fit.chi_square for fit in fits if fit.chi_square}
    if not tests:
        return None
    rows: list[Row] = [
        [
            name,
            fixed(t["statistic"]),
            count(t["df"]),
            fixed(t["statistic"] / t["df"]),
            p_value(t["p"]),
        ]
        for name, t in tests.items()
    ]
    notes = []
    if any(math.isnan(test["p"]) for test in tests.values()):
        notes.append("Where expected counts are too small for a p, the command goodness finds one.")
    subject = (
        "Pearson's chi-square" if fits[0].model.support.discrete else "Chi-square with known errors"
    )
    header = ["model", "chi-square", "df", "chi-square / df", "p"]
    return Table(f"{subject}; a small p shows lack of fit", header, rows, notes)


def standardized_table(fit: Fit) -> Table:
    """Without the means, and the variances that are 1 by construction."""
    table = fit.standardized
    is_location = table.index.str.contains(r"^mu\[| ~1(?:\[|$)")
    rows: list[Row] = [
        [str(name), *rounded_estimate(row)]
        for name, row in table[~is_location & (table["se"] != 0)].iterrows()
    ]
    note = "Every variable has a variance of 1. Intervals are Wald's, on a scale that keeps them in range."
    header = ["parameter", *estimate_header(fit.level)]
    return Table(f"Standardized estimates of {fit.name}", header, rows, [note])


@tables_of.register
def _(test: Goodness) -> list[Table]:
    numbers = fixed(test.statistic), fixed(test.simulated.mean()), p_value(test.p, not test.reached)
    header = ["model", "statistic", "simulated mean", "p", "c-hat"]
    rows: list[Row] = [[test.model, *numbers, fixed(test.c_hat)]]
    return [Table("Goodness of fit, by a parametric bootstrap", header, rows, test.notes)]
