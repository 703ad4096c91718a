"""Columns whose meaning could be mistaken: booleans, codes, dates, grades and statuses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import suite
from suite import InputError, Model
from suite.data import load


@pytest.fixture(scope="module")
def cars():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"wt": rng.uniform(1, 5, 30), "am": rng.random(30) < 0.5})
    return frame.assign(y=30 - (3 + 2 * frame.am) * frame.wt + rng.normal(size=30))


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("am / wt", ["Intercept", "am", "am[FALSE]:wt", "am[TRUE]:wt"]),
        ("am * wt", ["Intercept", "am", "wt", "am:wt"]),
        ("0 + am", ["am[FALSE]", "am[TRUE]"]),
        ("I(am * wt)", ["Intercept", "I(am * wt)"]),
    ],
)
def test_a_boolean_is_a_factor_and_a_number_in_arithmetic(cars, terms, names):
    fit, theirs = suite.fit(f"y ~ {terms}", cars), smf.ols(f"y ~ {terms}", cars).fit()
    assert list(fit.coefficients.term.dropna()) == names
    np.testing.assert_allclose(fit.estimates[:-1], theirs.params)
    np.testing.assert_allclose(fit.predict(cars.astype(float))["mean"], theirs.fittedvalues)
    again = suite.Study({"m": fit.model}, cars.astype({"am": str})).data
    assert suite.fit(fit.model, again).loglik == pytest.approx(theirs.llf)


def test_codes_that_look_like_one_number_stay_apart(tmp_path):
    path, codes = tmp_path / "d.csv", ["1.1", "1.10", "01", "1"]
    frame = pd.DataFrame({"x": codes * 2, "y": [0, 10, 20, 30, 2, 12, 22, 32]})
    frame.to_csv(path, index=False)
    for source in (frame, path):
        fit = suite.fit("y ~ C(x)", source)
        means = [fit.predict({"x": [code]})["mean"][0] for code in codes]
        assert means == pytest.approx([1, 11, 21, 31])
    assert suite.fit("y ~ C(x) + log(x)", path).k == 3  # there they are numbers


@pytest.mark.parametrize("wrap", [list, pd.Categorical, lambda x: list(map(str, x))])
def test_rounding_makes_no_level(wrap):
    fit = suite.fit("y ~ C(x)", {"x": wrap([0.1 + 0.2, 0.3, 1.0, 1.0]), "y": [1, 3, 6, 8]})
    assert list(fit.coefficients.term.dropna()) == ["Intercept", "C(x)[1]"]
    assert fit.predict({"x": [0.1 * 3]})["mean"][0] == pytest.approx(2)


def test_identifiers_of_sixteen_digits_are_levels():
    assert suite.fit("y ~ C(x)", {"x": [10**15 + 1, 10**15 + 2] * 2, "y": [1, 3, 6, 9]}).k == 3


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "%d%b%Y",
            "%d%b%y",
            "%Y-%m",
            "%Y/%m",
            "%m/%Y",
            "%b-%y",
            "%b %Y",
            "%B %Y",
            "%Y-%b",
            "%d-%b",
        ),
        *(
            "%b %d",
            "%Ym%m",
            "%YQ1",
            "Q2 %Y",
            "%Y-W%W",
            "%d%b%Y:%H:%M:%S",
            "%a, %d %b %Y %H:%M:%S GMT",
        ),
        *("%A, %B %d, %Y", "%a %b %d %H:%M:%S %Y", "%dth %B %Y", "%Y%m%dT%H%M%S", "%Y年%m月%d日"),
        *("%Y-%m-%d %H:%M:%S+00", "%d. %m. %Y", "%b-%d-%Y"),
    ],
)
def test_a_date_is_no_factor_however_it_is_spelled(spelling):
    dates = pd.date_range("2020-01-04", periods=30, freq="45D").strftime(spelling)
    with pytest.raises(InputError, match="a date or time"):
        load({"x": list(dates)}, ["x"])


@pytest.mark.parametrize(
    "labels",
    [
        ["4", "f", "r"],
        ["4", "f"],
        ["1", "2a", "2b", "3"],
        ["1", "2", "A", "B"],
        ["0", "high", "low"],
        ["Marker 1", "Marker 12"],
        ["Decile 1", "Decile 10"],
        ["Feb", "Jan"],
        ["Q1", "Q2"],
    ],
)
def test_labels_may_hold_digits(labels):
    assert list(load({"x": labels * 5}, ["x"])["x"].categories) == labels


@pytest.mark.parametrize(
    "entries",
    [
        ["0", "1", "2", "unknown"],
        ["0", "1", "2", "ND", "DK"],
        ["0", "1", "yes", "no"],
        ["1", "2", "male", "female"],
        ["1.5", "lost", "dead"],
        ["1", "2", "3+"],
        ["1", "?"],
    ],
)
def test_numbers_with_remarks_are_no_labels(entries):
    with pytest.raises(InputError, match="among"):
        load({"x": entries * 5}, ["x"])


def test_an_ordinal_response_of_words_needs_their_order():
    order = ["none", "mild", "severe"]
    codes = np.array([0, 0, 1, 0, 2, 1, 1, 2, 0, 2, 1, 2])
    model, words = Model("y ~ x", family="ordinal"), np.array(order)[codes]

    def loglik(y, model=model):
        return suite.fit(model, {"y": y, "x": np.arange(12)}).loglik

    for unordered in (words, pd.Categorical(words)):
        with pytest.raises(InputError, match=r'levels = \["mild", "none", "severe"\]'):
            loglik(unordered)
    letters = pd.Categorical.from_codes(codes, list("abc"), ordered=True)
    found = [loglik(words, model.replace(levels=order)), loglik(pd.Categorical(words, order))]
    found += [loglik(letters), loglik(pd.Categorical(codes))]
    assert found == pytest.approx([loglik(codes)] * 4)


def test_a_censoring_condition_that_no_row_meets():
    table = {"t": [3, 5, 8, 13], "status": [1, 2, 2, 2], "all": [1] * 4, "w": [2, 1, 1, 3]}

    def fit(**censor):
        return suite.fit(Model("t ~ 1", family="exponential", censor=censor, weights="w"), table)

    with pytest.raises(InputError, match=r"matches no row, though 'status' varies: it has 1, 2"):
        fit(right="status == 0")
    assert (
        "Observations of t: 5 uncensored (events), 2 right-censored."
        in fit(right="status == 1").notes
    )
    for censor in ({"right": "all == 0"}, {"left": "t <= 1"}):
        assert "Observations of t: 7 uncensored (events), 0 censored." in fit(**censor).notes


@pytest.mark.parametrize("response", ["scale(y)", "center(y)", "scale(log(y))"])
def test_a_standardized_response(cars, response):
    values = np.log(cars.y) if "log" in response else cars.y
    z = (values - values.mean()) / (values.std() if "scale" in response else 1)
    fit = suite.fit(f"{response} ~ wt", cars)
    np.testing.assert_allclose(fit.estimates[:2], np.polyfit(cars.wt, z, 1)[::-1])
    plain = suite.fit("log(y) ~ wt" if "log" in response else "y ~ wt", cars)
    assert fit.loglik == pytest.approx(plain.loglik)
    np.testing.assert_allclose(fit.predict(cars[:3])["mean"], plain.predict(cars[:3])["mean"])
