"""The Cormack-Jolly-Seber model against answers from R, SciPy and exact arithmetic."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import suite
from tests.kinds.recapture.histories import cjs, drawn, log_probabilities, occasions

DIPPERS = suite.example("dippers")

# loglik and k from R 4.5, on parameters that leave out the confounded ones: nlminb() of the forward
# recursion a <- c(a[1] * phi, a[2] + a[1] * (1 - phi)) * if (caught) c(p, 0) else c(1 - p, 1).
FROM_R = {
    ("~ 1", "~ 1"): (-333.418831, 2, "ok"),
    ("~ time", "~ time"): (-328.475106, 11, "ok"),
    ("~ sex * time", "~ time"): (-327.736642, 17, "ok"),
    ("~ time", "~ sex * time"): (-327.266756, 17, "boundary"),
    ("~ sex * time", "~ sex * time"): (-326.975542, 22, "boundary"),
    ("~ sex + time", "~ time"): (-328.424672, 13, "boundary"),
}


def dippers(phi=None, p=None, **options):
    model = DIPPERS.models["constant"].replace(params=cjs(7, phi, p).params)
    return suite.fit(model, DIPPERS.data, **options)


def colony(seed=0, animals=400, phi=0.7, p=(0.6, 0.5, 0.7, 0.6), marked=range(5)):
    rng = np.random.default_rng(seed)
    histories = drawn(rng, rng.choice(marked, animals), phi, p)
    return histories.assign(g=rng.integers(0, 2, animals), x=rng.normal(size=animals))


def supremum(loglik, size):
    """Over probabilities, by SciPy."""
    bounds, options = [(1e-10, 1 - 1e-10)] * size, {"ftol": 1e-14, "gtol": 1e-9}
    return -optimize.minimize(
        lambda v: -loglik(v), [0.5] * size, bounds=bounds, options=options
    ).fun


@pytest.mark.parametrize("formulas", FROM_R)
def test_the_dippers_match_r(formulas):
    fit, (loglik, k, status) = dippers(*formulas), FROM_R[formulas]
    assert (fit.loglik, fit.k, fit.n, fit.status) == (
        pytest.approx(loglik, abs=2e-6),
        k,
        255,
        status,
    )


def test_the_flood_lowered_survival():
    """The same R code, with errors from optimHess()."""
    result = suite.compare(DIPPERS)
    fit = result.fits["flood"]
    assert result.table.index[0] == "flood" and fit.loglik == pytest.approx(-330.051387, abs=2e-6)
    normal, flood, p = (0.60710, 0.030949), (0.46883, 0.043236), (0.89979, 0.029270)
    expected = [normal, flood, flood, normal, normal, normal, *[p] * 6]
    assert_allclose(fit.occasions[["estimate", "se"]], expected, atol=1e-5)
    assert result.tests.set_index("alternative")["df"]["both_years"] == 4


@pytest.mark.parametrize("intervals", ["wald", "profile", "bootstrap"])
def test_confounded_coefficients_have_no_numbers(intervals):
    table = dippers("~ time", "~ time", intervals=intervals, jobs=1).coefficients
    empty = table[["estimate", "se", "lower", "upper"]].isna()
    assert list(table.index[empty.any(axis=1)]) == ["phi.time[6]", "p.time[7]"]
    assert empty.loc[["phi.time[6]", "p.time[7]"]].all(axis=None)


def test_only_the_product_of_the_last_chances_is_predicted():
    fit = dippers("~ time", "~ time")
    assert "Not estimable: phi.time[6], p.time[7]" in fit.notes[0]
    row = fit.predict(
        DIPPERS.data.query("y1986 == 1").assign(
            **dict.fromkeys(["y1981", "y1982", "y1983", "y1984", "y1985"], 0)
        )
    ).iloc[0]
    assert row["mean[y1987]"] == pytest.approx(52 / 98)  # of those released in 1986
    assert row[["phi[y1986]", "p[y1987]"]].isna().all()
    new = fit.predict(pd.DataFrame({"any": [0]})).iloc[0]
    assert_allclose(new[["phi[y1981]", "p[y1982]"]], [0.71818, 0.69620], atol=1e-5)  # from R


@pytest.mark.parametrize(
    ("phi", "p", "k"),
    [
        ("~ time", "~ time", 7),
        ("~ time", 0.6, 4),
        ("~ g * time", "~ g * time", 14),
        ("~ g + time", "~ g * time", 12),
        ("~ g + time", "~ g + time", 10),
        ("~ x * time", "~ time", 12),
    ],
)
def test_k_is_the_structural_rank(phi, p, k):
    assert suite.fit(cjs(5, phi, p), colony()).k == k


def test_covariates_of_animals_and_of_occasions():
    data = colony(animals=150)
    rain = np.random.default_rng(1).normal(size=(150, 5))
    seen, names = data[occasions(5)].to_numpy(), [f"rain{j}" for j in range(5)]
    data[names] = np.where(seen.cumsum(1) > 0, rain, np.nan)  # unknown before the first capture

    def loglik(b):
        phi = special.expit(b[0] + b[1] * data[["x"]].to_numpy() + b[2] * rain[:, :-1])
        p = special.expit(b[3] + b[4] * rain[:, 1:] + data[["g"]].to_numpy())
        return log_probabilities(seen, phi, p).sum()

    fit = suite.fit(cjs(5, "~ x + rain", "~ rain + offset(g)", visits={"rain": names}), data)
    best = optimize.minimize(lambda b: -loglik(b), np.zeros(5), jac="3-point").x
    assert fit.loglik == pytest.approx(loglik(best), abs=1e-6)
    assert_allclose(fit.estimates, best, atol=1e-4)
    assert_allclose(fit.covariance, np.linalg.inv(-approx_hess(best, loglik)), atol=1e-5)


@pytest.mark.parametrize(
    ("p", "marked", "undetermined"),
    [
        ((0.6, 0.0, 0.7, 0.6), range(5), []),
        ((0.6, 0.0, 0.7, 0.6), [0, 1, 3], ["phi[y2]", "phi[y3]"]),
        ((0.6, 0.5, 0.7, 0.0), range(5), ["phi[y3]", "p[y4]"]),
        ((0.6, 1.0, 0.7, 0.6), range(5), []),
    ],
)
def test_an_occasion_with_no_recaptures_or_no_misses_is_a_boundary(p, marked, undetermined):
    data = colony(p=p, marked=marked)
    fit = suite.fit(cjs(5, "~ time", "~ time"), data)
    seen = data[occasions(5)]
    best = supremum(lambda v: log_probabilities(seen, v[:4], np.r_[v[4:], 1]).sum(), 7)
    assert (fit.status, fit.k, fit.loglik) == ("boundary", 7, pytest.approx(best, abs=1e-5))
    row = fit.predict(pd.DataFrame({"any": [0]})).iloc[0]
    assert set(row.index[row.isna()]) == {"phi[y4]", "p[y5]", *undetermined}
    assert "p.time[5]" not in fit.notes[0] and fit.coefficients["se"].max() < 2


def test_a_contrast_between_two_zeros_has_no_limit():
    fit = suite.fit(cjs(5, p="~ g * time"), colony(p=(0.6, 0.0, 0.7, 0.6)))
    assert "p.time[3] goes to -infinity, p.g:time[3] is undetermined" in fit.notes[0]


def test_the_higher_of_two_maxima_is_found():
    """With a group's effect on phi, the last phi or the last p may go to 1."""
    data = colony(seed=7, animals=80)
    seen, g = data[occasions(5)], data[["g"]].to_numpy()

    def loss(b):
        return -log_probabilities(seen, special.expit(b[:4] + b[4] * g), special.expit(b[5:])).sum()

    starts = [np.zeros(9), *np.random.default_rng(0).normal(0, 2, (6, 9))]
    heights = [-optimize.minimize(loss, start, method="L-BFGS-B").fun for start in starts]
    fit = suite.fit(cjs(5, "~ g + time", "~ time"), data)
    assert np.ptp(heights) > 0.01 and fit.loglik == pytest.approx(max(heights), abs=1e-3)


