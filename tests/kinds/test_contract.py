"""Every public feature on every kind of model: the right answer, or a refusal that names the cause.

A new kind adds its case to `cases.py`, and its line to `REFUSED`.
"""

import dataclasses
import inspect
from unittest import mock

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, stats

import suite
from suite import InputError, Model
from suite.kinds.pymc.draws import DrawnLikelihood
from suite.likelihood import registry
from suite.likelihood.event import Restriction
from tests.kinds import adequacy
from tests.kinds.cases import DrawnSeries, Series, cases
from tests.kinds.partial import cases as partial
from tests.kinds.pymc import cases as written

KINDS = [Series, *(k for k in registry.KINDS if k is not DrawnLikelihood)]  # which has no fit
with mock.patch.object(registry, "KINDS", KINDS):
    CASES = cases() | partial.cases() | written.cases()

# What a kind cannot do, with the words that its refusal must have.
_NO_TERMS = {
    "subsets": "a search of subsets needs formulas",
    "terms": "a test of terms needs formulas",
    "averaged_coefficients": "an average of coefficients needs formulas",
}
_CONTINUOUS = {"qaic": "QAIC is for overdispersed counts"}
_NO_RATIOS = {"ratios": "no coefficient is the logarithm of a ratio"}
REFUSED = {
    **partial.REFUSED,
    **written.REFUSED,
    "a model of independent rows": {"closed_form": "no exact estimator"},
    "a covariance structure": _NO_TERMS
    | _CONTINUOUS
    | _NO_RATIOS
    | {"marginal_means": "unknown predictor 'x'", "average_effects": "no predictor has"}
    | {"outcome_table": "a table of outcomes needs"},
    "a model with random effects": _CONTINUOUS
    | _NO_RATIOS
    | {"closed_form": "no exact estimator", "outcome_table": "a table of outcomes needs"},
    "a model with correlated errors": _CONTINUOUS
    | _NO_RATIOS
    | {"closed_form": "no exact estimator", "outcome_table": "a table of outcomes needs"},
    "a model of capture histories": {
        "closed_form": "no exact estimator",
        "outcome_table": "a table of outcomes needs",
    },
    "a Python function": _NO_TERMS
    | {
        "closed_form": "no exact estimator",
        "bootstrap_test": "a bootstrap needs a way to draw new data, which a Python function",
        "to_pymc": "to_pymc needs a way to draw new data, which a Python function",
        "ratios": "no coefficient is the logarithm of a ratio",
        "marginal_means": "a marginal mean needs a distribution for each row",
        "average_effects": "an average effect needs a distribution for each row",
    }
    | dict.fromkeys(
        ("predict", "averaged_prediction", "draws", "outcome_table", "simulate", "residual_plot"),
        "needs a distribution for each row, which a Python function",
    ),
    "a series": _NO_TERMS
    | _CONTINUOUS
    | {
        "closed_form": "no exact estimator",
        "pymc": "pymc cannot fit it: it needs a PyMC model, which a series",
        "priors": "only pymc honours priors, and it needs a PyMC model, which a series",
        "to_pymc": "to_pymc needs a PyMC model, which a series",
        "to_arviz": "to_arviz needs independent units, which a series",
        "credible_interval": "a posterior needs a PyMC model, which a series",
        "loo": "loo needs independent units, which a series",
        "cv": "cross-validation needs independent units, which a series",
        "sandwich": "a sandwich error needs independent units, which a series",
        "cluster_bootstrap": "a sandwich error needs independent units, which a series",
        "pointwise": "a pointwise log-likelihood needs independent units, which a series",
        "bootstrap": "a bootstrap needs a way to draw new data, which a series",
        "bootstrap_test": "a bootstrap needs a way to draw new data, which a series",
        "predict": "a prediction needs a distribution for each row, which a series",
        "averaged_prediction": "prediction needs a distribution for each row, which a series",
        "draws": "a draw for each row needs independent rows or groups, which a series",
        "marginal_means": "mean needs a distribution for each row, which a series",
        "average_effects": "effect needs a distribution for each row, which a series",
        "ratios": "no coefficient is the logarithm of a ratio",
        "outcome_table": "a table of outcomes needs independent rows, which a series",
        "simulate": "a simulation needs independent rows or groups, which a series",
        "residual_plot": "a check of fit needs independent rows, which a series",
        "lrtest": "lrtest needs rules for which models are nested, which a series",
        "vuong": "Vuong's test.* needs rules for which models are nested, which a series",
    },
}
REFUSED = {title: words | adequacy.REFUSED.get(title, {}) for title, words in REFUSED.items()}
FEATURES, COVERED = {}, set()


