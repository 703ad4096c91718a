import numpy as np
import pytest
from scipy import stats

from suite import InputError
from suite.spec.priors import KINDS, read_prior

SCIPY = {
    "Normal(1, 2.5)": stats.norm(1, 2.5),
    "StudentT(3, sigma=2)": stats.t(3, 0, 2),
    "Cauchy(-1, 2)": stats.cauchy(-1, 2),
    "Logistic(1, 1/2)": stats.logistic(1, 0.5),
    "HalfNormal(3)": stats.halfnorm(0, 3),
    "HalfStudentT(4, 2)": stats.t(4, 0, 2),
    "HalfCauchy(2)": stats.halfcauchy(0, 2),
    "Exponential(lam=4)": stats.expon(0, 1 / 4),
    "Gamma(beta=2, alpha=3)": stats.gamma(3, 0, 1 / 2),
    "InverseGamma(3, 2)": stats.invgamma(3, 0, 2),
    "LogNormal(log(5), 0.7)": stats.lognorm(0.7, 0, 5),
    "Beta(2, 5)": stats.beta(2, 5),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "TruncatedNormal(-20, 2, lower=0)": stats.truncnorm(10, np.inf, -20, 2),
    "TruncatedNormal(1, 2, -1, 2)": stats.truncnorm(-1, 0.5, 1, 2),
}


@pytest.mark.parametrize("text", SCIPY)
def test_densities_are_scipys(text):
    x, folded = np.array([0.1, 0.5, 0.9]), np.log(2) * text.startswith("HalfStudentT")
    assert read_prior(text).logpdf(x) == pytest.approx(SCIPY[text].logpdf(x) + folded, rel=1e-12)


def test_dirichlet_is_scipys():
    shares = [0.2, 0.3, 0.5]
    expected = stats.dirichlet([2, 1, 4]).logpdf(shares)
    assert read_prior("Dirichlet([2, 1, 4])").logpdf(shares) == pytest.approx(expected)


def test_every_distribution_is_checked():
    assert {read_prior(text).name for text in SCIPY} | {"Dirichlet"} == set(KINDS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Nromal(0, 1)", "Did you mean 'Normal'"),
        ("Normal(0, sigam=1)", "Did you mean 'sigma'"),
        ("Normal(0, -1)", "sigma must be above 0"),
        ("Normal(0, 1, 2)", "too many"),
        ("Normal(0, mu=1)", "twice"),
        ("Normal(x, 1)", "must be numbers"),
        ("Normal([0, 1])", "must be a number"),
        ("Normal(1/0)", "finite"),
        ("Beta(2)", "needs beta"),
        ("Uniform(2, 1)", "lower below upper"),
        ("Dirichlet(2)", "a list"),
        ("Laplace(0, 1)", "corner"),
        ("2.5", "not a distribution"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(InputError, match=words):
        read_prior(text)
