"""Where a family's formula is 0 / 0, its series is long, or its support ends."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model
from tests.families.oracles import ComPoisson, Tweedie, gengamma
from tests.support import assert_derivatives_match_differences, bound


def fixed(family, **params):
    likelihood = bound(Model(response="y", family=family, params=params), {"y": [1.0]})
    return likelihood.distribution(np.zeros(0))


def logs(family, y, side=None, **params):
    """Each value's log density, or the log of its tail on that side."""
    censor = {side: "y > -1e300"} if side else {}
    model = Model(response="y", family=family, params=params, censor=censor)
    return bound(model, {"y": y}).pointwise(np.zeros(0))


THROUGH_ZERO = {
    "gev": ("xi", {"mu": 1.0, "sigma": 2.0}, stats.gumbel_r(1, 2)),
    "genpareto": ("xi", {"sigma": 2.0}, stats.expon(scale=2)),
    "gompertz": ("shape", {"rate": 0.5}, stats.expon(scale=2)),
    "gengamma": ("q", {"mu": 0.0, "sigma": 0.8}, stats.lognorm(0.8)),
    "skew_normal": ("alpha", {"mu": 1.0, "sigma": 2.0}, stats.norm(1, 2)),
}


@pytest.mark.parametrize("family", THROUGH_ZERO)
@pytest.mark.parametrize("value", [0.0, 1e-13])
def test_a_shape_of_zero_gives_the_simpler_family(family, value):
    name, params, simpler = THROUGH_ZERO[family]
    params, y = params | {name: value}, np.array([0.1, 1, 3, 9])
    assert_allclose(logs(family, y, **params), simpler.logpdf(y), rtol=1e-10)
    assert_allclose(logs(family, y, "right", **params), simpler.logsf(y), rtol=1e-10)
    assert_allclose(logs(family, y, "left", **params), simpler.logcdf(y), rtol=1e-10)
    ours = fixed(family, **params)
    assert ours.mean()[0] == pytest.approx(simpler.mean(), rel=1e-10)
    assert ours.quantile(0.9)[0] == pytest.approx(simpler.ppf(0.9), rel=1e-10)


@pytest.mark.parametrize("family", THROUGH_ZERO)
@pytest.mark.parametrize("value", [0.0, 1e-9, -0.02, 0.1])
def test_derivatives_pass_through_zero(family, value):
    data = {"y": THROUGH_ZERO[family][2].rvs(30, random_state=0), "side": np.arange(30) % 3}
    censor = {"right": "side == 1", "left": "side == 2"}
    likelihood = bound(Model(response="y", family=family, censor=censor), data)
    theta = np.r_[likelihood.starts[0, :-1], value / likelihood.unit[-1]]
    assert_derivatives_match_differences(likelihood, theta)


