import tomllib

import numpy as np
import pytest

import suite
from suite import Model
from suite.design import common_rows
from suite.report.sections import document_of
from suite.report.sections.crosscheck import with_crosscheck
from suite.report.sections.finding import finding
from suite.report.sections.methods import equations_of
from suite.report.sections.provenance import study_text
from suite.spec.examples import titles
from suite.workflows.crosscheck import ModelCheck
from tests.report.cases import awkward, fitted, frame

COUNTS = {"y": [3, 4, 3, 5, 4, 4, 3, 4, None]}


def said(*args, **keys):
    sentences = finding(suite.compare(*args, bootstrap=0, **keys))
    assert 1 <= len(sentences) <= 3
    return " ".join(sentences)


def test_a_close_contest_is_not_called():
    # 2 log(0.3 × 0.7⁴ / (0.1 × 0.9⁴)) = 0.187
    text = said(suite.example("sweets"))
    assert "“p30” leads “p10” by 0.19 units, too little to tell them apart" in text
    assert "“p10” remains plausible" in text


def test_a_clear_lead_is_not_called_certain():
    text = said({"flat": "real ~ 1", "slope": "real ~ x"}, frame())
    assert "over 99%" in text and "No other model" in text and "Take care" not in text


def test_disagreement_of_aic_and_bic_is_named():
    # The gain in loglik, 1.6, is worth a parameter to AIC, and not to BIC with 100 rows.
    models = {
        "fixed": Model(response="y", family="binomial", params={"p": 0.5}),
        "free": Model(response="y", family="binomial"),
    }
    assert "AIC prefers “free” and BIC “fixed”" in said(
        suite.Study(models, {"y": [1] * 59 + [0] * 41})
    )


def test_no_claim_is_made_from_a_bic_without_a_penalty():
    assert "BIC" not in said(suite.example("frogs"))


def test_what_undermines_the_finding_is_named():
    models = {
        "edge": Model("y ~ 1", family="negbin"),
        "plain": Model("y ~ 1", family="poisson"),
        "again": Model(response="y", family="poisson"),
        "loose": Model(response="y", family="poisson", params={"mu": "a * b"}),
    }
    text = said(models, COUNTS)
    for words in ("“loose” failed", "“edge” ended on a boundary", "1 of 9 rows", "tie", "twice"):
        assert words in text


def test_a_leader_that_does_not_fit_is_named():
    models = [Model(f"inflated ~ {side}", family="poisson") for side in "1x"]
    assert "even the leader" in said(models, frame())


def test_nothing_ranked_still_makes_a_report(tmp_path):
    result = suite.compare({"loose": Model(response="y", params={"mu": "a * b"})}, COUNTS)
    assert (
        "No model could be ranked" in result.report(tmp_path / "a.md", crosscheck=False).read_text()
    )


def test_sections_come_in_reading_order_and_a_disagreement_reaches_the_finding(monkeypatch):
    result = with_crosscheck(suite.compare(suite.example("frogs")))
    assert [section.title for section in document_of(result).sections] == [
        *("Finding", "Ranking", "Likelihood ratios", "Estimates", "Goodness of fit"),
        *("The likelihood", "Cross-check", "Models", "Methods", "Reproducing this"),
    ]
    assert result.is_sound
    monkeypatch.setattr(ModelCheck, "agree", property(lambda check: check.name != "estimated"))
    assert "backends disagree on “estimated”" in finding(result)[-1] and not result.is_sound


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("poisson", ["poissonᵢ ∼ Poisson(μᵢ)", "log(μᵢ) = β₀ + β₁ xᵢ"]),
        ("nonlinear", ["μᵢ = top · doseᵢ / (K + doseᵢ)"]),
        ("ordinal", ["logit P(Y ≤ j) = thresholdⱼ − μᵢ", "μᵢ = β₁ xᵢ"]),
        ("right", ["Lᵢ = P(Y > seenᵢ) where endedᵢ = 0"]),
        ("inflated", ["inflatedᵢ = 0 with probability zi", "otherwise ∼ Poisson(μᵢ)"]),
        ("regressions", ["μᵢₘ = β₀ₘ + β₁ₘ xᵢ"]),
        ("occupancy", ["zᵢ ∼ Bernoulli(ψᵢ)", "logit(pᵢⱼ) = γ₀ + γ₁ dᵢⱼ"]),
    ],
)
def test_equations(name, lines):
    assert set(lines) <= written(fitted(name))


def written(fit):
    return {" ".join(part.text for part in line) for line in equations_of(fit).lines}


def test_an_expression_keeps_its_brackets():
    model = Model(response="real", params={"mu": "a - (x - w) / (2 * dose) + (-x)^2 - -(x + w)"})
    assert "μᵢ = a − (xᵢ − wᵢ) / (2 · doseᵢ) + (−xᵢ)² − (−(xᵢ + wᵢ))" in written(
        suite.fit(model, frame())
    )


def test_a_family_with_only_a_density_is_reported(tmp_path):
    family = suite.Family(
        "cauchy",
        {"mu": "identity", "b": "log"},
        "real",
        lambda y, mu, b: -np.log(np.pi * b) - np.log1p(((y - mu) / b) ** 2),
    )
    fit = suite.fit(Model("real ~ x + w", family=family), frame())
    text = fit.report(tmp_path / "a.md").read_text()
    assert "realᵢ ∼ cauchy(μᵢ, b)" in text and "density.svg" in text


@pytest.mark.parametrize("name", [*titles(), "awkward"])
def test_the_study_in_a_report_declares_the_same_models(name):
    study = awkward().study if name == "awkward" else suite.example(name)
    keys = tomllib.loads(study_text(study, common_rows(study)))
    assert {name: Model(**own) for name, own in keys["models"].items()} == study.models


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda m, d: suite.subsets(m, d), "importance.svg"),
        (lambda m, d: suite.subsets(m, d, stepwise=True), "path.svg"),
        (lambda m, d: suite.terms(m, d), "The full model"),
        (lambda m, d: suite.fit(m, d).derive("x / w"), "functions of the coefficients"),
        (lambda m, d: suite.fit(m, d).profile("x"), "likelihood.svg"),
    ],
)
def test_other_results_have_reports(tmp_path, make, words):
    assert words in make(Model("real ~ x + w"), frame()).report(tmp_path / "a.md").read_text()
