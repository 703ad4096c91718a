"""The ranking, and the tests between nested models."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from suite.comparison.compare import Comparison
from suite.comparison.criteria.loo import LooRuns
from suite.likelihood import offers
from suite.likelihood.hazards import HasHazards
from suite.report.document import Blocks, Document, Figure
from suite.report.figures.comparison import MOST_RANKED, longest_bar
from suite.report.figures.nesting import layers, shown_models
from suite.report.sections import front_of, section
from suite.report.table import Table
from suite.report.tables import tables_of
from suite.report.tables.comparison import criterion_name, ranking_table, ratios_table, tests_table
from suite.results import Result
from suite.spec.study import Study

_LONG_NAME = 18
_UNNESTED = "No model was found to be nested in a larger one, so no likelihood-ratio test applies."
_REFERENCES = {"chi2": "χ²", "mixture": "χ² mixture"}


def row_height(rows: int) -> float:
    """The height in inches of a figure with this many named rows."""
    return 0.85 + rows * (0.24 if rows <= 12 else 0.17)


def needs_width(names: Sequence[str]) -> bool:
    return max(map(len, names), default=0) > _LONG_NAME


@front_of.register
def _(result: Comparison) -> Document:
    return front_of_study(result.study)


def front_of_study(study: Study) -> Document:
    responses = ", ".join(next(iter(study.models.values())).responses)
    preamble = [study.description, f"Data: {study.source}" if study.source else ""]
    paragraphs = (" ".join(part.split()) for text in preamble for part in text.split("\n\n"))
    return Document(study.title or f"Models of {responses}", list(filter(None, paragraphs)))


def for_a_paper(ranking: Table, criterion: str) -> Table:
    """With the usual headings, and no status if all is well."""
    if all(row[ranking.header.index("status")] == "ok" for row in ranking.rows):
        ranking = ranking.without("status")
    delta = "Δ" if criterion == "evidence" else f"Δ{criterion_name(criterion)}"
    usual = {"loglik": "log L", "delta": delta, "cumulative": "cumulative weight"}
    return replace(ranking, header=[usual.get(heading, heading) for heading in ranking.header])


def broken_bars(deltas: pd.Series) -> str:
    """The end of a caption, if the figure of these deltas cuts any."""
    is_cut = deltas.between(longest_bar(deltas), math.inf, inclusive="neither").any()
    return " A broken bar is cut short; its number is right." if is_cut else ""


def ranking_figure(result: Result, deltas: pd.Series, most: int = MOST_RANKED) -> Figure:
    """`deltas` are by model, best first."""
    shown = list(deltas.index[:most])
    caption = (
        "Distance from the best model, with the first 2 units shaded, and the weights. A weight "
        "is a share of the support among these models, not the probability of being true."
    )
    caption += broken_bars(deltas.head(most))
    if len(shown) < len(deltas):
        caption += f" The best {len(shown)} are shown."
    panels = [result.plot.deltas, result.plot.weights]
    return Figure("ranking", caption, panels, row_height(len(shown)), needs_width(shown))


@section(Comparison, "Ranking", order=20)
def _(result: Comparison) -> Blocks:
    events = " events" if offers(next(iter(result.fits.values())).likelihood, HasHazards) else ""
    title = f"The models ranked by {criterion_name(result.criterion)} (n = {result.n:,}{events})"
    table = for_a_paper(ranking_table(result), result.criterion)
    untested = [_UNNESTED] if len(result.fits) > 1 and not result.lrtests else []
    yield replace(table, title=title, notes=[*table.notes, *untested])
    if len(result.fits) > 1:
        yield ranking_figure(result, result.table["delta"])
    for details in result.details.values():
        yield from tables_of(details)
        if isinstance(details, LooRuns):
            caption = "Pareto k of the most influential rows. Above the line LOO is unreliable."
            yield Figure("pareto", caption, [details.plot.pareto])


def _spelled_out(tests: Table | None) -> Table | None:
    """The last column names each test's reference distribution."""
    return tests and replace(
        tests, rows=[[*row, _REFERENCES.get(str(last), last)] for *row, last in tests.rows]
    )


@section(Comparison, "Likelihood ratios", order=30)
def _(result: Comparison) -> Blocks:
    yield _spelled_out(tests_table(result.lrtests))
    if result.lrtests:
        names, rows = shown_models(result), layers(result)
        caption = (
            "An arrow runs from each model to the next larger one in which it is nested. It is "
            f"solid where the test rejects the smaller at {100 * (1 - result.options.level):.3g}%, "
            "and dashed where it does not, or has no p."
        )
        if rows:
            caption += " The leading model has the heavy frame."
        if len(names) < sum(fit.is_sound for fit in result.fits.values()):
            caption += f" The best {len(names)} models are shown."
        height = 0.3 + 0.78 * len(rows) if rows else row_height(len(names))
        wide = not rows and (needs_width(names) or len(names) > 12)
        yield Figure("nesting", caption, [result.plot.nesting], height, wide)
    yield ratios_table(result)
