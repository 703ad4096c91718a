import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import suite
from suite import Model
from suite.io.saved import document

STUDY = Path(__file__).with_name("study-1.toml")
# suite compare study-1.toml --criterion bic --also cv --folds 3 --bootstrap 19 --save result-1.json
RESULT = Path(__file__).with_name("result-1.json")


def assert_same(a, b):
    if isinstance(a, dict):
        assert list(a) == list(b)
        a, b = list(a.values()), list(b.values())
    if isinstance(a, list):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert a == (pytest.approx(b, rel=1e-7, abs=1e-10) if isinstance(b, float) else b)


def assert_survives(result, folder):
    result.save(folder / "result.json")
    json.loads((folder / "result.json").read_bytes(), parse_constant=pytest.fail)
    loaded = suite.load(folder / "result.json")
    assert_same(*(json.loads(either.render("json")) for either in (result, loaded)))
    for name, fit in result.fits.items():
        if fit.is_sound:
            again = loaded.fits[name].predict(interval=True)
            pd.testing.assert_frame_equal(fit.predict(interval=True), again, check_index_type=False)


@pytest.fixture
def no_fitting(monkeypatch):
    from suite.backends import BACKENDS

    for backend in BACKENDS.values():
        monkeypatch.setattr(backend, "maximize", lambda *_, **__: pytest.fail("it was refitted"))
    monkeypatch.setattr("suite.parallel.Workers.map", lambda *_: pytest.fail("it was resampled"))


@pytest.mark.parametrize(
    "name", ["abilities", "crossbill", "faithful", "puromycin", "sweets-colours", "veterans"]
)
def test_every_kind_of_model_survives(name, tmp_path):
    assert_survives(suite.compare(suite.example(name), bootstrap=0), tmp_path)


def test_boundaries_failures_and_impossible_models_survive(tmp_path):
    data = pd.DataFrame({"y": [0, 1, 0, 1, 1, 1, 1, 1], "g": list("aaaabbbb")}, list("stuvwxyz"))
    models = {
        "separated": Model("y ~ g", family="binomial"),
        "impossible": Model(response="y", family="binomial", params={"p": 0}),
        "failed": Model(response="y", family="binomial", params={"p": "expit(a + b)"}),
    }
    result = suite.compare(models, data)
    assert list(result.table.status) == ["boundary", "ok", "failed"]
    assert_survives(result, tmp_path)


def test_collinear_columns_and_infinite_bounds_survive(tmp_path):
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=30), "year": 2000 + np.arange(30), "tiny": 1e-12 * rng.random(30)}
    models = [
        Model("y ~ year + I(year^2) + I(year^3) + tiny + I(2 * tiny)"),
        Model("y ~ 1", truncate={"lower": -9, "upper": np.inf}),
    ]
    result = suite.compare(models, data)
    result.save(tmp_path / "result.json")
    for name, fit in suite.load(tmp_path / "result.json").fits.items():
        pd.testing.assert_frame_equal(fit.coefficients, result.fits[name].coefficients, rtol=1e-6)


def test_a_result_of_format_1_loads_without_fitting(no_fitting):
    result = suite.load(RESULT)
    rows = suite.Study.load(STUDY).data.dropna()
    glm = sm.GLM(
        rows["count"], sm.add_constant(rows.dose), sm.families.Poisson(), freq_weights=rows.copies
    ).fit()
    line = result.fits["line"]
    assert line.loglik == pytest.approx(glm.llf)
    np.testing.assert_allclose(line.coefficients.se, glm.bse, rtol=1e-5)
    np.testing.assert_allclose(
        line.predict({"dose": [10, -999]})["mean"], [*glm.predict([[1, 10]]), np.nan], rtol=1e-5
    )
    assert (result.criterion, result.dropped, result.n) == ("bic", 1, rows.copies.sum())
    assert result.table.cv.notna().any()
    assert result.tests.replicates.max() == 19


def test_a_study_of_format_1_gives_what_was_saved():
    fresh = suite.compare(STUDY, criterion="bic", bootstrap=0).table
    pd.testing.assert_series_equal(fresh.bic, suite.load(RESULT).table.bic)


