"""What a paper quotes of the leading model: its ratios, and a picture of each effect."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from suite.comparison.compare import Comparison
from suite.errors import InputError
from suite.inference.covariates import Covariate, covariates_of
from suite.inference.delta import has_tests
from suite.inference.fit import Fit
from suite.inference.quantities import Query, columns_of
from suite.likelihood import offers
from suite.likelihood.hazards import HasHazards
from suite.report.checks import has_cases
from suite.report.document import Blocks, Figure
from suite.report.figures.adequacy import pictures
from suite.report.figures.effects import Curves, draw
from suite.report.sections import section
from suite.report.sections.finding import spoken
from suite.report.tables.comparison import ranked_fits
from suite.report.tables.effects import quoted_ratios, ratios_table

MOST_PANELS = 8
_MOST_CURVES = 4  # in one panel


@section(Comparison | Fit, "Effects", order=42)
def _(result: Comparison | Fit) -> Blocks:
    if not (fit := _leader(result)):
        return
    table, panels = ratios_table(fit), list(_panels(fit))
    if (table or panels) and isinstance(result, Comparison) and len(result.fits) > 1:
        yield f"These are of the leading model, {fit.name}, and ignore that it was selected."
    yield table
    if panels:
        shown = panels[:MOST_PANELS]
        caption = _caption(fit, shown, len(panels))
        yield Figure("predictors", caption, [partial(draw, curves) for curves in shown], 2.6)


def methods(result: Comparison | Fit) -> Iterator[str]:
    if not (fit := _leader(result)):
        return
    if quoted_ratios(fit):
        tests = ", and their p-values are from two-sided Wald tests"
        yield f"Ratios are exponentiated coefficients{tests if has_tests(fit) else ''}."
    if next(_panels(fit), None):
        yield (
            "Effect plots show marginal means, with other numeric predictors at their means and "
            "other factors in their observed proportions, and pointwise delta-method intervals."
        )


def _leader(result: Comparison | Fit) -> Fit | None:
    fit = ranked_fits(result)[0]
    return fit if fit.is_sound and fit.size else None


def _panels(fit: Fit) -> Iterator[Curves]:
    """One for each covariate that can be drawn; in a model of visits, for each parameter too."""
    model, ensemble = fit.model, fit.ensemble
    for parameter in model.parameters if model.support.visits else [None]:
        query = Query(parameter, groups="zero")
        try:
            covariates = covariates_of(ensemble.predictands(query, "an effect plot"))
        except InputError:  # this kind of model has none
            return
        if len(covariates) == 1 and has_cases(fit) and "curve" in pictures(fit):
            return  # the section on goodness of fit has that picture
        drawn: set[frozenset[str | None]] = set()
        for name, covariate in covariates.items():
            if covariate.is_exposure or (
                covariate.levels is not None and len(covariate.levels) < 2
            ):
                continue
            shape = parameter or _only_parameter(fit, name)
            partner = _partner(fit, name, covariates)
            if covariate.levels is not None and frozenset([name, partner]) in drawn:
                continue  # its levels are the curves of an earlier panel
            for by in dict.fromkeys([partner, None]):
                with suppress(InputError):  # too many levels or curves to draw
                    curves = Curves.of(ensemble, name, by, {}, Query(shape, groups="zero"))
                    if curves.means.table["estimate"].notna().any():
                        drawn.add(frozenset([name, by]))
                        yield curves
                        break


def _only_parameter(fit: Fit, name: str) -> str | None:
    """The parameter to show for a covariate that moves only the spread or the shape."""
    model = fit.model
    first, *others = model.resolved_family.by_name
    users = [parameter for parameter in others if name in columns_of(model, parameter)]
    return users[0] if users and name not in columns_of(model, first) else None


def _partner(fit: Fit, name: str, covariates: dict[str, Covariate]) -> str | None:
    """A covariate that this one interacts with, if it has few enough levels for a curve each."""
    terms = (term for formula in fit.model.formulas for term in formula.terms)
    sets = [[x for factor in term for x in factor.names() if x in covariates] for term in terms]
    if name in fit.model.symbols:  # a curve's shape depends on the factors of its parameters
        sets += [[name, other] for other, own in covariates.items() if own.levels is not None]
    for names in sets:
        for other in (other for other in names if name in names and other != name):
            levels = covariates[other].levels
            if levels is None or len(levels) <= _MOST_CURVES:
                return other
    return None


def _caption(fit: Fit, panels: list[Curves], total: int) -> str:
    quantities = spoken(list(dict.fromkeys(curves.means.quantity for curves in panels)))
    which = "each predictor" if len(panels) == total else f"{len(panels)} of its predictors"
    caption = f"The fitted {quantities} against {which}, with {100 * fit.level:g}% intervals."
    if total > 1:
        caption += " Other numbers are at their means, and other factors in their proportions."
    if fit.model.random_terms:
        caption += " Random effects are at zero."
    if any(curves.shows_response for curves in panels):
        data = "Small points are the data"
        if panels[0].groups_rows:
            data = "Hollow points are the observed means of groups of rows"
        caption += f" {data}, not adjusted for other predictors." if total > 1 else f" {data}."
    if offers(fit.likelihood, HasHazards):
        caption += " Hazards are relative to the reference row of the baseline."
    if any(not curves.shows_response and curves.x.levels is None for curves in panels):
        caption += " Ticks mark where the data lie."
    return caption
