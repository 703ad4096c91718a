import numpy as np
import pytest
from scipy import special, stats

import suite
from suite import InputError, Model

RAYLEIGH = suite.Family(
    "rayleigh",
    {"scale": "log"},
    "positive",
    logpdf=lambda y, scale: np.log(y) - 2 * np.log(scale) - (y / scale) ** 2 / 2,
    logsf=lambda y, scale: -((y / scale) ** 2) / 2,
)
YULE = suite.Family(
    "yule", {"rho": "log"}, "count", lambda y, rho: np.log(rho) + special.betaln(y + 1, rho + 1)
)
Y = stats.rayleigh(scale=300).rvs(200, random_state=0)


@pytest.mark.parametrize("backend", ["newton", "statsmodels", "pymc"])
def test_every_backend_follows_from_the_density(backend):
    fit = suite.fit(Model(response="y", family=RAYLEIGH), {"y": Y}, backend=backend)
    scale = np.sqrt(np.mean(Y**2) / 2)
    assert fit.coefficients.estimate["scale"] == pytest.approx(scale)
    assert fit.coefficients.se["scale"] == pytest.approx(scale / np.sqrt(4 * len(Y)), rel=1e-5)
    counts = stats.yulesimon(3, loc=-1).rvs(200, random_state=0)
    fit = suite.fit(Model(response="y", family=YULE), {"y": counts}, backend=backend)
    reference = stats.yulesimon(fit.coefficients.estimate["rho"], loc=-1)
    assert fit.loglik == pytest.approx(reference.logpmf(counts).sum())


def test_prediction_and_simulation_follow_from_the_survival_function():
    fit = suite.fit(Model(response="y", family=RAYLEIGH), {"y": Y})
    reference = stats.rayleigh(scale=fit.coefficients.estimate["scale"])
    assert fit.predict()["mean"].iloc[0] == pytest.approx(reference.mean(), rel=1e-6)
    assert stats.kstest(fit.simulate(seed=1).y, reference.cdf).pvalue > 0.01


def test_censoring_without_a_distribution_function_is_refused():
    bare = suite.Family("bare", {"scale": "log"}, "positive", RAYLEIGH.logpdf)
    with pytest.raises(InputError, match="logcdf"):
        suite.fit(Model(response="y", family=bare, censor={"right": "y > 500"}), {"y": Y})


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(InputError, match="built-in"):
        suite.register_family(suite.Family("normal", {"scale": "log"}, "positive", RAYLEIGH.logpdf))
