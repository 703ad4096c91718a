"""The views of a likelihood, together."""

from dataclasses import replace

from suite.report.table import Cell, Table, by_uncertainty, fixed
from suite.report.tables.registry import tables_of
from suite.report.views import Views

_MOST_VALUES = 25


def maxima_table(views: Views) -> Table:
    rows: list[list[Cell]] = [
        [
            p.name,
            *(by_uncertainty(x, (p.upper - p.lower) / 4) for x in (p.estimate, p.lower, p.upper)),
        ]
        for p in views.profiles
    ]
    percent = f"{100 * views.fit.level:g}%"
    return Table(
        f"{views.fit.name}: the maximum, loglik {fixed(views.fit.loglik, 3).text}, and profile intervals",
        ["parameter", "estimate", f"lower {percent}", f"upper {percent}"],
        rows,
        tables_of(views.contour)[0].notes if views.contour else [],
    )


@tables_of.register
def _(views: Views) -> list[Table]:
    tables = [maxima_table(views), *(tables_of(views.outcomes) if views.outcomes else ())]
    if len(views.profiles) == 1:
        curve = tables_of(views.profiles[0])[0]
        step = -(-len(curve.rows) // _MOST_VALUES)
        notes = [f"One value in {step} is shown; --format csv has them all."] * (step > 1)
        tables.append(replace(curve, rows=curve.rows[::step], notes=notes))
    return tables
