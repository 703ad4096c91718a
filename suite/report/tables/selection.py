"""Searches of sub-models, and the tests of a model's terms."""

from suite.inference.information import PLAIN
from suite.report.table import Cell, Table, by_uncertainty, count, fixed, p_value
from suite.report.tables.comparison import criterion_name, grouped_notes, ranked_table
from suite.report.tables.registry import tables_of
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
    return [ranking, importance_table(result), averaged_table(result)]


@tables_of.register
def _(result: Stepwise) -> list[Table]:
    rows: list[list[Cell]] = [[step, fixed(score)] for step, _, score in result.path.to_numpy()]
    header = ["step", criterion_name(result.criterion)]
    return [submodels_table(result), Table("The path of the search", header, rows)]


def submodels_table(result: Ranked) -> Table:
    shown = result.table.head(result.search.settings.top or TOP)
    notes = result.notes + grouped_notes(
        (name, note)
        for rank, name in enumerate(shown.index[:TOP])
        for note in result.notes_of(rank)
    )
    if len(shown) < len(result.table):
        notes.insert(0, f"The best {len(shown):,} are shown; --top sets how many, and CSV has all.")
    parameter = result.search.fitter.space.parameter
    title = (
        f"{len(result.table):,} sub-models of {result.full.name} for {parameter}, ranked by "
        f"{criterion_name(result.criterion)} (n = {result.n:,})"
    )
    return ranked_table(title, shown, list(dict.fromkeys([*PLAIN, result.criterion])), notes)


def importance_table(result: Subsets) -> Table:
    rows: list[list[Cell]] = [
        [term, fixed(weight, 3), count(models)]
        for term, weight, models in result.importance.itertuples()
    ]
    note = "Importance is the summed weight of the models that have the term."
    return Table("Importance of the terms", ["term", "importance", "models"], rows, [note])


def averaged_table(result: Subsets) -> Table:
    rows: list[list[Cell]] = [
        [
            c.parameter,
            c.term or "",
            *(by_uncertainty(value, c.se) for value in (c.estimate, c.se, c.lower, c.upper)),
            *(
                by_uncertainty(value, c.conditional_se)
                for value in (c.conditional, c.conditional_se)
            ),
        ]
        for c in result.coefficients.itertuples()
    ]
    ends = (f"{end} {100 * result.full.level:g}%" for end in ("lower", "upper"))
    header = ["parameter", "term", "estimate", "se", *ends, "conditional", "conditional se"]
    note = (
        "A model without the term counts as 0, and is left out of the conditional average. The "
        "errors include the disagreement between models."
    )
    return Table("Averaged coefficients", header, rows, [note, *result.average_notes])


@tables_of.register
def _(result: Terms) -> list[Table]:
    entries, fit = [test.to_dict() for test in result.tests], result.fit
    exact = any("f" in entry for entry in entries)
    rows: list[list[Cell]] = [
        [
            entry["parameter"],
            entry["term"],
            count(entry["df"]),
            *[fixed(entry.get("f")), p_value(entry.get("f_p"))] * exact,
            fixed(entry["statistic"]),
            p_value(entry["p"]),
            entry["reference"] or "",
            fixed(entry["aic"]),
        ]
        for entry in entries
    ]
    tested = ["df", *["F", "exact p"] * exact, "statistic", "p", "reference", "AIC without"]
    names, reasons = list(result.table.index), [test.reason for test in result.tests]
    notes = grouped_notes(zip(names, reasons)) if len(set(reasons)) > 1 else reasons[:1]
    marginal = "Tested with the interactions that contain it left out of both models."
    notes += grouped_notes((n, marginal) for n, test in zip(names, result.tests) if test.marginal)
    whole = [f"With every term, AIC is {fit.aic:.2f}."] * fit.is_sound
    title = f"Likelihood-ratio tests of the terms of {fit.name} (n = {fit.n:,})"
    notes = [*whole, *notes, *fit.notes, *fit.likelihood.rows.notes]
    return [Table(title, ["parameter", "term", *tested], rows, notes)]
