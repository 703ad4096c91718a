"""Rival estimators, and how they, the criteria and the tests fare in a simulation."""

from collections.abc import Iterable, Mapping

from suite.report.table import Row, Table, by_uncertainty, count, fixed, significant
from suite.report.tables import tables_of
from suite.report.tables.fit import estimate_header, rounded_estimate
from suite.workflows.estimators import Estimators
from suite.workflows.estimators.quantities import STATUSES
from suite.workflows.estimators.rivals import MEANINGS, ML
from suite.workflows.simulation import Simulation

_MEASURES = ["bias", "rmse", "ratio", "coverage", "skewness", "kurtosis"]
_OWN = "your own function, which gives no standard errors or intervals"
_SHORT = {"coverage": "cover", "skewness": "skew", "kurtosis": "kurt"}


@tables_of.register
def _(result: Estimators) -> list[Table]:
    rows: list[Row] = [[*key, *rounded_estimate(row)] for key, row in result.table.iterrows()]
    header = ["parameter", "estimator", *estimate_header(result.level)]
    absent = [f"{name} does not apply: {why}." for name, why in result.refused.items()]
    notes = [*_meanings(result.found, result.fit.model.reml), *absent, *result.notes]
    return [Table(f"{result.fit.name}: estimators side by side", header, rows, notes)]


def _meanings(names: Iterable[str], is_restricted: bool) -> list[str]:
    meanings = MEANINGS | ({ML: "restricted maximum likelihood (REML)"} if is_restricted else {})
    return [f"{name}: {meanings.get(name, _OWN)}." for name in names]


@tables_of.register
def _(result: Simulation) -> list[Table]:
    decisions = filter(None, (selection_table(result), power_table(result)))
    title = f"{result.name}: the estimators by sample size"
    performance = _measures_table(result, title, _MEASURES, [*result.notes, _guide(result)])
    return [performance, truth_table(result), outcomes_table(result), *decisions]


def _measured(row: Mapping[str, float], *keys: str) -> Row:
    """Each measure, and its Monte Carlo error."""
    cells: Row = []
    for key in keys:
        pair, decimals = (row[key], row[f"{key}_se"]), 3 if key in ("coverage", "rate") else 2
        if key in ("bias", "rmse"):
            cells += [by_uncertainty(x, pair[1]) for x in pair]
        else:
            cells += [fixed(x, decimals) if abs(x) < 1e4 else significant(x) for x in pair]
    return cells


def _measures_table(result: Simulation, title: str, keys: list[str], notes: list[str]) -> Table:
    rows: list[Row] = [
        [parameter, name, count(n), count(row["used"]), *_measured(row, *keys)]
        for (parameter, name, n), row in result.table.iterrows()
    ]
    header = [_SHORT.get(key, key) + suffix for key in keys for suffix in ("", " se")]
    return Table(title, ["parameter", "estimator", "n", "used", *header], rows, notes)


def _guide(result: Simulation) -> str:
    return (
        "Each se is a Monte Carlo error. The ratio is the variance over the Cramér-Rao bound. "
        "A normal estimator has skewness and excess kurtosis near 0. Coverage is of "
        f"{100 * result.plan.level:g}% intervals."
    )


def narrow_tables(result: Simulation) -> list[Table]:
    """The performance table in two halves, to fit a page."""
    return [
        _measures_table(result, "Bias, error and efficiency", _MEASURES[:3], []),
        _measures_table(result, "Coverage and normality", _MEASURES[3:], [_guide(result)]),
    ]


def truth_table(result: Simulation) -> Table:
    bounds = result.table["bound"].xs("ml", level="estimator").to_dict()
    rows: list[Row] = [
        [name, significant(value, 5), *(significant(bounds[name, n] ** 0.5) for n in result.sizes)]
        for name, value in result.truth.items()
    ]
    header = ["parameter", "true", *(f"n = {n:,}" for n in result.sizes)]
    return Table("The truth, and the Cramér-Rao bound as a standard deviation", header, rows)


def outcomes_table(result: Simulation) -> Table:
    rows: list[Row] = [
        [name, count(n), *map(count, row)] for (name, n), row in result.outcomes.iterrows()
    ]
    notes = _meanings(result.plan.estimators, result.plan.truth.model.reml)
    return Table("How the replicates ended", ["estimator", "n", *STATUSES], rows, notes)


def selection_table(result: Simulation) -> Table | None:
    found = result.selection.to_dict("index")
    criteria = list(dict.fromkeys(criterion for criterion, _, _ in found))
    rows: list[Row] = [
        [
            f"{name} (true)" if name == result.name else name,
            count(n),
            *(cell for c in criteria for cell in _measured(found[c, n, name], "rate")),
            *(count(found[criteria[0], n, name][key]) for key in ("failed", "impossible")),
        ]
        for name in result.plan.rivals
        for n in result.sizes
    ]
    header = [word for c in criteria for word in (c, f"{c} se")]
    note = "A model is not picked where its fit failed, or the data are impossible under it."
    title = "How often each criterion picks each model"
    columns = ["model", "n", *header, "failed", "impossible"]
    return Table(title, columns, rows, [note]) if rows else None


def power_table(result: Simulation) -> Table | None:
    rows: list[Row] = []
    for (*names, n), row in result.power.iterrows():
        meaning = "size" if row["null_holds"] else "power"
        rows.append([*names, count(n), *_measured(row, "rate"), meaning, count(row["failed"])])
    notes = ["Where the null contains the true model, the rate is the test's size."]
    if result.plan.irregular:
        notes.append("A bootstrap reference pools one draw from each replicate's fitted null.")
    header = ["null", "alternative", "reference", "n", "rejects", "se", "rate is", "failed"]
    title = f"How often each test rejects at {100 * (1 - result.plan.level):g}%"
    return Table(title, header, rows, notes) if rows else None
