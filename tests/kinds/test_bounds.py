"""Bounds on a model's parameters."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import suite
from suite import InputError, Model
from suite.inference.sampling import sample
from suite.parallel import Workers


def _data():
    rng = np.random.default_rng(0)
    x, t = rng.normal(2, 1, 80), np.linspace(0, 10, 80)
    z = 0.7 * x + rng.normal(size=80)
    y = 1 - 0.4 * x + 0.5 * z + rng.normal(size=80)
    peaks = 5 * np.exp(-4 * (t - 2) ** 2) + 2 * np.exp(-4 * (t - 8) ** 2) + rng.normal(0, 0.2, 80)
    counts = rng.poisson(np.exp(1 - 0.3 * x))
    return pd.DataFrame({"x": x, "z": z, "y": y, "t": t, "peaks": peaks, "c": counts, "g": t // 2})


DATA = _data()
FULL, WITHOUT_X = (smf.ols(formula, DATA).fit() for formula in ("y ~ x + z", "y ~ z"))
RISING = Model("y ~ x + z", bounds={"mu.x": (0, None)})  # against the data
FALLING = Model("y ~ x + z", bounds={"mu.x": (None, 0)})
TOP = FULL.params["x"] + FULL.bse["x"] / 2
NEAR = Model("y ~ x + z", bounds={"mu.x": (None, TOP)})  # within the interval, but not reached


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(-1, 1), st.floats(0.05, 1), st.sampled_from([1e-5, 1, 1e5]))
def test_slopes_are_those_of_bounded_least_squares(seed, lower, width, unit):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 3)) + rng.normal(size=(40, 1))
    y = x @ rng.normal(size=3) + rng.normal(size=40)
    box = np.array([[-np.inf, lower, lower, lower], [np.inf, *[lower + width] * 3]])
    exact = optimize.lsq_linear(np.c_[np.ones(40), x], y, tuple(box), method="bvls")
    model = Model("y ~ a + b + c", bounds={"mu.*": tuple(box[:, 1] / unit)})
    fit = suite.fit(model, dict(zip("abc", x.T * unit), y=y), intervals="wald")
    assert fit.status == ("boundary" if exact.active_mask.any() else "ok")
    assert fit.loglik == pytest.approx(
        stats.norm.logpdf(exact.fun, 0, exact.fun.std()).sum(), abs=1e-6
    )
    assert_allclose(fit.estimates[1:4] * unit, exact.x[1:], atol=1e-5)


def test_a_maximum_on_a_bound_is_a_boundary_with_a_profile_interval():
    fit = suite.fit(RISING, DATA)
    row = fit.coefficients.loc["mu.x"]
    assert (fit.status, row.estimate, row.lower) == ("boundary", 0, 0) and np.isnan(row.se)
    assert "mu.x is at its bound, 0" in fit.notes[0]
    at_upper = smf.ols("y ~ z", DATA.assign(y=DATA.y - row.upper * DATA.x)).fit()
    f = (at_upper.ssr / WITHOUT_X.ssr - 1) * 77
    assert f == pytest.approx(stats.f.ppf(0.95, 1, 77), rel=1e-3)
    assert FULL.bse["z"] > 1.1 * WITHOUT_X.bse["z"] and np.isnan(fit.coefficients.se["mu.z"])


@pytest.mark.parametrize("backend", ["newton", "statsmodels", "pymc"])
def test_every_backend_reaches_the_bound(backend):
    fit = suite.fit(
        Model("c ~ x", family="poisson", bounds={"mu.x": (0, 1)}), DATA, backend=backend
    )
    assert fit.status == "boundary"
    assert fit.loglik == pytest.approx(stats.poisson.logpmf(DATA.c, DATA.c.mean()).sum(), abs=1e-6)


def test_a_constant_is_bounded_on_its_own_scale():
    fit = suite.fit(Model("y ~ x + z", bounds={"sigma": (2, 3)}), DATA)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(FULL.resid, 0, 2).sum(), abs=1e-6)
    assert tuple(fit.coefficients.loc["sigma", ["estimate", "lower"]]) == (2, 2)
    exact = 2 * np.sqrt(FULL.normalized_cov_params["z"]["z"] * 80 / 77)
    assert fit.coefficients.se["mu.z"] == pytest.approx(exact, rel=1e-4)


def test_a_falling_link_names_the_right_end():
    model = Model(response="x", link="inverse", bounds={"mu": (3, 5)})
    assert "mu is at its bound, 3" in suite.fit(model, DATA).notes[0]


@pytest.mark.parametrize("intervals", ["wald", "profile", "bootstrap"])
def test_intervals_stop_at_a_bound_that_is_not_reached(intervals):
    fit = suite.fit(NEAR, DATA, intervals=intervals, jobs=1)
    row = fit.coefficients.loc["mu.x"]
    assert fit.status == "ok" and row.upper == TOP
    assert_allclose([row.estimate, row.se], [FULL.params["x"], FULL.bse["x"]], rtol=1e-5)
    assert row.lower == pytest.approx(FULL.conf_int()[0]["x"], abs=0.04)
    assert fit.derive("exp(x)").table.upper.iloc[0] == pytest.approx(np.exp(TOP))


def test_bounds_choose_among_the_peaks_of_a_curve():
    def curve(t, a, m, s):
        return a * np.exp(-((t - m) ** 2) / s**2)

    bounds = {"m": (6, 10), "s": (0, 1)}
    model = Model(response="peaks", params={"mu": "a * exp(-(t - m)^2 / s^2)"}, bounds=bounds)
    fit, exact = (
        suite.fit(model, DATA),
        optimize.curve_fit(curve, DATA.t, DATA.peaks, (2, 8, 0.5))[0],
    )
    assert fit.status == "ok"
    assert_allclose(fit.estimates[:3], exact, rtol=1e-3)


def test_a_null_on_a_bound_takes_half_a_chi_square():
    full, null = (smf.poisson(f, DATA).fit(disp=0) for f in ("c ~ x", "c ~ 1"))
    falling = Model("c ~ x", family="poisson", bounds={"mu.x": (None, 0)})
    test = suite.lrtest(Model("c ~ 1", family="poisson"), falling, DATA)
    assert test.reference == "mixture"
    assert test.p == pytest.approx(stats.chi2.sf(2 * (full.llf - null.llf), 1) / 2)


def test_in_least_squares_that_is_the_one_sided_t_test():
    test = suite.lrtest(Model("y ~ z"), FALLING, DATA)
    assert (test.reference, test.p) == ("mixture", pytest.approx(FULL.pvalues["x"] / 2))


def test_beside_a_free_coefficient_it_is_exact_too():
    """Against the statistics of data drawn under the null, fitted by plain least squares."""
    data = DATA[:7]
    test = suite.lrtest(Model("y ~ 1"), FALLING, data)
    drawn = np.random.default_rng(1).normal(size=(7, 400_000))
    design = np.c_[np.ones(7), data.z, data.x]
    (_, null), (_, held), (slopes, free) = (
        np.linalg.lstsq(design[:, :k], drawn)[:2] for k in (1, 2, 3)
    )
    statistics = 7 * np.log(null / np.where(slopes[2] < 0, free, held))
    assert test.p == pytest.approx((statistics >= test.statistic).mean(), abs=0.003)


def test_effects_on_a_bound_are_those_of_the_model_without_that_term():
    fit = suite.fit(RISING, DATA)
    assert_allclose(fit.effects().table["estimate"], [0, WITHOUT_X.params["z"]], 1e-6)
    assert fit.means("x", pairwise=True, at={"x": [1, 2]}).pairs["estimate"].tolist() == [0]


def test_only_models_within_the_bounds_are_nested():
    large = suite.fit(Model("y ~ x + z + t", bounds={"mu.x": (None, TOP)}), DATA)
    assert suite.lrtest(suite.fit(NEAR, DATA), large).reference == "F"
    for outside in (Model("y ~ z"), Model("y ~ x + z"), FALLING):
        with pytest.raises(InputError, match="not nested"):
            suite.lrtest(suite.fit(outside, DATA), large)


def test_a_null_whose_estimate_is_on_a_bound_takes_no_chi_square():
    fits = suite.fit(RISING, DATA), suite.fit(Model("y ~ x + z + t"), DATA)
    test = suite.lrtest(*fits, bootstrap=0)
    assert test.reference == "bootstrap" and np.isnan(test.p)


def test_subsets_keep_the_bounds_of_their_terms():
    logliks = suite.subsets(RISING, DATA, jobs=1).table.loglik
    assert_allclose(logliks[["x + z", "z"]], WITHOUT_X.llf, atol=1e-6)
    with pytest.raises(InputError, match="does not allow 0"):
        suite.terms(NEAR, DATA)


def test_every_fold_is_fitted_within_the_bounds():
    table = suite.compare({"a": RISING, "b": Model("y ~ z")}, DATA, criterion="cv", jobs=1).table
    assert table.cv["a"] == pytest.approx(table.cv["b"], abs=1e-4)


def test_a_study_file_and_a_saved_result_keep_them(tmp_path):
    DATA.to_csv(tmp_path / "d.csv", index=False)
    text = 'data = "d.csv"\n[models.a]\nformula = "y ~ x + z"\nbounds.mu.x = [0, inf]\n'
    (tmp_path / "s.toml").write_text(text)
    suite.compare(tmp_path / "s.toml").save(tmp_path / "r.json")
    fit = suite.load(tmp_path / "r.json").fits["a"]
    assert fit.model == RISING and fit.loglik == pytest.approx(WITHOUT_X.llf, abs=1e-6)
    assert fit.coefficients.lower["mu.x"] == 0


def test_they_are_not_lost_on_the_way_to_pymc():
    with pytest.raises(InputError, match="has bounds"):
        suite.fit(NEAR, DATA).to_pymc()


def test_the_posterior_is_cut_at_the_bound():
    """With sigma held and a flat prior, the mean is a truncated normal."""
    keys = {"params": {"sigma": 1.0}, "priors": {"mu": "Uniform(-9, 9)"}}
    model = Model(response="y", bounds={"mu": (float(DATA.y.mean()), None)}, **keys)
    draws = sample([suite.fit(model, DATA)], 400, 1, 0, Workers(1))[0].estimates["mu"]
    scores = (draws - DATA.y.mean()) * np.sqrt(80)
    assert scores.min() > 0 and scores.mean() == pytest.approx(stats.halfnorm.mean(), abs=0.2)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bounds": {"x": (0, 1)}}, "bounds.x: unknown .* mu.x"),
        ({"bounds": {"mu": (0, 1)}}, "name its coefficients"),
        ({"bounds": {"sigma": (-2, -1)}}, "can take no value"),
        ({"bounds": {"sigma": (1, 2)}, "params": {"sigma": 1.5}}, "not estimated"),
        ({"bounds": {"sigma": (1, 2)}, "start": {"sigma": 3}}, "outside its bounds"),
        ({"bounds": {"weight": (0.1, 0.9)}, "components": 2}, "shares"),
        (
            {"bounds": {"mu.x": (2, 3)}, "priors": {"mu.x": "Uniform(0, 1)"}},
            "no value in its bounds",
        ),
        ({"bounds": {"mu.x": (0, 1)}, "reml": True}, "random effects or REML"),
        ({"bounds": {"mu.x": (0, 1)}, "correlation": "ar1(t)"}, "bounds does not apply"),
        ({"bounds": {"mu.x": (0, 1)}, "family": "cox"}, "bounds does not apply"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(InputError, match=words):
        suite.fit(Model("y ~ x", **keys), DATA)


def test_a_bound_that_an_alias_would_get_round_is_refused():
    with pytest.raises(InputError, match="cannot be estimated alone"):
        suite.fit(Model("y ~ x + I(2 * x)", bounds={"mu.*": (-1, 1)}), DATA)


def test_the_null_model_of_a_pseudo_r2_keeps_the_bounds_on_constants():
    fit = suite.fit(Model("c ~ x", family="negbin", bounds={"theta": (None, 0.5)}), DATA)
    null = stats.nbinom.logpmf(DATA.c, 0.5, 0.5 / (0.5 + DATA.c.mean())).sum()
    assert fit.measures["mcfadden"] == pytest.approx(1 - fit.loglik / null, abs=1e-6)
