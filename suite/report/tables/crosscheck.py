"""Each model on each backend, and statsmodels' own numbers beside ours."""

from suite.io.statsmodels import StatsmodelsCheck
from suite.numerics import TOLERANCE
from suite.report.table import Row, Table, by_uncertainty, count, fixed, significant
from suite.report.tables import tables_of
from suite.workflows.crosscheck import Crosscheck, ModelCheck
from suite.workflows.disagreement import MOST_GAP


@tables_of.register
def _(result: Crosscheck) -> list[Table]:
    """The fits; the evidence for each disagreement; and how far any priors move the estimates."""
    evidence = map(_densities_table, _disputed(result))
    theirs = tables_of(result.statsmodels) if result.statsmodels else []
    return [_fits_table(result), *evidence, *filter(None, [_priors_table(result)]), *theirs]


def _disputed(result: Crosscheck) -> list[ModelCheck]:
    """The models that one backend fits and another contradicts."""
    checks = [c for check in result.models.values() for c in (check, check.mle) if c]
    return [c for c in checks if c.reference.is_sound and any(f.cause for f in c.findings.values())]


def _fits_table(result: Crosscheck) -> Table:
    entries = [entry for check in result.models.values() for entry in check.entries()]
    rows: list[Row] = []
    for e in entries:
        numbers = fixed(e["loglik"], 6), fixed(e["gap"], 4), significant(e["seconds"], 2)
        rows.append([e["name"], e["estimator"], e["backend"], e["status"], *numbers, e["verdict"]])
    if all(check.agree for check in result.models.values()):
        who = "The optimizers" if result.unchecked else "All backends"
        verdict = (
            f"{who} agree: within {TOLERANCE:g} in loglik "
            f"and {MOST_GAP:g} standard errors in every estimate."
        )
    elif _disputed(result):
        verdict = "The backends DISAGREE."
    else:
        verdict = "A model FAILED on every backend."
    reasons = [f"{e['name']} on {e['backend']}: {e['reason']}" for e in entries if e["reason"]]
    header = ["model", "estimator", "backend", "status", "loglik", "gap (se)", "seconds", "verdict"]
    notes = [f"{verdict} {result.caveat}".strip(), *result.rows.notes, *reasons]
    table = Table("Cross-check of the backends", header, rows, notes)
    has_priors = any(check.mle for check in result.models.values())
    return table if has_priors else table.without("estimator")


def _densities_table(check: ModelCheck) -> Table:
    rows: list[Row] = [
        [str(name), *(fixed(value, 6) for value in values)]
        for name, values in check.densities.iterrows()
    ]
    header = ["density of", *(f"at {name}" for name in check.densities)]
    note = "Rows that differ are different densities; columns that differ are different estimates."
    return Table(f"{check.name}: each density at each estimate", header, rows, [note])


def _priors_table(result: Crosscheck) -> Table | None:
    rows: list[Row] = [
        [check.name, str(name), *(by_uncertainty(x, se) for x in (mle, se, mode)), fixed(shift)]
        for check in result.models.values()
        for name, mle, se, mode, shift in check.pull.itertuples()
    ]
    header = ["model", "coefficient", "MLE", "se", "MAP", "shift (se)"]
    return Table("The pull of the priors", header, rows) if rows else None


@tables_of.register
def _(result: StatsmodelsCheck) -> list[Table]:
    return [_side_by_side(result), *filter(None, [_gaps(result)])]


def _side_by_side(result: StatsmodelsCheck) -> Table:
    rows: list[Row] = [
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
    rows: list[Row] = []
    notes = []
    for name, audit in result.models.items():
        parts = [(gap.cause, gap.loglik, gap.k, gap.aic) for gap in audit.gaps]
        if parts or not audit.agree:
            parts.append(("unexplained", *audit.unexplained.values()))  # type: ignore[arg-type]
        rows += [[name, why, fixed(ll, 6), count(k), fixed(aic, 6)] for why, ll, k, aic in parts]
        notes += [f"{name}: {gap.reason}" for gap in audit.gaps]
    header = ["model", "cause", "loglik", "k", "AIC"]
    return Table("From their numbers to ours", header, rows, notes) if rows else None