@pytest.mark.parametrize("q", [-3, -0.11, -0.09, -0.02, 0.02, 0.09, 0.11, 3])
def test_the_generalized_gamma_switches_tails_with_the_sign_of_q(q):
    w, k = np.array([-9, -4, -0.5, 0, 1, 5, 9]) / max(1, abs(q)), mpmath.mpf(q) ** -2
    with mpmath.workdps(60):
        upper = [mpmath.gammainc(k, k * mpmath.exp(q * x), regularized=True) for x in w]
        lower = [mpmath.gammainc(k, 0, k * mpmath.exp(q * x), regularized=True) for x in w]
    for side, tail in zip(("right", "left"), (upper, lower) if q > 0 else (lower, upper)):
        found = logs("gengamma", np.exp(w), side, mu=0, sigma=1, q=q)
        assert_allclose(found, [float(mpmath.log(x)) for x in tail], rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("q", [-40, -0.5, -9e-4, 9e-4, 2e-3, 40])
def test_the_generalized_gammas_quantiles_invert_it(q):
    ours, u = fixed("gengamma", mu=0, sigma=0.1, q=q), np.array([[0.001], [0.4], [0.99]])
    assert_allclose(ours.cdf(ours.quantile(u)), u, rtol=1e-8)


def test_means_that_do_not_exist_are_infinite():
    assert fixed("gengamma", mu=0, sigma=1, q=-0.5).mean()[0] == pytest.approx(
        gengamma(0, 1, -0.5).mean()
    )
    assert fixed("gengamma", mu=0, sigma=1, q=-1.5).mean()[0] == np.inf
    assert fixed("gev", mu=0, sigma=1, xi=1).mean()[0] == np.inf
    assert fixed("genpareto", sigma=1, xi=1.2).mean()[0] == np.inf


@pytest.mark.parametrize(
    ("z", "alpha"), [(-1.5, 3), (-8, 5), (-45, 0.01), (-45, -2), (-1e-7, 1e7), (0.3, 40), (2, -1)]
)
def test_the_skew_normals_tails_keep_their_digits(z, alpha):
    with mpmath.workdps(40):
        width = 1 / mpmath.mpf(1 + max(alpha, 0) ** 2) ** 0.5 / (1 + abs(z * alpha) + abs(z))
        height = mpmath.npdf(z) * mpmath.ncdf(alpha * z)
        edges = [-mpmath.inf, *(z - width * 2**j for j in range(10, -2, -1)), z]
        area = mpmath.quad(lambda x: mpmath.npdf(x) * mpmath.ncdf(alpha * x) / height, edges)
        expected = float(mpmath.log(2 * area * height))
    found = logs("skew_normal", [z], "left", mu=0, sigma=1, alpha=alpha)
    assert found[0] == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    ("mu", "nu", "terms"),
    [
        (0.01, 0.3, 30),
        (4.5, 12, 30),
        (8, 0.02, 600),
        (40, 0.3, 400),
        (90, 0.01, 4e3),
        (900, 1.3, 2e3),
    ],
)
def test_compoisson_is_its_whole_series(mu, nu, terms):
    reference = ComPoisson(mu, nu, int(terms))
    y = reference.ppf([0.001, 0.3, 0.6, 0.9999])
    assert_allclose(logs("compoisson", y, mu=mu, nu=nu), reference.logpmf(y), atol=1e-10)
    assert_allclose(logs("compoisson", y, "right", mu=mu, nu=nu), reference.logsf(y), atol=1e-10)
    below = np.log(reference.cdf(y))
    assert_allclose(logs("compoisson", y, "left", mu=mu, nu=nu), below, atol=1e-10)


@pytest.mark.parametrize("mu", [1e-9, 3.0, 2e4])
@pytest.mark.parametrize("nu", [1.0, 1e-20])
def test_compoisson_holds_the_poisson_and_the_geometric(mu, nu):
    simpler = stats.poisson(mu) if nu == 1 else stats.nbinom(1, 1 / (1 + mu))
    y = np.r_[0, simpler.ppf([0.1, 0.9])]
    assert_allclose(logs("compoisson", y, mu=mu, nu=nu), simpler.logpmf(y), rtol=1e-6)


@pytest.mark.parametrize(
    ("phi", "power", "terms"),
    [
        (30, 1.5, 30),
        (0.5, 1.02, 60),
        (0.03, 1.3, 400),
        (0.5, 1.98, 400),
        (0.002, 1.5, 3e3),
        (1, 1.999, 2e3),
    ],
)
def test_tweedie_is_its_whole_series(phi, power, terms):
    reference, params = Tweedie(3.0, phi, power, terms), {"mu": 3, "phi": phi, "power": power}
    y = 3 * np.exp(min(np.sqrt(phi), 1) * np.array([-2, -0.2, 0.5, 1.5]))
    assert_allclose(logs("tweedie", y, **params), reference.logpdf(y), atol=1e-10)
    assert_allclose(logs("tweedie", y, "right", **params), reference.logsf(y), atol=1e-10)
    assert_allclose(logs("tweedie", y, "left", **params), np.log(reference.cdf(y)), atol=1e-10)


def test_a_constant_count_is_certain_in_the_limit():
    fit = suite.fit(Model(response="y", family="compoisson"), {"y": [2] * 8})
    assert fit.status == "boundary" and fit.loglik == pytest.approx(0, abs=1e-6)


def test_tweedie_tends_to_the_gamma():
    y = np.array([0.01, 1, 20])
    found = logs("tweedie", y, mu=3, phi=0.5, power=2 - 1e-13)
    assert_allclose(found, stats.gamma.logpdf(y, 2, scale=1.5), atol=1e-10)


