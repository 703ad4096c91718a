"""Many refits of one model at once, for resampling and simulation."""

import numpy as np

from suite.backends.newton import SCREENED, SCREENING_STEPS, is_worth_screening
from suite.errors import InputError
from suite.fitting.fit import Fit
from suite.fitting.run import fit_likelihood
from suite.fitting.verify import is_stationary
from suite.likelihood import Likelihood
from suite.likelihood.posterior import posterior_of
from suite.numerics.jet import Array
from suite.numerics.newton import maximize, shortfall
from suite.numerics.surface import Repeated


def climbs_together(fit: Fit) -> bool:
    """Whether one climb from a nearby point finds the maximum of this kind of likelihood."""
    return len(fit.likelihood.starts) == 1 and fit.model.components == 1


def member(batch: Likelihood, at: int) -> Likelihood:
    """One problem of a batch."""
    if batch.outcome.values[0].ndim > 1:
        batch = batch.with_outcome(batch.outcome.select(at))
    if batch.weights is not None and batch.weights.ndim > 1:
        weights = batch.weights[at]
        batch = batch.with_weights(weights).take(np.flatnonzero(weights))
    return batch


def refit(fit: Fit, batch: Likelihood) -> tuple[Array, Array]:
    """Theta and loglik for each problem of a batch made from `fit.likelihood`; NaN where it failed.

    All climb together from the fit's estimate. One that does not reach a supremum, or whose
    likelihood may have several maxima, gets the whole treatment on its own.
    """
    varied = (batch.weights, batch.outcome.values[0])
    count = next(len(part) for part in varied if part is not None and part.ndim > 1)
    theta, loglik = np.full((count, batch.size), np.nan), np.full(count, np.nan)
    start = fit.theta if fit.status == "ok" else fit.likelihood.starts[0]
    alone = np.ones(count, dtype=bool)
    if climbs_together(fit):
        ends, point = maximize(posterior_of(batch), np.tile(start, (count, 1)), iterations=60)
        alone = ~is_stationary(point) & bool(batch.size)
        values = batch.evaluate(ends, 0).value if fit.model.priors else point.value
        theta[~alone], loglik[~alone] = ends[~alone], values[~alone]
    for at in np.flatnonzero(alone).tolist():
        try:
            single = member(batch, at)
            again = fit_likelihood(
                fit.name,
                single,
                "auto" if fit.model.priors else "newton",
                np.vstack([start, single.starts]),
            )
        except (InputError, np.linalg.LinAlgError):
            continue
        if again.status != "failed":
            theta[at], loglik[at] = again.theta, again.loglik
    return theta, loglik


def suprema(fit: Fit, batch: Likelihood) -> Array:
    """The maximized loglik alone of each problem, to the precision that a bootstrap needs.

    Under a null that leaves parameters unidentified, climbs creep along ridges and rarely
    converge, although their values soon settle. So all starts of all problems climb together.
    """
    if climbs_together(fit):
        return refit(fit, batch)[1]
    singles = [member(batch, at) for at in range(len(batch.outcome.values[0]))]
    owners = np.repeat(np.arange(len(singles)), [len(single.starts) for single in singles])
    starts = np.vstack([single.starts for single in singles])
    if is_worth_screening(batch, len(fit.likelihood.starts)):  # as the fit itself was
        starts, point = maximize(Repeated(batch, owners), starts, iterations=SCREENING_STEPS)
        order = np.lexsort((-point.value, owners))
        kept = order[np.arange(len(order)) - np.searchsorted(owners, owners) < SCREENED]
        starts, owners = starts[kept], owners[kept]
    ends, point = maximize(Repeated(batch, owners), starts, iterations=50, tolerance=1e-4)
    settled, found = shortfall(point) < 0.05, np.full(len(singles), np.nan)
    for at in np.argsort(-point.value):
        single = singles[owners[at]]
        if np.isnan(found[owners[at]]) and settled[at]:
            if not (single.has_spikes and single.degenerate(ends[at])):
                found[owners[at]] = point.value[at]
    if len(rest := np.flatnonzero(np.isnan(found))):
        found[rest] = refit(fit, batch.with_outcome(batch.outcome.select(rest)))[1]
    return found
