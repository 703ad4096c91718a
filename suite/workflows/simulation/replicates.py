"""The tasks that workers run: drawing a batch of data sets, and refitting it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from suite.errors import InputError
from suite.fitting.refit import refit
from suite.inference.fit import Fit
from suite.likelihood import Generates, Units, offers
from suite.numerics import MEMORY_CELLS, Array, row_blocks
from suite.numerics.batching import SIMULATED_CELLS
from suite.response import Outcome, Response
from suite.spec.syntax import unique
from suite.workflows.estimators.methods import ml_of_batch
from suite.workflows.estimators.own import Estimator, apply
from suite.workflows.estimators.quantities import Estimates, Quantities
from suite.workflows.estimators.rivals import beside
from suite.workflows.estimators.tables import DrawnTables
from suite.workflows.simulation.sizes import Sample, rows_of

_INFORMATION_DRAWS, _INFORMATION_ROWS = 10, 20_000


@dataclass(frozen=True, eq=False)
class Plan:
    """`truth` is refitted with the `estimators`, and the `rivals` by maximum likelihood.

    `irregular` lists the pairs of rivals whose test needs a bootstrap. `grow` is what a size counts:
    rows, the trials in each row, groups, or copies of crossed data. `own` has the functions of
    those estimators that are the user's.
    """

    truth: Fit
    estimators: list[str]
    rivals: dict[str, Fit]
    irregular: list[tuple[str, str]]
    samples: dict[int, Sample]
    grow: str
    replicates: int
    level: float
    seed: int
    own: dict[str, Estimator] = field(default_factory=dict)

    @property
    def groupings(self) -> list[str]:
        """The columns that name groups, of random effects or of correlated errors."""
        models = [fit.model for fit in (self.truth, *self.rivals.values())]
        random = [name for model in models for _, term in model.random_terms for name in term.group]
        return unique([*random, *(name for model in models for name in model.kind.labels(model))])

    def tasks(self) -> list[Task]:
        """The batches to run. They depend on the problem alone, so any workers give the same
        draws."""
        truth = self.truth
        most = min(500, MEMORY_CELLS // truth.size**2) if truth.objective.is_unimodal else 10
        tasks: list[Task] = []
        for size, (rows, *_) in self.samples.items():
            parts = row_blocks(self.replicates, min(most, SIMULATED_CELLS // len(rows)))
            tasks += [Task(size, part.stop - part.start, at) for at, part in enumerate(parts)]
        return tasks

    def generator(self, size: int, *stream: int) -> Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(size, *stream)))


class Task(NamedTuple):
    size: int
    replicates: int
    number: int


class Batch(NamedTuple):
    """A loglik is NaN where the fit failed, and -inf where the model rules the data out.

    `null_statistics` has, for each irregular pair, one draw from each replicate's fitted null.
    `failures` says why each of the user's estimators first failed, if it did.
    """

    estimates: dict[str, Estimates]
    logliks: dict[str, Array]
    null_statistics: dict[tuple[str, str], Array]
    failures: dict[str, str]

    @classmethod
    def joined(cls, batches: list[Batch]) -> Batch:
        estimates, logliks, statistics, failures = zip(*batches)

        def by_key(parts: tuple[dict, ...]) -> dict:
            return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

        joined = {
            name: Estimates(*map(np.concatenate, zip(*(part[name] for part in estimates))))
            for name in estimates[0]
        }
        first = {name: why for part in reversed(failures) for name, why in part.items()}
        return cls(joined, by_key(logliks), by_key(statistics), first)


@np.errstate(all="ignore")
def replicate(plan: Plan, task: Task) -> Batch:
    truth, sample = plan.truth, plan.samples[task.size]
    source, rng = sample.of(truth), plan.generator(task.size, 0, task.number)
    outcome = source.simulate(truth.theta, rng, task.replicates)
    batch = source.with_outcome(outcome)
    own = refit(truth, batch)[:2]
    ml = ml_of_batch(truth, batch, own[0], Quantities(truth.likelihood), plan.level)
    fits = {
        name: own if fit.model == truth.model else _refit(fit, sample, outcome, source.response)
        for name, fit in plan.rivals.items()
    }
    statistics = {
        (a, b): _under_null(plan.rivals[a], plan.rivals[b], fits[a][0], sample, rng)
        for a, b in plan.irregular
    }
    built_in = [name for name in plan.estimators if name not in plan.own]
    estimates, failures = beside(ml, own[0], built_in, truth, batch, plan.level), {}
    tables = DrawnTables(rows_of(truth), source, outcome, sample.copies, plan.groupings)
    seeds = plan.generator(task.size, 2, task.number).integers(2**32, size=task.replicates).tolist()
    for name, function in plan.own.items():
        estimates[name], why = apply(function, tables, seeds, Quantities(truth.likelihood))
        if why:
            failures[name] = why
    logliks = {name: loglik for name, (_, loglik) in fits.items()}
    return Batch(estimates, logliks, statistics, failures)


def _refit(fit: Fit, sample: Sample, outcome: Outcome, drawn_as: Response) -> tuple[Array, Array]:
    """Another model's fit to the same draws, some of which may be outside its support."""
    likelihood = sample.of(fit)
    outcome = likelihood.response.adopt(outcome, drawn_as)
    count = len(outcome.values[0])
    theta, loglik = np.full((count, fit.size), np.nan), np.full(count, -np.inf)
    possible = np.array([_allows(likelihood, outcome.select(at)) for at in range(count)])
    if possible.any():
        batch = likelihood.with_outcome(outcome.select(possible))
        theta[possible], loglik[possible] = refit(fit, batch)[:2]
    return theta, loglik


def _allows(likelihood: Generates, outcome: Outcome) -> bool:
    try:
        likelihood.response.check(outcome, likelihood.data)
    except InputError:
        return False
    return True


def _under_null(null: Fit, larger: Fit, thetas: Array, sample: Sample, rng: Generator) -> Array:
    source, fitted = sample.of(null), np.isfinite(thetas).all(1)
    statistics = np.full(len(thetas), np.nan)
    if draws := [source.simulate(theta, rng) for theta in thetas[fitted]]:
        values, *ends = zip(*draws)
        columns = [np.array(column) for column in zip(*values)]
        outcome = Outcome(columns, *(None if end[0] is None else np.array(end) for end in ends))
        small = _refit(null, sample, outcome, source.response)[1]
        statistics[fitted] = 2 * (_refit(larger, sample, outcome, source.response)[1] - small)
    return statistics


def information(plan: Plan, size: int) -> Array:
    """Independent estimates of the expected information at the truth: (draws, k, k).

    Each is the observed information of many fresh copies of the design.
    """
    sample, theta, rng = plan.samples[size], plan.truth.theta, plan.generator(size, 1)
    copies = -(-_INFORMATION_ROWS // len(sample.rows))
    # Copies of crossed factors, or under REML, are not one larger data set, but a batch.
    is_sum = offers(plan.truth.likelihood, Units)
    source = (sample.repeated(copies) if is_sum else sample).of(plan.truth)
    members = None if is_sum else copies
    fresh = (
        source.with_outcome(source.simulate(theta, rng, members)) for _ in range(_INFORMATION_DRAWS)
    )
    points = np.tile(theta, (members or 1, 1))
    return -np.array([each.evaluate(points).hessian.sum(0) for each in fresh]) / copies
