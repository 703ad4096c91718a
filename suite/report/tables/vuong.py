"""Vuong's test, a step to a row."""

from suite.comparison.vuong import VuongTest
from suite.report.table import Cell, Table, fixed, p_value
from suite.report.tables.registry import tables_of


@tables_of.register
def _(test: VuongTest) -> list[Table]:
    steps = [
        ("1. they differ", test.variance_statistic, test.variance_p, "weighted chi-square"),
        ("2. one is closer", test.statistic, test.p, "normal"),
        ("2. with AIC's penalty", test.aic_statistic, test.aic_p, "normal"),
        ("2. with BIC's penalty", test.bic_statistic, test.bic_p, "normal"),
    ]
    rows: list[list[Cell]] = [
        [step, fixed(statistic, 3), p_value(p), reference]
        for step, statistic, p, reference in steps
    ]
    notes = [test.conclusion, f"In step 2 a positive statistic favours {test.a}.", *test.notes]
    title = f"Vuong's test of {test.a} against {test.b}"
    return [Table(title, ["step", "statistic", "p", "reference"], rows, notes)]
