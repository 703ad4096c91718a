"""Credible intervals and a predictive check, for each model that has priors."""

import numpy as np

from suite.comparison.compare import Comparison
from suite.errors import InputError
from suite.fitting import Options
from suite.inference.fit import Fit
from suite.inference.posterior import Sample, sampled
from suite.inference.replication import RARE
from suite.report.document import Blocks, Figure
from suite.report.sections import section
from suite.report.sections.finding import spoken
from suite.report.tables.comparison import ranked_fits
from suite.report.tables.posterior import credible_table

MOST_ROWS, MOST_PARAMETERS = 20_000, 50  # beyond these, sampling would hold a report up for long


@section(Comparison | Fit, "Posterior", order=45)
def _(result: Comparison | Fit) -> Blocks:
    for fit in ranked_fits(result):
        if not (fit.estimator == "MAP" and fit.is_sound):
            continue
        try:
            sample = _sample_for(result, fit)
        except InputError as error:
            yield f"The posterior of {fit.name} is not shown: {error}"
        else:
            yield from _blocks(sample)


@section(Sample, "Posterior", order=45)
def _blocks(sample: Sample) -> Blocks:
    yield credible_table(sample)
    if sample.doubts or sample.fit.n > MOST_ROWS:
        return
    try:
        check = sample.check
    except InputError as error:
        yield f"There is no predictive check: {error}"
        return
    yield _verdict(sample)
    if np.ptp(np.sort(check.replicated), axis=0).any():  # matched sets always have one case each
        caption = (
            f"Posterior predictive check of {sample.fit.name}: the data, over the range that holds "
            "95% of the data sets drawn from the posterior."
        )
        yield Figure("predictive", caption, [sample.plot.predictive])


def _sample_for(result: Comparison | Fit, fit: Fit) -> Sample:
    """The draws behind its LOO, or else new ones."""
    options = result.options if isinstance(result, Comparison) else Options(level=fit.level)
    loo = result.details.get("loo") if isinstance(result, Comparison) else None
    if run := getattr(loo, "runs", {}).get(fit.name):
        return Sample(run.draws, options.level, options.seed)
    if len(fit.likelihood.data) > MOST_ROWS or fit.size > MOST_PARAMETERS:
        raise InputError(
            f"a report samples models of up to {MOST_ROWS:,} rows and {MOST_PARAMETERS} "
            "parameters. Use suite fit --intervals credible."
        )
    return sampled(fit, options)


def _verdict(sample: Sample) -> str:
    check, table = sample.check, sample.check.table
    opening = (
        f"In a posterior predictive check, {len(check.replicated)} data sets were drawn from the "
        f"posterior of {sample.fit.name}."
    )
    if not check.misfits:
        return (
            f"{opening} The real data are like them in their {spoken(list(table.index))}: none is "
            f"in the outer {RARE:.0%} on either side."
        )
    clauses = [
        f"their {name} is {'below' if p > 0.5 else 'above'} that of {max(p, 1 - p):.1%} of them"
        for name, p in table.loc[check.misfits, "p"].items()
    ]
    return f"{opening} The real data stand out, so the model misses something: {spoken(clauses)}."
