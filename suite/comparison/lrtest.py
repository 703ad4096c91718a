"""The likelihood-ratio test, against the reference distribution that the pair calls for."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from suite.comparison.bootstrap import bootstrap_tally
from suite.comparison.entries import Entries, is_fitted
from suite.comparison.relations import (
    asserted,
    at_least_as_good,
    candidate,
    nesting,
    require_comparable,
    require_fit,
    require_one_measure,
)
from suite.design import common_rows
from suite.errors import InputError, checks_options, listed
from suite.fitting import Options, Scheduler
from suite.inference.entries import Entry
from suite.inference.fit import Fit
from suite.likelihood import Nesting, Nests, Simulates, refusal
from suite.likelihood.registry import bind
from suite.numerics import TOLERANCE, Num
from suite.results import Result

STAGES = (999, 2_999, 9_999)  # the replicates after which a bootstrap may stop


@dataclass(frozen=True, repr=False)
class LRTest(Result):
    """`statistic` is twice the gain in loglik. `reference` is chi2, F, mixture or bootstrap, and
    `reason` says why.

    An F test has `f`, on `df` and `f_df` degrees of freedom; `f_p` repeats its p. A bootstrap has
    `replicates`, of which `failed` could not be refitted, and the Monte Carlo standard error
    `p_se`. If none reached the statistic, `p_is_bound`.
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
    p_is_bound: bool | None = None
    c_hat: float | None = None
    asserted: bool = False

    def to_dict(self) -> Entry:
        return {key: value for key, value in asdict(self).items() if value is not None}


@checks_options
def lrtest(
    null: Any,
    alternative: Any,
    data: object = None,
    *,
    assume_nested: bool = False,
    bootstrap: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> LRTest:
    """Test a fitted model against a larger one in which it is nested.

    Each is a `Fit`, a result of statsmodels, or a model to fit to `data` or to the other's rows.
    `bootstrap=N` forces a parametric bootstrap of N replicates, seeded by `seed`.
    `assume_nested` asserts a nesting that cannot be proved.
    """
    options = Options.among(locals())
    if data is not None or not (isinstance(null, Fit) and isinstance(alternative, Fit)):
        null, alternative = _fitted(null, alternative, data, options)
    for fit in (null, alternative):
        require_fit(fit, "lrtest")
        fit.require_ml("a chi-square test", ", or compare with the criterion loo")
        if not assume_nested and (cause := refusal(fit.likelihood, Nests, "lrtest")):
            raise InputError(
                f"model {fit.name!r}: {cause}. If you can prove it, use --assume-nested."
            )
    options = options.model_copy(update={"level": alternative.level})
    require_comparable(null.name, null.likelihood, alternative.name, alternative.likelihood)
    require_one_measure([null, alternative])
    if null.scaling.c_hat != alternative.scaling.c_hat:
        raise InputError(
            f"models {null.name!r} and {alternative.name!r} are scaled by different c-hats. Take "
            "both from one comparison."
        )
    relation = nesting(candidate(null), candidate(alternative))
    if null.k >= alternative.k or not (relation or assume_nested):
        raise InputError(_why_not(null, alternative, relation))
    relation = relation or asserted(null, alternative)
    alternative = at_least_as_good(null, alternative, relation)
    alternative.require_sound()
    return test_pair(null, alternative, relation, options)


def _fitted(null: Any, alternative: Any, data: object, options: Options) -> list[Fit]:
    if data is None and not (is_fitted(null) or is_fitted(alternative)):
        raise InputError(
            f"lrtest takes two fits, not a {type(null).__name__} and a "
            f"{type(alternative).__name__}. Fit them with suite.fit, or give the data too."
        )
    entries = Entries.of([null, alternative], data)
    rows, models = common_rows(entries.study), entries.study.models.items()
    return [entries.fit(name, bind(name, m, rows, options.seed), options) for name, m in models]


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
    null: Fit,
    alternative: Fit,
    relation: Nesting,
    options: Options,
    stages: Sequence[int] | None = None,
) -> LRTest:
    """Test a nested pair. Given the `stages` of a bootstrap, one runs only where no chi-square
    applies. Otherwise the option `bootstrap` forces one."""
    force = stages is None and bool(options.bootstrap)
    if options.bootstrap is not None:
        stages = [options.bootstrap] if options.bootstrap else []
    statistic = float(snapped(2 * (alternative.loglik - null.loglik)))
    df, irregular = alternative.size - null.size, relation.irregular
    if len(relation.edges) > 1 or (relation.edges and null.status == "boundary"):
        irregular = irregular or "several parameters are on a boundary under the null"
    if null.status == "boundary" and null.likelihood.box.touched(null.theta).any():
        irregular = irregular or "the null's estimate is on one of its bounds"
    for fit in (null, alternative):
        irregular = irregular or fit.likelihood.irregularity(fit.theta)
    if relation.asserted and alternative.likelihood.bounded:
        irregular = irregular or "the null may lie on a bound of the alternative"
    test = LRTest(null.name, alternative.name, statistic, df, math.nan, "bootstrap", "")
    c_hat = alternative.scaling.c_hat
    if statistic == math.inf:
        test = replace(test, p=0.0, reference="bootstrap" if irregular else "mixture")
        reason = "The data are impossible under the null, so p is exactly 0."
    elif irregular or force:
        for fit in (null, alternative) if force else ():
            fit.require(Simulates, "a bootstrap")
        test, counted = _bootstrap(
            test, null, alternative, STAGES if stages is None else stages, options
        )
        why = f"No chi-square applies, as {irregular}" if irregular else "As asked"
        reason = f"{why}: {counted}"
    elif relation.edges and null.scaling.is_least_squares and alternative.scaling.is_least_squares:
        p = float(alternative.scaling.one_sided_p(statistic, df))
        test = replace(test, p=p, reference="mixture", f_df=alternative.scaling.df)
        reason = (
            f"The null puts {listed(relation.edges)} on a boundary, and both are least-squares "
            f"models, so the reference is an equal mixture of F tests with {df - 1} and {df} df."
        )
    elif relation.edges:
        p = float(chi_square_p(statistic / c_hat, df, True))
        test = replace(test, p=p, reference="mixture")
        reason = (
            f"The null puts {listed(relation.edges)} on a boundary, so the reference is an equal "
            f"mixture of chi-squares with {df - 1} and {df} df."
        )
    else:
        test, reason = _interior(test, null, alternative)
    if c_hat > 1:
        test, reason = (
            replace(test, c_hat=c_hat),
            f"The statistic is divided by c-hat, {c_hat:.4g}. {reason}",
        )
    if relation.asserted:
        reason = f"The nesting is asserted, not proved. {reason}"
    return replace(test, p=test.p if statistic else 1.0, reason=reason, asserted=relation.asserted)


