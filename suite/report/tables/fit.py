"""One fit's estimates and predictions."""

import math
from collections.abc import Mapping

from suite.errors import listed
from suite.inference.derived import Derived
from suite.inference.entries import Entry
from suite.inference.fit import Fit
from suite.inference.prediction import Prediction
from suite.likelihood import HasEffects, offers
from suite.report.table import (
    Number,
    Row,
    Table,
    by_uncertainty,
    count,
    fixed,
    p_value,
    significant,
)
from suite.report.tables import tables_of


@tables_of.register
def _(fit: Fit) -> list[Table]:
    from suite.report.tables.adequacy import adequacy_tables  # which uses this module

    return [estimates_table(fit), *adequacy_tables(fit)]


def estimates_table(fit: Fit, coefficients: list[Entry] | None = None) -> Table:
    """Of the fit's own coefficients, unless they are given on another scale."""
    coefficients = coefficients or fit.summary()["coefficients"]
    rows: list[Row] = [
        [c["parameter"], c["term"] or "", *rounded_estimate(c)] for c in coefficients
    ]
    header = ["parameter", "term", *estimate_header(fit.level)]
    notes = [*filter(None, [fit.intervals_note]), *fit.notes, *fit.likelihood.rows.notes]
    if coefficients and "df" in coefficients[0]:
        header.append("df")
        rows = [[*row, fixed(c["df"], 1)] for row, c in zip(rows, coefficients)]
        notes.insert(0, "loglik is restricted (REML), and df is Satterthwaite's.")
    if any(not math.isnan(c["p"]) for c in coefficients):
        header += ["statistic", "p"]
        rows = [[*row, *wald_cells(c)] for row, c in zip(rows, coefficients)]
    if offers(fit.likelihood, HasEffects):
        notes.insert(0, groups_note(fit))
    if fit.is_sound and not math.isnan(fit.k):
        criteria = {"loglik": fit.loglik, "AIC": fit.aic, "AICc": fit.aicc, "BIC": fit.bic}
        shown = ", ".join(f"{key} {x:.3f}" for key, x in criteria.items() if not math.isnan(x))
        df = f", error df = {fit.scaling.df:,.10g}" if math.isfinite(fit.scaling.df) else ""
        notes.insert(0, f"{shown}; k = {round(fit.k, 2):g}, n = {fit.n:,}{df}.")
    status = f"MAP, {fit.status}" if fit.estimator == "MAP" else fit.status
    title = f"{fit.name}: {fit.likelihood.family_name}, {status} on {fit.backend}"
    return Table(title, header, rows, notes)


def groups_note(fit: Fit) -> str:
    counts = fit.require(HasEffects, "a count of groups").group_counts
    groups = listed(f"{count:,} of {name}" for name, count in counts.items())
    return f"Groups: {groups}. Integration: {fit.integration}."


@tables_of.register
def _(derived: Derived) -> list[Table]:
    rows: list[Row] = [
        [str(name), *rounded_estimate(row)] for name, row in derived.table.iterrows()
    ]
    title = f"{derived.model}: functions of the coefficients"
    return [Table(title, ["function", *estimate_header(derived.level)], rows, derived.notes)]


def estimate_header(level: float) -> list[str]:
    return ["estimate", "se", f"lower {100 * level:g}%", f"upper {100 * level:g}%"]


def rounded_estimate(row: Mapping[str, float]) -> list[Number]:
    """To the precision of the error. If the interval excludes 0, no end is rounded toward it."""
    se, excludes_zero = row["se"], row["lower"] > 0 or row["upper"] < 0
    if math.isnan(se):  # as at a break, whose interval is about four errors wide
        se = (row["upper"] - row["lower"]) / 4
    values = (row[key] for key in ("estimate", "se", "lower", "upper"))
    return [by_uncertainty(x, min(se, abs(x)) if excludes_zero else se) for x in values]


def wald_cells(row: Mapping[str, float]) -> list[Number]:
    return [fixed(row["statistic"]), p_value(row["p"])]


def indices_table(fits: list[Fit]) -> Table | None:
    rows: list[Row] = []
    for fit in fits:
        if i := fit.fit_indices:
            test = fixed(i["statistic"]), count(i["df"]), p_value(i["p"])
            keys = "rmsea", "rmsea_lower", "rmsea_upper", "cfi", "tli", "srmr"
            rows.append([fit.name, *test, *(fixed(i[key], 3) for key in keys)])
    header = ["model", "chi-square", "df", "p", "RMSEA", "lower 90%", "upper 90%"]
    header += ["CFI", "TLI", "SRMR"]
    return Table("Against the unrestricted covariance", header, rows) if rows else None


@tables_of.register
def _(result: Prediction) -> list[Table]:
    table, ensemble = result.table, result.ensemble
    rows: list[Row] = [
        [count(row), *(significant(value, 5) for value in values)]
        for row, *values in table.itertuples(name=None)
    ]
    has_intervals = any(name.startswith("lower") for name in table)
    subject = " for the mean" if table.columns[0].startswith("mean") else ""
    subject = " for a new value" if result.is_forecast else subject
    level = f", with {100 * ensemble.level:g}% intervals{subject}" if has_intervals else ""
    quantity = f": {result.quantity}" if result.quantity else ""
    title = f"Predictions of {ensemble.title}{quantity}{level}"
    return [Table(title, ["row", *table], rows, result.notes)]