def feature(*public_names):
    def register(check):
        FEATURES[check.__name__] = check
        COVERED.update(public_names)
        return check

    return register


@pytest.fixture(autouse=True)
def with_the_minimal_kind(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "KINDS", KINDS)
    monkeypatch.chdir(tmp_path)


def fitted(case, which="large", **options):
    return suite.fit(getattr(case, which), case.data, name=which, jobs=1, **options)


def compared(case, **options):
    return suite.compare({"small": case.small, "large": case.large}, case.data, jobs=1, **options)


def assert_is_the_maximum(fit, case):
    assert fit.loglik == pytest.approx(case.loglik(case.estimates), abs=1e-6)
    assert_allclose(fit.estimates, case.estimates, atol=1e-4)
    assert_allclose(fit.covariance, case.covariance, atol=1e-5)


def assert_is_near_wald(ends, case):
    """Within Monte Carlo error, and the skewness of 60 rows."""
    assert_allclose((ends - case.estimates[case.tested]) / case.se, [-1.96, 1.96], atol=0.8)


def interval(fit, case):
    return fit.coefficients.loc[case.name, ["lower", "upper"]].to_numpy(float)


@feature("fit")
def newton(case):
    assert_is_the_maximum(fitted(case, backend="newton"), case)


@feature()
def closed_form(case):
    assert_is_the_maximum(fitted(case, backend="closed-form"), case)


@feature()
def statsmodels(case):
    assert_is_the_maximum(fitted(case, backend="statsmodels"), case)


@feature()
def pymc(case):
    assert_is_the_maximum(fitted(case, backend="pymc"), case)


@feature()
def priors(case):
    fit = suite.fit(case.large.replace(priors={case.name: "Normal(0, 0.1)"}), case.data)
    mode = case.maximum(prior=lambda values: stats.norm(0, 0.1).logpdf(values[case.tested]))
    assert_allclose(fit.estimates, mode, atol=1e-4)


@feature("with_intervals")
def profile_interval(case):
    lost = [
        case.loglik(case.estimates) - case.loglik(case.maximum(held=end))
        for end in interval(fitted(case, intervals="profile"), case)
    ]
    assert_allclose(lost, stats.chi2.ppf(0.95, 1) / 2, atol=1e-4)


@feature("profile", "contour")
def likelihood_curve(case):
    fit = fitted(case)
    assert fit.profile(case.name, [0.0]).table["loglik"][0] == pytest.approx(fit.loglik - case.gain)
    grid = fit.contour(fit.coefficients.index[0], case.name, points=15).table
    along = fit.profile(case.name, grid.columns).table["loglik"].to_numpy()
    assert_allclose(grid.to_numpy().max(0)[5:10], along[5:10], atol=0.05)


@feature("derive")
def derive(case):
    found = fitted(case).derive(f"2 * `{case.name}`").table.iloc[0]
    assert_allclose(
        found[["estimate", "se"]], [2 * case.estimates[case.tested], 2 * case.se], rtol=1e-3
    )


@feature()
def sandwich(case):
    found = fitted(case, errors="sandwich").covariance
    assert_allclose(
        found, case.covariance @ case.scores.T @ case.scores @ case.covariance, atol=1e-5
    )


@feature()
def bootstrap(case):
    assert_is_near_wald(interval(fitted(case, bootstrap=999), case), case)


@feature()
def cluster_bootstrap(case):
    """Three copies of each unit, clustered together, say no more than one."""
    thrice, units = case.thrice()
    fit = suite.fit(case.large, thrice, bootstrap=999, cluster=units, jobs=1)
    robust = case.covariance @ case.scores.T @ case.scores @ case.covariance * 60 / 59
    assert_allclose(fit.covariance, robust, atol=1e-5)
    assert np.ptp(interval(fit, case)) == pytest.approx(
        3.92 * robust[case.tested, case.tested] ** 0.5, rel=0.2
    )


