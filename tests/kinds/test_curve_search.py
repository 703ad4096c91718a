"""A curve's fit does not depend on the units or origin of its predictor."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import suite
from suite import Model
from tests.support import bound

T = np.linspace(0, 1, 40)
NOISE = 0.1 * np.random.default_rng(0).normal(size=len(T))
PEAK = "c + a * exp(-0.5 * ((x - m) / w)^2)"
CURVES = {  # each as a function of T, with its true parameters
    "c + a * exp(-k * x)": (lambda t, c, a, k: c + a * np.exp(-k * t), [1, 4, 3]),
    PEAK: (lambda t, c, a, m, w: c + a * np.exp(-0.5 * ((t - m) / w) ** 2), [1, -2, 0.6, 0.04]),
    "a * expit(b + k * x)": (lambda t, a, b, k: a * special.expit(b + k * t), [4, -5, 12]),
    "a / (1 + exp((m - x) / s))": (
        lambda t, a, m, s: a * special.expit((t - m) / s),
        [4, 0.4, 0.1],
    ),
    "c + a * sin(w * x + p)": (lambda t, c, a, w, p: c + a * np.sin(w * t + p), [1, 2, 30, 1]),
    "a + b * pmin(x, c)": (lambda t, a, b, c: a + b * np.minimum(t, c), [1, 20, 0.6]),
}


def fit(text, x, y, **keys):
    return suite.fit(Model(response="y", params={"mu": text}, **keys), {"x": x, "y": y})


def least_squares(curve, truth, y):
    """SciPy's estimates from the truth, and their log-likelihood."""
    found = optimize.curve_fit(curve, T, y, truth, xtol=1e-14, ftol=1e-14)[0]
    residuals = y - curve(T, *found)
    return found, stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()


@pytest.mark.parametrize("text", CURVES)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(power=st.floats(-20, 20), origin=st.floats(-200, 200))
def test_loglik_is_unchanged_by_the_units_and_origin_of_the_predictor(text, power, origin):
    curve, truth = CURVES[text]
    y = curve(T, *truth) + NOISE
    found = fit(text, 10**power * (T + origin), y)
    expected = least_squares(curve, truth, y)[1]
    assert (found.status, found.loglik) == ("ok", pytest.approx(expected, abs=1e-6))


@pytest.mark.parametrize("text", [text for text in CURVES if "-k * x" not in text])
def test_an_hour_in_epoch_seconds(text):
    curve, truth = CURVES[text]
    y = curve(T, *truth) + NOISE
    expected = least_squares(curve, truth, y)[1]
    assert fit(text, 1.7e9 + 3600 * T, y).loglik == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-20, 1e12])
@pytest.mark.parametrize("rate", ["exp(k)", "10^k", "sqrt(k)"])
def test_a_rate_on_another_scale(rate, scale):
    curve, truth = CURVES["c + a * exp(-k * x)"]
    y = curve(T, *truth) + NOISE
    found = fit(f"c + a * exp(-{rate} * x)", scale * T, y)
    assert found.loglik == pytest.approx(least_squares(curve, truth, y)[1], abs=1e-6)


def test_the_logarithm_of_a_multiplier_by_calendar_year():
    y = 3 * T + NOISE
    found = fit("log(a) + b * x", 2000 + 20 * T, y)
    expected = least_squares(lambda t, a, b: a + b * t, [0, 3], y)[1]
    assert (found.status, found.loglik) == ("ok", pytest.approx(expected, abs=1e-6))


def test_a_divisor_whose_best_value_lies_beyond_infinity():
    def curve(t, v, k, reciprocal):
        return v * t / (k + t + t**2 * reciprocal)

    y = curve(T, 40, 0.02, -0.01) + NOISE
    found = fit("v * x / (k + x + x^2 / i)", T, y)
    assert found.loglik == pytest.approx(least_squares(curve, [40, 0.02, 0], y)[1], abs=1e-6)


def test_a_tiny_parameter():
    curve, truth = CURVES["c + a * exp(-k * x)"]
    y = curve(T, *truth) + NOISE
    rate = fit("c + a * exp(-k * 2.5e19 * x)", T, y).coefficients.estimate["k"]
    assert rate * 2.5e19 == pytest.approx(least_squares(curve, truth, y)[0][2], rel=1e-6)


