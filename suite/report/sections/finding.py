"""The finding: who leads, who else is plausible, and what undermines it."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from suite.comparison.compare import Comparison
from suite.comparison.selection import CLOSE, PLAUSIBLE, TIED
from suite.inference.fit import Fit
from suite.inference.information import QUASI
from suite.report.checks.misfit import misfits
from suite.report.document import Blocks
from suite.report.sections import section
from suite.report.sections.crosscheck import Crosschecked
from suite.report.sections.evidence import sensitivity
from suite.report.tables.comparison import criterion_name, ranked_fits
from suite.results import Result

_FEWEST_FOR_BIC = 8  # with a smaller n it charges less for a parameter than AIC does
_MOST_NAMED = 4


def spoken(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """Join names as "a, b and c"; beyond `most`, count the others."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return spoken([f"“{name}”" for name in names], most)


@section(Comparison, "Finding", order=10)
def _(result: Comparison) -> Blocks:
    yield " ".join(finding(result))


def capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


def gap_words(margin: float) -> str:
    return f"{margin:,.{2 if margin < 10 else 1}f}" if margin >= 0.005 else "less than 0.01"


def share_words(weight: float) -> str:
    return "over 99%" if weight > 0.99 else "under 1%" if weight < 0.01 else f"{weight:.0%}"


def idle_words(idle: Mapping[str, str], most: int = _MOST_NAMED) -> str:
    """A clause on the models that only add idle parameters, each given with the one inside it."""
    adds = "adds" if len(idle) == 1 else "add"
    inside = set(idle.values())
    better = quoted(list(inside)) if len(inside) == 1 else "better models"
    return f"{quoted(list(idle), most)} only {adds} idle parameters to {better}"


@functools.singledispatch
def finding(result: Result) -> list[str]:
    """The sentences that open a result's report."""
    raise NotImplementedError(f"{type(result).__name__} has no finding")


@finding.register
def _(result: Comparison) -> list[str]:
    ranked = result.ranking.items()
    deltas = {name: float(row["delta"]) for name, row in ranked if math.isfinite(row["delta"])}
    sentences = [_lead(result, deltas)]
    if len(deltas) > 1:
        idle = [idle_words(result.idle)] if result.idle else []
        clauses = [*idle, _rivals(result, deltas), *_agreement(result)]
        sentences.append(capitalized("; ".join(clauses)) + ".")
    sentences += sensitivity(result) if result.criterion == "evidence" else ()
    if cautions := list(_cautions(result, deltas)):
        sentences.append(f"Take care: {'; '.join(cautions)}.")
    return sentences


def _lead(result: Comparison, deltas: dict[str, float]) -> str:
    criterion, names = criterion_name(result.criterion), list(deltas)
    if not names:
        return f"No model could be ranked by {criterion}."
    if len(result.fits) == 1:
        return f"Only {quoted(names)} was fitted, so there is nothing to rank it against."
    if len(names) == 1:
        return (
            f"Only {quoted(names)} has a finite {criterion}, so there is no contest, and nothing "
            "here shows it to be a good model."
        )
    opening = f"Of {len(result.fits)} models compared by {criterion}"
    if len(tied := [name for name in names if deltas[name] < TIED]) > 1:
        return f"{opening}, {quoted(tied)} tie for the lead."
    margin, weight = deltas[names[1]], result.ranking[names[0]]["weight"]
    share, gap = share_words(weight), gap_words(margin)
    lead = f"{opening}, “{names[0]}” leads “{names[1]}” by {gap} units"
    is_rival = names[1] not in result.idle and margin < _reach(result, names[1], CLOSE)
    doubt = ", too little to tell them apart," if is_rival else ""
    if result.scores.weights is not None:  # stacking weights are no measure of evidence
        return f"{lead}{doubt.removesuffix(',')}."
    return f"{lead}{doubt} and has {share} of the weight."


def _reach(result: Comparison, name: str, units: float) -> float:
    """The delta that is no evidence against a model: `units`, or two standard errors if more."""
    columns = result.scores.columns
    errors = [result.ranking[name][key] for key in columns if key.endswith("delta_se")]
    return float(np.nanmax([units, *(2 * error for error in errors)]))


def _rivals(result: Comparison, deltas: dict[str, float]) -> str:
    near = [n for n in list(deltas)[1:] if TIED <= deltas[n] <= _reach(result, n, PLAUSIBLE)]
    near = [name for name in near if name not in result.idle]
    if not near:
        return f"no other model comes within {PLAUSIBLE} units"
    verb = "remains" if len(near) == 1 else "remain"
    errors = " or two standard errors" if deltas[near[-1]] > PLAUSIBLE else ""
    return f"within {PLAUSIBLE} units{errors} of the leader, {quoted(near)} {verb} plausible"


def _agreement(result: Comparison) -> Iterator[str]:
    """What AIC and BIC say, where BIC means something."""
    fits = [fit for fit in ranked_fits(result) if math.isfinite(fit.aic)]
    is_scaled = any(name in QUASI for name in result.all_scores)
    if (
        result.n < _FEWEST_FOR_BIC
        or is_scaled
        or any(fit.estimator != "ML" for fit in result.fits.values())
        or any(math.isnan(fit.bic) for fit in fits)
    ):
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
            yield words.format(quoted([fit.name for fit in group]))
    if pairs := result.equivalent:
        more = f", as are {len(pairs) - 1} more pairs" if len(pairs) > 1 else ""
        yield f"{quoted(pairs[0])} are one model, weighted twice{more}"
    if rows.dropped:
        total = len(rows.data) + rows.dropped + rows.weightless
        yield f"{rows.dropped:,} of {total:,} rows were dropped for missing values"
    if deltas:
        yield from misfits(result.best)
        if result.criterion == "bic" and result.n < _FEWEST_FOR_BIC:
            yield f"n counts rows, and with {result.n:g} BIC charges little or nothing for a parameter"
        small = min(fits, key=lambda fit: math.inf if math.isnan(fit.aicc) else fit.aicc)
        if result.criterion == "aic" and small.aicc < result.best.aicc - TIED:
            yield f"AICc, which allows for the size of the sample, prefers “{small.name}”"
    if isinstance(result, Crosschecked) and not result.check.agree:
        yield f"the backends disagree on {quoted(result.disputed)}"


def _is_improper(fit: Fit) -> bool:
    return fit.is_sound and any("improper" in note for note in fit.likelihood.remarks(fit.theta))
