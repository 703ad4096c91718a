"""In the calls to R's survival, v is models/veterans.csv with the columns of `veterans` below."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import suite
from suite import InputError, Model
from suite.report.checks.followup import FollowUp
from suite.report.sections import document_of
from tests.report.cases import fitted

FAMILIES = ["weibull", "cox"]


def veterans():
    data = pd.read_csv(suite.example("veterans").path.with_suffix(".csv"))
    return data.assign(entry=data.index % 4 * (data.days // 5), w=1 + data.index % 3)


def fit_of(family, formula="days ~ treatment + karnofsky", data=None, **keys):
    model = Model(formula, family=family, censor={"right": "died == 0"}, **keys)
    return suite.fit(model, veterans() if data is None else data)


def drawn(plot, **keys):
    return plot(Figure(layout="constrained").add_subplot(), **keys)


def heights(line, times):
    x, y = line.get_xydata().T
    return list(y[x.searchsorted(times, "right") - 1])


def observed(ax):
    return [line for line in ax.lines if line.get_linestyle() == "-"]


def marks(ax):
    return [line for line in ax.lines if line.get_marker() == "|"]


def numbers_at_risk(ax):
    """By each row's name, read from the figure; every number must stand under its tick."""
    title, *cells = ax.texts
    assert title.get_text() == "Number at risk"
    ticks, table = list(ax.get_xticks()), {}
    for at in range(0, len(cells), len(ticks) + 1):
        name, *row = cells[at : at + len(ticks) + 1]
        assert [cell.xy[0] for cell in row] == ticks
        table[name.get_text()] = [float(cell.get_text()) for cell in row]
    return table


@pytest.mark.parametrize("family", FAMILIES)
def test_kaplan_meier_and_the_numbers_at_risk_are_survfits(family):
    # summary(survfit(Surv(days, died) ~ treatment, v), times = 200 * 0:4, extend = TRUE)
    ax = drawn(fit_of(family).plot.survival)
    assert list(ax.get_xticks()) == [0, 200, 400, 600, 800]
    assert numbers_at_risk(ax) == {"standard": [69, 12, 2, 0, 0], "test": [68, 13, 4, 2, 2]}
    standard, test = (heights(line, [0, 200, 400, 600]) for line in observed(ax))
    assert standard == pytest.approx([1, 0.1947245568, 0.03540446487, 0])
    assert test == pytest.approx([1, 0.2162205882, 0.07318235294, 0.03659117647])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("days", "survival probability")
    assert ax.get_xlim()[0] == 0 and ax.get_ylim() == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize("family", FAMILIES)
def test_delayed_entry_and_weights_are_survfits(family):
    # f <- survfit(Surv(entry, days, died) ~ treatment, v, weights = w, id = 1:137, entry = TRUE)
    # summary(f, times = 200 * 1:4, extend = TRUE)$n.risk; summary(f, times = c(30, 100, 200))$surv
    ax = drawn(fit_of(family, weights="w", truncate={"lower": "entry"}).plot.survival)
    first = veterans().query("entry == 0").groupby("treatment").w.sum()
    assert numbers_at_risk(ax) == {
        "standard": [first["standard"], 24, 3, 0, 0],
        "test": [first["test"], 18, 9, 4, 4],
    }
    standard, test = (heights(line, [30, 100, 200]) for line in observed(ax))
    assert standard == pytest.approx([0.427587107705, 0.243089281072, 0.088291915279])
    assert test == pytest.approx([0.433419953148, 0.103168383654, 0.051700850156])
    # f$time[f$n.censor > 0]
    times = [list(line.get_xdata()) for line in marks(ax)]
    assert times == [[25, 97, 100, 123, 182], [83, 87, 103, 231]]
    for curve, ticks in zip(observed(ax), marks(ax)):
        assert list(ticks.get_ydata()) == heights(curve, ticks.get_xdata())


def test_a_cox_models_fitted_curves_are_survexps():
    # survexp(days ~ treatment, data = v, method = "conditional",
    #         ratetable = coxph(Surv(days, died) ~ treatment + karnofsky, v))
    lines = {line.get_label(): line for line in drawn(fit_of("cox").plot.survival).lines}
    standard, test = (heights(lines[name], [30, 100, 200]) for name in ("standard", "test"))
    assert standard == pytest.approx([0.73992191438, 0.44452857160, 0.20862598613])
    assert test == pytest.approx([0.66241383138, 0.39615017012, 0.21082696348])


def test_strata_have_their_own_numbers_and_marks():
    fit = fit_of("cox", "days ~ karnofsky + strata(treatment)")
    ax = drawn(fit.plot.baseline)
    assert list(numbers_at_risk(ax).values()) == [[69, 12, 2, 0, 0], [68, 13, 4, 2, 2]]
    assert list(marks(ax)[1].get_xdata()) == [83, 87, 103, 231]
    assert list(numbers_at_risk(drawn(fit.plot.survival))) == ["standard", "test"]


