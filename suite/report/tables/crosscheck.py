"""Each model on each backend."""

from suite.numerics import TOLERANCE
from suite.report.table import Cell, Table, by_uncertainty, fixed, significant
from suite.report.tables.registry import tables_of
from suite.workflows.crosscheck import Crosscheck, ModelCheck
from suite.workflows.disagreement import MOST_GAP


@tables_of.register
def _(result: Crosscheck) -> list[Table]:
    return crosscheck_tables(result)


def crosscheck_tables(result: Crosscheck, timed: bool = True) -> list[Table]:
    """The fits; the evidence for each disagreement; and the pull of any priors."""
    evidence = map(_densities_table, _disputed(result))
    return [crosscheck_table(result, timed), *evidence, *filter(None, [_pull_table(result)])]


def _disputed(result: Crosscheck) -> list[ModelCheck]:
    """Those that one backend fits and another contradicts."""
    checks = [c for check in result.models.values() for c in (check, check.mle) if c]
    return [c for c in checks if c.reference.is_sound and any(f.cause for f in c.findings.values())]


def crosscheck_table(result: Crosscheck, timed: bool = True) -> Table:
    entries = [entry for check in result.models.values() for entry in check.entries()]
    priors = any(check.mle for check in result.models.values())
    rows: list[list[Cell]] = [
        [
            e["name"],
            *[e["estimator"]] * priors,
            e["backend"],
            e["status"],
            fixed(e["loglik"], 6),
            fixed(e["gap"], 4),
            *[significant(e["seconds"], 2)] * timed,
            e["verdict"],
        ]
        for e in entries
    ]
    if result.agree:
        verdict = (
            f"All backends agree: within {TOLERANCE:g} in loglik "
            f"and {MOST_GAP:g} standard errors in every estimate."
        )
    elif _disputed(result):
        verdict = "The backends DISAGREE."
    else:
        verdict = "A model FAILED on every backend."
    reasons = [f"{e['name']} on {e['backend']}: {e['reason']}" for e in entries if e["reason"]]
    header = ["model", *["estimator"] * priors, "backend", "status", "loglik", "gap (se)"]
    header += [*["seconds"] * timed, "verdict"]
    return Table(
        "Cross-check of the backends", header, rows, [verdict, *result.rows.notes, *reasons]
    )


def _densities_table(check: ModelCheck) -> Table:
    rows: list[list[Cell]] = [
        [str(name), *(fixed(value, 6) for value in values)]
        for name, values in check.densities.iterrows()
    ]
    header = ["density of", *(f"at {name}" for name in check.densities)]
    note = "Rows that differ are different densities; columns that differ are different estimates."
    return Table(f"{check.name}: each density at each estimate", header, rows, [note])


def _pull_table(result: Crosscheck) -> Table | None:
    rows: list[list[Cell]] = [
        [
            check.name,
            str(name),
            *(by_uncertainty(value, se) for value in (mle, se, mode)),
            fixed(shift),
        ]
        for check in result.models.values()
        for name, mle, se, mode, shift in check.pull.itertuples()
    ]
    header = ["model", "coefficient", "MLE", "se", "MAP", "shift (se)"]
    return Table("The pull of the priors", header, rows) if rows else None