@pytest.mark.parametrize("backend", ["newton", "statsmodels", "pymc"])
def test_counts_that_grow_by_calendar_year_match_the_log_linear_model(backend):
    import statsmodels.api as sm

    year = np.arange(2005.0, 2021)
    y = np.random.default_rng(0).poisson(5 * np.exp(0.25 * (year - 2005)))
    glm = sm.GLM(y, sm.add_constant(year), sm.families.Poisson()).fit()
    model = Model(response="y", family="poisson", params={"mu": "a * exp(b * x)"})
    found = suite.fit(model, {"x": year, "y": y}, backend=backend)
    assert (found.status, found.loglik) == ("ok", pytest.approx(glm.llf, abs=1e-6))
    a, b = found.coefficients.loc["a"], found.coefficients.loc["b"]
    np.testing.assert_allclose([b.estimate, b.se], [glm.params[1], glm.bse[1]], rtol=1e-4)
    np.testing.assert_allclose(np.log([a.lower, a.upper]), glm.conf_int()[0], rtol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_multiplier_on_the_log_scale_is_saved_as_itself(sign, tmp_path):
    data = {"x": 2000 + 20 * T, "y": sign * np.exp(3 * T) + NOISE}
    result = suite.compare({"m": Model(response="y", params={"mu": "a * exp(b * x)"})}, data)
    found = result.fits["m"]
    saved = found.likelihood.to_saved(found.likelihood.to_coefficients @ found.theta)[0]
    assert saved[0] / found.coefficients.estimate["a"] == pytest.approx(1)
    result.save(tmp_path / "fit.json")
    again = suite.load(tmp_path / "fit.json").fits["m"]
    np.testing.assert_allclose(again.coefficients.se, found.coefficients.se, rtol=1e-6)


@pytest.mark.parametrize("origin", [1e3, 1e8])
def test_a_multiplier_that_no_double_can_hold_is_named(origin):
    found = fit("a * exp(b * x)", origin + T, np.exp(3 * T) + NOISE)
    assert found.status == "failed"
    assert "a is beyond the range of floating-point numbers" in found.notes[0]


@pytest.mark.parametrize(("rows", "speed"), [(30, 0.5), (40, 2.9), (3_000, 2.1), (20_000, 1.3)])
def test_a_wave_gets_its_slowest_alias(rows, speed):
    x = np.arange(rows, dtype=float)
    y = np.sin(speed * x + 1) + 0.3 * np.random.default_rng(0).normal(size=rows)
    found = fit("c + a * sin(w * x + p)", x, y).coefficients
    assert abs(found.estimate["w"] - speed) < 4 * found.se["w"]
    assert abs(found.estimate["p"]) < 1.1 * np.pi


def test_a_start_at_a_fast_alias_is_kept():
    x, fast = np.arange(40.0), 0.5 + 2 * np.pi
    found = fit("a * sin(w * x)", x, np.sin(0.5 * x) + NOISE, start={"w": fast})
    assert found.coefficients.estimate["w"] == pytest.approx(fast, abs=0.01)


@pytest.mark.parametrize("origin", [0, 2000])
@pytest.mark.parametrize(
    "text", ["c + a * r^(x - s)", "c + a * exp(-k * (x - s))", "a + b * (x - s)"]
)
def test_a_redundant_parameter_fails(text, origin):
    found = fit(text, origin + 14 * T, 20 + 5 * np.exp(-3 * T) + NOISE)
    assert found.status == "failed"
    assert "not identified: the data cannot separate a, s;" in found.notes[0]


def test_a_logistic_curve_that_becomes_a_step_is_a_boundary():
    x, y = np.arange(8.0), np.array([0.1, -0.1, -0.2, 0.5, 3.2, 2.9, 3.0, 2.9])
    residuals = np.r_[y[:3], 0.0, y[4:] - 3]  # the fourth row is on the step
    expected = stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()
    found = fit("a / (1 + exp((m - x) / s))", x, y)
    assert (found.status, found.loglik) == ("boundary", pytest.approx(expected, abs=1e-6))


def test_the_search_is_repeatable_whatever_memory_holds():
    curve, truth = CURVES[PEAK]
    model, data = Model(response="y", params={"mu": PEAK}), {"x": 2000 + 10 * T}
    data["y"], starts = curve(T, *truth) + NOISE, set()
    for litter in (0.0, 1.0, 1e200):
        assert [np.full(size, litter) for size in range(20, 260)]
        starts.add(bound(model, data).starts.tobytes())
    assert len(starts) == 1


def test_a_column_may_have_the_name_of_a_parameter():
    y = 1 + 2 * T + NOISE
    found = suite.fit(Model(response="y", params={"mu": "a + b * sigma"}), {"sigma": T, "y": y})
    np.testing.assert_allclose(found.coefficients.estimate[["b", "a"]], np.polyfit(T, y, 1))
