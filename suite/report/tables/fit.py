"""One fit's estimates."""

import math

from suite.fitting.fit import Fit
from suite.report.table import Cell, Table, by_uncertainty, count, fixed, p_value
from suite.report.tables.registry import tables_of


@tables_of.register
def _(fit: Fit) -> list[Table]:
    return [estimates_table(fit), *filter(None, [indices_table([fit])])]


def estimates_table(fit: Fit) -> Table:
    rows: list[list[Cell]] = []
    for c in fit.summary()["coefficients"]:
        numbers = (by_uncertainty(c[key], c["se"]) for key in ("estimate", "se", "lower", "upper"))
        rows.append([c["parameter"], c["term"] or "", *numbers])
    notes = [*fit.notes, *fit.likelihood.rows.notes]
    if fit.is_sound:
        criteria = {"loglik": fit.loglik, "AIC": fit.aic, "AICc": fit.aicc, "BIC": fit.bic}
        shown = ", ".join(
            f"{key} {value:.3f}" for key, value in criteria.items() if not math.isnan(value)
        )
        notes.insert(0, f"{shown}; k = {fit.k}, n = {fit.n:,}.")
    percent = f"{100 * fit.level:g}%"
    title = f"{fit.name}: {fit.model.distribution.name}, {fit.status} on {fit.backend}"
    return Table(
        title,
        ["parameter", "term", "estimate", "se", f"lower {percent}", f"upper {percent}"],
        rows,
        notes,
    )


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
