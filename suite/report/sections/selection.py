"""Searches among sub-models, tests of terms, and the families that suit a column."""

from suite.inference.fit import Fit
from suite.report.document import Blocks, Document, Figure
from suite.report.figures.selection import MOST_SUBMODELS
from suite.report.sections import front_of, section
from suite.report.sections.methods import equations
from suite.report.sections.provenance import TITLE, fit_provenance
from suite.report.sections.ranking import for_a_paper, needs_width, ranking_figure, row_height
from suite.report.tables import tables_of
from suite.workflows.distributions import Distributions
from suite.workflows.subsets import Stepwise, Subsets
from suite.workflows.subsets.ranked import Ranked
from suite.workflows.terms import Terms


def _fit_of(result: Ranked | Terms) -> Fit:
    return result.full if isinstance(result, Ranked) else result.fit


@front_of.register
def _(result: Ranked) -> Document:
    return Document(f"Sub-models of {result.full.name}")


@section(Distributions, "The leading families", order=15)
def _(result: Distributions) -> Blocks:
    if any(fit.is_sound for fit in result.fits.values()):
        caption = f"The leading families, best first, over the values of {result.column}."
        yield Figure("families", caption, [result.plot.fitted], 3.6, wide=True)


@section(Subsets, "Terms", order=15)
def _(result: Subsets) -> Blocks:
    caption = "The importance of each term. Even a term with no effect has some."
    height, wide = row_height(len(result.terms)), needs_width(result.terms)
    yield Figure("importance", caption, [result.plot.importance], height, wide)
    yield from tables_of(result)[1:]


@section(Stepwise, "The search", order=15)
def _(result: Stepwise) -> Blocks:
    height = row_height(len(result.path))
    yield Figure("path", "The path of the search.", [result.plot.path], height)
    yield from tables_of(result)[1:]


@section(Ranked, "Ranking", order=20)
def _(result: Ranked) -> Blocks:
    yield for_a_paper(tables_of(result)[0], result.criterion)
    yield ranking_figure(result, result.table["delta"], MOST_SUBMODELS)


section(Terms, "Terms", order=10)(tables_of)


@section(Ranked | Terms, "The full model", order=80)
def _(result: Ranked | Terms) -> Blocks:
    return equations([_fit_of(result)])


@section(Ranked | Terms, TITLE, order=90)
def _(result: Ranked | Terms) -> Blocks:
    return fit_provenance(_fit_of(result))
