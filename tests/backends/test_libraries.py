"""PyMC and statsmodels reach the maximum that Newton does, over the whole model language."""

import numpy as np
import pandas as pd
import pytest

import suite


def made_up(n=60):
    rng = np.random.default_rng(3)
    x, side = rng.normal(size=n), rng.random(n) < 0.5
    mean = np.exp(0.8 + 0.4 * x)
    positive, real = rng.gamma(3, mean / 3), 1 + x + rng.standard_t(4, n)
    count, factor = rng.poisson(rng.gamma(2, mean)), rng.normal(size=n)
    present, animals = rng.random(n) < 0.6, rng.poisson(mean)
    return pd.DataFrame(
        {
            "x": x,
            "dose": np.arange(n) % 6,
            "g": np.array(list("abc"))[np.arange(n) % 3],
            "w": 1 + np.arange(n) % 3,
            "side": side * 1,
            "real": real,
            "positive": positive,
            "later": positive + rng.random(n),
            "entry": positive * rng.random(n) / 2,
            "unit": rng.beta(2 * mean, 3),
            "count": count,
            "above": count + 1,
            "zeros": count * present,
            "spike": positive * present,
            "even": 3 + np.arange(n) % 2,
            "wins": rng.binomial(10, rng.beta(mean, 2)),
            "separated": (x > 0) * 1,
            "edge": rng.poisson(np.maximum(np.arange(n) % 6 - 1.5, 0)),
            "grade": np.array(["a", "b", "c"])[np.digitize(real, [0.3, 1.6])],
            "two": 5 * side + rng.normal(size=n),
            "tally": rng.poisson(1 + 9 * side),
            "curve": 9 * (np.arange(n) % 6) / (2 + np.arange(n) % 6) + rng.normal(0, 0.4, n),
            **{f"m{j}": factor + rng.normal(0, 0.7, n) for j in range(4)},
            **{f"d{j}": rng.binomial(present * 1, 0.5) * 1.0 for j in range(3)},
            **{f"c{j}": rng.binomial(animals, 0.5) for j in range(3)},
        }
    )


DATA = made_up()
DATA["marked"] = 1
DATA.loc[:5, "d2"] = np.nan
RESPONSES = {
    **dict.fromkeys(["normal", "logistic", "gumbel", "student_t"], "real"),
    **dict.fromkeys(["lognormal", "exponential", "gamma", "inverse_gaussian"], "positive"),
    **dict.fromkeys(["weibull", "loglogistic"], "positive"),
    **dict.fromkeys(["poisson", "geometric", "negbin", "negbin1"], "count"),
    **dict.fromkeys(["binomial", "betabinomial"], "wins"),
    **dict.fromkeys(["skew_normal", "gev"], "real"),
    **dict.fromkeys(["genpareto", "gengamma", "gompertz"], "positive"),
    "beta": "unit",
    "compoisson": "count",
    "tweedie": "spike",
}
MARKERS = ["m0", "m1", "m2", "m3"]


def regression(family, response=None, **keys):
    trials = {"trials": 10} if RESPONSES.get(family) == "wins" else {}
    return {"formula": f"{response or RESPONSES[family]} ~ x", "family": family, **trials, **keys}


def censored(family):
    """Both tails and the density at once."""
    y = RESPONSES[family]
    low, high = DATA[y].quantile([0.3, 0.7])
    sides = {"left": f"side == 1 & {y} < {low}", "right": f"side == 1 & {y} > {high}"}
    return regression(family, censor=sides)