@feature("pointwise")
def pointwise(case):
    assert_allclose(fitted(case).pointwise, case.terms(case.estimates, case.data), atol=1e-4)


@feature("predict")
def predict(case):
    fit = fitted(case)
    assert_allclose(
        fit.predict().iloc[:, case.column], case.mean(case.estimates, case.data), atol=1e-4
    )
    # Given correlated errors, a row at a fitted time is the one that was seen.
    again = case.data["y"] if case.large.correlation else fit.predict().iloc[:, case.column]
    assert_allclose(fit.predict(case.data).iloc[:, case.column], again, atol=1e-9)


@feature()
def averaged_prediction(case):
    weight = 1 / (1 + np.exp(1 - case.gain))
    large, small = (case.mean(at, case.data) for at in (case.estimates, case.maximum(held=0.0)))
    assert_allclose(
        compared(case).predict().iloc[:, case.column],
        weight * large + (1 - weight) * small,
        atol=1e-4,
    )


def first_parameter(case, values, rows):
    """Without any random effects; for capture histories, phi."""
    return (case.drawn_mean or case.mean)(values, rows) / (values[2] if case.column else 1)


@feature()
def marginal_means(case):
    found = fitted(case).means("x", True, at={"x": [0, 1]}).pairs.iloc[0]
    assert found["statistic"] == pytest.approx(-case.estimates[case.tested] / case.se, rel=1e-3)


@feature()
def average_effects(case):
    def effect(values):
        up, down = (case.data.assign(x=case.data["x"] + step) for step in (1e-3, -1e-3))
        return (
            np.mean(first_parameter(case, values, up) - first_parameter(case, values, down)) / 2e-3
        )

    found = fitted(case).effects().table.loc["x"]
    slopes = optimize.approx_fprime(case.estimates, effect, 1e-6)
    expected = effect(case.estimates), np.sqrt(slopes @ case.covariance @ slopes)
    assert_allclose([found["estimate"], found["se"]], expected, rtol=1e-3)


@feature()
def ratios(case):
    found, estimate = fitted(case).exponentiated.loc[case.name], case.estimates[case.tested]
    expected = np.exp(estimate), 2 * stats.norm.sf(abs(estimate) / case.se)
    assert_allclose([found["estimate"], found["p"]], expected, rtol=2e-3)


@feature("simulate")
def draws(case):
    fit = fitted(case)
    mean = (case.drawn_mean or case.mean)(case.estimates, case.data)
    gaps = np.array([fit.simulate(seed=seed).iloc[:, case.column] - mean for seed in range(20)])
    assert stats.ttest_1samp(gaps.reshape(20 * 60, -1).mean(1), 0).pvalue > 0.01
    assert np.var(gaps) == pytest.approx(case.data[fit.model.responses[case.column]].var(), rel=0.3)


@feature("outcome_table")
def outcome_table(case):
    table = fitted(case, "small").outcome_table([1.0]).table
    assert_allclose(table.iloc[0, :190], stats.poisson(60 * np.e).pmf(range(190)), atol=1e-10)


@feature("to_pymc")
def to_pymc(case):
    model = fitted(case).to_pymc(default_priors=False)
    logp = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    found = logp(point := model.initial_point())
    if latent := [name for name in point if name.endswith("_standard")]:
        # The joint density is normal in each group's effect, so three values give its integral.
        up, down = (logp(point | {latent[0]: np.eye(60)[0] * x}) - found for x in (1, -1))
        slopes = model.compile_dlogp([model[latent[0]]], mode="FAST_COMPILE")(point)
        found += np.sum(np.log(2 * np.pi / -(up + down)) - slopes**2 / (up + down)) / 2
    assert found == pytest.approx(case.loglik(case.estimates))


@feature("to_arviz")
def to_arviz(case):
    tree = fitted(case).to_arviz(draws=500, chains=2, jobs=1)
    values = tree["posterior"].to_dataset().to_dataarray().values[:, 0].T
    (logliks,) = tree["log_likelihood"].values()
    assert_allclose(logliks[0, 0], case.terms(values[0], case.data))
    # The deviance of a draw is about chi-square on the number of parameters.
    losses = [case.loglik(case.estimates) - case.loglik(draw) for draw in values]
    assert 2 * np.mean(losses) == pytest.approx(len(case.start), rel=0.3)


