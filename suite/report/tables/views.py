"""Likelihood curves, contours and tables of outcomes."""

import numpy as np

from suite.inference.outcomes import OutcomeTable
from suite.inference.views import Contour, Profile
from suite.report.table import Cell, Number, Table, by_uncertainty, count, fixed, significant
from suite.report.tables.registry import tables_of


def _grid(values: np.ndarray) -> list[Number]:
    """With the digits that tell neighbours apart."""
    gaps = np.abs(np.gradient(values)) if len(values) > 1 else [np.nan]
    return [by_uncertainty(value, gap) for value, gap in zip(values, gaps)]


@tables_of.register
def _profile(profile: Profile) -> list[Table]:
    curve = profile.table
    rows: list[list[Cell]] = [
        [value, fixed(loglik, 3), fixed(relative, 4)]
        for value, loglik, relative in zip(
            _grid(curve.value.to_numpy()), curve.loglik, curve.relative
        )
    ]
    estimate, lower, upper = (
        by_uncertainty(value, (profile.upper - profile.lower) / 4).text or "an unknown value"
        for value in (profile.estimate, profile.lower, profile.upper)
    )
    note = (
        f"The maximum, loglik {profile.maximum:.3f}, is at {estimate}. "
        f"The {100 * profile.level:g}% profile interval runs from {lower} to {upper}."
    )
    title = f"{profile.model}: the likelihood of {profile.name}"
    return [Table(title, [profile.name, "loglik", "relative likelihood"], rows, [note])]


@tables_of.register
def _contour(contour: Contour) -> list[Table]:
    grid, (a, b) = contour.table, contour.names
    across = _grid(grid.columns.to_numpy())
    rows: list[list[Cell]] = [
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
def _outcomes(outcomes: OutcomeTable) -> list[Table]:
    table = outcomes.table
    rows: list[list[Cell]] = [
        [count(value), *(fixed(p, 3) for p in line), fixed(line.sum(), 3)]
        for value, line in zip(table.index, table.to_numpy())
    ]
    rows.append(["sum", *(fixed(total, 3) for total in table.sum()), ""])
    noun = "total" if outcomes.is_total else "outcome"
    note = (
        f"Each row is a probability distribution, and sums to 1. The column of the observed {noun}, "
        f"{outcomes.observed}, is the likelihood{' up to a constant factor' * outcomes.is_total}; "
        f"it sums to {outcomes.likelihood.sum():.3f}."
    )
    title = f"{outcomes.model}: the probability of each {noun}, by {outcomes.name}"
    return [Table(title, [outcomes.name, *table.columns, "sum"], rows, [note])]
