"""Cox regression: its survival curves, and whether the hazards are proportional."""

from collections.abc import Iterator

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.likelihood import offers
from suite.likelihood.hazards import HasHazards
from suite.report.document import Blocks, Figure
from suite.report.figures import risk
from suite.report.figures.hazards import MOST_STRATA
from suite.report.figures.survival import survival_figure, survival_method
from suite.report.sections import section
from suite.report.table import Row, Table, count, fixed, p_value
from suite.report.tables.comparison import ranked_fits


def _leading(result: Comparison | Fit) -> list[Fit]:
    """The best Cox model with finite coefficients, if there is one."""
    fits = (fit for fit in ranked_fits(result) if offers(fit.likelihood, HasHazards))
    return [fit for fit in fits if fit.status == "ok"][:1]


@section(Comparison | Fit, "Survival curves", order=46)
def _(result: Comparison | Fit) -> Blocks:
    for fit in _leading(result):
        yield survival_figure("kaplan-meier", [fit])
        table = fit.baseline()
        strata = table["stratum"].nunique() if "stratum" in table else 1
        caption = f"Baseline survival under {fit.name}"
        if fit.size:
            caption += (
                ", with factors at their reference levels, indicators at 0, and other terms at "
                "their means"
            )
        caption += "."
        if strata <= risk.MOST_BANDS:
            caption += f" A band holds the pointwise {100 * fit.level:g}% intervals."
        if strata > MOST_STRATA:
            caption += f" Of {strata:,} strata with events, these {MOST_STRATA} have the most."
        height = risk.height(min(strata, MOST_STRATA))
        yield Figure("baseline", caption, [fit.plot.baseline], height, wide=True)


@section(Comparison | Fit, "Proportional hazards", order=47)
def _(result: Comparison | Fit) -> Blocks:
    for fit in (fit for fit in _leading(result) if fit.size):
        tests = fit.proportional_hazards()
        rows: list[Row] = [
            [term, fixed(statistic), count(df), p_value(p)]
            for term, statistic, df, p in tests.itertuples(name=None)
        ]
        notes = [
            "Grambsch and Therneau's score tests, with time on the Kaplan-Meier scale. A small p "
            "shows an effect that changes with time, so that its coefficient is only an average. "
            "A factor that does so can be used as strata instead."
        ]
        if tests["statistic"].isna().any():
            notes.append(
                "There is no test where the events fall at too few times to show a change."
            )
        title = f"Tests that the effects of {fit.name} are constant in time"
        yield Table(title, ["term", "chi-square", "df", "p"], rows, notes)


def methods(result: Comparison | Fit) -> Iterator[str]:
    for fit in _leading(result):
        yield survival_method(fit)
        if fit.size:
            yield "Proportional hazards were checked by Grambsch and Therneau's score tests."
