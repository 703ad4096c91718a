"""The likelihood itself, for small models."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from suite.comparison.compare import Comparison
from suite.errors import InputError
from suite.inference.fit import Fit
from suite.inference.outcomes import OutcomeTable
from suite.inference.views import Contour, Profile
from suite.report.document import Block, Document, Figure
from suite.report.figures.forest import leading_fits
from suite.report.figures.likelihood import draw_contour
from suite.report.sections.registry import front_of, section
from suite.report.tables import tables_of
from suite.report.tables.likelihood import maxima_table
from suite.report.views import Views

TITLE = "The likelihood"
_MOST_PARAMETERS, _MOST_ROWS = 3, 5_000
_CURVE = (
    "The likelihood relative to its maximum, with any other parameters at their best for each "
    "value. The bar is the profile interval."
)
_CONTOUR = "Joint confidence regions from the likelihood, around its maximum."
_OUTCOMES = "Each row is a probability distribution. The outlined column is the likelihood."


def _small(fits: list[Fit]) -> Iterator[Block]:
    for fit in fits:
        if fit.k <= _MOST_PARAMETERS and len(fit.likelihood.data) <= _MOST_ROWS:
            with contextlib.suppress(InputError):  # it failed, is fixed, or has priors
                yield from _blocks(Views.of(fit))


@section(Comparison, TITLE, order=60)
def _(result: Comparison) -> Iterator[Block]:
    yield from _small(leading_fits(result, 1))


@section(Fit, TITLE, order=60)
def _(fit: Fit) -> Iterator[Block]:
    yield from _small([fit])


@front_of.register
def _(views: Views) -> Document:
    return Document(f"The likelihood of model {views.fit.name}")


@section(Views, TITLE, order=10)
def _blocks(views: Views) -> Iterator[Block]:
    panels: list[Any] = [profile.plot.curve for profile in views.profiles]
    panels += [partial(draw_contour, views.fit, views.contour)] if views.contour else []
    caption = _CURVE + f" Last: {_CONTOUR[0].lower()}{_CONTOUR[1:]}" * bool(views.contour)
    yield Figure("likelihood", caption, panels)
    yield maxima_table(views)
    if views.outcomes:
        yield from _outcomes(views.outcomes)


@section(OutcomeTable, TITLE, order=10)
def _outcomes(outcomes: OutcomeTable) -> Iterator[Block]:
    yield from tables_of(outcomes)
    yield Figure("outcomes", _OUTCOMES, [outcomes.plot.probabilities])


@section(Profile, TITLE, order=10)
def _(profile: Profile) -> Iterator[Block]:
    yield Figure("likelihood", _CURVE, [profile.plot.curve])
    yield from tables_of(profile)


@section(Contour, TITLE, order=10)
def _(contour: Contour) -> Iterator[Block]:
    yield Figure("contour", _CONTOUR, [contour.plot.regions])
    yield from tables_of(contour)