def test_fractional_weights_keep_their_proportions():
    data = veterans().assign(w=lambda v: v.w / 100)
    fit = fit_of("exponential", "days ~ karnofsky", data, weights="w")
    ax = drawn(fit.plot.survival)
    assert numbers_at_risk(ax)[""][:2] == pytest.approx([2.73, data.w[data.days >= 200].sum()])
    times, curve = ax.lines[-1].get_xydata().T
    intercept, slope = fit.coefficients.estimate
    each = np.exp(-times[:, None] / np.exp(intercept + slope * data.karnofsky.to_numpy()))
    assert curve == pytest.approx(np.average(each, axis=1, weights=data.w), abs=1e-3)


def test_many_rows_are_all_counted_and_a_rare_group_is_drawn():
    days = np.random.default_rng(0).exponential(size=40_000)
    arm = np.where(np.arange(len(days)) < 3, "rare", "common")
    data = {"days": days, "arm": arm, "died": days < 9}
    ax = drawn(fit_of("exponential", "days ~ arm", data).plot.survival)
    table = numbers_at_risk(ax)
    assert table["common"] == [(days[3:] >= tick).sum() for tick in ax.get_xticks()]
    assert table["rare"][0] == 3 and len(observed(ax)[0].get_xdata()) < 400
    times = np.linspace(0, 8, 200)
    exact = (days[3:] > times[:, None]).mean(1)
    assert heights(observed(ax)[0], times) == pytest.approx(exact, abs=1 / 300)


def test_by_chooses_the_groups():
    plot = fit_of("weibull", "days ~ treatment + cell + karnofsky").plot.survival
    assert numbers_at_risk(drawn(plot, by="")) == {"": [137, 25, 6, 2, 2]}
    assert [row[0] for row in numbers_at_risk(drawn(plot, by="cell")).values()] == [27, 27, 48, 35]
    with pytest.raises(InputError, match="Did you mean 'cell'"):
        drawn(plot, by="cel")
    with pytest.raises(InputError, match="12 values"):
        drawn(plot, by="karnofsky")


def test_the_axis_starts_late_only_where_everyone_enters_late():
    data = veterans().assign(entry=lambda v: v.entry + 5000, days=lambda v: v.days + 5000)
    ax = drawn(fit_of("cox", data=data, truncate={"lower": "entry"}).plot.survival)
    assert ax.get_xlim()[0] == 5000


def test_there_are_no_numbers_at_risk_where_they_are_unknown():
    interval, floored = (drawn(fitted(name).plot.survival) for name in ("interval", "left"))
    assert not interval.texts and not floored.texts and interval.get_xlim()[0] == 0
    assert floored.get_ylabel() == "probability of a larger value"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_report_has_room_for_the_numbers(family):
    figures = document_of(fit_of(family, "days ~ cell")).figures
    (figure,) = [figure for figure in figures if figure.caption.startswith("Kaplan-Meier")]
    assert "by cell" in figure.caption and "Ticks mark censoring" in figure.caption
    sheet = Figure((3.6, figure.height), layout="constrained")
    ax = figure.panels[0](sheet.add_subplot())
    sheet.draw_without_rendering()
    boxes = [text.get_window_extent() for text in (*ax.texts, ax.xaxis.label)]
    assert all(sheet.bbox.contains(*box.min) and sheet.bbox.contains(*box.max) for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


ROW = st.tuples(st.integers(0, 5), st.integers(1, 5), st.booleans(), st.integers(1, 4))


@given(st.lists(ROW, min_size=1, max_size=20))
def test_ties_follow_the_definitions(rows):
    entry, length, is_event, weight = map(np.array, zip(*rows))
    follow, times = FollowUp(entry, entry + length, is_event, 1.0 * weight), np.arange(-1, 12)
    risk = np.array([weight[(entry < t) & (t <= follow.exit)].sum() for t in times])
    ended = np.array([weight[is_event & (follow.exit == t)].sum() for t in times])
    assert list(follow.numbers_at_risk(times)) == list(risk)
    assert follow.kaplan_meier().at(times) == pytest.approx(np.cumprod(1 - ended / risk.clip(1)))


@pytest.mark.parametrize("family", FAMILIES)
def test_bands_are_those_of_r(family):
    # summary(survfit(Surv(entry, days, died) ~ 1, v, weights = w, conf.type = "log-log",
    #                 robust = FALSE), times = c(30, 100, 400))
    ends = [(0.34965453, 0.50347087), (0.13074335, 0.22443998), (0.0067006371, 0.0271175869)]
    fit = fit_of(family, weights="w", truncate={"lower": "entry"})
    (band,) = drawn(fit.plot.survival, by="").collections
    (outline,) = band.get_paths()
    for time, (lower, upper) in zip((30.5, 100.5, 400.5), ends):
        probes = [(time, y) for y in (lower - 1e-6, lower + 1e-6, upper - 1e-6, upper + 1e-6)]
        assert list(outline.contains_points(probes)) == [False, True, True, False]
