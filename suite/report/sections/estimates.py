"""The estimates of all models side by side, and their forest plot."""

import math
from collections.abc import Mapping
from functools import partial

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.report.document import Blocks, Document, Figure
from suite.report.figures.forest import MOST_MODELS, by_scale, estimated_fits, legend_columns
from suite.report.sections import front_of, section
from suite.report.table import Cell, Number, Row, Table
from suite.report.tables.comparison import grouped_notes
from suite.report.tables.fit import estimates_table, rounded_estimate
from suite.results import Result

_MOST_PANELS = 4


@section(Comparison, "Estimates", order=40)
def _(result: Comparison) -> Blocks:
    fits = estimated_fits(result)
    if not fits:
        return
    tables = [side_by_side(fits[at : at + MOST_MODELS]) for at in range(0, len(fits), MOST_MODELS)]
    tables[0].in_full = [_long_table(fits)]
    if any(e.term for fit in fits for e in fit.likelihood.estimands):
        tables[-1].notes = [
            "A name with a dot is a coefficient, on the scale of its parameter's link; see the "
            "equations. Coefficients under different links or families are not on one scale."
        ]
    tables[-1].notes += grouped_notes((f.name, f.intervals_note) for f in fits if f.intervals_note)
    yield from tables
    whose = f" of the {MOST_MODELS} leading models" if len(tables) > 1 else ""
    yield forest(result, fits[:MOST_MODELS], whose)


@front_of.register
def _(fit: Fit) -> Document:
    return Document(f"Model {fit.name}")


@section(Fit, "Estimates", order=40)
def _(fit: Fit) -> Blocks:
    yield estimates_table(fit)
    yield forest(fit, [fit]) if fit.is_sound else None


def forest(result: Result, fits: list[Fit], whose: str = "") -> Figure | None:
    groups = by_scale(fits, 6 if len(fits) > 2 else 12)[:_MOST_PANELS]
    if sum(map(len, groups)) * len(fits) < 2:
        return None
    legend = 0.17 * math.ceil(len(fits) / legend_columns(fits)) if len(fits) > 1 else 0
    height = 0.8 + legend + max(map(len, groups)) * (0.16 + 0.07 * len(fits))
    partly = sum(map(len, groups)) < len({name for fit in fits for name in fit.coefficients.index})
    split = ", in panels by size" if len(groups) > 1 else ""
    rest = "; the table has the rest" if partly else ""
    caption = f"Estimates{whose} with their intervals{split}{rest}."
    panels = [partial(result.plot.estimates, names=names) for names in groups]
    return Figure("estimates", caption, panels, height, any(max(map(len, g)) > 26 for g in groups))


def _cell(row: Mapping[str, float] | None) -> Cell:
    if row is None:
        return ""
    estimate, _, lower, upper = rounded_estimate(row)
    if not estimate.text:
        return "not estimable"
    interval = f"[{lower.text}, {upper.text}]" if lower.text and upper.text else ""
    return Number(estimate.value, estimate.text, interval)


def side_by_side(fits: list[Fit]) -> Table:
    columns = [dict(zip(fit.coefficients.index, fit.summary()["coefficients"])) for fit in fits]
    owners = {name: row["parameter"].partition("[")[0] for c in columns for name, row in c.items()}
    places = {parameter: j for j, parameter in enumerate(dict.fromkeys(owners.values()))}
    rows: list[Row] = [
        [name, *(_cell(column.get(name)) for column in columns)]
        for name in sorted(owners, key=lambda name: places[owners[name]])
    ]
    names = (f"{fit.name} (MAP)" if fit.estimator == "MAP" else fit.name for fit in fits)
    title = f"Estimates with {100 * fits[0].level:g}% intervals"
    return Table(title, ["parameter", *names], rows, in_full=[])


def _long_table(fits: list[Fit]) -> Table:
    # Fits by REML have a further column, and never share a table with others.
    tables = [estimates_table(fit) for fit in fits]
    header = max((table.header for table in tables), key=len)  # some may have no tests
    rows: list[Row] = [
        [fit.name, *row, *[""] * (len(header) - len(row))]
        for fit, table in zip(fits, tables)
        for row in table.rows
    ]
    return Table("Estimates", ["model", *header], rows)
