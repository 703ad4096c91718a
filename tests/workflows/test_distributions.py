import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError
from suite.families import FAMILIES
from tests.families.cases import CASES

REAL = {"normal", "logistic", "gumbel", "student_t", "skew_normal", "gev"}
POSITIVE = {"lognormal", "exponential", "gamma", "inverse_gaussian", "weibull", "loglogistic"}
POSITIVE |= {"genpareto", "gengamma", "gompertz"}
COUNTS = {"poisson", "geometric", "negbin", "negbin1", "compoisson"}
WHOLE = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]


@pytest.fixture(autouse=True)
def built_in_families_only(monkeypatch):
    for name, family in list(FAMILIES.items()):
        if not family.logpdf.__module__.startswith("suite."):
            monkeypatch.delitem(FAMILIES, name)


@pytest.mark.parametrize(
    ("values", "options", "names"),
    [
        (np.array(WHOLE) - 4, {}, REAL),
        (np.array(WHOLE) + 0.5, {}, REAL | POSITIVE),
        (np.array(WHOLE) / 10, {}, REAL | POSITIVE | {"beta"}),
        (WHOLE, {}, COUNTS),
        (WHOLE, {"counts": False}, REAL | POSITIVE),
        (WHOLE, {"rounded": 1}, REAL | POSITIVE | COUNTS),
        (WHOLE, {"censor": {"right": "y == 9"}}, REAL | POSITIVE),
        (WHOLE, {"censor": {"right": "y == 9"}, "counts": True}, COUNTS),
        (WHOLE, {"trials": 10}, {"binomial", "betabinomial"}),
        ([0, 0, 0, *WHOLE], {"zero": "inflated"}, COUNTS),
        (WHOLE, {"families": ["gamma", "weibull"]}, {"gamma", "weibull"}),
        ([0, 1, 1, 0, 0], {}, COUNTS | {"binomial"}),
        (list("abcab"), {}, {"categorical"}),
    ],
)
def test_the_families_suit_the_column(values, options, names):
    found = suite.distributions({"y": values}, "y", **options)
    without_maximum = {name for name in names if f"no maximum: {name}." in " ".join(found.notes)}
    assert without_maximum <= {"gev", "genpareto"}
    assert set(found.table.index) == names - without_maximum


def test_a_family_without_a_maximum_is_left_out_unless_it_is_asked_for():
    data = {"y": np.sqrt(np.linspace(0.02, 1, 30))}  # a density that rises to its end
    found = suite.distributions(data, "y")
    assert found.is_sound and "no maximum: genpareto. Failed: xi falls" in " ".join(found.notes)
    assert not suite.distributions(data, "y", families=["gamma", "genpareto"]).is_sound
    many = suite.distributions({"y": np.random.default_rng(0).normal(9, 1, 20_000)}, "y")
    assert "of the rows give no maximum: genpareto." in " ".join(many.notes)


def test_tweedie_competes_only_where_every_family_gives_zeros_a_probability():
    data = {"y": CASES["tweedie"][1].rvs(80, random_state=0)}
    plain = suite.distributions(data, "y")
    assert "tweedie" not in plain.fits and "a density here: tweedie" in " ".join(plain.notes)
    assert {"tweedie", "gamma"} <= set(suite.distributions(data, "y", zero="hurdle").fits)


def test_censored_fits_match_scipy():
    veterans = suite.example("veterans").data
    days, alive = veterans["days"].to_numpy(), veterans["died"].to_numpy() == 0
    table = suite.distributions(veterans, "days", censor={"right": "died == 0"}).table
    for name, family in {"weibull": stats.weibull_min, "lognormal": stats.lognorm}.items():
        fitted = family(*family.fit(stats.CensoredData.right_censored(days, alive), floc=0))
        loglik = fitted.logpdf(days[~alive]).sum() + fitted.logsf(days[alive]).sum()
        assert table.loglik[name] == pytest.approx(loglik, abs=1e-5)


def test_collapsing_repeated_rows_changes_nothing():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"y": 1.0 + rng.negative_binomial(3, 0.4, 3000), "w": rng.integers(1, 3, 3000)}
    )
    frame.loc[5, "y"] = np.nan
    keys = {"weights": "w", "truncate": {"lower": 0}}
    found = suite.distributions(frame, "y", **keys)
    plain = suite.compare(
        {f: suite.Model(response="y", family=f, **keys) for f in found.fits}, frame
    )
    assert len(found.rows.data) < 100
    assert (found.n, found.dropped, found.rows.notes) == (plain.n, 1, plain.rows.notes)
    assert_allclose(found.table.bic[plain.table.index], plain.table.bic, atol=1e-5)
    assert_allclose(
        found.fits["negbin"].coefficients.se, plain.fits["negbin"].coefficients.se, 1e-4
    )


def test_a_registered_family_competes(monkeypatch):
    def logpdf(y, s):
        return np.log(y) - 2 * np.log(s) - y**2 / (2 * s**2)

    monkeypatch.setitem(
        FAMILIES, "rayleigh", suite.Family("rayleigh", {"s": "log"}, "positive", logpdf)
    )
    y = np.array(WHOLE) + 0.5
    theirs = stats.rayleigh.logpdf(y, scale=np.sqrt(np.mean(y**2) / 2)).sum()
    assert suite.distributions({"y": y}, "y").table.loglik["rayleigh"] == pytest.approx(theirs)
    assert "rayleigh" not in suite.distributions({"y": y - 4}, "y").fits


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        ([2.5, 2.5, 2.5], {}, "constant"),
        ([1.5, -2, 3], {"families": "gamma"}, "above 0"),
        ([1.5, 2, 3], {"counts": True}, "whole numbers"),
        (WHOLE, {"trials": 5}, "trials"),
        (WHOLE, {"truncate": {"lower": 2}}, "outside"),
        (WHOLE, {"families": ["poisson", "gamma"]}, "rounded"),
        (WHOLE, {"weights": "w"}, "unknown column"),
    ],
)
def test_refusals(values, options, words):
    with pytest.raises(InputError, match=words):
        suite.distributions({"y": values}, "y", **options)


def test_the_command_writes_a_figure(cli, tmp_path):
    data, figure = suite.example("biochemists").table, tmp_path / "articles.png"
    assert cli("distributions", data, "articles", "-o", figure).status == 0
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_the_command_passes_its_options(cli, tmp_path):
    path = tmp_path / "times.csv"
    path.write_text("t;end;n\n2,5;1;2\n4,5;0;1\n3,5;1;1\n7,5;1;3\n")
    options = "--censor-right", "end == 0", "--truncate-lower", 1.5, "--weights", "n"
    found = cli(
        "distributions", path, "t", *options, "--family", "exponential", "--format", "json"
    ).json
    assert found["n"] == 7
    assert found["models"][0]["coefficients"][0]["estimate"] == pytest.approx((2 + 3 + 2 + 18) / 6)
