"""Leave-one-out cross-validation of the posterior, by Pareto-smoothed importance sampling."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from suite.comparison.criteria.scores import Scores, standard_error, totals_and_errors
from suite.comparison.relations import common_units
from suite.errors import InputError, listed
from suite.fitting import Options
from suite.inference.entries import Entry
from suite.inference.fit import Fit
from suite.inference.sampling import Diagnostics, Draws, sample
from suite.likelihood import Grouped, Units, offers
from suite.likelihood.posterior import HasOwnPriors
from suite.numerics import MEMORY_CELLS, TOLERANCE, Array, batches
from suite.process import quiet
from suite.results import Result

_LEAST_DENSITY, _LEAST_WEIGHT = 1e-100, 1e-12  # keep the loss of stacking and its slope finite
_PRECISION = 1e-15  # of that loss, which is flat near its minimum


def loo(fits: list[Fit], options: Options) -> Scores:
    """-2 times the sum of each observation's log density under the posterior of the others."""
    units, grouped = common_units(fits, "loo")
    _require_same_question(fits, units)
    weights, by_name = units.frequencies, {fit.name: own for fit, own in zip(fits, grouped)}
    if (weights != weights.round()).any():
        raise InputError("loo leaves out one observation at a time, so it needs whole weights.")
    free = [fit for fit in fits if fit.is_sound and fit.size]
    drawn = sample(free, options.draws, options.chains, options.seed, options.workers)
    sampled, runs = {d.fit.name: _smoothed(d, by_name[d.fit.name], units) for d in drawn}, {}
    elpd, effective = np.full((len(fits), len(weights)), np.nan), np.full(len(fits), np.nan)
    for at, fit in enumerate(fits):
        if fit.is_sound:  # with nothing to estimate, a model predicts a row as well without it
            run = sampled.get(fit.name) or Run(grouped[at].pointwise(fit.theta), weights)
            runs[fit.name], effective[at] = run, run.p
            elpd[at] = np.nan if run.doubts else run.pointwise
    totals, errors = totals_and_errors(elpd, weights)
    method = (
        f"LOO is -2 times the leave-one-out log predictive density (PSIS, seed {options.seed}). "
        "LOO delta se is the standard error of the difference from the best. Its weights are for stacking."
    )
    if units.unit_name != "row":
        method += f" One {units.unit_name} is left out at a time, with its effects integrated out."
    doubts = [f"{name}: {run.verdict}" for name, run in runs.items() if run.doubts]
    columns = {"loo_delta_se": errors, "loo_p": effective}
    return Scores(-2 * totals, columns, (method, *doubts), stacking(elpd, weights), LooRuns(runs))


def _require_same_question(fits: list[Fit], units: Units) -> None:
    """Predicting a new row of a known group is another matter than predicting a new group."""
    given = [f for f in fits if offers(f.likelihood, HasOwnPriors) and f.likelihood.is_conditional]
    if given and units.unit_name != "row":
        other = next(fit.name for fit in fits if fit.likelihood is units)
        raise InputError(
            f"loo would leave a whole {units.unit_name} out of model {other!r}, but only a row out "
            f"of {given[0].name!r}, whose likelihood may take its group's effects as given. Rank "
            "the models by evidence, or write both in PyMC."
        )


