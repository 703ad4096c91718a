"""The studies of models/, against their known answers."""

import math

import numpy as np
import pytest
from scipy import stats

import suite

# loglik and k from R 4.5: glm, MASS::glm.nb, pscl::zeroinfl and hurdle, survival::survreg, nls,
# mclust::Mclust, unmarked::occu, lavaan::sem and lme4::lmer.
FROM_R = {
    "beetles": {"logit": (-18.715135, 2), "probit": (-18.158898, 2), "cloglog": (-14.822237, 2)},
    "absences": {
        "poisson": (-1233.094097, 5),
        "constant": (-559.133481, 2),
        "negbin": (-552.856278, 6),
        "by_sex": (-546.830743, 10),
    },
    "biochemists": {
        "poisson": (-1654.296523, 4),
        "negbin": (-1562.664259, 5),
        "zip": (-1607.859248, 6),
        "zinb": (-1554.752519, 7),
        "hurdle": (-1557.545469, 7),
    },
    "veterans": {
        "exponential": (-716.972064, 5),
        "weibull": (-716.514893, 6),
        "lognormal": (-716.162189, 6),
        "loglogistic": (-712.594059, 6),
        "treatment": (-712.548224, 7),
    },
    "recurrence": {  # survival::coxph
        "null": (-1587.560987, 0),
        "tumour": (-1543.152792, 3),
        "receptors": (-1527.451208, 4),
        "therapy": (-1523.019926, 5),
        "size": (-1522.529492, 6),
    },
    "infertility": {  # survival::clogit
        "spontaneous": (-73.898235, 1),
        "both": (-64.202237, 2),
        "interaction": (-64.172664, 3),
    },
    "puromycin": {"common": (-98.840137, 3), "speed": (-85.295637, 4), "both": (-84.300058, 5)},
    "faithful": {
        "one": (-1095.288801, 2),
        "two_equal": (-1034.001760, 4),
        "two": (-1034.001750, 5),
    },
    "crossbill": {
        "constant": (-243.604637, 2),
        "habitat": (-222.348487, 4),
        "optimum": (-211.692206, 5),
        "season": (-209.376083, 6),
    },
    "sleep": {
        "pooled": (-950.146528, 3),
        "intercepts": (-897.039322, 4),
        "slopes": (-876.001628, 5),
        "correlated": (-875.969672, 6),
    },
    "invariance": {
        "pooled": (-3737.744926, 30),
        "strict": (-3715.027513, 39),
        "scalar": (-3706.323256, 48),
        "metric": (-3686.293612, 54),
        "configural": (-3682.197512, 60),
    },
    "abilities": {
        "one": (-3851.224245, 27),
        "three": (-3737.744926, 30),
        "cross_loading": (-3721.283223, 31),
        "unrestricted": (-3695.092165, 54),
    },
}


def compared(name):
    return suite.compare(suite.example(name))


def likelihoods(result):
    return np.exp(result.table.loglik).to_dict()


@pytest.mark.parametrize("name", FROM_R)
def test_logliks_match_r(name):
    found = {model: (fit.loglik, fit.k, fit.status) for model, fit in compared(name).fits.items()}
    expected = {m: (pytest.approx(ll, abs=2e-6), k, "ok") for m, (ll, k) in FROM_R[name].items()}
    assert found == expected


def test_frogs():
    result = compared("frogs")
    assert result.fits["estimated"].coefficients.estimate["p"] == pytest.approx(0.6)
    assert likelihoods(result) == pytest.approx({"estimated": 0.251, "p70": 0.200}, abs=5e-4)


def test_coin():
    result = compared("coin")
    assert result.fits["estimated"].coefficients.estimate["p"] == pytest.approx(0.8)
    expected = {"fair": 0.0009766, "biased": 0.005188, "estimated": 0.8**8 * 0.2**2}
    assert likelihoods(result) == pytest.approx(expected, rel=1e-4)


def test_sweets():
    result = compared("sweets")
    assert result.table.loglik.to_dict() == pytest.approx({"p10": -2.724, "p30": -2.631}, abs=5e-4)
    assert result.ratios.values.tolist() == [
        ["p30", "p10", pytest.approx(0.093, abs=5e-4), pytest.approx(1.1, abs=5e-3)]
    ]
    assert result.tests.empty
    assert compared("sweets-100").ratios.log_ratio[0] == pytest.approx(1.87, abs=5e-3)


def test_one_orange_sweet_rules_a_kind_out():
    result = compared("sweets-colours")
    expected = {"plain": 0.3**2 * 0.2 * 0.1 * 0.1, "peanut": 0.2**3 * 0.1 * 0.3, "peanut_butter": 0}
    assert likelihoods(result) == pytest.approx(expected)
    assert result.table.weight.to_dict() == pytest.approx(
        {"peanut": 4 / 7, "plain": 3 / 7, "peanut_butter": 0}
    )
    assert not result.table.isna().any(axis=None)
    assert "impossible" in result.fits["peanut_butter"].notes[0]
    assert "nan" not in result.render().lower()


def test_iris_gives_the_centroid_and_the_covariance_with_divisor_n():
    data, fit = suite.example("iris").data, compared("iris").fits["unrestricted"]
    covariance = data.cov(ddof=0).to_numpy()
    np.testing.assert_allclose(
        fit.coefficients.estimate, np.r_[data.mean(), covariance[np.triu_indices(4)]]
    )
    np.testing.assert_allclose(
        fit.pointwise, stats.multivariate_normal(data.mean(), covariance).logpdf(data)
    )
    assert fit.coefficients.se.iloc[0] == pytest.approx(math.sqrt(covariance[0, 0] / 50))


def test_the_command_lists_and_copies_without_overwriting(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Bliss's beetles" in cli("example").out
    assert cli("example", "absences").out.split() == ["absences.toml", "absences.csv"]
    assert cli("compare", "absences.toml", "--format", "json").json["models"][0]["name"] == "by_sex"
    (tmp_path / "absences.csv").write_text("mine")
    assert cli("example", "absences").status == 2
    assert (tmp_path / "absences.csv").read_text() == "mine"
    assert "'beetles'" in cli("example", "beatles").err
