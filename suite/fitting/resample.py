"""The bootstrap distribution of a fit's estimates."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suite.fitting.sandwich import Clusters
from suite.fitting.settings import Settings, seeded_tasks
from suite.fitting.targets import Estimands
from suite.likelihood import Likelihood
from suite.numerics.jet import Array

if TYPE_CHECKING:
    from suite.fitting.fit import Fit

_CELLS = 500_000  # of data, or of Hessians, in one task
_RUN_OFF = 4.0  # in theta: along a flat direction, only a climb to infinity goes this far


class Replicates(NamedTuple):
    """`linked` has the estimands: infinite where one ran to an edge, and NaN where the refit
    failed or the replicate says nothing about it."""

    theta: Array
    linked: Array

    @property
    def failed(self) -> int:
        return int(np.isnan(self.theta).any(1).sum())


class _Job(NamedTuple):
    fit: Fit
    is_parametric: bool
    clusters: Clusters | None


def resample(
    fit: Fit, count: int, is_parametric: bool, clusters: Clusters | None, settings: Settings
) -> Replicates:
    """Draw new responses from the fit, or else rows or whole clusters from the data."""
    likelihood = fit.likelihood
    rows = len((likelihood.expanded() if is_parametric else likelihood).data)
    size = _CELLS // max(rows, fit.k**2) if len(likelihood.starts) == 1 else 5
    tasks = seeded_tasks(count, size, settings.seed)
    parts = settings.workers.map(_replicates, _Job(fit.portable(), is_parametric, clusters), tasks)
    return Replicates(*map(np.concatenate, zip(*parts)))


def _replicates(job: _Job, task: tuple[int, np.random.SeedSequence]) -> Replicates:
    from suite.fitting.refit import refit  # it makes fits, whose class imports this module

    batch = _batch(job, task[0], np.random.default_rng(task[1]))
    theta = refit(job.fit, batch)[0]
    linked = np.full((len(theta), len(batch.estimands)), np.nan)
    if len(sound := np.flatnonzero(np.isfinite(theta).all(1))):
        linked[sound] = _limits(job.fit, batch, theta[sound], sound)
    return Replicates(theta, linked)


def _batch(job: _Job, count: int, rng: np.random.Generator) -> Likelihood:
    likelihood = job.fit.likelihood
    if job.is_parametric:
        source = likelihood.expanded()
        return source.with_outcome(source.simulate(job.fit.theta, rng, count))
    weights = likelihood.frequencies
    if job.clusters is None:
        drawn = rng.multinomial(round(weights.sum()), weights / weights.sum(), count)
        return likelihood.with_weights(drawn.astype(float))
    _, codes, size = job.clusters
    times = rng.multinomial(size, np.full(size, 1 / size), count)
    return likelihood.with_weights(times[:, codes] * weights)


@np.errstate(all="ignore")
def _limits(fit: Fit, batch: Likelihood, theta: Array, members: Array) -> Array:
    """An optimizer stops anywhere along a flat direction, so that point is not an estimate."""
    linked, jacobian = Estimands(fit.likelihood).all_at(theta)
    point = batch.evaluate(theta, 2, members)
    curvatures, axes = np.linalg.eigh(-point.hessian)
    slopes = (point.gradient[:, None] @ axes)[:, 0]
    negligible = np.fmin(1e-5, 1e-3 / np.trace(fit.observed_covariance))
    flat = axes * (np.abs(curvatures) + np.abs(slopes) < negligible)[:, None]
    is_loose = np.linalg.norm(jacobian @ flat, axis=-1) > 1e-4 * np.linalg.norm(jacobian, axis=-1)
    start = fit.theta if fit.status == "ok" else fit.likelihood.starts[0]
    ray = flat @ np.swapaxes(flat, 1, 2) @ (theta - start)[..., None]
    has_run = np.linalg.norm(ray, axis=1) > _RUN_OFF
    limits = np.where(has_run, np.copysign(np.inf, (jacobian @ ray)[..., 0]), np.nan)
    return np.where(is_loose, limits, linked)


def percentiles(values: Array, level: float) -> Array:
    """The (R + 1)α-th smallest and largest of each column's R values, as (2, columns).

    Order statistics need no arithmetic, so infinite values count like any other.
    """
    ends = np.full((2, values.shape[1]), np.nan)
    for j, column in enumerate(values.T):
        kept = np.sort(column[~np.isnan(column)])
        rank = int((len(kept) + 1) * (1 - level) / 2 + 1e-9)
        if rank and len(kept) >= len(column) / 2:
            ends[:, j] = kept[rank - 1], kept[-rank]
    return ends