@feature("sample")
def credible_interval(case):
    """With 60 units and weak priors, the posterior is near the estimate's normal distribution."""
    row = fitted(case).sample(draws=500, chains=2, jobs=1).table.loc[case.name]
    assert row["mean"] == pytest.approx(case.estimates[case.tested], abs=case.se / 2)
    assert row["upper"] - row["lower"] == pytest.approx(3.92 * case.se, rel=0.3)


@feature("to_statsmodels")
def to_statsmodels(case):
    result = fitted(case).to_statsmodels()
    assert result.llf == pytest.approx(case.loglik(case.estimates))
    assert result.bse.iloc[case.tested] == pytest.approx(case.se, rel=1e-3)


@feature("compare")
def aic_and_bic(case):
    table, k = compared(case).table, len(case.start)
    loglik = case.loglik(case.estimates)
    assert_allclose(
        table.loc["large", ["aic", "bic"]].astype(float),
        -2 * loglik + k * np.array([2, np.log(60 if case.counts_groups else len(case.data))]),
    )
    assert table["aic"]["small"] - table["aic"]["large"] == pytest.approx(2 * case.gain - 2)


@feature()
def by_group(case):
    data = pd.concat([case.data[:45].assign(own="part"), case.data.assign(own="whole")])
    result = suite.compare({"small": case.small, "large": case.large}, data, by="own", jobs=1)
    assert np.ptp(result.table.loc["whole", "loglik"]) == pytest.approx(case.gain)
    found = result.coefficients.xs(("whole", "large"), level=("group", "model"))
    assert_allclose(found["estimate"], case.estimates, atol=1e-4)
    assert "separately to each of 2 groups" in result.report("report.md").read_text("utf-8")


@feature()
def averaged_coefficients(case):
    weight, estimate = 1 / (1 + np.exp(1 - case.gain)), case.estimates[case.tested]
    variance = weight * case.se**2 + weight * (1 - weight) * estimate**2
    found = compared(case).coefficients.loc[case.name, ["estimate", "se"]].astype(float)
    assert_allclose(found, [weight * estimate, variance**0.5], rtol=1e-3)


@feature()
def qaic(case):
    found = compared(case, criterion="qaic", c_hat=2).table["qaic"]["large"]
    assert found == pytest.approx(-case.loglik(case.estimates) + 2 * (len(case.start) + 1))


@feature()
def cv(case):
    found = compared(case, criterion="cv", group="block").table["cv_loglik"]["large"]
    held_out = [
        case.terms(case.maximum(data=case.data.drop(rows.index)), rows).sum()
        for _, rows in case.data.groupby("block")
    ]
    assert found == pytest.approx(sum(held_out), abs=1e-4)


@feature()
def loo(case):
    """It tends to Takeuchi's criterion (Stone, 1977)."""
    result = suite.compare(
        {"large": case.large}, case.data, criterion="loo", draws=1500, chains=2, jobs=1
    )
    penalty = np.trace(case.covariance @ case.scores.T @ case.scores)
    elpd = result.details["loo"].table["elpd"]["large"]
    assert elpd == pytest.approx(case.loglik(case.estimates) - penalty, abs=0.7)


@feature()
def evidence(case):
    """Default priors never enter it. tests/priors has each kind's constants."""
    with pytest.raises(InputError, match=r"a Bayes factor needs a \w+ prior on every"):
        compared(case, criterion="evidence")


@feature("lrtest")
def lrtest(case):
    test = suite.lrtest(fitted(case, "small"), fitted(case))
    assert test.p == pytest.approx(stats.chi2.sf(2 * case.gain, 1), rel=1e-4)


@feature()
def asserted_test(case):
    (test,) = compared(case, nested=[("small", "large")]).lrtests
    assert test.p == pytest.approx(stats.chi2.sf(2 * case.gain, 1), rel=1e-4)


@feature()
def table_of_tests(case):
    """A nested pair is tested, or a note says why not."""
    result = compared(case)
    assert len(result.lrtests) == 1 or "needs rules for which models are nested" in result.notes[0]


@feature()
def bootstrap_test(case):
    test = suite.lrtest(
        fitted(case, "small"), fitted(case), assume_nested=True, bootstrap=1999, jobs=1
    )
    assert test.p == pytest.approx(stats.chi2.sf(2 * case.gain, 1), abs=4 * test.p_se)


