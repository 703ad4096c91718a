"""The estimates of all models side by side, and their forest plot."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.report.document import Block, Document, Figure
from suite.report.figures.forest import MOST_MODELS, by_scale, leading_fits
from suite.report.sections.registry import front_of, section
from suite.report.table import Cell, Number, Table, by_uncertainty
from suite.report.tables.fit import estimates_table
from suite.results import Result

_MOST_PANELS = 4


@section(Comparison, "Estimates", order=40)
def _(result: Comparison) -> Iterator[Block | None]:
    fits = leading_fits(result, len(result.fits))
    if not fits:
        return
    tables = [side_by_side(fits[at : at + MOST_MODELS]) for at in range(0, len(fits), MOST_MODELS)]
    tables[0].in_full = [_long_table(fits)]
    tables[-1].notes = [
        "A name with a dot is a coefficient, on the scale of its parameter's link; see the "
        "equations. Coefficients under different links or families are not on one scale."
    ] * any(e.term for fit in fits for e in fit.likelihood.estimands)
    tables[-1].notes += dict.fromkeys(filter(None, (fit.intervals_note for fit in fits)))
    yield from tables
    yield forest(
        result, fits[:MOST_MODELS], f" of the {MOST_MODELS} leading models" * (len(tables) > 1)
    )


@front_of.register
def _(fit: Fit) -> Document:
    return Document(f"Model {fit.name}")


@section(Fit, "Estimates", order=40)
def _(fit: Fit) -> Iterator[Block | None]:
    yield estimates_table(fit)
    yield forest(fit, [fit] * fit.is_sound)


def forest(result: Result, fits: list[Fit], whose: str = "") -> Figure | None:
    groups = by_scale(fits, 6 if len(fits) > 2 else 12)[:_MOST_PANELS]
    if sum(map(len, groups)) * len(fits) < 2:
        return None
    key = 0.17 * (len(fits) if max(len(f.name) for f in fits) > 14 else math.ceil(len(fits) / 2))
    height = 0.8 + key * (len(fits) > 1) + max(map(len, groups)) * (0.16 + 0.07 * len(fits))
    partly = sum(map(len, groups)) < len({name for fit in fits for name in fit.coefficients.index})
    caption = f"Estimates{whose} with their intervals" + ", in panels by size" * (len(groups) > 1)
    caption += "; the table has the rest." if partly else "."
    panels: list[Any] = [partial(result.plot.estimates, names=names) for names in groups]
    return Figure("estimates", caption, panels, height, any(max(map(len, g)) > 26 for g in groups))


def _by_name(fit: Fit) -> dict[str, dict[str, Any]]:
    return dict(zip(fit.coefficients.index, fit.summary()["coefficients"]))


def _cell(row: dict[str, Any] | None) -> Cell:
    if row is None:
        return ""
    estimate, lower, upper = (
        by_uncertainty(row[k], row["se"]) for k in ("estimate", "lower", "upper")
    )
    if not estimate.text:
        return "not estimable"
    interval = f"[{lower.text}, {upper.text}]" if lower.text and upper.text else ""
    return Number(estimate.value, estimate.text, interval)


def side_by_side(fits: list[Fit]) -> Table:
    columns = [_by_name(fit) for fit in fits]
    owners = {
        name: row["parameter"].partition("[")[0]
        for column in columns
        for name, row in column.items()
    }
    places = {parameter: j for j, parameter in enumerate(dict.fromkeys(owners.values()))}
    rows: list[list[Cell]] = [
        [name, *(_cell(column.get(name)) for column in columns)]
        for name in sorted(owners, key=lambda name: places[owners[name]])
    ]
    header = [
        "parameter",
        *(f"{fit.name} (MAP)" if fit.estimator == "MAP" else fit.name for fit in fits),
    ]
    return Table(f"Estimates with {100 * fits[0].level:g}% intervals", header, rows, in_full=[])


def _long_table(fits: list[Fit]) -> Table:
    tables = {fit.name: estimates_table(fit) for fit in fits}
    rows: list[list[Cell]] = [[name, *row] for name, table in tables.items() for row in table.rows]
    header = max((table.header for table in tables.values()), key=len)
    rows = [[*row, *[""] * (len(header) + 1 - len(row))] for row in rows]
    return Table("Estimates", ["model", *header], rows)
