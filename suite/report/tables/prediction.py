"""Predictions for new rows."""

from suite.inference.prediction import Prediction
from suite.report.table import Cell, Table, count, significant
from suite.report.tables.registry import tables_of


@tables_of.register
def _(result: Prediction) -> list[Table]:
    table, fit = result.table, result.fit
    rows: list[list[Cell]] = [
        [count(row), *(significant(value, 5) for value in values)]
        for row, *values in table.itertuples(name=None)
    ]
    has_intervals = any(name.startswith("lower") for name in table)
    level = f", with {100 * fit.level:g}% intervals for the mean" * has_intervals
    return [Table(f"Predictions of {fit.name}{level}", ["row", *table], rows, result.notes)]