def test_commands_take_a_saved_result(cli, no_fitting, tmp_path):
    saved = cli("compare", RESULT, "--format", "json").json
    ranked = cli("compare", RESULT, "--format", "json", "--criterion", "aic", "--level", 0.5).json
    assert (saved["criterion"], ranked["criterion"]) == ("bic", "aic")
    assert ranked["tests"] == saved["tests"]
    assert ranked["models"][0]["aic"] == min(model["aic"] for model in saved["models"])
    assert "dose" in cli("fit", RESULT, "line").out
    assert "holds its own rows" in cli("compare", RESULT, "--skip", 1).err


def test_the_predict_command(cli, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("Planned doses\ndose;site\n2,5;a\n-999;b\n")
    first, second = (
        cli("predict", source, "line", new, "--skip", 1, "--format", "json")
        for source in (RESULT, STUDY)
    )
    assert_same(first.json, second.json)
    intercept, slope = suite.load(RESULT).fits["line"].estimates
    filled, empty = first.json["predictions"]
    assert filled["mean"] == pytest.approx(np.exp(intercept + 2.5 * slope))
    assert filled["lower"] < filled["mean"] < filled["upper"]
    assert empty["mean"] is None
    assert "1 of 2 rows" in first.err


def test_saving_from_the_command(cli, tmp_path):
    path = tmp_path / "result.json"
    first = cli("compare", STUDY, "--bootstrap", 0, "--save", path)
    assert cli("compare", path) == first
    assert cli("compare", path, "--save", tmp_path / "result.csv").status == 2


def edited(tmp_path, change, sign=False):
    keys = json.loads(RESULT.read_bytes())
    change(keys)
    if sign:
        keys["checksum"] = document._checksum(keys)
    (tmp_path / "edited.json").write_text(json.dumps(keys, indent=2))
    return tmp_path / "edited.json"


def test_layout_is_no_damage(tmp_path):
    assert suite.load(edited(tmp_path, lambda keys: None)).criterion == "bic"


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (lambda keys: keys.update(format=3, models=7), False, "later release"),
        (lambda keys: keys.pop("kind"), False, "not a saved result"),
        (lambda keys: keys.pop("scores"), False, "damaged: scores"),
        (lambda keys: keys["tests"][0].update(p=0.001), False, "changed after it was saved"),
        (lambda keys: keys["data"]["columns"][0]["values"].reverse(), False, "data was changed"),
        (lambda keys: keys["data"]["columns"][0]["values"].pop(), False, "damaged"),
        (lambda keys: keys["models"][0]["coefficients"].reverse(), True, "'line'.* not reproduced"),
        (lambda keys: keys["models"][0]["coefficients"].pop(), True, "had 1 parameters"),
        (lambda keys: keys["models"][0]["keys"].update(family="mine"), True, "unknown family"),
        (lambda keys: keys.update(criterion="aicc"), True, "damaged"),
    ],
)
def test_damage_is_refused(tmp_path, change, sign, message):
    with pytest.raises(suite.InputError, match=message):
        suite.load(edited(tmp_path, change, sign))


def test_cut_and_corrupted_files_are_refused(tmp_path):
    content, path, rng = RESULT.read_bytes(), tmp_path / "cut.json", np.random.default_rng(0)
    for at in rng.integers(len(content) - 2, size=60):
        for spoiled in (content[:at], content[:at] + b'"' + content[at:]):
            path.write_bytes(spoiled)
            with pytest.raises(suite.InputError, match=r"damaged|not a saved result"):
                suite.load(path)


def test_the_report_of_a_saved_result_refits_only_when_asked(tmp_path):
    suite.compare(suite.example("coin")).save(tmp_path / "coin.json")
    loaded = suite.load(tmp_path / "coin.json")
    assert "## Cross-check" not in loaded.report(tmp_path / "a.md").read_text("utf-8")
    assert "## Cross-check" in loaded.report(tmp_path / "b.md", crosscheck=True).read_text("utf-8")
