"""Estimated breaks, against least squares at each place on a grid that holds every row."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import suite
from suite import InputError, Model

X = np.arange(30.0)
HINGE = "a + b * x + d * pmax(x - c, 0)"
STEP = "ifelse(x < c, a, b)"
CUTOFF = stats.chi2.ppf(0.95, 1) / 2
COLUMNS = {  # the design at a given break, after the intercept
    HINGE: lambda c: [X, np.maximum(X - c, 0)],
    "a + b * x + d * (x - c) * (x > c)": lambda c: [X, np.maximum(X - c, 0)],
    "a + b * abs(x - c)": lambda c: [abs(X - c)],
    "ifelse(x < c, a + b * x, a + b * c)": lambda c: [np.minimum(X, c)],
    "pmin(a + b * x, top)": lambda c: [np.minimum(X, c)],
    STEP: lambda c: [c > X],
    "ifelse(x <= c, a + b * x, d + e * x)": lambda c: [X, c < X, X * (c < X)],
}
GRID = np.unique(np.r_[np.arange(0.05, 29, 0.05), X[1:] - 1e-9, X[:-1] + 1e-9])


def fit(text, y, x=X, backend="auto", **keys):
    model = Model(response="y", params={"mu": text}, **keys)
    return suite.fit(model, {"x": x, "y": y}, backend=backend)


def loglik(columns, y, sigma=None):
    design = np.column_stack([np.ones(len(y)), *columns])
    residuals = y - design @ np.linalg.lstsq(design, y)[0]
    sigma = sigma or np.mean(residuals**2) ** 0.5
    return -len(y) / 2 * np.log(2 * np.pi * sigma**2) - residuals @ residuals / (2 * sigma**2)


def profiled(text, y):
    """With the spread known, so that the cutoff is the chi-square's."""
    model = Model(response="y", params={"mu": text, "sigma": 1.5})
    return suite.fit(model, {"x": X, "y": y}, intervals="profile")


def best(function):
    at = GRID[np.argmax([function(c) for c in GRID])]
    bounds, options = (at - 0.05, at + 0.05), {"xatol": 1e-9}
    near = optimize.minimize_scalar(lambda c: -function(c), bounds=bounds, options=options)
    return max(function(at), -near.fun)


def plateau(seed, spike=0.0, noise=1.0):
    """A spike puts the best break on its row."""
    return (
        np.minimum(X, 14) / 2
        + noise * np.random.default_rng(seed).normal(size=len(X))
        + spike * (X == 14)
    )


@pytest.mark.parametrize("spike", [0, 4])
@pytest.mark.parametrize("text", COLUMNS)
def test_the_best_break_is_found(text, spike):
    y = plateau(1, spike)
    found, expected = fit(text, y), best(lambda c: loglik(COLUMNS[text](c), y))
    assert (found.status, found.loglik) == ("ok", pytest.approx(expected, abs=1e-6))


@pytest.mark.parametrize("backend", ["statsmodels", "pymc"])
@pytest.mark.parametrize("text", [HINGE, STEP])
def test_on_every_backend(text, backend):
    y = plateau(1, 4)
    expected = best(lambda c: loglik(COLUMNS[text](c), y))
    assert fit(text, y, backend=backend).loglik == pytest.approx(expected, abs=1e-6)


def test_errors_at_a_kink_allow_for_the_break_being_unknown():
    y = plateau(1, 4)
    found = fit(HINGE, y).coefficients
    assert found.estimate["c"] == pytest.approx(14, abs=1e-8)
    design = np.column_stack([np.ones(len(X)), *COLUMNS[HINGE](14)])
    if_known = found.estimate["sigma"] * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    assert (found.se[["a", "b"]] > if_known[:2]).all()
    assert found.se["c"] > 0


def test_a_step_is_put_midway_and_has_no_wald_interval():
    y = 5.0 * (X > 11) + np.random.default_rng(0).normal(size=len(X))
    found = fit(STEP, y)
    rows = found.coefficients
    np.testing.assert_allclose(
        rows.estimate[["c", "a", "b"]], [11.5, y[:12].mean(), y[12:].mean()], atol=1e-6
    )
    assert np.isnan(rows.se["c"])
    assert "c without a standard error" in found.notes[0]


@pytest.mark.parametrize(("text", "seed"), [(HINGE, 3), (HINGE, 4), (STEP, 0), (STEP, 5)])
def test_the_profile_interval_spans_all_values_inside_the_cutoff(text, seed):
    y = plateau(seed, noise=1.5)
    found = profiled(text, y)
    inside = GRID[[loglik(COLUMNS[text](c), y, 1.5) > found.loglik - CUTOFF for c in GRID]]
    ends = found.coefficients.loc["c", ["lower", "upper"]].astype(float)
    np.testing.assert_allclose(ends, inside[[0, -1]], atol=0.05)


def test_the_profile_of_a_slope_lets_the_break_move():
    y = plateau(3, noise=1.5)
    found = profiled(HINGE, y)
    for end in found.coefficients.loc["b", ["lower", "upper"]]:
        height = best(lambda c, slope=end: loglik([np.maximum(X - c, 0)], y - slope * X, 1.5))
        assert height == pytest.approx(found.loglik - CUTOFF, abs=1e-3)


def test_two_steps():
    y = np.repeat([0, 3, 1], 10) + np.random.default_rng(0).normal(size=len(X))
    pairs = itertools.combinations(X[:-1], 2)
    expected = max(loglik([c < X, k < X], y) for c, k in pairs)
    assert fit("a + b * (x > c) + d * (x > k)", y).loglik == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("before", "status"), [(1.0, "ok"), (0.0, "boundary")])
def test_a_step_in_counts(before, status):
    y = np.random.default_rng(0).poisson(np.where(X < 12, before, 3))
    splits = (np.split(y, [at]) for at in range(1, len(y)))
    expected = max(sum(stats.poisson.logpmf(p, p.mean()).sum() for p in two) for two in splits)
    found = fit(STEP, y, family="poisson")
    assert (found.status, found.loglik) == (status, pytest.approx(expected, abs=1e-6))


def test_a_step_in_the_spread():
    y = np.random.default_rng(0).normal(0, np.where(X < 12, 1, 5))
    splits = (np.split(y, [at]) for at in range(1, len(y)))
    heights = (
        sum(stats.norm.logpdf(p, 0, np.mean(p**2) ** 0.5).sum() for p in two) for two in splits
    )
    found = suite.fit(Model(response="y", params={"mu": 0, "sigma": STEP}), {"x": X, "y": y})
    assert found.loglik == pytest.approx(max(heights), abs=1e-6)


def test_a_slight_step_among_many_rows():
    rows, rng = 20_000, np.random.default_rng(0)
    x = np.sort(rng.random(rows))
    y = 0.15 * (x > 0.6) + rng.normal(size=rows)
    left, sums = np.arange(1, rows), y.cumsum()[:-1]
    squares = y @ y - sums**2 / left - (y.sum() - sums) ** 2 / (rows - left)
    heights = -rows / 2 * (np.log(2 * np.pi * squares / rows) + 1)
    assert fit(STEP, y, x).loglik == pytest.approx(heights.max(), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ifelse(xx < c, a, b)", "xx < c compares no column"),
        ("a + b * (xx < 3)", "Did you mean 'x'"),
    ],
)
def test_a_mistyped_column_in_a_comparison_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        fit(text, plateau(0))
