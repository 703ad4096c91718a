"""The finding: who leads, who else is plausible, and what undermines it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.inference.information import QUASI
from suite.report.checks.misfit import misfits
from suite.report.document import Blocks
from suite.report.sections import section
from suite.report.sections.crosscheck import Crosschecked
from suite.report.tables.comparison import criterion_name, ranked_fits

CLOSE, PLAUSIBLE = 2, 6  # in units of the criterion; at 6 the evidence ratio is 20
_TIE = 1e-5  # criteria this close differ only by the optimizer's tolerance
_FEWEST_FOR_BIC = 8  # with a smaller n it charges less for a parameter than AIC does
_MOST_NAMED = 4


def spoken(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """Join names as "a, b and c"; beyond `most`, count the others."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _quoted(names: Sequence[str]) -> str:
    return spoken([f"“{name}”" for name in names])


@section(Comparison, "Finding", order=10)
def _(result: Comparison) -> Blocks:
    yield " ".join(finding(result))


def finding(result: Comparison) -> list[str]:
    ranked = result.ranking.items()
    deltas = {name: float(row["delta"]) for name, row in ranked if math.isfinite(row["delta"])}
    sentences = [_lead(result, deltas)]
    if len(deltas) > 1:
        sentences.append("; ".join([_rivals(result, deltas), *_agreement(result)]) + ".")
    if cautions := list(_cautions(result, deltas)):
        sentences.append(f"Take care: {'; '.join(cautions)}.")
    return sentences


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
    lead = f"{opening}, “{names[0]}” leads “{names[1]}” by {gap} units"
    doubt = ", too little to tell them apart," if margin < _reach(result, names[1], CLOSE) else ""
    if result.scores.weights is not None:  # stacking weights are no measure of evidence
        return f"{lead}{doubt.removesuffix(',')}."
    return f"{lead}{doubt} and has {share} of the weight."


def _reach(result: Comparison, name: str, units: float) -> float:
    """The delta that is no evidence against a model: `units`, or two standard errors if more."""
    columns = result.scores.columns
    errors = [result.ranking[name][key] for key in columns if key.endswith("delta_se")]
    return float(np.nanmax([units, *(2 * error for error in errors)]))


def _rivals(result: Comparison, deltas: dict[str, float]) -> str:
    near = [n for n in list(deltas)[1:] if _TIE <= deltas[n] <= _reach(result, n, PLAUSIBLE)]
    if not near:
        return f"No other model comes within {PLAUSIBLE} units"
    verb = "remains" if len(near) == 1 else "remain"
    errors = " or two standard errors" if deltas[near[-1]] > PLAUSIBLE else ""
    return f"Within {PLAUSIBLE} units{errors} of the leader, {_quoted(near)} {verb} plausible"


def _agreement(result: Comparison) -> Iterator[str]:
    """What AIC and BIC say, where BIC means something."""
    fits = [fit for fit in ranked_fits(result) if math.isfinite(fit.aic)]
    is_scaled = any(name in QUASI for name in result.all_scores)
    if result.n < _FEWEST_FOR_BIC or is_scaled or any(math.isnan(fit.bic) for fit in fits):
        return
    aic, bic = (min(fits, key=lambda fit: round(getattr(fit, key), 6)) for key in ("aic", "bic"))
    if aic is not bic:
        yield f"AIC and BIC disagree, as AIC prefers “{aic.name}” and BIC “{bic.name}”"
    elif aic is result.best:
        yield "AIC and BIC agree on the leader"
    else:
        yield f"AIC and BIC both prefer “{aic.name}”"


def _cautions(result: Comparison, deltas: dict[str, float]) -> Iterator[str]:
    fits, rows = list(result.fits.values()), result.rows
    unranked = [f for f in fits if f.is_sound and math.isnan(result.ranking[f.name]["delta"])]
    modes = [fit for fit in fits if fit.estimator == "MAP"]
    groups = {
        "{} failed to fit": [fit for fit in fits if not fit.is_sound],
        "{} could not be ranked": unranked,
        "the data are impossible under {}": [fit for fit in fits if fit.loglik == -math.inf],
        "{} ended on a boundary": [fit for fit in fits if fit.status == "boundary"],
        "{} reached an improper solution": [fit for fit in fits if _is_improper(fit)],
        "priors make the estimates of {} a posterior mode (MAP)": modes,
    }
    for words, group in groups.items():
        if group:
            yield words.format(_quoted([fit.name for fit in group]))
    if pairs := result.equivalent:
        more = f", as are {len(pairs) - 1} more pairs" if len(pairs) > 1 else ""
        yield f"{_quoted(pairs[0])} are one model, weighted twice{more}"
    if rows.dropped:
        total = len(rows.data) + rows.dropped + rows.weightless
        yield f"{rows.dropped:,} of {total:,} rows were dropped for missing values"
    if deltas:
        yield from misfits(result.best)
        if result.criterion == "bic" and result.n < _FEWEST_FOR_BIC:
            yield f"n counts rows, and with {result.n:g} BIC charges little or nothing for a parameter"
        small = min(fits, key=lambda fit: math.inf if math.isnan(fit.aicc) else fit.aicc)
        if result.criterion == "aic" and small.aicc < result.best.aicc - _TIE:
            yield f"AICc, which allows for the size of the sample, prefers “{small.name}”"
    if isinstance(result, Crosschecked) and not result.check.agree:
        yield f"the backends disagree on {_quoted(result.disputed)}"


def _is_improper(fit: Fit) -> bool:
    return fit.is_sound and any("improper" in note for note in fit.likelihood.remarks(fit.theta))
