"""The refusal of a family of one's own whose density does not integrate to one."""

import numpy as np

from suite.errors import InputError, listed
from suite.families.family import Family
from suite.families.integral import integrate
from suite.families.quantity import Quantity
from suite.numerics import Array

_NUDGES = 1 + 3e-15 * np.arange(16)  # these move a parameter by little more than its rounding


@np.errstate(all="ignore")
def require_normalized(family: Family, y: float, params: dict[str, Quantity], seen: Array) -> None:
    """At one row's parameters. `y` is its response, and `seen` are those of other rows."""
    if family.is_normalized:
        return
    support, values = family.support, {name: float(p.value) for name, p in params.items()}
    upper = min(support.upper, values.get("trials", np.inf))
    hints = np.array(list(values.values()))

    def logpdf(points: Array) -> Array:
        return family.logpdf(Quantity(points), **params)

    try:
        rounding = _rounding(family, y, params)
        found = integrate(logpdf, support.lower, upper, support.discrete, np.r_[y, seen], hints)
    except Exception:  # one that works only on the data, or not at all, is for the fit to judge
        return
    if found.excludes_one(rounding):
        what = "probabilities of {!r} sum" if support.discrete else "density of {!r} integrates"
        where = listed(f"{name} = {value:.4g}" for name, value in values.items())
        raise InputError(
            f"the {what.format(family.name)} to {found.value:.6g}, not 1, over {support.words} "
            f"(at {where}), so its likelihood cannot be compared with any other. Keep every "
            "constant in logpdf, and make it -inf where y cannot occur, as by adding np.log(y >= 1)."
        )


def _rounding(family: Family, y: float, params: dict[str, Quantity]) -> float:
    """The noise in the log density, where huge terms cancel; NaN outside the family's domain."""
    nudged = {
        name: p if name == "trials" else Quantity(p.eta * _NUDGES, p.link)
        for name, p in params.items()
    }
    logs = family.logpdf(Quantity(np.full(len(_NUDGES), y)), **nudged)
    return float(np.ptp(np.diff(logs, 2)))
