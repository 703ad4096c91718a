"""The score test of Grambsch and Therneau (1994), that no coefficient drifts with time."""

import numpy as np

from suite.kinds.partial.contrasts import Contrasts
from suite.kinds.partial.efron import Efron
from suite.kinds.partial.risksets import RiskSets
from suite.likelihood.hazards import Trend
from suite.numerics import TIE, Array
from suite.spec.formula import term_name

ALL_TERMS = "(all terms)"


def time_scale(sets: RiskSets, pooled: RiskSets) -> Array:
    """For each set, one less Kaplan and Meier's estimate for the `pooled` strata, just before its
    time. Outlying times have little leverage on this scale."""
    surviving = np.r_[1.0, np.cumprod(1 - (pooled.event_counts / pooled.at_risk)[::-1])]
    return 1 - surviving[pooled.rank[::-1].searchsorted(sets.rank)]


def term_trends(efron: Efron, contrasts: Contrasts, time: Array) -> list[Trend]:
    """The tests for adding each term's columns times `time`, and all of them."""
    time = time - np.average(time, weights=efron.sets.event_counts)
    plain, mixed = efron.information(), efron.information(time)
    explained = np.linalg.solve(plain, mixed).T
    score = efron.gradient(time) - explained @ efron.gradient()
    information = efron.information(time**2) - explained @ mixed

    def test(name: str, directions: Array) -> Trend:
        """It has no statistic if the columns vary at too few times to show a drift."""
        basis = np.linalg.qr(directions)[0]
        own, slope, statistic = basis.T @ information @ basis, score @ basis, np.nan
        if np.linalg.eigvalsh(own)[0] > TIE * np.linalg.norm(basis.T @ plain @ basis, 2):
            statistic = slope @ np.linalg.solve(own, slope)
        return Trend(name, float(statistic), basis.shape[1])

    encoding, columns = contrasts.design.encoding, np.linalg.inv(contrasts.to_coefficients)
    owners = np.array([term_name(encoding.terms[j]) for j in contrasts.kept])
    names = [name for name in map(term_name, encoding.formula.terms) if name in owners]
    each = [test(name, columns[:, owners == name]) for name in names]
    return [*each, test(ALL_TERMS, np.eye(len(columns)))]
