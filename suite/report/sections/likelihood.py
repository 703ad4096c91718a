"""The likelihood itself, for small models."""

import contextlib
from dataclasses import replace
from functools import partial

from suite.comparison.compare import Comparison
from suite.errors import InputError
from suite.inference.fit import Fit
from suite.inference.outcomes import OutcomeTable
from suite.inference.views import Contour, Profile
from suite.report.document import Blocks, Document, Figure
from suite.report.figures.forest import estimated_fits
from suite.report.figures.likelihood import draw_contour
from suite.report.labels import coefficient_words
from suite.report.sections import front_of, section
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


@section(Comparison | Fit, TITLE, order=60)
def _(result: Comparison | Fit) -> Blocks:
    for fit in [result] if isinstance(result, Fit) else estimated_fits(result)[:1]:
        if fit.k <= _MOST_PARAMETERS and len(fit.likelihood.data) <= _MOST_ROWS:
            with contextlib.suppress(InputError):  # it failed, is fixed, or has priors
                yield from _blocks(Views.of(fit))


@front_of.register
def _(views: Views) -> Document:
    return Document(f"The likelihood of model {views.fit.name}")


@section(Views, TITLE, order=10)
def _blocks(views: Views) -> Blocks:
    words = coefficient_words(views.fit)
    profiles = [replace(own, name=words.get(own.name, own.name)) for own in views.profiles]
    views = replace(views, profiles=profiles)
    panels, caption = [profile.plot.curve for profile in profiles], _CURVE
    if views.contour:
        panels.append(partial(draw_contour, views.fit, views.contour, words))
        caption += f" Last: {_CONTOUR[0].lower()}{_CONTOUR[1:]}"
    yield Figure("likelihood", caption, panels)
    yield maxima_table(views)
    if views.outcomes:
        yield from _outcomes(views.outcomes)


@section(OutcomeTable, TITLE, order=10)
def _outcomes(outcomes: OutcomeTable) -> Blocks:
    yield from tables_of(outcomes)
    yield Figure("outcomes", _OUTCOMES, [outcomes.plot.probabilities])


@section(Profile, TITLE, order=10)
def _(profile: Profile) -> Blocks:
    yield Figure("likelihood", _CURVE, [profile.plot.curve])
    yield from tables_of(profile)


@section(Contour, TITLE, order=10)
def _(contour: Contour) -> Blocks:
    yield Figure("contour", _CONTOUR, [contour.plot.regions])
    yield from tables_of(contour)
