"""The finding: who leads, who else is plausible, and what undermines it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.likelihood import RowWise
from suite.report.checks import Deviance, cases_of, deviance_test
from suite.report.checks.residuals import departure
from suite.report.document import Block
from suite.report.sections.crosscheck import Crosschecked
from suite.report.sections.registry import section
from suite.report.table import p_value
from suite.report.tables.comparison import criterion_name

CLOSE, PLAUSIBLE = 2, 6  # in units of the criterion; at 6 the evidence ratio is 20
_TIE = 1e-5
_MOST_NAMED = 4


def spoken(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """As in "a, b and c"."""
    names = (
        list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} others"]
    )
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _quoted(names: Sequence[str]) -> str:
    return spoken([f"“{name}”" for name in names])


@section(Comparison, "Finding", order=10)
def _(result: Comparison) -> Iterator[Block]:
    yield " ".join(finding(result))


def finding(result: Comparison) -> list[str]:
    deltas = {
        name: float(r["delta"]) for name, r in result.ranking.items() if math.isfinite(r["delta"])
    }
    clauses = [*_field(result, deltas), *_agreement(result)] if len(deltas) > 1 else []
    cautions = list(_cautions(result, deltas))
    second = "; ".join(clauses)
    return [
        _lead(result, deltas),
        *[f"{second[:1].upper()}{second[1:]}."] * bool(clauses),
        *[f"Take care: {'; '.join(cautions)}."] * bool(cautions),
    ]


def _lead(result: Comparison, deltas: dict[str, float]) -> str:
    criterion, names = criterion_name(result.criterion), list(deltas)
    if not names:
        return f"No model could be ranked by {criterion}."
    if len(result.fits) == 1:
        return f"Only {_quoted(names)} was fitted, so there is nothing to rank it against."
    if len(names) == 1:
        return (
            f"Only {_quoted(names)} has a finite {criterion}, so there is no contest, and nothing "
            "here shows it to be a good model."
        )
    opening = f"Of {len(result.fits)} models compared by {criterion}"
    if len(tied := [name for name in names if deltas[name] < _TIE]) > 1:
        return f"{opening}, {_quoted(tied)} tie for the lead."
    margin, weight = deltas[names[1]], result.ranking[names[0]]["weight"]
    share = "over 99%" if weight > 0.99 else f"{weight:.0%}"
    gap = f"{margin:,.{2 if margin < 10 else 1}f}" if margin >= 0.005 else "less than 0.01"
    lead = f"{opening}, {_quoted(names[:1])} leads {_quoted(names[1:2])} by {gap} units"
    doubt = ", too little to tell them apart," * (margin < _reach(result, names[1], CLOSE))
    if result.scores.weights is not None:  # stacking weights are no measure of evidence
        return f"{lead}{doubt.removesuffix(',')}."
    return f"{lead}{doubt} and has {share} of the weight."


def _reach(result: Comparison, name: str, units: float) -> float:
    """A predictive criterion's delta has an error, and two of those are no evidence either."""
    columns = result.scores.columns
    errors = [result.ranking[name][key] for key in columns if key.endswith("delta_se")]
    return float(np.nanmax([units, *(2 * error for error in errors)]))


def _field(result: Comparison, deltas: dict[str, float]) -> Iterator[str]:
    others = [
        name for name in list(deltas)[1:] if _TIE <= deltas[name] <= _reach(result, name, PLAUSIBLE)
    ]
    if not others:
        yield f"no other model comes within {PLAUSIBLE} units"
    else:
        verb = "remains" if len(others) == 1 else "remain"
        near = f"{PLAUSIBLE} units" + " or two standard errors" * (deltas[others[-1]] > PLAUSIBLE)
        yield f"within {near} of the leader, {_quoted(others)} {verb} plausible"


def _agreement(result: Comparison) -> Iterator[str]:
    fits = [result.fits[name] for name in result.ranking if math.isfinite(result.fits[name].aic)]
    aic, bic = (min(fits, key=lambda fit: round(getattr(fit, key), 6)) for key in ("aic", "bic"))
    if aic is not bic:
        yield f"AIC and BIC disagree, as AIC prefers {_quoted([aic.name])} and BIC {_quoted([bic.name])}"
    elif aic is result.best:
        yield "AIC and BIC agree on the leader"
    else:
        yield f"AIC and BIC both prefer {_quoted([aic.name])}"


def _cautions(result: Comparison, deltas: dict[str, float]) -> Iterator[str]:
    fits, rows = list(result.fits.values()), result.rows
    unranked = [f for f in fits if f.is_sound and math.isnan(result.ranking[f.name]["delta"])]
    groups = {
        "{} failed to fit": [fit for fit in fits if not fit.is_sound],
        "{} could not be ranked": unranked,
        "the data are impossible under {}": [fit for fit in fits if fit.loglik == -math.inf],
        "{} ended on a boundary": [fit for fit in fits if fit.status == "boundary"],
        "{} reached an improper solution": [fit for fit in fits if _is_improper(fit)],
        "priors make the estimates of {} a posterior mode (MAP)": [
            f for f in fits if f.estimator == "MAP"
        ],
    }
    for words, group in groups.items():
        if group:
            yield words.format(_quoted([fit.name for fit in group]))
    for pair in result.equivalent[:1]:
        more = f", as are {len(result.equivalent) - 1} more pairs" * (len(result.equivalent) > 1)
        yield f"{_quoted(pair)} are one model, weighted twice{more}"
    if rows.dropped:
        total = len(rows.data) + rows.dropped + rows.weightless
        yield f"{rows.dropped:,} of {total:,} rows were dropped for missing values"
    if deltas:
        yield from _misfit(result.best)
        small = min(fits, key=lambda fit: math.inf if math.isnan(fit.aicc) else fit.aicc)
        if result.criterion == "aic" and small.aicc < result.best.aicc - _TIE:
            yield f"AICc, which allows for the size of the sample, prefers {_quoted([small.name])}"
    if isinstance(result, Crosschecked) and not result.check.agree:
        yield f"the backends disagree on {_quoted(result.disputed)}"


def _is_improper(fit: Fit) -> bool:
    return fit.is_sound and any("improper" in note for note in fit.likelihood.remarks(fit.theta))


def _misfit(fit: Fit) -> Iterator[str]:
    def shown(p: float) -> str:
        return "p < 0.001" if p < 0.001 else f"p = {p_value(p).text}"

    test = deviance_test(fit)
    if fit.fit_indices.get("p", 1) < 0.05:
        yield f"even the leader fits worse than an unrestricted covariance ({shown(fit.fit_indices['p'])})"
    elif isinstance(test, Deviance) and test.p < 0.05:
        yield f"even the leader fits worse than the saturated model ({shown(test.p)})"
    elif (
        isinstance(fit.likelihood, RowWise)
        and cases_of(fit).has_distribution
        and departure(fit) < 0.001
    ):
        yield "even the leader's residuals depart from its distribution (p < 0.001)"
