"""What a report says of Bayes factors: how firm they are, and how they were found."""

import math
from collections.abc import Iterator

from suite.comparison.compare import Comparison
from suite.comparison.criteria.evidence import Evidences
from suite.errors import listed
from suite.inference.evidence import MOST_ERROR, WIDTHS
from suite.report.document import Blocks, Figure
from suite.report.figures.evidence import WEAK
from suite.report.sections import section
from suite.report.tables.evidence import factor


def _evidences(result: Comparison) -> Evidences | None:
    details = result.details.get("evidence")
    return details if isinstance(details, Evidences) else None


@section(Comparison, "Bayes factors and the priors", order=25)
def _(result: Comparison) -> Blocks:
    if (evidences := _evidences(result)) and (sentences := list(sensitivity(result))):
        yield " ".join(sentences)
        caption = (
            "The Bayes factor of the leading model over its nearest rivals, with every prior "
            f"narrower or wider. In the shaded band it is within a factor of {WEAK:g} of even."
        )
        yield Figure("widths", caption, [evidences.plot.widths])


def sensitivity(result: Comparison) -> Iterator[str]:
    """The leader's Bayes factor over the next model, and what other widths make of it."""
    if not (evidences := _evidences(result)) or (logs := evidences.log_factors).empty:
        return
    leader, rival, known = evidences.leader, str(logs.index[0]), logs.iloc[0].dropna()
    error = math.hypot(evidences.models[leader].se, evidences.models[rival].se)
    within = f" (Monte Carlo error {100 * error:.2g}%)" if error else ""
    yield f"The Bayes factor of “{leader}” over “{rival}” is {factor(known[1.0]).text}{within}."
    if len(known) == 1:
        yield "The draws cannot tell how it moves with the width of the priors."
    elif known.max() > known.min():
        ends = " to ".join(factor(log, 2).text for log in (known.min(), known.max()))
        span = f"With priors from {known.index[0]:g} to {known.index[-1]:g} times as wide"
        outcome = "no other model takes a clear lead"
        if upsets := [f"{width:g}" for width in logs if (logs[width] < -MOST_ERROR).any()]:
            outcome = f"another model leads at {listed(upsets)} times the declared width"
        yield f"{span} it runs from {ends}, and {outcome}."


def methods(result: Comparison) -> Iterator[str]:
    evidences, options = _evidences(result), result.options
    if evidences and any(fit.size for fit in result.fits.values()):
        yield (
            "Marginal likelihoods under the declared priors were estimated by bridge sampling (Meng "
            f"and Wong, 1996) from {options.chains} chains of {options.draws:,} posterior draws, "
            "with a normal proposal fitted to the first half of each chain. Their Monte Carlo errors "
            "allow for autocorrelation. They were recomputed by importance sampling with every prior "
            f"{WIDTHS[0]:g} to {WIDTHS[-1]:g} times as wide."
        )
