"""Whether the correlation of the errors is the one that the model gives them."""

from functools import partial

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.likelihood import HasCorrelation
from suite.report.checks.correlogram import correlogram
from suite.report.document import Blocks, Figure
from suite.report.sections import section
from suite.report.tables.comparison import ranked_fits


@section(Comparison | Fit, "Correlation of the errors", order=52)
def _(result: Comparison | Fit) -> Blocks:
    """Of the leading model that has any."""
    fits = [
        f for f in ranked_fits(result) if f.is_sound and isinstance(f.likelihood, HasCorrelation)
    ]
    for fit in fits[:1]:
        likelihood, is_binned = fit.require(HasCorrelation, "this"), correlogram(fit).is_binned
        yield f"In {fit.name} the errors have {likelihood.correlation_in_words}."
        first = "semivariogram" if is_binned else "autocorrelation"
        given = ", given the random effects" if fit.model.random_terms else ""
        caption = (
            f"The {first} of the standardized residuals{given}, with the model's; and the "
            "correlation that is left once the model's is taken out. If the model is right, the "
            "band holds each of those 95% of the time."
        )
        if (count := len(likelihood.innovations(fit.theta))) < fit.n:
            caption += f" From the first {count:,} rows, in order of group and position."
        panel = fit.plot.variogram if is_binned else fit.plot.autocorrelation
        yield Figure(
            "correlation", caption, [panel, partial(fit.plot.autocorrelation, decorrelated=True)]
        )