@feature("vuong")
def vuong(case):
    rival = fitted(case, "rival")
    test = suite.vuong(fitted(case), rival)
    ratios = case.terms(case.estimates, case.data) - rival.pointwise.to_numpy()
    assert test.statistic == pytest.approx(np.sqrt(60) * ratios.mean() / ratios.std(), rel=1e-4)


@feature("crosscheck")
def crosscheck(case):
    check = suite.crosscheck(case.large, case.data)
    assert check.agree and len(check.table) >= 2
    assert_allclose(check.table["loglik"], case.loglik(case.estimates))


@feature("subsets")
def subsets(case):
    result = suite.subsets(case.large, case.data, keep=case.kept, jobs=1)
    assert np.ptp(result.table["loglik"]) == pytest.approx(case.gain)
    assert "We fitted 2 sub-models" in result.report("report.md").read_text("utf-8")


@feature("terms")
def terms(case):
    assert suite.terms(case.large, case.data).table["statistic"][case.name] == pytest.approx(
        2 * case.gain
    )


@feature("estimators")
def estimators(case):
    found = suite.estimators(case.large, case.data)
    assert_allclose(
        found.table.loc[(case.name, "ml"), ["estimate", "se"]],
        [case.estimates[case.tested], case.se],
        rtol=1e-3,
    )
    assert len(found.found) + len(found.refused) == 5


@feature("simulate")
def simulate(case):
    table = suite.simulate(fitted(case), sizes=60, replicates=400, jobs=1).table
    row = table.loc[(case.name, "ml", 60)]
    assert row["bound"] == pytest.approx(case.bound, rel=0.05)
    assert row["variance"] == pytest.approx(case.bound, rel=0.25)


@feature()
def fits_as_entries(case):
    result = suite.compare([fitted(case, "small"), fitted(case)], jobs=1)
    assert_is_the_maximum(result.fits["large"], case)


@feature()
def own_estimator(case):
    own = {"rows": lambda data: {case.name: len(data)}}
    found = suite.estimators(case.large, case.data, estimators=own)
    assert found.table.loc[(case.name, "rows"), "estimate"] == len(case.data)


@feature("load")
def save_and_load(case):
    compared(case).save("result.json")
    assert_is_the_maximum(suite.load("result.json").fits["large"], case)


@feature("report", "render", "summary", "to_dict")
def report(case):
    result = compared(case)
    assert result.fits["large"].to_dict()["models"][0]["loglik"] == pytest.approx(
        case.loglik(case.estimates)
    )
    for whole in (result, result.fits["large"]):
        text = whole.report("report.md").read_text("utf-8")
        assert f"{abs(case.loglik(case.estimates)):.3f}" in text
        assert f"{abs(case.loglik(case.estimates)):.3f}" in whole.render()


@feature("residuals")
def residuals(case):
    adequacy.check_residuals(fitted(case), case)


@feature("goodness")
def goodness(case):
    adequacy.check_goodness(fitted(case), case)


@feature()
def word_report(case):
    file = docx.Document(fitted(case).report("report.docx", crosscheck=False))
    assert f"{abs(case.loglik(case.estimates)):.3f}" in "".join(file.element.xpath("//w:t/text()"))


@feature("plot")
def residual_plot(case):
    ax = fitted(case).plot.residuals(Figure().subplots())
    shown = ax.lines[-1].get_xydata()
    assert (
        stats.linregress(*shown.T).rvalue > 0.97
        if case.groups
        else stats.kstest(shown[:, 1], "norm").pvalue > 0.05
    )


@pytest.mark.filterwarnings("ignore:do not trust these draws")
@pytest.mark.parametrize("name", FEATURES)
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_a_feature_is_right_or_refused(kind, name):
    case = CASES[kind.title]
    assert case.large.kind is kind
    if words := REFUSED[kind.title].get(name):
        with pytest.raises(InputError, match=words):
            FEATURES[name](case)
    else:
        FEATURES[name](case)


def test_every_public_function_is_among_the_features():
    take_no_model = {
        "distributions",
        "example",
        "from_statsmodels",
        "register_backend",
        "register_family",
    }
    of_cox_alone = {"baseline", "proportional_hazards"}
    functions = {name for name in suite.__all__ if inspect.isfunction(getattr(suite, name))}
    methods = {
        name for name, x in vars(suite.Fit).items() if inspect.isfunction(x) and name[0] != "_"
    }
    assert (functions | methods) - COVERED == take_no_model | {"portable"} | of_cox_alone


