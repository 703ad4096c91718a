"""Each model on each backend."""

from suite.comparison.crosscheck import MOST_GAP, Crosscheck
from suite.fitting.verify import TOLERANCE
from suite.report.table import Cell, Table, fixed, significant
from suite.report.tables.registry import tables_of


@tables_of.register
def _(result: Crosscheck) -> list[Table]:
    return [crosscheck_table(result)]


def crosscheck_table(result: Crosscheck, timed: bool = True) -> Table:
    entries = [entry for check in result.models.values() for entry in check.entries()]
    rows: list[list[Cell]] = [
        [
            e["name"],
            e["backend"],
            e["status"],
            fixed(e["loglik"], 6),
            fixed(e["gap"], 4),
            *[significant(e["seconds"], 2)] * timed,
            e["verdict"],
        ]
        for e in entries
    ]
    verdict = "The backends DISAGREE."
    if result.agree:
        verdict = (
            f"All backends agree: within {TOLERANCE:g} in loglik "
            f"and {MOST_GAP:g} standard errors in every estimate."
        )
    failures = [
        f"{e['name']} on {e['backend']}: {e['notes'][0]}"
        for e in entries
        if e["status"] == "failed"
    ]
    header = ["model", "backend", "status", "loglik", "gap (se)", *["seconds"] * timed, "verdict"]
    return Table(
        "Cross-check of the backends", header, rows, [verdict, *result.rows.notes, *failures]
    )
