"""Capture histories to fit, and their probabilities by a sum over the times of death."""

import itertools

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.tools.numdiff import approx_fprime

from suite import Model


def occasions(count):
    return [f"y{j + 1}" for j in range(count)]


def cjs(count, phi=None, p=None, **keys):
    params = {name: rule for name, rule in (("phi", phi), ("p", p)) if rule is not None}
    return Model(family="cjs", response=occasions(count), params=params, **keys)


def drawn(rng, first, phi, p):
    """`phi` and `p` broadcast to (animals, intervals), and one of them has all the intervals."""
    phi, p, _ = np.broadcast_arrays(phi, p, first[:, None])
    is_marked = np.arange(phi.shape[1]) >= first[:, None]
    alive = np.cumprod((rng.random(phi.shape) < phi) | ~is_marked, axis=1) * is_marked
    seen = np.c_[0 * first, alive * (rng.random(p.shape) < p)]
    seen[np.arange(len(first)), first] = 1
    return pd.DataFrame(seen, columns=occasions(seen.shape[1]))


def log_probabilities(seen, phi, p):
    seen = np.asarray(seen)
    phi, p, _ = np.broadcast_arrays(phi, p, seen[:, 1:])
    interval = np.arange(phi.shape[1])
    is_marked, total = interval >= seen.argmax(1)[:, None], 0.0
    for end in range(seen.shape[1]):  # the last occasion on which it is alive
        lived = np.where(is_marked & (interval < end), phi * np.where(seen[:, 1:], p, 1 - p), 1)
        died = np.where(interval == end, 1 - phi, 1)
        total = total + (lived * died).prod(1) * ~seen[:, end + 1 :].any(1)
    return np.log(total)


def by_covariate(values, data):
    """Of phi ~ x with a constant p, on six occasions."""
    phi = special.expit(values[0] + values[1] * data[["x"]].to_numpy())
    return log_probabilities(data[occasions(6)], phi, values[2])


def expected_information(values, data):
    """Of `by_covariate`, over every history of animals that are marked on the first occasion."""
    information = 0.0
    for later in itertools.product((0, 1), repeat=5):
        rows = data.assign(**dict(zip(occasions(6), (1, *later))))
        scores = approx_fprime(values, by_covariate, args=(rows,), centered=True)
        information += scores.T * np.exp(by_covariate(values, rows)) @ scores
    return information


def sixty_animals():
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, 60))
    phi = special.expit(1.0 + 0.3 * x[:, None])
    return drawn(rng, np.zeros(60, int), phi, [0.7] * 5).assign(x=x, z=z, block=np.arange(60) % 3)
