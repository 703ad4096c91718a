"""The diagnostics of a ranking by evidence, its priors, and how it moves with their width."""

import math

from suite.comparison.criteria.evidence import Evidences
from suite.report.table import Number, Row, Table, count, fixed, significant
from suite.report.tables import tables_of

_LARGEST_LOG = 700.0  # of a floating-point number


def factor(log: float, digits: int = 3) -> Number:
    """A Bayes factor from its logarithm, also where it is beyond the floating-point numbers."""
    if _LARGEST_LOG < abs(log) < math.inf:
        return Number(math.inf if log > 0 else 0.0, f"1e{log / math.log(10):+.0f}")
    return significant(math.exp(log), digits)


@tables_of.register
def _(result: Evidences) -> list[Table]:
    return list(filter(None, [_diagnostics(result), _widths(result), _priors(result)]))


def _diagnostics(result: Evidences) -> Table:
    rows: list[Row] = [
        [
            str(name),
            fixed(row["log_evidence"], 3),
            fixed(row["se"], 3),
            significant(row["bayes_factor"]),
            fixed(row["probability"], 3),
            fixed(row["rhat"], 3),
            fixed(row["ess"], 0),
            count(row["divergences"]),
            "trusted" if row["trusted"] else "UNTRUSTWORTHY",
        ]
        for name, row in result.table.iterrows()
    ]
    header = ["model", "log evidence", "se", "Bayes factor", "probability", "R-hat", "ESS"]
    note = (
        "A Bayes factor is the best model's over this one. The probabilities take the models to be "
        "equally likely beforehand. R-hat and ESS are each model's worst."
    )
    return Table("Evidence", [*header, "divergences", "run"], rows, [note])


def _widths(result: Evidences) -> Table | None:
    if (logs := result.log_factors).empty:
        return None
    rows: list[Row] = [
        [str(name), *(factor(log, 2) for log in own)] for name, own in logs.iterrows()
    ]
    notes = ["Every prior of both models is made that many times as wide; a uniform one is kept."]
    if logs.isna().any(axis=None):
        notes.append("A cell is empty where the draws cannot tell. Declare those priors to see.")
    title = f"Bayes factors of {result.leader}, by the width of the priors"
    return Table(title, ["over", *(f"× {width:g}" for width in logs)], rows, notes)


def _priors(result: Evidences) -> Table | None:
    rows: list[Row] = [
        [name, parameter, prior]
        for name, own in result.models.items()
        for parameter, prior in own.priors.items()
    ]
    return Table("Priors of the evidence", ["model", "parameter", "prior"], rows) if rows else None
