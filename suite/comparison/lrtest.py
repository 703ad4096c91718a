"""The likelihood-ratio test, against the reference distribution that the pair calls for."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from suite.comparison.bootstrap import null_statistics
from suite.comparison.comparable import require_comparable
from suite.comparison.nesting import Candidate, Nesting, nesting
from suite.comparison.options import Options
from suite.comparison.references import chi_square_p, f_test, snapped
from suite.errors import InputError, listed
from suite.fitting.fit import Fit
from suite.fitting.run import fit_likelihood
from suite.fitting.verify import TOLERANCE, Verdict
from suite.likelihood import RowLikelihood
from suite.results import Result

REPLICATES = 999


@dataclass(frozen=True, repr=False)
class LRTest(Result):
    """`reference` is chi2, mixture or bootstrap, and `reason` says why.

    For normal linear models `f` and `f_p` are the exact F test, on `df` and `f_df` degrees of
    freedom. A bootstrap has `replicates`, of which `failed` could not be refitted, and the Monte
    Carlo standard error `p_se`.
    """

    null: str
    alternative: str
    statistic: float
    df: int
    p: float
    reference: str
    reason: str
    f: float | None = None
    f_df: float | None = None
    f_p: float | None = None
    replicates: int | None = None
    failed: int | None = None
    p_se: float | None = None
    asserted: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in dataclasses.asdict(self).items() if value is not None}


def lrtest(null: Fit, alternative: Fit, *, assume_nested: bool = False, **options: Any) -> LRTest:
    """Test a fitted model against a larger one in which it is nested.

    `bootstrap=N` forces a parametric bootstrap of N replicates, seeded by `seed`.
    `assume_nested` asserts a nesting that cannot be proved.
    """
    settings = Options(**options)
    for fit in (null, alternative):
        if not isinstance(fit, Fit):
            raise InputError(f"lrtest takes two fits from suite.fit, not a {type(fit).__name__}.")
        fit.require_sound()
        if fit.model.priors:
            raise InputError(
                f"model {fit.name!r} has priors, and a MAP takes no chi-square test. "
                "Remove the priors, or compare with the criterion loo."
            )
    require_comparable(null.name, null.likelihood, alternative.name, alternative.likelihood)
    relation = nesting(Candidate(null), Candidate(alternative))
    if null.k >= alternative.k or not (relation or assume_nested):
        raise InputError(_why_not(null, alternative, relation))
    relation = relation or Nesting(asserted=True)
    alternative = at_least_as_good(null, alternative, relation)
    alternative.require_sound()
    replicates = REPLICATES if settings.bootstrap is None else settings.bootstrap
    return test_pair(
        null, alternative, relation, settings, replicates, force=bool(settings.bootstrap)
    )


def _why_not(null: Fit, alternative: Fit, relation: Nesting | None) -> str:
    pair = f"models {null.name!r} and {alternative.name!r}"
    backward = nesting(Candidate(alternative), Candidate(null))
    if relation and backward:
        return f"{pair} are equivalent, not nested: one model written two ways. There is nothing to test."
    if backward and null.k > alternative.k:
        return f"{alternative.name!r} is nested in {null.name!r}, not the reverse. Give the smaller first."
    if null.k == alternative.k == 0:
        return (
            f"{pair} are both fully fixed, so neither is nested in the other. Their log likelihood "
            f"ratio, {null.loglik - alternative.loglik:.4g}, is the evidence; compare prints it."
        )
    return (
        f"{pair} are not nested, as far as can be shown, so no likelihood-ratio test applies. "
        "Use vuong, or compare their AIC. If you can prove the nesting, assert it with --assume-nested."
    )


def at_least_as_good(null: Fit, alternative: Fit, relation: Nesting) -> Fit:
    """A larger model that fits worse is not at its maximum: refit it from the smaller, else fail it."""
    if not alternative.loglik < null.loglik - 2 * TOLERANCE:
        return alternative
    if relation.embed:
        backend = "newton" if alternative.backend == "closed-form" else alternative.backend
        again = fit_likelihood(
            alternative.name,
            alternative.likelihood,
            backend,
            relation.embed()[None],
            alternative.level,
        )
        if again.loglik >= null.loglik - 2 * TOLERANCE:
            return again
    cause = f"it fits worse than {null.name}, which it contains, so this is not its maximum"
    if relation.asserted:
        raise InputError(
            f"{null.name!r} fits better than {alternative.name!r}, so it cannot be nested in it."
        )
    return dataclasses.replace(alternative, verdict=Verdict("failed", cause), loglik=math.nan)


def test_pair(
    null: Fit,
    alternative: Fit,
    relation: Nesting,
    options: Options,
    replicates: int,
    force: bool = False,
) -> LRTest:
    statistic, df = 2 * (alternative.loglik - null.loglik), alternative.k - null.k
    statistic = float(snapped(statistic))
    irregular = relation.irregular
    if len(relation.edges) + (bool(relation.edges) and null.status == "boundary") > 1:
        irregular = irregular or "several parameters are on a boundary under the null"
    found: dict[str, Any]
    if statistic == math.inf:
        found = {"p": 0.0, "reference": "bootstrap" if irregular else "mixture"}
        reason = "The data are impossible under the null, so p is exactly 0."
    elif irregular or force:
        found, counted = _bootstrap(null, alternative, statistic, replicates, options)
        why = f"No chi-square applies, as {irregular}" if irregular else "As asked"
        reason = f"{why}: {counted}"
    elif relation.edges:
        found = {"p": float(chi_square_p(statistic, df, True)), "reference": "mixture"}
        reason = (
            f"The null puts {listed(relation.edges)} on a boundary, so the reference is an equal "
            f"mixture of chi-squares with {df - 1} and {df} df."
        )
    else:
        found = {"p": float(chi_square_p(statistic, df)), "reference": "chi2"}
        reason = "The null lies inside the alternative, so the chi-square applies."
        if is_normal_linear(null) and is_normal_linear(alternative) and not relation.asserted:
            spare = null.n - alternative.k + 1
            f, p = f_test(statistic, df, null.n, spare)
            found |= {"f": float(f), "f_df": spare, "f_p": float(p)}
            reason = "Both are normal linear models, so the F test is exact; the chi-square is its approximation."
        elif "boundary" in (null.status, alternative.status):
            reason += " An estimate is on a boundary, which makes it rough; a bootstrap is safer."
    if statistic == 0:
        found["p"] = 1.0
    if relation.asserted:
        reason = f"The nesting is asserted, not proved. {reason}"
    return LRTest(
        null.name,
        alternative.name,
        statistic,
        df,
        reason=reason,
        asserted=relation.asserted,
        **found,
    )


def _bootstrap(
    null: Fit, alternative: Fit, statistic: float, replicates: int, options: Options
) -> tuple[dict[str, Any], str]:
    if not replicates or not statistic:
        remedy = (
            "the statistic is 0."
            if not statistic
            else "set bootstrap to a number of replicates for its p."
        )
        return {"p": math.nan, "reference": "bootstrap"}, remedy
    statistics = null_statistics(null, alternative, replicates, options)
    failed, beyond = (
        int(np.isnan(statistics).sum()),
        int((statistics >= statistic - 2 * TOLERANCE).sum()),
    )
    p = (beyond + 1) / (replicates - failed + 1)
    error = math.sqrt(p * (1 - p) / max(replicates - failed, 1))
    said = (
        f"p is from a parametric bootstrap of {replicates:,} replicates "
        f"(seed {options.seed}, Monte Carlo error {error:.2g})."
    )
    if not beyond:
        said += " None reached the statistic, so p is at most this."
    if failed:
        low, high = (beyond + 1) / (replicates + 1), (beyond + failed + 1) / (replicates + 1)
        said += f" {failed:,} failed and are left out; whatever they were, p is from {low:.3g} to {high:.3g}."
    if failed > replicates / 2:
        p = error = math.nan
    return {
        "p": p,
        "reference": "bootstrap",
        "replicates": replicates,
        "failed": failed,
        "p_se": error,
    }, said


def is_normal_linear(fit: Fit) -> bool:
    likelihood, model = fit.likelihood, fit.model
    if not isinstance(likelihood, RowLikelihood) or not model.distribution.least_squares:
        return False
    if model.components > 1 or model.zero or model.rounded or not likelihood.outcome.exact.all():
        return False
    mean, spread = (likelihood.wiring.scopes[0][name] for name in model.distribution.by_name)
    untruncated = model.truncate.lower is None and model.truncate.upper is None
    level = spread.design is None or (
        spread.design.is_constant and not spread.design.formula.offsets
    )
    linear = mean.tree is None and mean.link.name == "identity"
    return untruncated and linear and level and bool(spread.predictors)