def test_intervals_before_any_release_are_not_counted():
    data = colony(marked=[1, 2, 3])
    fit = suite.fit(cjs(5, "~ time", "~ time"), data)
    later = suite.fit(cjs(5, "~ time", "~ time").replace(response=occasions(5)[1:]), data)
    assert (fit.k, fit.loglik) == (5, pytest.approx(later.loglik))


def test_a_known_fate_is_tested_on_the_boundary():
    data = colony(p=[1.0] * 4)
    null, free = suite.fit(cjs(5, p=1), data), suite.fit(cjs(5), data)
    seen = data[occasions(5)].to_numpy()
    share = (seen[:, :-1] * seen[:, 1:]).sum() / seen[:, :-1].sum()
    assert null.estimates == pytest.approx([share])
    assert suite.lrtest(null, free).reference == "mixture"


def test_nesting_is_proved_from_the_designs():
    small, large, other = dippers("~ sex"), dippers("~ sex + time"), dippers("~ time", "~ sex")
    test = suite.lrtest(small, large)
    assert test.p == pytest.approx(stats.chi2.sf(2 * (large.loglik - small.loglik), 5))
    with pytest.raises(suite.InputError, match="not nested"):
        suite.lrtest(small, other)
    # The larger separates its last phi and p only if the sexes differ.
    test = suite.lrtest(dippers("~ time", "~ time"), dippers("~ sex + time", "~ time"), bootstrap=0)
    assert (test.df, test.reference) == (2, "bootstrap")


