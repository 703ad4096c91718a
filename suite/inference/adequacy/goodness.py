"""A parametric bootstrap of Pearson's statistic, for a p and an estimate of overdispersion."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from suite.errors import InputError, blame
from suite.fitting import Options, Solution
from suite.fitting.options import seeded_tasks
from suite.fitting.refit import refit
from suite.inference.adequacy.histories import Histories
from suite.inference.adequacy.pearson import pearson_squares, pearson_statistic
from suite.inference.adequacy.releases import of_releases
from suite.inference.adequacy.residuals import of_events, variances
from suite.inference.adequacy.rows import FittedRows, independent_rows, rows_of
from suite.inference.entries import Entry, attributes
from suite.likelihood import Likelihood, Simulates
from suite.likelihood.hazards import Relative
from suite.numerics import TOLERANCE, Array
from suite.numerics.batching import SIMULATED_CELLS
from suite.results import Result

REPLICATES = 999
_FEWEST = 19  # replicates that can give a p of 0.05
_MOST_A_TASK = 100  # so that a small model still makes a task for each core
_NO_SPREAD = 1e-3  # a standard deviation of the statistic that comes only from unsettled fits
_STRUCTURAL = 4.0  # a c-hat that overdispersion alone seldom explains (Burnham and Anderson, 2002)
_FEATURE = "a bootstrap of goodness of fit"


@dataclass(eq=False, repr=False)
class Goodness(Result):
    """Pearson's `statistic`, summed `over` some cells, and its `simulated` values, which leave out
    the refits that `failed`."""

    model: str
    statistic: float
    over: str
    simulated: Array
    failed: int
    seed: int
    shows_dispersion: bool  # a single trial cannot vary more than its mean allows

    @property
    def replicates(self) -> int:
        return len(self.simulated) + self.failed

    @property
    def reached(self) -> int:
        """How many replicates fit as badly as the data. Discrete data can tie."""
        return int(np.sum(self.simulated >= self.statistic * (1 - TOLERANCE)))

    @property
    def p(self) -> float:
        return (self.reached + 1) / (len(self.simulated) + 1)

    @property
    def c_hat(self) -> float:
        """The statistic over its mean under the model."""
        return self.statistic / float(self.simulated.mean())

    @property
    def notes(self) -> list[str]:
        error = math.sqrt(self.p * (1 - self.p) / len(self.simulated))
        notes = [
            f"Pearson's statistic is summed over {self.over}. c-hat is its ratio to the mean of "
            f"{self.replicates:,} data sets drawn from the fit and fitted again (seed {self.seed}).",
            f"A small p shows lack of fit. Its Monte Carlo error is {error:.2g}."
            if self.reached
            else "No replicate fitted as badly, so p is the smallest that they can give.",
        ]
        if self.failed:
            notes.append(f"{self.failed:,} refits failed, and are left out.")
        if not self.shows_dispersion:
            notes.append("With one trial a row, c-hat is no estimate of overdispersion.")
        elif self.c_hat > _STRUCTURAL:
            notes.append(
                f"A c-hat above {_STRUCTURAL:g} suggests a wrong model, more than overdispersion."
            )
        return notes

    def to_dict(self) -> Entry:
        keys = "model", "statistic", "p", "c_hat", "over", "replicates", "failed", "seed", "notes"
        return attributes(self, *keys)


class _Statistic(NamedTuple):
    """`of(likelihood, theta)` is its value on the real data or on any drawn like it."""

    over: str
    of: Callable[[Likelihood, Array], float]
    shows_dispersion: bool = True


def goodness_of(fit: Solution, options: Options) -> Goodness:
    count = REPLICATES if options.bootstrap is None else options.bootstrap
    if count < _FEWEST:
        raise InputError(f"{_FEATURE} needs at least {_FEWEST} replicates. Raise bootstrap.")
    fit.require_sound()
    source = fit.require(Simulates, _FEATURE)
    fit.require_ml(_FEATURE)
    if not isinstance(source, Relative):
        rows_of(fit, _FEATURE)
    with blame(f"model {fit.name!r}"):
        source = source.expanded()
        statistic = _statistic_for(source, fit.theta)
        observed = statistic.of(source, fit.theta)
        if not (math.isfinite(observed) and math.isfinite(fit.loglik)):
            raise InputError(
                "Pearson's statistic is not finite, as the model has no variance or rules out the "
                "data. Look at its quantile residuals."
            )
        most = min(SIMULATED_CELLS // (len(source.data) * len(source.starts)), _MOST_A_TASK)
        tasks = seeded_tasks(count, most, options.seed)
        drawn = np.concatenate(options.workers.map(_replicates, (fit.portable(), statistic), tasks))
        simulated = drawn[np.isfinite(drawn)]
        _require_informative(simulated, count)
    about = count - len(simulated), options.seed, statistic.shows_dispersion
    return Goodness(fit.name, observed, statistic.over, simulated, *about)


def _require_informative(simulated: Array, count: int) -> None:
    if len(simulated) < count / 2:
        raise InputError(
            f"{count - len(simulated):,} of {count:,} refits to data drawn from it failed, so they "
            "say nothing of its fit. Simplify the model."
        )
    if simulated.std() < _NO_SPREAD:
        raise InputError(
            "it fits any data equally well, as a saturated model does, so Pearson's statistic "
            "cannot test it. Test a smaller model, or look at its quantile residuals."
        )


def _statistic_for(likelihood: Likelihood, theta: Array) -> _Statistic:
    if isinstance(likelihood, Relative):
        return _Statistic("rows", _of_choices, shows_dispersion=False)
    rows = FittedRows(*independent_rows(likelihood, theta))
    support = rows.support
    if rows.is_censored:
        raise InputError(
            "a censored value has no Pearson residual. Look at its quantile residuals."
        )
    if support.histories:
        return _Statistic("the fates of releases", partial(_on_rows, of_releases))
    if support.visits and support.upper == 1:
        return _Statistic("detection histories", partial(_on_rows, Histories(rows)))
    if support.visits:
        return _Statistic("sites and visits", partial(_on_rows, _of_visits))
    if support.columns or (rows.family.least_squares and not rows.has_known_errors):
        remedy = "fit_indices" if support.columns else "its residuals, or give a known sigma"
        raise InputError(
            "its spread is estimated from the same errors that Pearson's statistic would measure, "
            f"so that cannot test it. Look at {remedy}."
        )
    if rows.has_single_trials and (patterns := rows.patterns()).max() + 1 < rows.count:
        pooled = partial(_of_patterns, patterns)
        return _Statistic("patterns of the covariates", partial(_on_rows, pooled), False)
    return _Statistic("rows", partial(_on_rows, pearson_statistic), not rows.has_single_trials)


def _on_rows(
    statistic: Callable[[FittedRows], float], likelihood: Likelihood, theta: Array
) -> float:
    return statistic(FittedRows(*independent_rows(likelihood, theta)))


def _of_choices(likelihood: Likelihood, theta: Array) -> float:
    assert isinstance(likelihood, Relative)
    return float(np.sum(of_events(likelihood, theta, "pearson") ** 2))


def _of_visits(rows: FittedRows) -> float:
    """Over the expected counts, whatever the abundance, as is usual for N-mixtures."""
    return float(np.nansum(pearson_squares(rows.values, rows.means, rows.means)))


def _of_patterns(patterns: Array, rows: FittedRows) -> float:
    """Single trials say more once those with the same covariates are added up."""
    totals = (
        np.array([np.bincount(patterns, column) for column in cells])
        for cells in (rows.values, rows.means, variances(rows))
    )
    return float(pearson_squares(*totals).sum())


@np.errstate(all="ignore")
def _replicates(
    job: tuple[Solution, _Statistic], task: tuple[int, np.random.SeedSequence]
) -> Array:
    """The statistic on each of a batch of data sets; NaN where the refit failed."""
    (fit, statistic), (count, seed) = job, task
    source = fit.require(Simulates, _FEATURE).expanded()
    batch = source.with_outcome(source.simulate(fit.theta, np.random.default_rng(seed), count))
    # The statistic needs only the fitted distribution, which settles when the loglik does.
    thetas = refit(fit, batch, "estimates" if batch.has_local_scales else "loglik").theta
    is_fitted = np.isfinite(thetas).all(1)
    return np.array(
        [statistic.of(batch.member(j), x) if is_fitted[j] else np.nan for j, x in enumerate(thetas)]
    )