@dataclass(eq=False)
class Run:
    """One model's LOO. `pointwise` and `pareto_k` are by row, for one observation of each."""

    pointwise: Array
    weights: Array
    p: float = 0.0
    pareto_k: Array = field(default_factory=lambda: np.zeros(0))
    draws: Draws | None = None
    units: Units | None = None

    @property
    def unreliable(self) -> Array:
        """The rows whose importance ratios have too heavy a tail (Vehtari and others, 2024)."""
        limit = min(1 - 1 / np.log10(self.draws.diverging.size), 0.7) if self.draws else 0.7
        return np.flatnonzero(~(self.pareto_k <= limit))

    @property
    def doubts(self) -> list[str]:
        if self.draws is None or self.units is None:
            return []
        firsts, name = self.units.units, self.units.unit_name
        prefix = "" if name == "row" else f"the {name} of "
        rows = [prefix + firsts.where(int(row)) for row in self.unreliable]
        heavy = f"Pareto k reaches {self.pareto_k.max():.2f} ({listed(rows, 3)})"
        return [*self.draws.doubts, heavy] if rows else self.draws.doubts

    @property
    def verdict(self) -> str:
        remedy = "The fit depends heavily on those rows; the criterion cv refits without them"
        if self.draws and self.draws.doubts:
            remedy = "Use more draws or firmer priors"
        return f"its LOO is UNTRUSTWORTHY, and not ranked: {'; '.join(self.doubts)}. {remedy}."

    @np.errstate(invalid="ignore")
    def summary(self) -> Entry:
        return {
            "elpd": self.pointwise @ self.weights,
            "se": standard_error(self.pointwise, self.weights),
            "p": self.p,
            "pareto_k": self.pareto_k.max() if self.draws else np.nan,
            "high_k": len(self.unreliable),
            **(self.draws.diagnostics if self.draws else Diagnostics())._asdict(),
            "trusted": not self.doubts,
        }


@dataclass(eq=False, repr=False)
class LooRuns(Result):
    """The diagnostics and the priors behind a ranking by LOO."""

    runs: dict[str, Run]

    @property
    def table(self) -> pd.DataFrame:
        """elpd, se, p, pareto_k, high_k, rhat, ess, divergences and trusted, by model."""
        rows = [run.summary() for run in self.runs.values()]
        return pd.DataFrame(rows, index=pd.Index(list(self.runs), name="model"))

    def to_dict(self) -> Entry:
        models = [
            {"name": name, **run.summary(), "doubts": run.doubts}
            | {"priors": run.draws.priors if run.draws else []}
            for name, run in self.runs.items()
        ]
        return {"models": models}


def _smoothed(draws: Draws, likelihood: Grouped, units: Units) -> Run:
    weights = units.frequencies
    elpd, within, pareto_k = np.zeros((3, len(weights)))
    count = draws.diverging.size
    for block in batches(len(weights), count, MEMORY_CELLS):
        rows = np.arange(block.start, block.stop)
        logliks = draws.pointwise(likelihood.take(rows))
        elpd[rows] = within[rows] = special.logsumexp(logliks, axis=(0, 1)) - np.log(count)
        # A row that hardly moves with the parameters has no tail to fit, and needs none.
        varies = np.ptp(logliks, axis=(0, 1)) > TOLERANCE
        if varies.any():
            with quiet():
                import arviz_stats as azs

                result = azs.loo(draws.tree(logliks[..., varies]), pointwise=True)
            elpd[rows[varies]], pareto_k[rows[varies]] = result.elpd_i, result.pareto_k
    return Run(elpd, weights, float((within - elpd) @ weights), pareto_k, draws, units)


def stacking(elpd: Array, weights: Array) -> Array:
    """The mixture of the models that predicts left-out observations best (Yao and others, 2018).

    ArviZ's own takes no frequencies. A model with no values gets no weight.
    """
    from scipy import optimize

    known = ~np.isnan(elpd).any(1)
    usable = known & np.isfinite(elpd).all(1)
    result = np.where(known, 0.0, np.nan)
    if usable.any():
        density, share = np.exp(elpd[usable] - elpd[usable].max(0)), weights / weights.sum()

        def loss(w: Array) -> tuple[float, Array]:
            """The loss and its gradient. Its minimum over w >= 0 sums to one unconstrained."""
            mixed = w @ density + _LEAST_DENSITY
            return w.sum() - share @ np.log(mixed), 1 - density @ (share / mixed)

        even = np.full(len(density), 1 / len(density))
        bounds = [(_LEAST_WEIGHT, None)] * len(even)
        found = optimize.minimize(loss, even, jac=True, bounds=bounds, tol=_PRECISION).x
        result[usable] = (found / found.sum()).round(9)
    return result