def _interior(test: LRTest, null: Fit, alternative: Fit) -> tuple[LRTest, str]:
    """The test of a null inside the alternative, and the reason for its reference."""
    scaling, forms = (
        alternative.scaling,
        [fit.likelihood.least_squares for fit in (null, alternative)],
    )
    if math.isinf(scaling.df) or (scaling.is_least_squares and not null.scaling.is_least_squares):
        p = float(chi_square_p(test.statistic / scaling.c_hat, test.df))
        test = replace(test, p=p, reference="chi2")
        reason = "The null lies inside the alternative, so the chi-square applies."
    else:
        f, p = map(float, scaling.f_test(test.statistic, test.df))
        test = replace(test, p=p, reference="F", f=f, f_df=scaling.df, f_p=p)
        if not scaling.is_least_squares:
            reason = "That was estimated, so the reference is F."
        elif all(form and form.is_linear for form in forms):
            reason = "Both are linear models, so the F test is exact if the errors are independent and normal."
        else:
            reason = "Both are least-squares models, so the F test applies; for a curve it is approximate."
    if "boundary" in (null.status, alternative.status):
        reason += " An estimate is on a boundary, which makes it rough; a bootstrap is safer."
    return test, reason


def _bootstrap(
    test: LRTest, null: Fit, alternative: Fit, stages: Sequence[int], options: Options
) -> tuple[LRTest, str]:
    """The test with its bootstrap p, and a clause on how it was found or why there is none."""
    if not test.statistic:
        return test, "the statistic is 0."
    for fit in (null, alternative):
        if cause := refusal(fit.likelihood, Simulates, "a bootstrap"):
            return test, f"{cause}."
    if not stages:
        return test, "set bootstrap to a number of replicates for its p."
    statistic = test.statistic / alternative.scaling.c_hat
    tally = bootstrap_tally(null, alternative, statistic, stages, options)
    test = replace(test, p=tally.p, p_se=tally.p_se, p_is_bound=not tally.reached)
    return replace(test, replicates=tally.replicates, failed=tally.failed), tally.told(options)


def snapped(statistic: Num) -> Num:
    """The statistic, or exactly 0 where the two fits agree within the verifier's tolerance."""
    return np.where(statistic > 2 * TOLERANCE, statistic, 0.0)


def chi_square_p(statistic: Num, df: int, on_boundary: bool = False) -> Num:
    """The p-value; `on_boundary`, from the equal mixture of df - 1 and df (Self and Liang,
    1987)."""
    p = special.chdtrc(df, statistic)
    return (p + (special.chdtrc(df - 1, statistic) if df > 1 else 0)) / 2 if on_boundary else p