@pytest.mark.parametrize("title", CASES)
def test_bounds_are_honoured_or_refused(title):
    case = CASES[title]
    end = float(case.estimates[case.tested] + case.se)
    start = {**case.large.start, case.name: end + 0.1} if case.large.start else None
    try:
        fit = suite.fit(case.large.replace(bounds={case.name: (end, None)}, start=start), case.data)
    except InputError as error:
        assert title != "a model of independent rows" and "bounds does not apply" in str(error)
    else:
        assert fit.status == "boundary"
        assert fit.loglik == pytest.approx(case.loglik(case.maximum(held=end)), abs=1e-6)


def test_a_key_that_the_kind_would_not_read_is_refused():
    with pytest.raises(InputError, match="weights does not apply to a series"):
        Model(response="s", lags=1, weights="c")
    with pytest.raises(InputError, match="a series cannot be of the family poisson"):
        Model(response="c", lags=1, family="poisson")
    assert Model(response="s", lags="1").lags == 1
    assert (
        Model(response="s", lags=None) == Model(response="s") and Model("y ~ x").structure is None
    )


def test_a_bootstrap_keeps_the_dependence_of_a_kind_that_can_simulate(monkeypatch):
    monkeypatch.setattr(registry, "KINDS", [DrawnSeries, *KINDS])
    case = dataclasses.replace(
        CASES[Series.title], small=Model(response="s", lags=0), large=Model(response="s", lags=1)
    )
    lower, upper = interval(fitted(case, bootstrap=399), case)
    # Resampling as if the rows were independent would centre it on 0.
    assert 0.1 < lower < case.estimates[2] < upper
    assert upper - lower == pytest.approx(3.92 * case.se, rel=0.2)
    test = suite.lrtest(
        fitted(case, "small"), fitted(case), assume_nested=True, bootstrap=99, jobs=1
    )
    assert test.p == pytest.approx(stats.chi2.sf(2 * case.gain, 1), abs=0.02)


def test_units_are_never_cut_or_mismatched():
    case = CASES["a model with random effects"]
    data = case.data.assign(across=np.arange(180) % 7)
    with pytest.raises(InputError, match="'across' varies within a group"):
        suite.fit(case.large, data, cluster="across")
    with pytest.raises(InputError, match="needs the same independent units"):
        suite.vuong(fitted(case), suite.fit("y ~ z + (1 | across)", data))


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        ({"basis": "partial"}, {}, "one has a partial likelihood, and the other a full one"),
        (
            {"basis": "restricted", "given": "x", "restriction": Restriction("", np.ones(1), 0)},
            {"basis": "restricted", "given": "z", "restriction": Restriction("", np.zeros(1), 0)},
            "restricted on x, and the other on z",
        ),
    ],
)
def test_events_differ_by_what_they_take_as_given(ours, theirs, words):
    event = fitted(CASES[Series.title]).likelihood.event
    a, b = (dataclasses.replace(event, **changes) for changes in (ours, theirs))
    assert a == dataclasses.replace(a) and a != b
    assert words in a.difference(b)


def test_kinds_share_a_table_where_their_events_are_equal():
    data = CASES[Series.title].data
    models = {"series": Model(response="s", lags=0), "rows": Model(response="s")}
    expected = stats.norm(*stats.norm.fit(data["s"])).logpdf(data["s"]).sum()
    assert_allclose(suite.compare(models, data).table["loglik"], expected)
    with pytest.raises(InputError, match="a probability where 'series' gives a density"):
        suite.compare(models | {"rounded": Model(response="s", rounded=1e-12)}, data.round(12))


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (lambda case: suite.terms(case.large, case.data, c_hat=4), "c_hat"),
        (lambda case: suite.lrtest(fitted(case, "small"), fitted(case), backend="x"), "backend"),
        (lambda case: suite.crosscheck(case.large, case.data, folds=3), "folds"),
        (lambda case: fitted(case).with_intervals(draws=500), "draws"),
    ],
)
def test_an_option_that_a_function_does_not_use_is_refused(call, option):
    with pytest.raises(InputError, match=f"unknown option '{option}'"):
        call(CASES["a model of independent rows"])
