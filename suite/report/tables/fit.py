"""One fit's estimates."""

import math
from typing import Any

from suite.inference.derived import Derived
from suite.inference.fit import Fit
from suite.report.table import Cell, Table, by_uncertainty, count, fixed, p_value
from suite.report.tables.registry import tables_of


@tables_of.register
def _(fit: Fit) -> list[Table]:
    return [estimates_table(fit), *filter(None, [indices_table([fit])])]


def estimates_table(fit: Fit) -> Table:
    rows: list[list[Cell]] = []
    for c in fit.summary()["coefficients"]:
        rows.append([c["parameter"], c["term"] or "", *_numbers(c)])
    notes = [*filter(None, [fit.intervals_note]), *fit.notes, *fit.likelihood.rows.notes]
    if fit.is_sound:
        criteria = {"loglik": fit.loglik, "AIC": fit.aic, "AICc": fit.aicc, "BIC": fit.bic}
        shown = ", ".join(
            f"{key} {value:.3f}" for key, value in criteria.items() if not math.isnan(value)
        )
        notes.insert(0, f"{shown}; k = {round(fit.k, 2):g}, n = {fit.n:,}.")
    status = f"MAP, {fit.status}" if fit.estimator == "MAP" else fit.status
    title = f"{fit.name}: {fit.model.resolved_family.name}, {status} on {fit.backend}"
    return Table(title, ["parameter", "term", *_header(fit.level)], rows, notes)


@tables_of.register
def _derived(derived: Derived) -> list[Table]:
    rows: list[list[Cell]] = [[str(name), *_numbers(row)] for name, row in derived.table.iterrows()]
    title = f"{derived.model}: functions of the coefficients"
    return [Table(title, ["function", *_header(derived.level)], rows, derived.notes)]


def _header(level: float) -> list[str]:
    return ["estimate", "se", f"lower {100 * level:g}%", f"upper {100 * level:g}%"]


def _numbers(row: Any) -> list[Cell]:
    return [by_uncertainty(row[key], row["se"]) for key in ("estimate", "se", "lower", "upper")]


def indices_table(fits: list[Fit]) -> Table | None:
    rows: list[list[Cell]] = [
        [
            fit.name,
            fixed(i["statistic"]),
            count(i["df"]),
            p_value(i["p"]),
            fixed(i["rmsea"], 3),
            fixed(i["cfi"], 3),
        ]
        for fit in fits
        if (i := fit.fit_indices)
    ]
    header = ["model", "chi-square", "df", "p", "RMSEA", "CFI"]
    return Table("Against the unrestricted covariance", header, rows) if rows else None
