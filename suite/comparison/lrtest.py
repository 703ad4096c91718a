"""The likelihood-ratio test, against the reference distribution that the pair calls for."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy import special

from suite.comparison.relations import (
    at_least_as_good,
    candidate,
    nesting,
    require_comparable,
    require_fit,
)
from suite.errors import InputError, checks_options, listed
from suite.fitting import Options, Scheduler
from suite.fitting.options import seeded_tasks
from suite.fitting.refit import refit
from suite.inference.entries import Entry
from suite.inference.fit import Fit
from suite.likelihood import Nesting, Nests, Simulates, refusal
from suite.numerics import TOLERANCE, Array, Num
from suite.numerics.batching import SIMULATED_CELLS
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

    def to_dict(self) -> Entry:
        return {key: value for key, value in asdict(self).items() if value is not None}


@checks_options
def lrtest(
    null: Fit,
    alternative: Fit,
    *,
    assume_nested: bool = False,
    bootstrap: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> LRTest:
    """Test a fitted model against a larger one in which it is nested.

    `bootstrap=N` forces a parametric bootstrap of N replicates, seeded by `seed`.
    `assume_nested` asserts a nesting that cannot be proved.
    """
    options = Options.among(locals())
    for fit in (null, alternative):
        require_fit(fit, "lrtest")
        fit.require_ml("a chi-square test", ", or compare with the criterion loo")
        if not assume_nested and (cause := refusal(fit.likelihood, Nests, "lrtest")):
            raise InputError(
                f"model {fit.name!r}: {cause}. If you can prove it, use --assume-nested."
            )
    require_comparable(null.name, null.likelihood, alternative.name, alternative.likelihood)
    relation = nesting(candidate(null), candidate(alternative))
    if null.k >= alternative.k or not (relation or assume_nested):
        raise InputError(_why_not(null, alternative, relation))
    relation = relation or Nesting(asserted=True)
    alternative = at_least_as_good(null, alternative, relation)
    alternative.require_sound()
    return test_pair(null, alternative, relation, options)


def _why_not(null: Fit, alternative: Fit, relation: Nesting | None) -> str:
    pair = f"models {null.name!r} and {alternative.name!r}"
    backward = nesting(candidate(alternative), candidate(null))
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


def test_pair(
    null: Fit, alternative: Fit, relation: Nesting, options: Options, replicates: int | None = None
) -> LRTest:
    """Test a nested pair. Given `replicates`, a bootstrap runs only where no chi-square applies.
    Otherwise the option `bootstrap` forces one."""
    force = replicates is None and bool(options.bootstrap)
    if replicates is None:
        replicates = REPLICATES if options.bootstrap is None else options.bootstrap
    statistic = float(snapped(2 * (alternative.loglik - null.loglik)))
    df, irregular = alternative.size - null.size, relation.irregular
    if len(relation.edges) > 1 or (relation.edges and null.status == "boundary"):
        irregular = irregular or "several parameters are on a boundary under the null"
    test = LRTest(null.name, alternative.name, statistic, df, math.nan, "bootstrap", "")
    if statistic == math.inf:
        test = replace(test, p=0.0, reference="bootstrap" if irregular else "mixture")
        reason = "The data are impossible under the null, so p is exactly 0."
    elif irregular or force:
        for fit in (null, alternative) if force else ():
            fit.require(Simulates, "a bootstrap")
        test, counted = _bootstrap(test, null, alternative, replicates, options)
        why = f"No chi-square applies, as {irregular}" if irregular else "As asked"
        reason = f"{why}: {counted}"
    elif relation.edges:
        test = replace(test, p=float(chi_square_p(statistic, df, True)), reference="mixture")
        reason = (
            f"The null puts {listed(relation.edges)} on a boundary, so the reference is an equal "
            f"mixture of chi-squares with {df - 1} and {df} df."
        )
    else:
        test = replace(test, p=float(chi_square_p(statistic, df)), reference="chi2")
        reason = "The null lies inside the alternative, so the chi-square applies."
        spare = alternative.likelihood.residual_df
        if spare is not None and null.likelihood.residual_df is not None and not relation.asserted:
            f, p = f_test(statistic, df, null.n, spare)
            test = replace(test, f=float(f), f_df=spare, f_p=float(p))
            reason = "Both are normal linear models, so the F test is exact; the chi-square is its approximation."
        elif "boundary" in (null.status, alternative.status):
            reason += " An estimate is on a boundary, which makes it rough; a bootstrap is safer."
    if relation.asserted:
        reason = f"The nesting is asserted, not proved. {reason}"
    return replace(test, p=test.p if statistic else 1.0, reason=reason, asserted=relation.asserted)


def _bootstrap(
    test: LRTest, null: Fit, alternative: Fit, replicates: int, options: Options
) -> tuple[LRTest, str]:
    """The test with its bootstrap p, and a clause on how it was found or why there is none."""
    if not test.statistic:
        return test, "the statistic is 0."
    for fit in (null, alternative):
        if cause := refusal(fit.likelihood, Simulates, "a bootstrap"):
            return test, f"{cause}."
    if not replicates:
        return test, "set bootstrap to a number of replicates for its p."
    statistics = null_statistics(null, alternative, replicates, options)
    failed = int(np.isnan(statistics).sum())
    beyond = int((statistics >= test.statistic - 2 * TOLERANCE).sum())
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
    return replace(test, p=p, replicates=replicates, failed=failed, p_se=error), said


def snapped(statistic: Num) -> Num:
    """The statistic, or exactly 0 where the two fits agree within the verifier's tolerance."""
    return np.where(statistic > 2 * TOLERANCE, statistic, 0.0)


def chi_square_p(statistic: Num, df: int, on_boundary: bool = False) -> Num:
    """The p-value; `on_boundary`, from the equal mixture of df - 1 and df (Self and Liang,
    1987)."""
    p = special.chdtrc(df, statistic)
    return (p + (special.chdtrc(df - 1, statistic) if df > 1 else 0)) / 2 if on_boundary else p


def f_test(statistic: Num, df: int, n: float, error_df: float) -> tuple[Num, Num]:
    """F and its p, which between normal linear models are a function of the statistic."""
    f = np.expm1(np.minimum(statistic / n, 700)) * error_df / df
    return f, special.fdtrc(df, error_df, f)


def null_statistics(null: Fit, alternative: Fit, replicates: int, options: Options) -> Array:
    """The statistic on data drawn from the fitted null; NaN where a refit failed."""
    fits = [null.portable(), alternative.portable()]
    cells = int(_expanded(null).n) * len(alternative.likelihood.starts)
    tasks = seeded_tasks(replicates, SIMULATED_CELLS // cells, options.seed)
    return np.concatenate(options.workers.map(_replicate, fits, tasks))


def _expanded(fit: Fit) -> Simulates:
    return fit.require(Simulates, "a bootstrap").expanded()


def _replicate(fits: list[Fit], task: tuple[int, np.random.SeedSequence]) -> Array:
    count, seed = task
    source = _expanded(fits[0])
    outcome = source.simulate(fits[0].theta, np.random.default_rng(seed), count)

    def loglik(fit: Fit) -> Array:
        own = _expanded(fit)
        batch = own.with_outcome(own.response.adopt(outcome, source.response))
        return refit(fit, batch, need="loglik").loglik

    null, alternative = map(loglik, fits)
    # The null's estimate is a point of the alternative too, so the difference is at least 0.
    return np.maximum(2 * (alternative - null), 0.0)
