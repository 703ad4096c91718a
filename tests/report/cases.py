"""A model for every family and modifier, with data drawn from it; and a study of awkward text."""

import functools

import numpy as np
import pandas as pd
from scipy import special, stats

import suite
from suite import Model
from tests.families.oracles import ComPoisson, Tweedie


def frame(n=400):
    rng = np.random.default_rng(1)
    x, w, g = rng.normal(size=n), rng.normal(size=n), rng.choice(["a", "b"], n)
    mu, p = np.exp(1 + 0.4 * x), special.expit(0.2 + 0.8 * x)
    real, time = 1 + x + rng.normal(size=n), mu * rng.weibull(1.5, n)
    limit, entry = rng.exponential(6, n), rng.uniform(0, 2, n)
    scores = np.c_[np.zeros(n), 0.8 * x, -0.8 * x] + rng.gumbel(size=(n, 3))
    present, animals, second = rng.random(n) < p, rng.poisson(mu), rng.random(n) < 0.4
    columns = {
        "x": x, "w": w, "g": g, "trials": np.full(n, 12), "copies": rng.integers(1, 4, n),
        "real": real, "whole": np.round(real), "floored": real.clip(0), "time": time,
        "logistic": x + rng.logistic(size=n), "gumbel": x + rng.gumbel(size=n),
        "student_t": x + rng.standard_t(3, n), "lognormal": mu * rng.lognormal(0, 0.5, n),
        "exponential": rng.exponential(mu), "gamma": rng.gamma(3, mu / 3),
        "inverse_gaussian": rng.wald(mu, 4), "loglogistic": mu * np.exp(rng.logistic(0, 0.3, n)),
        "beta": rng.beta(8 * p, 8 * (1 - p)), "binomial": rng.binomial(12, p),
        "betabinomial": rng.binomial(12, rng.beta(5 * p, 5 * (1 - p))),
        "poisson": rng.poisson(mu), "geometric": rng.geometric(1 / (1 + mu)) - 1,
        "negbin": rng.negative_binomial(2, 2 / (2 + mu)), "negbin1": rng.negative_binomial(mu, 0.5),
        "yes": np.where(present, "yes", "no"), "categorical": np.array(list("abc"))[scores.argmax(1)],
        "ordinal": pd.Categorical.from_codes(np.digitize(x + rng.logistic(size=n), [-1, 1]), list("abc"), True),
        "inflated": rng.poisson(mu) * second, "spent": rng.gamma(3, mu / 3) * second,
        "positive": stats.poisson.ppf(rng.uniform(np.exp(-mu), 1), mu),
        "seen": np.minimum(time, limit), "ended": 1 * (time <= limit),
        "after": np.floor(time), "before": np.floor(time) + 1, "entry": entry,
        "late": mu * ((entry / mu) ** 1.5 + rng.exponential(size=n)) ** (1 / 1.5),
        "mixed": rng.normal(size=n) + 5 * second, "lines": x * (1 + 2 * second) + 5 * second + w / 2,
        "clumps": rng.poisson(2 + 10 * second), "other": 4 * second + rng.normal(size=n),
        "dose": np.exp(x), "rate": 5 * np.exp(x) / (1 + np.exp(x)) + 0.3 * w, "twin": real + w,
    }  # fmt: skip
    shares = special.softmax(np.c_[np.zeros(n), x, -x], axis=1)
    for j, counts in enumerate(rng.multinomial(40, shares).T):
        missed = np.where((rng.random(n) < 0.1) & (j > 0), np.nan, 0)
        columns[f"n{j}"], columns[f"d{j}"] = counts, rng.normal(size=n)
        columns[f"o{j}"] = present * (rng.random(n) < 0.6) + missed
        columns[f"c{j}"] = rng.binomial(animals, 0.5) + missed
    columns |= {
        "skew_normal": x + stats.skewnorm.rvs(4, size=n, random_state=rng),
        "gev": x + stats.genextreme.rvs(0.2, size=n, random_state=rng),
        "genpareto": mu * stats.genpareto.rvs(0.2, size=n, random_state=rng),
        "gengamma": mu * rng.gamma(2, size=n) ** -0.5,
        "gompertz": stats.gompertz.rvs(1 / mu, random_state=rng),
        "tweedie": Tweedie(mu, 1.5, 1.4).rvs(random_state=rng),
        "compoisson": ComPoisson(mu, 1.8).rvs(random_state=rng),
    }
    return pd.DataFrame(columns)


