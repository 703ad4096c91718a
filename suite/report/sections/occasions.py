"""Capture histories: survival and recapture on their own scale, and their part of the methods."""

import math
from collections.abc import Iterator
from functools import partial

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.likelihood import offers
from suite.likelihood.occasions import HasOccasions
from suite.report.document import Blocks, Figure
from suite.report.sections import section
from suite.report.table import Row, Table
from suite.report.tables.comparison import ranked_fits
from suite.report.tables.fit import estimate_header, rounded_estimate

SYMBOLS = (
    "Below, i is an animal and j an occasion. z is 1 while the animal is alive and in the study "
    "area, and y is 1 if it is caught. φ is the chance of surviving from occasion j to the next, "
    "and p that of being caught on occasion j. A parameter with no equation is an estimated constant."
)


@section(Comparison | Fit, "Survival and recapture", order=45)
def _(result: Comparison | Fit) -> Blocks:
    """Of the leading model."""
    fits = [f for f in ranked_fits(result) if f.is_sound and offers(f.likelihood, HasOccasions)]
    for fit in fits[:1]:
        caption = (
            f"Survival over each interval, and recapture on each occasion, under {fit.name}, with "
            f"{100 * fit.level:g}% Wald intervals. What is not estimable is left out."
        )
        panels = [partial(fit.plot.occasions, name=name) for name in fit.model.parameters]
        yield Figure("occasions", caption, panels)
        yield _table(fit)


def _table(fit: Fit) -> Table:
    names = ["parameter", *(["group"] if fit.occasions["group"].any() else []), "occasion"]
    rows: list[Row] = []
    for row in fit.occasions.to_dict("records"):
        cells = ["not estimable", "", "", ""] if math.isnan(row["estimate"]) else None
        rows.append([*(row[name] for name in names), *(cells or rounded_estimate(row))])
    notes = [
        "phi is over the interval that begins at its occasion. Where the animals of a line differ, "
        "it shows the average of all those marked by then. Intervals are made on the logit scale."
    ]
    header = [*names, *estimate_header(fit.level)]
    return Table(f"Survival and recapture under {fit.name}", header, rows, notes)


def methods(fits: list[Fit]) -> Iterator[str]:
    yield (
        "The likelihood was conditional on each animal's first capture, with apparent survival "
        "(phi) and recapture (p) on the logit scale."
    )
    yield (
        f"The n of AICc and BIC counts the {fits[0].n:,} animals released before the last occasion."
    )
    yield (
        "Log-likelihoods are those of the individual histories, with no multinomial coefficient. "
        "Counts of parameters are structural ranks: they leave out what no data could separate, "
        "and include any estimate on a boundary."
    )
