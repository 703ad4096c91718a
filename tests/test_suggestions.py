"""A name from another library is pointed to what it means there, and never to another model."""

import pytest

from suite import InputError, Model
from suite.families import FAMILIES
from suite.families.links import LINKS
from suite.spec.expression import FUNCTIONS
from suite.spec.formula import EXPANSIONS
from suite.spec.priors import KINDS
from suite.spellings import SPELLINGS


def refusal(formula="y ~ x", **keys):
    with pytest.raises(InputError) as error:
        Model(formula, **keys)
    return str(error.value).partition("Valid:")[0]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("gausian", "normal"),
        ("sm.families.Gaussian()", "normal"),
        ("inverse.gaussian", "inverse_gaussian"),
        ("lognorm", "lognormal"),
        ("glm.nb", "negbin"),
        ("nb1", "negbin1"),
        ("multinomial", "categorical"),
        ("poison", "poisson"),
        ("wiebull", "weibull"),
        ("binominal", "binomial"),
    ],
)
def test_families(theirs, ours):
    assert f"Did you mean '{ours}'?" in refusal(family=theirs)


@pytest.mark.parametrize("name", ["poisson", "binomial"])
def test_a_quasi_family_is_a_criterion(name):
    assert f"the family {name} with the criterion qaic" in refusal(family=f"quasi{name}")


@pytest.mark.parametrize(
    "name", ["genpoisson", "zipoisson", "invgamma", "loggamma", "halfnormal", "gumbel_l"]
)
def test_another_family_is_not_taken_for_a_slip(name):
    assert "Did you mean" not in refusal(family=name)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("ln", "log"), ("math.log10", "log10"), ("np.fmax", "pmax"), ("as_factor", "C")],
)
def test_functions(theirs, ours):
    assert f"Did you mean '{ours}'?" in refusal(f"y ~ {theirs}(x)")


@pytest.mark.parametrize("name", ["asinh", "qnorm", "gamma", "np.sign"])
def test_another_function_is_not_taken_for_a_slip(name):
    assert "Did you mean" not in refusal(f"y ~ {name}(x)")


def test_links_and_priors():
    assert "Did you mean" not in refusal(family="binomial", link="loglog")
    assert "'InverseGamma'?" in refusal(priors={"sigma": "inv_gamma(2, 1)"})


def test_every_spelling_leads_somewhere():
    ours = {
        "family": FAMILIES,
        "function": FUNCTIONS | EXPANSIONS,
        "link": LINKS,
        "distribution": KINDS,
    }
    for kind, names in ours.items():
        assert all(meant in names or meant.endswith(".") for meant in SPELLINGS[kind].values())