def test_tweedies_zeros_have_a_probability():
    data = {"y": Tweedie(2.0, 2.0, 1.5).rvs(60, random_state=0)}
    tweedie = Model(response="y", family="tweedie")
    with pytest.raises(InputError, match="density"):
        suite.compare({"tweedie": tweedie, "normal": Model(response="y")}, data)
    hurdle = Model(response="y", family="gamma", zero="hurdle")
    assert suite.compare({"tweedie": tweedie, "hurdle": hurdle}, data).is_sound


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "y ~ 1", "params": {"power": 2}}, "between 1 and 2"),
        ({"formula": "y ~ 1", "start": {"power": 0.5}}, "between 1 and 2"),
        ({"formula": "sqrt(y) ~ 1"}, "as recorded"),
        ({"formula": "minus ~ 1"}, "numbers from 0"),
    ],
)
def test_what_tweedie_refuses(keys, words):
    with pytest.raises(InputError, match=words):
        suite.fit(Model(family="tweedie", **keys), {"y": [0, 1, 2.5, 4], "minus": [0, 1, -2, 4]})


@pytest.mark.parametrize("xi", [-0.6, 0.8])
def test_a_fixed_xi_starts_from_a_support_that_covers_the_data(xi):
    y = stats.norm.rvs(size=80, random_state=1)
    theirs = stats.genextreme.fit(y, f0=-xi, loc=0, scale=5)
    fit = suite.fit(Model(response="y", family="gev", params={"xi": xi}), {"y": y})
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(stats.genextreme.logpdf(y, *theirs).sum(), abs=1e-4)


def test_beyond_its_ends_a_moving_support_has_no_mass():
    assert logs("gev", [3.0], mu=0, sigma=1, xi=-0.5)[0] == -np.inf
    assert logs("gev", [3.0], "left", mu=0, sigma=1, xi=-0.5)[0] == 0
    assert logs("gev", [-3.0], "right", mu=0, sigma=1, xi=0.5)[0] == 0
    assert logs("genpareto", [3.0], "right", sigma=1, xi=-0.5)[0] == -np.inf


@pytest.mark.parametrize("family", ["gev", "genpareto"])
def test_a_likelihood_without_bound_fails(family):
    fit = suite.fit(Model(response="y", family=family), {"y": 2 - np.linspace(0.02, 1, 30) ** 3})
    assert fit.status == "failed" and "without bound" in fit.notes[0]


def test_a_defective_gompertz_leaves_a_share_that_never_has_the_event():
    ours, never = fixed("gompertz", rate=0.5, shape=-0.5), np.exp(-1)
    assert ours.sf(1e6)[0] == pytest.approx(never)
    assert ours.mean()[0] == ours.quantile(0.7)[0] == np.inf
    times = ours.sample(np.random.default_rng(0), 400)[0].ravel()
    assert np.isinf(times).mean() == pytest.approx(never, abs=0.08)

    # The longest time is an event, so no row's limit says when the study ends.
    ended = np.isfinite(times)
    data = {"y": np.where(ended, times, 0.9 * times[ended].max()), "ended": ended * 1}
    fit = suite.fit(Model(response="y", family="gompertz", censor={"right": "ended == 0"}), data)
    drawn = fit.likelihood.simulate(fit.theta, np.random.default_rng(1), 5)
    assert fit.estimates[-1] < 0 and np.isfinite(drawn.values[0]).all()


@pytest.mark.parametrize("side", [1, -1])
def test_a_slant_that_runs_to_infinity_is_a_boundary(side):
    y = side * stats.expon.rvs(size=40, random_state=0)
    gaps = side * y - np.min(side * y)
    fit = suite.fit(Model(response="y", family="skew_normal"), {"y": y})
    supremum = stats.halfnorm.logpdf(gaps, scale=np.sqrt(np.mean(gaps**2))).sum()
    assert fit.status == "boundary" and fit.loglik == pytest.approx(supremum, abs=1e-6)
    assert fit.coefficients.estimate.iloc[[0, 2]].tolist() == pytest.approx(
        [y[gaps.argmin()], side * np.inf], abs=1e-5
    )
    assert fit.coefficients.se.isna().all()


def test_a_generalized_gamma_may_be_best_as_a_power_function():
    y = stats.uniform.rvs(size=30, random_state=0)
    limit = stats.powerlaw(1 / np.mean(np.log(y.max() / y)), scale=y.max())
    fit = suite.fit(Model(response="y", family="gengamma"), {"y": y})
    assert fit.status == "boundary" and "q goes to infinity" in fit.notes[0]
    assert fit.loglik == pytest.approx(limit.logpdf(y).sum(), abs=1e-6)
    assert fit.predict().iloc[0, 0] == pytest.approx(limit.mean(), rel=1e-5)
