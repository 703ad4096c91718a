"""The reports of rival estimators and of a simulation."""

from functools import partial

from suite.report.document import Blocks, Document, Figure, Heading
from suite.report.sections import front_of, section
from suite.report.sections.provenance import TITLE, provenance
from suite.report.tables import simulation as tables
from suite.report.tables import tables_of
from suite.workflows.estimators import Estimators
from suite.workflows.estimators.rivals import MEANINGS
from suite.workflows.simulation import Simulation

_MOST_DRAWN = 4  # parameters that get figures


@section(Estimators, "Estimators", order=10)
def _(result: Estimators) -> Blocks:
    yield from tables_of(result)
    counts = result.table.groupby("parameter", sort=False).size()
    rivalled = counts.index[counts > 1][-_MOST_DRAWN:]
    if panels := [partial(result.plot.estimates, parameter=name) for name in rivalled]:
        yield Figure("estimators", "Each estimator's estimate and interval.", panels, 1.9)


@front_of.register
def _(result: Simulation) -> Document:
    return Document(f"Simulation from {result.name}", result.notes)


@section(Simulation, "The truth", order=10)
def _(result: Simulation) -> Blocks:
    yield tables.truth_table(result)
    yield tables.outcomes_table(result)


@section(Simulation, "Estimators", order=20)
def _(result: Simulation) -> Blocks:
    yield from tables.narrow_tables(result)
    smallest = result.table.xs(("ml", result.sizes[0]), level=("estimator", "n"))
    own = result.table.drop(list(MEANINGS), level="estimator", errors="ignore")
    shown = smallest if own.empty else smallest.loc[own.index.unique("parameter")]
    drawn = (shown["bias"] ** 2 / shown["bound"]).fillna(0).nlargest(_MOST_DRAWN).index
    if len(drawn) < len(shown):
        yield f"Figures follow for the {len(drawn)} parameters that are most biased at the smallest n."
    plot = result.plot
    for number, name in enumerate(smallest.index[smallest.index.isin(drawn)], 1):
        yield Heading(name)
        panels = (plot.bias, plot.rmse, plot.efficiency, plot.coverage, plot.normality)
        caption = (
            f"Estimates of {name} as n grows. Grey lines mark the ideal, and bars are two Monte "
            "Carlo errors."
        )
        yield Figure(f"simulation-{number}", caption, [partial(p, parameter=name) for p in panels])


@section(Simulation, "Criteria and tests", order=30)
def _(result: Simulation) -> Blocks:
    yield tables.selection_table(result)
    yield tables.power_table(result)
    shown = ((result.plot.selection, result.selection), (result.plot.power, result.power))
    if panels := [panel for panel, table in shown if not table.empty]:
        yield Figure("decisions", "The study's decisions as n grows.", panels)


@section(Simulation, TITLE, order=90)
def _(result: Simulation) -> Blocks:
    fits = list(result.plan.rivals.values()) or [result.setting.fit]
    settings = {"replicates": result.replicates, "sizes": result.sizes, "grow": result.plan.grow}
    return provenance(fits, result.plan.seed, result.setting.fit.study, settings)
