"""The same models in each of many groups: the sums, each group's ranking, and its estimates."""

from typing import Any

import pandas as pd

from suite.comparison.groups import GroupComparison
from suite.errors import counted, listed
from suite.inference.information import PLAIN
from suite.report.table import Cell, Number, Row, Table, count, fixed
from suite.report.tables import tables_of
from suite.report.tables.comparison import (
    criterion_name,
    evidence_ratio,
    parameter_count,
    table_of_columns,
)
from suite.report.tables.fit import estimate_header, rounded_estimate

MOST_GROUPS = 50
MOST_ESTIMATES = 6  # side by side
_MOST_CAUSES = 12
_FOR_THE_REST = "JSON and a report in .xlsx have them all"


@tables_of.register
def _(result: GroupComparison) -> list[Table]:
    return [summary_table(result), ranks_table(result), *filter(None, [estimates_table(result)])]


def _criteria(result: GroupComparison) -> list[str]:
    return list(dict.fromkeys([*PLAIN, *result.job.criteria]))


def _ranked_columns(result: GroupComparison, frame: pd.DataFrame) -> dict[str, list[Cell]]:
    return {
        "loglik": [fixed(value, 3) for value in frame["loglik"]],
        "k": list(map(parameter_count, frame["k"])),
        **{criterion_name(key): list(map(fixed, frame[key])) for key in _criteria(result)},
        "delta": list(map(fixed, frame["delta"])),
        "weight": [fixed(value, 3) for value in frame["weight"]],
        "evidence ratio": list(map(evidence_ratio, frame["evidence_ratio"])),
    }


def summary_table(result: GroupComparison) -> Table:
    summary, by = result.summary, criterion_name(result.criterion)
    columns: dict[str, list[Cell]] = {
        "model": list(summary.index),
        "wins": list(map(parameter_count, summary["wins"])),
        **_ranked_columns(result, summary),
    }
    if summary["failed"].any():
        columns["failed"] = list(map(count, summary["failed"]))
    title = (
        f"{result.study.title or 'Models'}, by {result.by}: {by} summed over "
        f"{counted(len(result.shares), 'group')}"
    )
    table = table_of_columns(title, columns, list(result.notes))
    table.in_full = [_every_line(result), table_of_columns(title, columns, table.notes)]
    return table


def _every_line(result: GroupComparison) -> Table:
    lines = result.table.reset_index()
    columns: dict[str, list[Cell]] = {
        "group": list(map(_label, lines["group"])),
        "model": list(lines["model"]),
        "n": list(map(count, lines["n"])),
        **_ranked_columns(result, lines),
        "status": list(lines["status"]),
        "cause": list(lines["cause"]),
    }
    return table_of_columns(f"Each model in each group of {result.by}", columns, [])


def _label(label: Any) -> Cell:
    is_number = type(label) in (int, float)  # as text, a spreadsheet would not sort it
    return Number(label, str(label)) if is_number else str(label)


def _shown(result: GroupComparison) -> list[str]:
    if len(result.outcomes) <= MOST_GROUPS:
        return []
    return [f"The first {MOST_GROUPS} of {len(result.outcomes):,} groups; {_FOR_THE_REST}."]


def ranks_table(result: GroupComparison) -> Table:
    names, shares = list(result.summary.index), result.shares
    deltas = result.across("delta")[names].head(MOST_GROUPS)
    rows: list[Row] = []
    for (label, *own), outcome in zip(deltas.itertuples(name=None), result.outcomes):
        winners = shares.columns[shares.loc[label] > 0] if label in shares.index else []
        rows.append([str(label), count(outcome.n), " = ".join(winners), *map(fixed, own)])
    title = f"Distance in {criterion_name(result.criterion)} from each group's best model"
    notes = _shown(result) + _causes(result)
    return Table(title, [result.by, "n", "winner", *names], rows, notes, in_full=[])


def _causes(result: GroupComparison) -> list[str]:
    """Each cause once, with the groups and models that share it. Failures come first."""
    lines = result.table[result.table["cause"] != ""].reset_index()
    if lines.empty:
        return []

    def whose(names: pd.Series) -> str:
        return "every model" if len(names) == len(result.study.models) > 1 else listed(names)

    lines = lines.sort_values("delta", key=pd.notna, kind="stable")
    models = lines.groupby(["group", "cause"], sort=False)["model"].agg(whose).reset_index()
    merged = models.groupby(["model", "cause"], sort=False)["group"].agg(list)
    notes = [
        f"{names}, in {result.by} {listed(labels, 6)}: {cause}"
        for (names, cause), labels in merged.head(_MOST_CAUSES).items()
    ]
    if len(merged) > _MOST_CAUSES:
        notes.append(f"There are {len(merged) - _MOST_CAUSES:,} more causes; CSV, {_FOR_THE_REST}.")
    return notes


def leading_model(result: GroupComparison) -> str | None:
    """The best model by the summed criterion, among those that have estimates."""
    estimated = result.coefficients.index.unique("model")
    return next((name for name in result.summary.index if name in estimated), None)


def estimates_table(result: GroupComparison) -> Table | None:
    if (model := leading_model(result)) is None:
        return None
    own = result.coefficients.xs(model, level="model")
    names = list(own.index.unique("name"))
    labels = result.groups.labels[:MOST_GROUPS]
    found = own[own.index.isin(labels, "group")].to_dict("index")
    rows: list[Row] = [
        [str(label), *(_estimate(found.get((label, name))) for name in names[:MOST_ESTIMATES])]
        for label in labels
    ]
    notes = _shown(result)
    if len(names) > MOST_ESTIMATES:
        notes.append(f"The first {MOST_ESTIMATES} of {len(names):,} estimates; {_FOR_THE_REST}.")
    title = f"Estimates of {model} in each group, with standard errors"
    header = [result.by, *names[:MOST_ESTIMATES]]
    return Table(title, header, rows, notes, in_full=[_every_estimate(result)])


def _estimate(row: dict[str, float] | None) -> Cell:
    if row is None:
        return ""
    estimate, se, *_ = rounded_estimate(row)
    if not estimate.text:
        return "not estimable"
    return estimate._replace(detail=f"({se.text})" if se.text else "")


def _every_estimate(result: GroupComparison) -> Table:
    rows: list[Row] = [
        [_label(row["group"]), row["model"], row["name"], *rounded_estimate(row)]
        for row in result.coefficients.reset_index().to_dict("records")
    ]
    header = ["group", "model", "parameter", *estimate_header(result.job.options.level)]
    return Table("Estimates in each group", header, rows)