CASES = {
    **{family: regression(family) for family in RESPONSES},
    **{f"censored {family}": censored(family) for family in RESPONSES},
    **{link: regression("binomial", link=link) for link in ("probit", "cloglog", "cauchit")},
    **{link: regression("gamma", link=link) for link in ("identity", "inverse", "sqrt")},
    "categorical": regression("categorical", "grade"),
    "multinomial": {"response": ["c0", "c1", "count"], "family": "categorical"},
    "ordinal": regression("ordinal", "grade", link="probit", levels=list("abc")),
    "mvnormal": {"response": MARKERS, "family": "mvnormal"},
    "mvnormal rows": {"response": MARKERS[:3], "family": "mvnormal", "params": {"mu": "~ x"}},
    "factor": {"response": MARKERS, "family": "mvnormal", "structure": "f =~ m0 + m1 + m2 + m3"},
    "cjs": {"response": ["marked", "d0", "d1"], "family": "cjs", "params": {"phi": "~ x"}},
    "occupancy": {"response": ["d0", "d1", "d2"], "family": "occupancy", "params": {"psi": "~ x"}},
    "nmixture": {"response": ["c0", "c1", "c2"], "family": "nmixture", "params": {"mu": "~ x"}},
    "negbin abundance": {
        "response": ["c0", "c1", "c2"],
        "family": "nmixture",
        "abundance": "negbin",
    },
    "zip abundance": {"response": ["c0", "c1", "c2"], "family": "nmixture", "abundance": "zip"},
    "inflated": regression("negbin", "zeros", zero="inflated"),
    "hurdle": regression("negbin", "zeros", zero="hurdle", params={"zi": "~ x"}),
    "continuous hurdle": regression("gamma", "spike", zero="hurdle"),
    "interval": regression("weibull", censor={"upper": "later"}),
    "delayed entry": regression("lognormal", truncate={"lower": "entry"}),
    "truncated": regression("negbin", "above", truncate={"lower": 0, "upper": 60}),
    "rounded": regression("gamma", "above", rounded=1),
    "mixture": {"response": "two", "components": 2},
    "count mixture": {"response": "tally", "family": "poisson", "components": 2},
    "weights": regression("poisson", weights="w"),
    "transformed": {"formula": "log(positive) ~ g", "params": {"sigma": "~ x"}},
    "offset": {"formula": "count ~ g + offset(log(w))", "family": "poisson"},
    "many levels": {"formula": "real ~ x + C(dose):g", "family": "logistic"},
    "curve": {"response": "curve", "params": {"mu": "top * dose^h / (half + dose^h)"}},
    "huge units": {"formula": "I(1e9 * real) ~ I(1e-7 * x + 1e-3)"},
    "tiny units": {"formula": "I(1e-9 * positive) ~ I(1e6 * x)", "family": "weibull"},
    "fixed": {"response": "count", "family": "poisson", "params": {"mu": 4}},
}
BOUNDARIES = {
    "separation": {"formula": "separated ~ x", "family": "binomial"},
    "no overdispersion": {"response": "even", "family": "negbin"},
    "no extra zeros": {"response": "even", "family": "poisson", "zero": "inflated"},
    "no extra spread": {"response": "even", "family": "betabinomial", "trials": 10},
    "light tails": {"formula": "dose ~ 1", "family": "student_t"},
    "half-normal": {"response": "entry", "family": "skew_normal"},
    "no zeros": {"response": "later", "family": "tweedie"},
    "a mean of zero": {"formula": "edge ~ dose", "family": "poisson", "link": "identity"},
}


@pytest.mark.parametrize("case", [*CASES, *BOUNDARIES])
def test_every_backend_reaches_the_same_maximum(case, capfd):
    result = suite.crosscheck({case: suite.Model(**(CASES | BOUNDARIES)[case])}, DATA)
    table = result.table.loc[case]
    assert result.agree, result
    assert {"newton", "pymc", "statsmodels"} <= set(table.index)
    assert np.ptp(table["loglik"].to_numpy()) < 1e-6
    assert case not in BOUNDARIES or set(table["status"]) == {"boundary"}
    assert capfd.readouterr().err == ""


def test_the_cases_cover_every_family():
    from suite.families import FAMILIES

    covered = {case.get("family", "normal") for case in CASES.values()}
    assert covered | {"cox", "conditional_logit"} >= set(FAMILIES)  # those are in the contract