def test_terms_and_subsets_count_by_rank():
    full = dippers("~ sex * time", "~ time")
    assert suite.terms(full, parameter="phi", bootstrap=0).table["df"].tolist() == [2, 5, 4]
    table = suite.subsets(full.model, DIPPERS.data, parameter="phi", jobs=1).table
    assert_allclose(table.loc["time", ["loglik", "k"]].astype(float), [-328.475106, 11], atol=2e-6)


def test_a_confounded_fit_is_saved_and_checked(tmp_path):
    models = {"both": DIPPERS.models["both_years"], "flood": DIPPERS.models["flood"]}
    result = suite.compare(models, DIPPERS.data)
    result.save(tmp_path / "result.json")
    for name, fit in suite.load(tmp_path / "result.json").fits.items():
        pd.testing.assert_frame_equal(fit.coefficients, result.fits[name].coefficients)
    check = suite.crosscheck(models["both"], DIPPERS.data)
    assert check.agree and len(check.table) == 3 and not check.unchecked


def test_draws_keep_the_first_capture_and_follow_the_model():
    data = colony(animals=6000, p=[0.5] * 3, marked=[0, 1])
    draws = suite.fit(cjs(4, 0.8, 0.4), data).simulate(seed=0).to_numpy()
    assert_allclose(draws.argmax(1), data[occasions(4)].to_numpy().argmax(1))
    histories, counts = np.unique(draws[draws[:, 0] == 1], axis=0, return_counts=True)
    expected = counts.sum() * np.exp(log_probabilities(histories, 0.8, 0.4))
    assert stats.chisquare(counts, expected).pvalue > 0.01


def test_the_report_describes_this_model(tmp_path):
    text = dippers("~ sex * time", "~ time").report(tmp_path / "report.md").read_text("utf-8")
    for words in ("to 294 animals", "the 255 animals released", "not estimable", "sex = male"):
        assert words in text
    assert "site" not in text


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(3, 6), st.integers(0, 2**32 - 1))
def test_the_probabilities_of_all_histories_sum_to_one(count, seed):
    seen = np.array(list(itertools.product((0, 1), repeat=count)))[2:]
    data = pd.DataFrame(seen, columns=occasions(count))
    likelihood = suite.fit(cjs(count, "~ time", "~ time"), data).likelihood
    theta = np.random.default_rng(seed).normal(size=likelihood.size)
    terms = likelihood.pointwise(theta)
    assert_allclose(np.bincount(seen.argmax(1), np.exp(terms)), 1)
    value, gradient, _ = likelihood.evaluate(theta[None])
    scores = approx_fprime(theta, likelihood.pointwise, centered=True)
    assert_allclose([value[0], *gradient[0]], [terms.sum(), *scores.sum(0)], atol=1e-6)
    assert_allclose(likelihood.scores(theta), scores, atol=1e-6)
