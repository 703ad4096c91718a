"""Likelihood curves, contours and tables of outcomes."""

from dataclasses import replace

import numpy as np

from suite.inference.outcomes import OutcomeTable
from suite.inference.views import Contour, Profile
from suite.report.table import Number, Row, Table, by_uncertainty, count, fixed, significant
from suite.report.tables import tables_of
from suite.report.tables.fit import estimate_header
from suite.report.views import Views

_MOST_VALUES = 25


def rounded_interval(profile: Profile) -> list[Number]:
    """The estimate and the interval's ends, rounded to suit the interval's width."""
    se = (profile.upper - profile.lower) / 4
    return [by_uncertainty(x, se) for x in (profile.estimate, profile.lower, profile.upper)]


def maxima_table(views: Views) -> Table:
    fit = views.fit
    rows: list[Row] = [[profile.name, *rounded_interval(profile)] for profile in views.profiles]
    title = f"{fit.name}: the maximum, loglik {fixed(fit.loglik, 3).text}, and profile intervals"
    notes = tables_of(views.contour)[0].notes if views.contour else []
    return Table(title, ["parameter", "estimate", *estimate_header(fit.level)[2:]], rows, notes)


@tables_of.register
def _(views: Views) -> list[Table]:
    tables = [maxima_table(views), *(tables_of(views.outcomes) if views.outcomes else ())]
    if len(views.profiles) == 1:
        curve = tables_of(views.profiles[0])[0]
        step = -(-len(curve.rows) // _MOST_VALUES)
        notes = [f"One value in {step} is shown; --format csv has them all."] if step > 1 else []
        tables.append(replace(curve, rows=curve.rows[::step], notes=notes))
    return tables


def _grid(values: np.ndarray) -> list[Number]:
    """Round a grid's values, keeping the digits that tell neighbours apart."""
    gaps = np.abs(np.gradient(values)) if len(values) > 1 else [np.nan]
    return [by_uncertainty(value, gap) for value, gap in zip(values, gaps)]


@tables_of.register
def _(profile: Profile) -> list[Table]:
    curve = profile.table
    points = zip(_grid(curve.value.to_numpy()), curve.loglik, curve.relative)
    rows: list[Row] = [[x, fixed(loglik, 3), fixed(relative, 4)] for x, loglik, relative in points]
    estimate, lower, upper = (x.text or "an unknown value" for x in rounded_interval(profile))
    note = (
        f"The maximum, loglik {profile.maximum:.3f}, is at {estimate}. "
        f"The {100 * profile.level:g}% profile interval runs from {lower} to {upper}."
    )
    title = f"{profile.model}: the likelihood of {profile.name}"
    return [Table(title, [profile.name, "loglik", "relative likelihood"], rows, [note])]


@tables_of.register
def _(contour: Contour) -> list[Table]:
    grid, (a, b) = contour.table, contour.names
    across = _grid(grid.columns.to_numpy())
    rows: list[Row] = [
        [down, value, fixed(loglik, 3)]
        for down, line in zip(_grid(grid.index.to_numpy()), grid.to_numpy())
        for value, loglik in zip(across, line)
    ]
    at = " and ".join(significant(value, 4).text or "any value" for value in contour.estimates)
    note = (
        f"The maximum, loglik {contour.maximum:.3f}, is at {at}. The joint "
        f"{100 * contour.level:g}% region is where loglik exceeds {contour.cutoff:.3f}."
    )
    title = f"{contour.model}: the likelihood of {a} and {b}"
    return [Table(title, [a, b, "loglik"], rows, [note])]


@tables_of.register
def _(outcomes: OutcomeTable) -> list[Table]:
    table = outcomes.table
    rows: list[Row] = [
        [count(value), *(fixed(p, 3) for p in line), fixed(line.sum(), 3)]
        for value, line in zip(table.index, table.to_numpy())
    ]
    rows.append(["sum", *(fixed(total, 3) for total in table.sum()), ""])
    noun, caveat = ("total", " up to a constant factor") if outcomes.is_total else ("outcome", "")
    note = (
        f"Each row is a probability distribution, and sums to 1. The column of the observed {noun}, "
        f"{outcomes.observed}, is the likelihood{caveat}; it sums to {outcomes.likelihood.sum():.3f}."
    )
    title = f"{outcomes.model}: the probability of each {noun}, by {outcomes.name}"
    return [Table(title, [outcomes.name, *table.columns, "sum"], rows, [note])]
