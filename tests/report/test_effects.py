"""Effect plots, and the section that quotes ratios."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import suite
from suite import InputError, Model
from suite.report.labels import labels_of
from suite.report.sections import document_of
from tests.inference import examples
from tests.inference.examples import fitted


def section(result, title):
    return next(s.blocks for s in document_of(result).sections if s.title == title)


def test_a_curve_for_each_group_over_its_own_data():
    data = examples.data("puromycin")
    ax = fitted("puromycin", "rate ~ state * conc").plot.effect("conc", "state", ax=Figure().gca())
    for (_, rows), curve, points in zip(data.groupby("state"), ax.lines[::2], ax.lines[1::2]):
        x, y = curve.get_xydata().T
        assert_allclose(y, np.polyval(np.polyfit(rows["conc"], rows["rate"], 1), x))
        assert_allclose(points.get_xydata(), rows[["conc", "rate"]])
    assert len(ax.collections) == 2
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["treated", "untreated"]


def test_a_comparison_draws_the_average_of_a_parameter():
    result = suite.compare(suite.example("crossbill"))
    ax = result.plot.effect("date", ax=Figure().gca())
    x, y = ax.lines[0].get_xydata().T
    assert_allclose(y, result.predict({"date": x}, parameter="p")["estimate"])
    assert ax.get_ylabel() == "detection (p)"
    with pytest.raises(InputError, match="'date' is not among the fixed predictors of occupancy"):
        result.plot.effect("date", parameter="psi", ax=ax)


def test_a_factor_shows_observed_shares_beside_the_fitted_ones():
    ax = examples.logistic().plot.effect("spontaneous", ax=Figure().gca())
    shares = examples.data("infertility").groupby("spontaneous")["case"].mean()
    assert_allclose(ax.lines[1].get_ydata(), shares)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1", "2"]


def test_a_report_quotes_ratios_and_pictures_each_covariate():
    fit = examples.logistic()
    table, figure = section(fit, "Effects")
    assert [row[0] for row in table.rows] == [
        "odds ratio for spontaneous (1 vs 0)",
        "odds ratio for spontaneous (2 vs 0)",
        "odds ratio for induced",
        "odds ratio for age",
    ]
    # exp(cbind(coef(f), confint.default(f))); coef(summary(f))
    assert [cell.text for cell in table.rows[2][1:]] == ["1.55", "1.03", "2.33", "0.034"]
    axes = [Figure().gca() for _ in figure.panels]
    for panel, ax in zip(figure.panels, axes):
        panel(ax)
    assert [ax.get_xlabel() for ax in axes] == ["spontaneous", "induced", "age"]
    assert "two-sided Wald tests" in section(fit, "Methods")[0]


def test_labels_say_what_a_ratio_is_of():
    fit = suite.fit(examples.occupancy("~ poly(elevation, 2) + forest"), examples.data("crossbill"))
    labels = [row[0] for row in section(fit, "Effects")[0].rows]
    assert labels == ["odds ratio of occupancy for forest", "odds ratio of detection for date"]
    data = examples.data("recurrence").assign(treated=lambda rows: rows["hormones"] == 1)
    fit = suite.fit(Model("days ~ treated * menopause", family="cox"), data)
    assert section(fit, "Effects")[0].rows[2][0] == (
        "hazard ratio for treated × menopause (before vs after)"
    )


def test_models_share_a_row_where_their_ratios_mean_the_same():
    keys = {"censor": {"right": "died == 0"}}
    models = {x: Model("days ~ karnofsky", family=x, **keys) for x in ("lognormal", "weibull")}
    result = suite.compare(models, examples.data("veterans"))
    rows = {row[0]: row[1:] for row in section(result, "Estimates")[0].rows}
    ratios = np.exp([result.fits[name].estimates[1] for name in models])
    assert_allclose([cell.value for cell in rows["time ratio for karnofsky"]], ratios)
    assert "intercept of log(scale)" in rows
    ax = result.plot.estimates(ax=Figure().gca())
    assert_allclose([line.get_xdata()[0] for line in ax.lines], [*ratios, 1])
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "time ratio, 95% interval")
    ax = result.fits["weibull"].plot.estimates(Figure().gca(), ["scale.karnofsky", "shape"])
    assert ax.get_yticklabels()[0].get_text() == "log time ratio for karnofsky"
    assert ax.lines[0].get_xdata()[0] == pytest.approx(np.log(ratios[1]))


def test_every_estimate_has_a_label_in_words():
    assert list(map(str, labels_of(examples.unbalanced_sleep()).values())) == [
        *("intercept", "coefficient for days", "sigma", "SD of intercept by subject"),
        *("SD of days by subject", "correlation of intercept and days by subject"),
    ]
    data = examples.data("absences").replace({"sex": {"M": "M:1"}})
    fit = suite.fit(Model("age ~ sex * days", family="categorical"), data)
    labels = labels_of(fit)
    assert str(labels["p[F1].Intercept"]) == "intercept of log odds of F1 vs F0"
    assert str(labels["p[F2].sex[M:1]:days"]) == "odds ratio of F2 vs F0 for sex (M:1 vs F) × days"
