"""A model's marginal likelihood from its posterior draws, and how it moves with its priors."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import special

from suite.fitting import Solution
from suite.inference.modes import CANDIDATES, MISSED, misses_mode
from suite.inference.sampling import Diagnostics, Draws
from suite.likelihood import offers
from suite.likelihood.posterior import HasOwnPriors, ProperPrior
from suite.numerics import MEMORY_CELLS, Array, batches
from suite.numerics.bridge import Gaussian, bridge

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
MOST_ERROR = 0.1  # of a log evidence; the error of a rougher one is itself unreliable
_BROAD = 3.0  # the width of the points that cover wider priors, over the posterior's
_HEAVIEST_TAIL = 0.7  # Pareto k, beyond which importance weights have no usable mean


@dataclass
class Evidence:
    """The log marginal likelihood and its Monte Carlo error, which count only if there are no
    `doubts`. `by_width` has it for each of `WIDTHS`, and NaN where the draws cannot tell."""

    log: float
    se: float
    by_width: list[float]
    rhat: float = np.nan
    ess: float = np.nan
    divergences: float = np.nan
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    priors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def exact(cls, loglik: float) -> Evidence:
        """That of a model with no free parameter."""
        return cls(loglik, 0.0, [loglik] * len(WIDTHS), *Diagnostics())


class _Points(NamedTuple):
    theta: Array
    loglik: Array
    log_prior: Array

    @property
    def log_joint(self) -> Array:
        return self.loglik + self.log_prior


def evidence(draws: Draws, prior: ProperPrior, seed: int) -> Evidence:
    """The first half of each chain shapes a normal proposal, and the second is bridged to it."""
    rng, (chains, length, size) = np.random.default_rng(seed), draws.theta.shape
    found = Evidence(np.nan, np.nan, [np.nan] * len(WIDTHS), *draws.diagnostics, draws.doubts)
    found.priors = {line["parameter"]: line["prior"] for line in draws.priors}
    found.notes = list(prior.notes)
    if chains * length < 4 * size:
        found.doubts.append(f"there are too few draws for {size:,} parameters")
    if found.doubts:
        return found
    fit, arranged = draws.fit, draws.fit.likelihood.arranged
    theta = np.array([[arranged(point) for point in chain] for chain in draws.theta])
    first, second = (half.reshape(-1, size) for half in np.array_split(theta, 2, axis=1))
    proposal = Gaussian.like(first)
    drawn = _evaluated(fit, prior, second)
    proposed = _evaluated(fit, prior, proposal.draw(2 * len(second), rng))
    if not np.isfinite(drawn.log_joint).all():
        found.doubts.append("its density could not be computed at every draw")
        return found
    ratios = [points.log_joint - proposal.log_density(points.theta) for points in (drawn, proposed)]
    log, error = bridge(ratios[0].reshape(chains, -1), ratios[1])
    found.se = float(np.hypot(error, prior.error))
    found.doubts += prior.doubts(second)
    if not found.se <= MOST_ERROR:
        found.doubts.append(f"its Monte Carlo error is {found.se:.2g}, above {MOST_ERROR}")
    if offers(fit.likelihood, HasOwnPriors) and misses_mode(
        fit.objective,
        lambda points: _evaluated(fit, prior, points).log_joint,
        theta,
        prior.draw(CANDIDATES, rng),
        rng,
    ):
        found.doubts.append(MISSED)
    if not found.doubts:
        broad = proposal.widened(_BROAD)
        around = _evaluated(fit, prior, broad.draw(len(second), rng))
        pool = _Points(*map(np.concatenate, zip(drawn, around, proposed)))
        sources = [pool.log_joint - log, *(g.log_density(pool.theta) for g in (broad, proposal))]
        shares = [[len(points.theta) / len(pool.theta)] for points in (drawn, around, proposed)]
        mixture = special.logsumexp(sources, axis=0, b=shares)
        found.log = log
        found.by_width = [log + _gain(pool, mixture, prior, width) for width in WIDTHS]
    return found


def _evaluated(fit: Solution, prior: ProperPrior, theta: Array) -> _Points:
    likelihood, log_prior = fit.likelihood, prior.log_density(theta)
    loglik, allowed = np.full(len(theta), -np.inf), np.flatnonzero(np.isfinite(log_prior))
    for at in batches(len(allowed), 10 * len(likelihood.data), MEMORY_CELLS):
        loglik[allowed[at]] = likelihood.evaluate(theta[allowed[at]], 0).value
    return _Points(theta, loglik, log_prior)


@np.errstate(all="ignore")
def _gain(pool: _Points, mixture: Array, prior: ProperPrior, width: float) -> float:
    """The change in log evidence under priors of another width, by importance sampling. `mixture`
    is the log density that the pool was drawn from."""
    from arviz_stats.base import array_stats

    if width == 1 or (other := prior.widened(width)) is None:
        return 0.0
    logs = np.array([pool.log_prior, other.log_density(pool.theta)]) + pool.loglik - mixture
    totals = special.logsumexp(logs, axis=1)
    shares = np.exp(logs - totals[:, None])
    if not np.hypot(np.linalg.norm(shares[1] - shares[0]), other.error) <= MOST_ERROR:
        return np.nan
    # Where the heaviest weight is slight, its tail's shape does not matter.
    is_even = shares[1].max() < 10 / shares.shape[1]
    tail = 0.0 if is_even else array_stats.pareto_khat(shares[1][None], r_eff=1.0, tail="right")
    return float(totals[1] - totals[0]) if tail < _HEAVIEST_TAIL else np.nan
