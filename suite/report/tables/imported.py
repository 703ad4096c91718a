"""statsmodels' own numbers beside ours."""

from suite.io.statsmodels import StatsmodelsCheck
from suite.report.table import Cell, Table, count, fixed
from suite.report.tables.registry import tables_of


@tables_of.register
def _(result: StatsmodelsCheck) -> list[Table]:
    return [_side_by_side(result), *filter(None, [_gaps(result)])]


def _side_by_side(result: StatsmodelsCheck) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            *(fixed(x, 4) for x in (audit.theirs["loglik"], audit.fit.loglik)),
            *(count(x) for x in (audit.theirs["k"], audit.fit.k)),
            *(fixed(x, 4) for x in (audit.theirs["aic"], audit.fit.aic)),
            audit.verdict,
        ]
        for name, audit in result.models.items()
    ]
    header = ["model", "their llf", "loglik", "their k", "k", "their AIC", "AIC", "verdict"]
    notes = [f"{name}: {note}" for name, audit in result.models.items() for note in audit.notes]
    return Table("statsmodels' numbers beside ours", header, rows, notes)


def _gaps(result: StatsmodelsCheck) -> Table | None:
    rows: list[list[Cell]] = []
    notes = []
    for name, audit in result.models.items():
        parts = [(gap.cause, gap.loglik, gap.k, gap.aic) for gap in audit.gaps]
        if parts or not audit.agree:
            parts.append(("unexplained", *audit.unexplained.values()))  # type: ignore[arg-type]
        rows += [[name, why, fixed(ll, 6), count(k), fixed(aic, 6)] for why, ll, k, aic in parts]
        notes += [f"{name}: {gap.reason}" for gap in audit.gaps]
    header = ["model", "cause", "loglik", "k", "AIC"]
    return Table("From their numbers to ours", header, rows, notes) if rows else None
