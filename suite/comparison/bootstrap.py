"""The p of a likelihood-ratio statistic, from data drawn from the fitted null."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from suite.fitting import Options
from suite.fitting.options import seeded_tasks
from suite.fitting.refit import refit
from suite.inference.fit import Fit
from suite.likelihood import Simulates
from suite.numerics import TOLERANCE, Array
from suite.numerics.batching import SIMULATED_CELLS

_RISK = 0.01  # that more replicates would put p on the other side of the level


class Tally(NamedTuple):
    """Of the `replicates`, how many `reached` the statistic, and how many `failed` to be fitted."""

    replicates: int = 0
    reached: int = 0
    failed: int = 0

    @property
    def used(self) -> int:
        return self.replicates - self.failed

    @property
    def p(self) -> float:
        return (
            math.nan if self.failed > self.replicates / 2 else (self.reached + 1) / (self.used + 1)
        )

    @property
    def p_se(self) -> float:
        return math.sqrt(self.p * (1 - self.p) / max(self.used, 1))

    def decides(self, alpha: float) -> bool:
        """Whether the count is too far from alpha's share to be there by chance."""
        below = special.bdtr(self.reached, self.used, alpha)
        return min(below, special.bdtrc(self.reached - 1, self.used, alpha)) < _RISK

    def told(self, options: Options) -> str:
        """How p was found, and how far it can be trusted."""
        count, reached, alpha = self.replicates, self.reached, 1 - options.level
        said = f"p is from a parametric bootstrap of {count:,} replicates (seed {options.seed}"
        if reached:
            said += f", Monte Carlo error {self.p_se:.2g})."
        else:
            said += "). None reached the statistic, so p is the smallest that they can give."
        if self.failed:
            low, high = (reached + 1) / (count + 1), (reached + self.failed + 1) / (count + 1)
            said += (
                f" {self.failed:,} failed and are left out; "
                + f"whatever they were, p is from {low:.3g} to {high:.3g}."
            )
        if not (self.decides(alpha) or math.isnan(self.p)):
            said += f" They are too few to say whether it is below {alpha:.3g}."
        return said


def bootstrap_tally(
    null: Fit, alternative: Fit, statistic: float, stages: Sequence[int], options: Options
) -> Tally:
    """Draw replicates up to each of the `stages` in turn, until the test at the level is decided."""
    fits, tally = [null.portable(), alternative.portable()], Tally()
    cells = int(_expanded(null).n) * len(alternative.likelihood.starts)
    for stage, total in enumerate(stages):
        seed = [options.seed, stage] if stage else options.seed
        tasks = seeded_tasks(total - tally.replicates, SIMULATED_CELLS // cells, seed)
        drawn = np.concatenate(options.workers.map(_replicate, fits, tasks))
        reached, failed = (
            int((drawn >= statistic - 2 * TOLERANCE).sum()),
            int(np.isnan(drawn).sum()),
        )
        tally = Tally(total, tally.reached + reached, tally.failed + failed)
        if math.isnan(tally.p) or tally.decides(1 - options.level):
            break
    return tally


def _expanded(fit: Fit) -> Simulates:
    return fit.require(Simulates, "a bootstrap").expanded()


def _replicate(fits: list[Fit], task: tuple[int, np.random.SeedSequence]) -> Array:
    """The statistic on each of a batch of data sets; NaN where a refit failed."""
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
