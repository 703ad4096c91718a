"""Vuong's (1989) test between two models of which neither is nested in the other."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import linalg, special

from suite.comparison.relations import (
    candidate,
    common_units,
    nesting,
    require_comparable,
    require_fit,
    require_one_measure,
)
from suite.errors import InputError, checks_options
from suite.fitting import Options
from suite.inference.entries import Entry, attributes
from suite.inference.fit import Fit
from suite.likelihood import Nests
from suite.numerics import ROUNDING, TOLERANCE, Array
from suite.numerics.chisquares import weighted_chi2_sf
from suite.results import Result


@dataclass(frozen=True, repr=False)
class VuongTest(Result):
    """`statistic` is standard normal if the two are equally close to the truth, and positive
    favours `a`. That holds only if they differ at all, which `variance_p` tests.

    `favoured` names a model if both steps reject at `1 - level`. The `aic_` and `bic_` fields
    charge each model for its parameters.
    """

    a: str
    b: str
    n: float
    log_ratio: float
    statistic: float
    p: float
    aic_statistic: float
    aic_p: float
    bic_statistic: float
    bic_p: float
    variance: float
    variance_statistic: float
    variance_p: float
    level: float
    notes: list[str]

    @property
    def distinguishable(self) -> bool:
        return self.variance_p < 1 - self.level

    @property
    def favoured(self) -> str | None:
        if not (self.distinguishable and self.p < 1 - self.level):
            return None
        return self.a if self.statistic > 0 else self.b

    @property
    def conclusion(self) -> str:
        at = f"At the {100 * (1 - self.level):g}% level"
        if not self.distinguishable:
            return (
                f"{at} these data cannot tell {self.a} from {self.b}, so the second step does not "
                "apply and neither is favoured."
            )
        if self.favoured is None:
            return f"{at} {self.a} and {self.b} differ, but neither is clearly closer to the truth."
        return f"{at} {self.a} and {self.b} differ, and {self.favoured} is closer to the truth."

    def to_dict(self) -> Entry:
        return asdict(self) | attributes(self, "distinguishable", "favoured", "conclusion")


@checks_options
def vuong(a: Fit, b: Fit, *, level: float = 0.95) -> VuongTest:
    """Test whether two fitted models can be told apart, and then which is closer to the truth."""
    level = Options(level=level).level
    _require_rivals(a, b)
    units, (first, second) = common_units([a, b], "Vuong's test")
    ratios, weights = first.pointwise(a.theta) - second.pointwise(b.theta), units.frequencies
    n = float(weights.sum())
    total = float(weights @ ratios)
    squares = float(weights @ (ratios - total / n) ** 2)
    if abs(total) < 10 * TOLERANCE and squares < 10 * TOLERANCE:  # both reach one distribution
        total = squares = 0.0
    elif squares < ROUNDING * total**2 / n:
        raise InputError(
            f"the log likelihood ratio of {a.name!r} to {b.name!r} is the same in every {units.unit_name}, so it "
            "has no variance to test against. Compare their AIC."
        )
    tests: dict[str, Any] = {}
    for prefix, charge in {"": 0.0, "aic_": 1.0, "bic_": math.log(a.n) / 2}.items():
        z = (total - charge * (a.k - b.k)) / math.sqrt(squares) if squares else 0.0
        tests |= {f"{prefix}statistic": z, f"{prefix}p": float(2 * special.ndtr(-abs(z)))}
    scores = [own.scores(fit.theta) for fit, own in ((a, first), (b, second)) if fit.k]
    mixing = _mixing_weights(a, b, scores, weights)
    variance_p = math.nan if mixing is None else weighted_chi2_sf(squares, mixing)
    rough = [fit.name for fit in (a, b) if fit.status == "boundary"]
    notes = [f"{name} is on a boundary, which makes the test rough." for name in rough]
    if units.unit_name != "row":
        notes.append(f"The test is over the {n:,.0f} independent {units.unit_name}s.")
    if mixing is None:
        notes.append("Without standard errors the first step has no p.")
    tests |= {"variance": squares / n, "variance_statistic": squares, "variance_p": variance_p}
    return VuongTest(a.name, b.name, a.n, total, level=level, notes=notes, **tests)


def _require_rivals(a: Fit, b: Fit) -> None:
    for fit in (a, b):
        require_fit(fit, "vuong")
        fit.require(Nests, "Vuong's test, which is invalid for a nested pair,")
        if fit.k:
            fit.require_maximum("Vuong's test")
        if fit.loglik == -math.inf:
            raise InputError(
                f"the data are impossible under {fit.name!r}, which rules it out with no test."
            )
    require_comparable(a.name, a.likelihood, b.name, b.likelihood)
    require_one_measure([a, b])
    first, second = candidate(a), candidate(b)
    forward, backward = nesting(first, second), nesting(second, first)
    if forward and backward:
        raise InputError(
            f"models {a.name!r} and {b.name!r} are equivalent, each nested in the other: one model "
            "written two ways. There is nothing to test."
        )
    if forward or backward:
        raise nested_pair(*((a.name, b.name) if forward else (b.name, a.name)))


def nested_pair(small: str, large: str) -> InputError:
    return InputError(
        f"{small!r} is nested in {large!r}, so Vuong's test does not apply. Use lrtest."
    )


def _mixing_weights(a: Fit, b: Fit, by_fit: list[Array], weights: Array) -> Array | None:
    """The squared eigenvalues of W in Vuong's theorem 4.3: if the models coincide, n times the
    variance is a sum of chi-squares with these weights."""
    bread = linalg.block_diag(a.observed_covariance, -b.observed_covariance)
    if not np.isfinite(bread).all():
        return None
    if not a.k + b.k:
        return np.zeros(0)
    scores = np.hstack(by_fit)
    return np.linalg.eigvals((scores.T * weights) @ scores @ bread).real ** 2
