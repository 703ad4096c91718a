"""The bootstrap distribution of a fit's estimates."""

from typing import NamedTuple

import numpy as np

from suite.fitting import Options, Scaling, Solution
from suite.fitting.options import seeded_tasks
from suite.fitting.refit import refit
from suite.fitting.targets import Estimands, is_loose
from suite.inference.sandwich import Clusters
from suite.likelihood import Batches, Likelihood, Simulates, Units, require
from suite.numerics import TIE, Array
from suite.numerics.batching import REPLICATE_CELLS

_ALONE = 5  # replicates in a task, where each is fitted on its own
_FLAT, _FLAT_SHARE = 1e-5, 1e-3  # a negligible curvature, outright and as a share of the least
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
    fit: Solution
    is_parametric: bool
    clusters: Clusters | None


def resample(
    fit: Solution, count: int, is_parametric: bool, clusters: Clusters | None, options: Options
) -> Replicates:
    """Draw new responses from the fit, or else rows or whole clusters from the data."""
    source = fit.likelihood
    if is_parametric:
        source = require(source, Simulates, "a bootstrap").expanded()
    else:
        require(source, Units, "resampling")
    cells = max(len(source.data), fit.size**2)
    most = REPLICATE_CELLS // cells if fit.objective.is_unimodal else _ALONE
    tasks = seeded_tasks(count, most, options.seed)
    parts = options.workers.map(_replicates, _Job(fit.portable(), is_parametric, clusters), tasks)
    return Replicates(*map(np.concatenate, zip(*parts)))


def _replicates(job: _Job, task: tuple[int, np.random.SeedSequence]) -> Replicates:
    rng, scaling = np.random.default_rng(task[1]), job.fit.scaling
    batch = _batch(job, task[0], rng)
    theta = refit(job.fit, batch).theta
    linked = np.full((len(theta), len(batch.estimands)), np.nan)
    if len(sound := np.flatnonzero(np.isfinite(theta).all(1))):
        theta[sound] = batch.snapped(theta[sound], sound)
        linked[sound] = _limits(job.fit, batch, theta[sound], sound)
    if job.is_parametric and scaling != Scaling():
        theta = scaling.studentized(job.fit.theta, theta, rng)
        linked = np.where(np.isfinite(linked), Estimands(batch).all_at(theta)[0], linked)
    return Replicates(theta, linked)


def _batch(job: _Job, count: int, rng: np.random.Generator) -> Batches:
    if job.is_parametric:
        source = job.fit.require(Simulates, "a bootstrap").expanded()
        return source.with_outcome(source.simulate(job.fit.theta, rng, count))
    likelihood = job.fit.require(Units, "resampling")
    weights = likelihood.frequencies
    if job.clusters is None:
        drawn = rng.multinomial(round(weights.sum()), weights / weights.sum(), count)
        return likelihood.with_weights(drawn.astype(float))
    _, codes, size = job.clusters
    times = rng.multinomial(size, np.full(size, 1 / size), count)
    return likelihood.with_weights(times[:, codes] * weights)


@np.errstate(all="ignore")
def _limits(fit: Solution, batch: Likelihood, theta: Array, members: Array) -> Array:
    """The estimands of each refit; infinite or NaN along a flat direction, where it stops
    anywhere."""
    linked, jacobian = Estimands(fit.likelihood).all_at(theta)
    point = batch.evaluate(theta, 2, members)
    curvatures, axes = np.linalg.eigh(-point.hessian)
    slopes = (point.gradient[:, None] @ axes)[:, 0]
    negligible = np.fmin(_FLAT, _FLAT_SHARE / np.trace(fit.observed_covariance))
    flat = axes * (np.abs(curvatures) + np.abs(slopes) < negligible)[:, None]
    ray = flat @ np.swapaxes(flat, 1, 2) @ (theta - fit.warm_start)[..., None]
    has_run = np.linalg.norm(ray, axis=1) > _RUN_OFF
    limits = np.where(has_run, np.copysign(np.inf, (jacobian @ ray)[..., 0]), np.nan)
    return np.where(is_loose(flat, jacobian), limits, linked)


def percentiles(values: Array, level: float) -> Array:
    """The (R + 1)α-th smallest and largest of each column's R values, as (2, columns).

    Order statistics need no arithmetic, so infinite values count like any other.
    """
    ends = np.full((2, values.shape[1]), np.nan)
    for j, column in enumerate(values.T):
        kept = np.sort(column[~np.isnan(column)])
        rank = int((len(kept) + 1) * (1 - level) / 2 + TIE)
        if rank and len(kept) >= len(column) / 2:
            ends[:, j] = kept[rank - 1], kept[-rank]
    return ends
