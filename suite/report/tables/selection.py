"""Searches of sub-models, and the tests of a model's terms."""

from dataclasses import replace

from suite.comparison.average import Average
from suite.inference.information import PLAIN
from suite.report.table import Row, Table, by_uncertainty, count, fixed, p_value
from suite.report.tables import tables_of
from suite.report.tables.comparison import criterion_name, grouped_notes, ranked_table
from suite.report.tables.fit import estimate_header
from suite.workflows.subsets import Stepwise, Subsets
from suite.workflows.subsets.ranked import Ranked
from suite.workflows.terms import Terms

TOP = 20


@tables_of.register
def _(result: Subsets) -> list[Table]:
    ranking, inside = submodels_table(result), result.confidence_set["weight"]
    best = "model" if len(inside) == 1 else f"{len(inside):,} models"
    if len(inside):
        ranking.notes.append(
            f"The {100 * result.full.level:g}% confidence set is the best {best}, "
            f"with weight {inside.sum():.3f}."
        )
    return [ranking, importance_table(result), averaged_table(result.average())]


@tables_of.register
def _(result: Stepwise) -> list[Table]:
    rows: list[Row] = [[step, fixed(score)] for step, _, score in result.path.to_numpy()]
    header = ["step", criterion_name(result.criterion)]
    return [submodels_table(result), Table("The path of the search", header, rows)]


def submodels_table(result: Ranked) -> Table:
    shown = result.table.head(result.search.settings.top or TOP)
    ranked = enumerate(shown.index[:TOP])
    own = grouped_notes((name, note) for rank, name in ranked for note in result.notes_of(rank))
    notes = result.notes + own
    if len(shown) < len(result.table):
        notes.insert(0, f"The best {len(shown):,} are shown; --top sets how many, and CSV has all.")
    parameter = " and ".join(result.space.formulas)
    title = (
        f"{len(result.table):,} sub-models of {result.full.name} for {parameter}, ranked by "
        f"{criterion_name(result.criterion)} (n = {result.n:,})"
    )
    return ranked_table(title, shown, list(dict.fromkeys([*PLAIN, result.criterion])), notes)


def importance_table(result: Subsets) -> Table:
    terms = result.importance.itertuples()
    rows: list[Row] = [[term, fixed(weight, 3), count(models)] for term, weight, models in terms]
    note = "Importance is the summed weight of the models that have the term."
    return Table("Importance of the terms", ["term", "importance", "models"], rows, [note])


@tables_of.register
def _(result: Average) -> list[Table]:
    """After the ranking, but in its place where there is room for one table only."""
    averaged = averaged_table(result)
    ranking, *rest = (table for table in tables_of(result.ranking) if table.title != averaged.title)
    ranking.in_full = [averaged, replace(ranking)]
    return [ranking, replace(averaged, in_full=[]), *rest]


def averaged_table(result: Average) -> Table:
    rows: list[Row] = []
    for c in result.coefficients.itertuples():
        full = (by_uncertainty(x, c.se) for x in (c.estimate, c.se, c.lower, c.upper))
        given = (by_uncertainty(x, c.conditional_se) for x in (c.conditional, c.conditional_se))
        rows.append([c.parameter, c.term or "", *full, *given])
    header = ["parameter", "term", *estimate_header(result.level)]
    header += ["conditional", "conditional se"]
    note = (
        "A model without the term counts as 0, and is left out of the conditional average. The "
        "errors include the disagreement between models."
    )
    return Table("Averaged coefficients", header, rows, [note, *result.notes])


@tables_of.register
def _(result: Terms) -> list[Table]:
    entries, fit = [test.to_dict() for test in result.tests], result.fit
    rows: list[Row] = []
    for e in entries:
        numbers = count(e["df"]), fixed(e["statistic"]), fixed(e.get("f"))
        p = p_value(e["p"], e.get("p_is_bound"))
        rows.append([e["parameter"], e["term"], *numbers, p, e["reference"] or "", fixed(e["aic"])])
    tested = ["df", "statistic", "F", "p", "reference", "AIC without"]
    names, reasons = list(result.table.index), [test.reason for test in result.tests]
    notes = grouped_notes(zip(names, reasons)) if len(set(reasons)) > 1 else reasons[:1]
    marginal = "Tested with the interactions that contain it left out of both models."
    notes += grouped_notes((n, marginal) for n, test in zip(names, result.tests) if test.marginal)
    whole = [f"With every term, AIC is {fit.aic:.2f}."] if fit.is_sound else []
    title = f"Likelihood-ratio tests of the terms of {fit.name} (n = {fit.n:,})"
    notes = [*whole, *notes, *fit.notes, *fit.likelihood.rows.notes]
    table = Table(title, ["parameter", "term", *tested], rows, notes)
    return [table if any("f" in e for e in entries) else table.without("F")]
