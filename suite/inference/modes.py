"""A search for a mode of the posterior that the chains missed, which no R-hat can show."""

from collections.abc import Callable

import numpy as np

from suite.likelihood import Objective
from suite.numerics import HUGE, Array
from suite.numerics.bridge import Gaussian, bridge

type LogDensity = Callable[[Array], Array]  # at each row of theta, up to a constant

MISSED = "the posterior has another mode, which the chains missed"
CANDIDATES = 200  # draws of the prior, from the highest of which the climbs start
_CLIMBS = 12
_POINTS = 500  # that weigh a mode
_SAME_MODE = 0.5  # in standard errors
_MOST_MISSED = 0.02  # of the mass that the chains found


@np.errstate(all="ignore")
def misses_mode(
    objective: Objective, density: LogDensity, draws: Array, prior: Array, rng: np.random.Generator
) -> bool:
    """Whether the surroundings of some mode hold far more mass than their share of the `draws`,
    which are (chains, draws, size). `prior` has rows of theta that are spread as the prior is."""
    theta = draws.reshape(-1, draws.shape[-1])
    cloud = Gaussian.like(theta)
    heights = objective.evaluate(prior, 0).value
    starts = np.r_[prior[np.argsort(-heights)[:_CLIMBS]], objective.starts[:_CLIMBS]]
    central = theta[cloud.distance(theta).argmin()]
    if not (modes := _other_modes(objective, central, starts, cloud)):
        return False

    def ratios(points: Array, source: Gaussian) -> Array:
        return np.nan_to_num(density(points), nan=-HUGE) - source.log_density(points)

    some = draws[:, :: max(1, len(theta) // _POINTS)]
    at_draws = ratios(some.reshape(-1, theta.shape[1]), cloud).reshape(some.shape[:2])
    found = bridge(at_draws, ratios(cloud.draw(_POINTS, rng), cloud)).log
    for mode in modes:
        points = mode.draw(_POINTS, rng)
        reach = mode.distance(points).max()
        mass = np.exp(ratios(points, mode) - found).mean()
        if mass > _MOST_MISSED + 2 * np.mean(mode.distance(theta) < reach):
            return True
    return False


def _other_modes(
    objective: Objective, central: Array, starts: Array, cloud: Gaussian
) -> list[Gaussian]:
    """The normal approximation at each mode but the one that is above the `central` draw."""
    own, modes = _climbed(objective, central, cloud), list[Gaussian]()
    for start in starts:
        top = _climbed(objective, start, cloud)[None]
        if not np.isfinite(top).all() or any(m.distance(top)[0] < _SAME_MODE for m in modes):
            continue
        try:
            root = np.linalg.cholesky(np.linalg.inv(-objective.evaluate(top).hessian[0]))
        except np.linalg.LinAlgError:  # the climb stopped short of a mode
            continue
        modes.append(Gaussian(top[0], root))
    return [mode for mode in modes if not mode.distance(own[None])[0] < _SAME_MODE]


def _climbed(objective: Objective, start: Array, cloud: Gaussian) -> Array:
    """In the coordinates in which the draws are standard, so that a quasi-Newton method suits."""
    from scipy import optimize

    def loss(step: Array) -> tuple[float, Array]:
        value, gradient, _ = objective.evaluate((start + cloud.root @ step)[None], 1)
        return min(-value[0], HUGE), -gradient[0] @ cloud.root

    found = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options={"maxfun": 200})
    return objective.likelihood.arranged(start + cloud.root @ found.x)
