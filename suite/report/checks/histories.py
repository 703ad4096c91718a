"""MacKenzie and Bailey's test of an occupancy model, which no picture of the sites' totals replaces."""

from weakref import WeakKeyDictionary

from suite.errors import InputError
from suite.inference.adequacy import Goodness
from suite.inference.fit import Fit

_REPLICATES = 199  # few enough to run unasked, and enough for a p of 0.005
_MOST_SITES = 2_000

_KNOWN: WeakKeyDictionary[Fit, Goodness | None] = WeakKeyDictionary()


def history_test(fit: Fit) -> Goodness | None:
    """None for other models, and under a c-hat, which already allows for what it would find."""
    support = fit.model.support
    is_occupancy = support.visits and support.upper == 1 and not support.histories
    if not is_occupancy or fit.n > _MOST_SITES or fit.scaling.c_hat > 1:
        return None
    if fit not in _KNOWN:
        try:
            _KNOWN[fit] = fit.goodness(_REPLICATES, seed=fit.likelihood.seed, jobs=1)
        except InputError:  # it failed, has priors, or is saturated
            _KNOWN[fit] = None
    return _KNOWN[fit]
