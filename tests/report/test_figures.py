import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import suite
from suite import InputError, Model
from suite.report.figures.adequacy import pictures
from suite.report.figures.nesting import shown_models
from suite.report.sections import document_of
from tests.report.cases import CASES, fitted, frame


@pytest.fixture
def ax():
    return Figure().add_subplot()


def drawn(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_xydata().T


@pytest.mark.parametrize("name", CASES)
def test_every_family_and_modifier_has_its_pictures(name):
    fit = fitted(name)
    assert pictures(fit)[0] == CASES[name][1]
    for picture in (*pictures(fit), "residuals"):
        ax = Figure().add_subplot()
        assert getattr(fit.plot, picture)(ax) is ax
        assert ax.get_xlabel() and ax.get_ylabel() and np.isfinite(ax.dataLim.bounds).all()


def test_a_mixture_is_the_sum_of_its_components(ax):
    fit = fitted("mixture")
    fit.plot.density(ax)
    x, total = drawn(ax, "fitted")
    e = fit.coefficients.estimate
    first = e["weight[1]"] * stats.norm.pdf(x, e["mu[1].Intercept"], e["sigma[1]"])
    assert drawn(ax, "component 1")[1] == pytest.approx(first)
    assert first + drawn(ax, "component 2")[1] == pytest.approx(total)


def test_a_rootogram_hangs_the_observed_from_the_expected(ax):
    y = frame().poisson
    suite.fit(Model("poisson ~ 1", family="poisson"), frame()).plot.rootogram(ax)
    x, roots = drawn(ax, "expected")
    assert roots[:-1] ** 2 == pytest.approx(len(y) * stats.poisson.pmf(x[:-1], y.mean()))
    assert [bar.get_height() ** 2 for bar in ax.patches[:3]] == pytest.approx(np.bincount(y)[:3])


def test_survival_is_the_populations_despite_delayed_entry(ax):
    d = frame()
    model = Model("late ~ 1", family="exponential", truncate={"lower": "entry"})
    suite.fit(model, d).plot.survival(ax)
    t, surviving = drawn(ax, "fitted")
    since = (t - d.entry.min()).clip(0)
    assert surviving == pytest.approx(np.exp(-since / (d.late - d.entry).mean()), rel=1e-5)


def test_a_curve_is_the_expression(ax):
    fit = fitted("nonlinear")
    x, y = fit.plot.curve(ax).lines[0].get_xydata().T
    e = fit.coefficients.estimate
    assert y == pytest.approx(e["top"] * x / (e["K"] + x))


def test_the_likelihood_curve_of_the_frogs(ax):
    suite.fit(suite.example("frogs"), name="estimated").plot.likelihood(ax)
    p, relative = ax.lines[0].get_xydata().T
    assert relative == pytest.approx(stats.binom.pmf(6, 10, p) / stats.binom.pmf(6, 10, 0.6))
    assert drawn(ax, "95%: 0.30 to 0.85")[1] == pytest.approx(np.exp(-3.841459 / 2))


def test_a_narrow_contour_is_one_ring_at_the_right_height(ax):
    study = suite.example("beetles")
    fit, d = suite.fit(study, name="logit"), study.data
    fit.plot.contour(ax, "p.Intercept", "p.dose")
    (ring,) = [c for c in ax.collections if not c.filled][1].allsegs[0]
    p = 1 / (1 + np.exp(-ring[:, :1] - ring[:, 1:] * d.dose.to_numpy()))
    loglik = stats.binom.logpmf(d.killed, d.exposed, p).sum(1)
    assert fit.loglik - loglik == pytest.approx(-np.log(0.05), abs=0.05)


def test_a_picture_that_does_not_suit_is_refused(ax):
    with pytest.raises(InputError, match=r"plot\.fitted"):
        fitted("gamma").plot.rootogram(ax)
    with pytest.raises(AttributeError, match="Did you mean 'residuals'"):
        fitted("gamma").plot.residual(ax)


@pytest.mark.parametrize(
    ("column", "keys", "observed"),
    [
        ("gamma", {}, "observed"),
        ("negbin", {}, "observed"),
        ("seen", {"censor": {"right": "ended == 0"}}, "Kaplan-Meier"),
    ],
)
def test_distributions_draws_its_leaders(ax, column, keys, observed):
    result = suite.distributions(frame(), column, **keys)
    labels = {text.get_text() for text in result.plot.fitted(ax).get_legend().get_texts()}
    assert labels == {observed, *result.table.index[:4]}


def test_forty_models_stay_legible():
    columns = ["x", "w", "d0", "d1", "d2", "other"]
    sides = [" + ".join(c for j, c in enumerate(columns) if at >> j & 1) for at in range(1, 41)]
    result = suite.compare([f"real ~ {side}" for side in sides], frame())
    for figure in document_of(result).figures[:2]:
        sheet = Figure((5.0, figure.height), layout="constrained")
        ax = figure.panels[0](sheet.add_subplot())
        sheet.draw_without_rendering()
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert len(boxes) == (40 if figure.name == "ranking" else len(shown_models(result)))
        assert all(above.y0 >= below.y1 for above, below in itertools.pairwise(boxes))
    assert 10 < len(ax.patches) <= 24


def test_a_curve_skips_values_at_which_a_term_is_undefined(ax):
    data = {"x": [-3, -2, -1.5, 1.5, 2, 3, 4], "y": [3.1, 1.6, 1.2, 1.0, 1.9, 2.7, 4.0]}
    x = suite.fit("y ~ sqrt(x^2 - 1)", data).plot.curve(ax).lines[0].get_xdata()
    assert set(x) == set(data["x"])
