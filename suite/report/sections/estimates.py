"""The estimates of all models side by side, and their forest plot."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.inference.predict import parameter_of
from suite.report.document import Blocks, Document, Figure
from suite.report.figures.forest import (
    MOST_MODELS,
    by_scale,
    draw,
    estimated_fits,
    legend_columns,
    row_names,
)
from suite.report.labels import Label, labels_of
from suite.report.sections import front_of, section
from suite.report.table import Cell, Number, Row, Table
from suite.report.tables.comparison import grouped_notes
from suite.report.tables.effects import ratio_notes, rounded_ratio, without_error
from suite.report.tables.fit import estimates_table

_MOST_PANELS = 4


@section(Comparison, "Estimates", order=40)
def _(result: Comparison) -> Blocks:
    fits = estimated_fits(result)
    if not fits:
        return
    tables = [side_by_side(fits[at : at + MOST_MODELS]) for at in range(0, len(fits), MOST_MODELS)]
    tables[0].in_full = [_long_table(fits)]
    tables[-1].notes = list(_scale_notes(fits))
    tables[-1].notes += grouped_notes((f.name, f.intervals_note) for f in fits if f.intervals_note)
    yield from tables
    whose = f" of the {MOST_MODELS} leading models" if len(tables) > 1 else ""
    yield forest(fits[:MOST_MODELS], whose)


@front_of.register
def _(fit: Fit) -> Document:
    return Document(f"Model {fit.name}")


@section(Fit, "Estimates", order=40)
def _(fit: Fit) -> Blocks:
    yield estimates_table(fit)
    yield forest([fit]) if fit.is_sound else None


def _scale_notes(fits: list[Fit]) -> Iterator[str]:
    labels = [label for fit in fits for label in labels_of(fit).values()]
    yield from ratio_notes(fits)
    if len(fits) > 1 and any(label.words and not label.is_ratio for label in labels):
        yield "Coefficients under different families or transforms are not on one scale."


def forest(fits: list[Fit], whose: str = "") -> Figure | None:
    groups = by_scale(fits, 6 if len(fits) > 2 else 12)[:_MOST_PANELS]
    if sum(map(len, groups)) * len(fits) < 2:
        return None
    legend = 0.17 * math.ceil(len(fits) / legend_columns(fits)) if len(fits) > 1 else 0
    heights = [0.8 + legend + len(group) * (0.16 + 0.07 * len(fits)) for group in groups]
    partly = sum(map(len, groups)) < len({x for fit in fits for x in labels_of(fit).values()})
    split = ", in panels by kind and size" if len(groups) > 1 else ""
    rest = "; the table has the rest" if partly else ""
    caption = f"Estimates{whose} with their intervals{split}{rest}."
    panels = [partial(draw, fits, labels) for labels in groups]
    is_wide = any(len(name) > 26 for labels in groups for name in row_names(labels)[1])
    return Figure("estimates", caption, panels, max(heights), is_wide, heights)


def _cell(row: Mapping[str, float], is_ratio: bool) -> Cell:
    estimate, lower, upper = rounded_ratio(row) if is_ratio else without_error(row)
    if not estimate.text:
        return "not estimable"
    interval = f"[{lower.text}, {upper.text}]" if lower.text and upper.text else ""
    return Number(estimate.value, estimate.text, interval)


def _cells(fit: Fit) -> dict[Label, Cell]:
    return {
        label: _cell(
            (fit.exponentiated if label.is_ratio else fit.coefficients).loc[name], label.is_ratio
        )
        for name, label in labels_of(fit).items()
    }


def side_by_side(fits: list[Fit]) -> Table:
    """Estimates that mean the same share a row, and those of a parameter stay together."""
    columns, owners = [_cells(fit) for fit in fits], dict[Label, str]()
    for fit in fits:
        for estimand, label in zip(fit.likelihood.estimands, labels_of(fit).values()):
            owners.setdefault(label, parameter_of(estimand.parameter))
    places = {parameter: j for j, parameter in enumerate(dict.fromkeys(owners.values()))}
    rows: list[Row] = [
        [str(label), *(column.get(label, "") for column in columns)]
        for label in sorted(owners, key=lambda label: places[owners[label]])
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