def _three(stem):
    return [f"{stem}{j}" for j in range(3)]


_CURVES = "logistic gumbel student_t lognormal exponential gamma inverse_gaussian loglogistic beta"
_COUNTS = "poisson", "geometric", "negbin", "negbin1", "compoisson"
_CURVES += " skew_normal gev genpareto gengamma gompertz tweedie"

# Each model is right for its column; beside it, the picture that should lead.
CASES = {
    **{f: (Model(f"{f} ~ x", family=f), "curve") for f in (*_CURVES.split(), "categorical", "ordinal")},
    **{f: (Model(f"{f} ~ x", family=f), "rootogram") for f in _COUNTS},
    **{f: (Model(f"{f} ~ x", family=f, trials="trials"), "curve") for f in ("binomial", "betabinomial")},
    "normal": (Model("real ~ x + w"), "calibration"),
    "groups": (Model("real ~ x * g", weights="copies"), "curve"),
    "weibull": (Model("time ~ x", family="weibull"), "curve"),
    "labels": (Model("yes ~ x + w", family="binomial"), "calibration"),
    "multinomial": (Model("~ x", response=_three("n"), family="categorical"), "curve"),
    "transformed": (Model("log(lognormal) ~ x"), "curve"),
    "inflated": (Model("inflated ~ x", family="poisson", zero="inflated"), "rootogram"),
    "hurdle": (Model("spent ~ x", family="gamma", zero="hurdle"), "curve"),
    "truncated": (Model("positive ~ x", family="poisson", truncate={"lower": 0}), "rootogram"),
    "rounded": (Model("whole ~ 1", rounded=1), "density"),
    "right": (Model("seen ~ x", family="weibull", censor={"right": "ended == 0"}), "survival"),
    "left": (Model("floored ~ x", censor={"left": "floored == 0"}), "survival"),
    "interval": (Model("after ~ x", family="weibull", censor={"upper": "before"}), "survival"),
    "delayed": (Model("late ~ x", family="weibull", truncate={"lower": "entry"}), "survival"),
    "mixture": (Model("mixed ~ 1", components=2), "density"),
    "regressions": (Model("lines ~ x", components=2, shared=["sigma"]), "curve"),
    "clumps": (Model("clumps ~ 1", family="poisson", components=2), "rootogram"),
    "nonlinear": (Model(response="rate", params={"mu": "top * dose / (K + dose)"}), "curve"),
    "occupancy": (
        Model("~ x", response=_three("o"), family="occupancy", params={"p": "~ d"}, visits={"d": _three("d")}),
        "rootogram",
    ),
    "nmixture": (Model("~ x", response=_three("c"), family="nmixture"), "rootogram"),
    "abundance": (Model(response=_three("c"), family="nmixture", abundance="negbin"), "rootogram"),
    "diagonal": (Model(response=_three("d"), family="mvnormal", structure="diagonal"), "correlations"),
    "mvnormal": (Model("~ x", response=["real", "twin"], family="mvnormal"), "calibration"),
    "clusters": (Model(response=["mixed", "other"], family="mvnormal", components=2), "ellipses"),
}  # fmt: skip


@functools.cache
def fitted(name):
    return suite.fit(CASES[name][0], frame(), name=name)


AWKWARD = [
    "<script>alert(1)</script>",
    "=1+1 & $x_1$ 5%",
    "_a|b [bold]c[/bold]",
    r"\input{x} #~^ -- *d*",
    "模型 Модель αβ",
]
TITLE = "</title><img src=x> $a_b$ & 100% 研究"


@functools.cache
def awkward():
    """Each awkward text names a model and a level; the columns and the title are awkward too."""
    rng = np.random.default_rng(0)
    y, x, g = "=y$1$ <b>", "_x|%&^{", "g#<i>"
    data = {y: rng.normal(size=60), x: rng.normal(size=60), g: AWKWARD * 12}
    data[y] += data[x] + np.tile(np.arange(5), 12)
    sides = ["1", f"`{x}`", f"`{g}`", f"`{x}` + `{g}`", f"`{x}` * `{g}`"]
    models = {name: Model(f"`{y}` ~ {side}") for name, side in zip(AWKWARD, sides)}
    return suite.compare(suite.Study(models, data, TITLE, "- <b>not</b> a list", "1. [a](b)"))
