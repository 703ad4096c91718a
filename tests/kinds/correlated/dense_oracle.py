"""Each structure's correlation matrix written out in full, from SciPy and statsmodels."""

import numpy as np
import pandas as pd
from scipy import special
from scipy.spatial.distance import cdist
from statsmodels.tsa.arima_process import arma_acf

LABELS = [f"s{j}" for j in range(14)]
TREE = pd.DataFrame(np.corrcoef(np.random.default_rng(0).normal(size=(14, 30))), LABELS, LABELS)


def panel(seed=0, groups=9):
    """Shuffled groups of unequal length, with gaps in `t`."""
    rng = np.random.default_rng(seed)
    parts = []
    for g in range(groups):
        t = np.sort(rng.choice(12, rng.integers(1, 11), replace=False)) if g else np.arange(12)
        parts.append(pd.DataFrame({"g": g, "t": t + 0.0, "sp": [LABELS[j] for j in t]}))
    data = pd.concat(parts, ignore_index=True)
    data["x"], data["u"], noise = rng.normal(size=(3, len(data)))
    data["h"], data["across"] = data.g // 3, rng.integers(4, size=len(data))
    data["y"] = 5 + data.x + rng.normal(size=groups)[data.g] + noise + np.sin(data.t + data.g)
    return data.sample(frac=1, random_state=seed, ignore_index=True)


def _arma(p, q):
    def matrix(v, d):
        ar, ma = ([v[f"{name}.{k + 1}"] for k in range(n)] for name, n in (("ar", p), ("ma", q)))
        return arma_acf(np.r_[1, -np.array(ar)], np.r_[1, ma], 40)[_lags(d).astype(int)]

    return matrix


def _lags(d):
    return cdist(d[["t"]], d[["t"]])


def _scaled(v, d):
    return cdist(d[["t", "u"]], d[["t", "u"]]) / v["range"]


def _matern(nu):
    def matrix(v, d):
        x = np.sqrt(2 * nu) * _scaled(v, d) + 1e-30
        return 2 ** (1 - nu) / special.gamma(nu) * x**nu * special.kv(nu, x)

    return matrix


def _unstructured(v, d):
    pairs = {
        frozenset(map(float, name[4:].split(","))): x for name, x in v.items() if name[:4] == "rho."
    }
    return np.array([[pairs.get(frozenset((a, b)), 1.0) for a in d.t] for b in d.t])


STRUCTURES = {
    "ar1(t | g)": lambda v, d: v["rho"] ** _lags(d),
    "arma(t | g, p = 2, q = 1)": _arma(2, 1),
    "arma(t | g, q = 2)": _arma(0, 2),
    "arma(t | g, p = 3)": _arma(3, 0),
    "arma(t | g, p = 1, q = 3)": _arma(1, 3),
    "exchangeable(g)": lambda v, d: v["rho"],
    "unstructured(t | g)": _unstructured,
    "exponential(t, u | g)": lambda v, d: np.exp(-_scaled(v, d)),
    "gaussian(t, u | g, nugget = TRUE)": lambda v, d: (
        (1 - v["nugget"]) * np.exp(-(_scaled(v, d) ** 2))
    ),
    "matern(t, u | g, nu = 2.5)": _matern(2.5),
    "matern(t, u | g)": _matern(1.5),
    "matern(t, u | g, nu = 0.8)": _matern(0.8),
    "known(sp | g, lambda = TRUE)": lambda v, d: v["lambda"] * TREE.loc[d.sp, d.sp].to_numpy(),
    "known(sp | g)": lambda v, d: TREE.loc[d.sp, d.sp].to_numpy(),
}


def same(column):
    return np.equal.outer(column.to_numpy(), column.to_numpy())


def correlation(text, values, data):
    return np.where(np.eye(len(data)), 1.0, STRUCTURES[text](values, data) * same(data.g))
