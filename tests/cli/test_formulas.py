"""Every command takes a data file and formulas in place of a study."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from suite import Model
from suite.cli import application
from suite.cli.formulas import ModelOptions

DATA = pd.DataFrame({"y": [2, 0, 3, 7, 4, 9, 1, 6], "g": [*"aaabbbab"], "x": range(1, 9)})
MODELS = {"ONE": "y ~ 1", "G": "y ~ g", "X": "y ~ np.log(x)"}
# What follows STUDY. A command that is not listed takes one model.
ARGUMENTS = {
    "compare": "",
    "report": "-o report.xlsx --no-crosscheck",
    "derive": "G exp(Intercept)",
    "predict": "G data.csv",
    "means": "G g",
    "lrtest": "ONE G",
    "vuong": "G X",
    "goodness": "G --bootstrap 19 --jobs 1",
    "likelihood": "ONE --points 5",
    "simulate": "G --sizes 8 --replicates 10 --jobs 1 --estimator ml",
}
COMMANDS = {info.callback.__name__ for info in application().registered_commands}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)


def without_times(found):
    if isinstance(found, dict):
        return {key: without_times(x) for key, x in found.items() if key != "seconds"}
    return list(map(without_times, found)) if isinstance(found, list) else found


@pytest.mark.parametrize("name", sorted(COMMANDS - {"example", "distributions", "crosscheck"}))
def test_formulas_give_what_a_study_gives(name, cli, tmp_path):
    words = [MODELS.get(word, word) for word in ARGUMENTS.get(name, "G").split()]
    named = [word for word in words if word in MODELS.values()]
    formulas = named or list(MODELS.values())
    tables = (f'[models."{text}"]\nformula = "{text}"\nfamily = "poisson"\n' for text in formulas)
    (tmp_path / "study.toml").write_text('data = "data.csv"\n' + "".join(tables))
    of_study = cli(name, "study.toml", *words, "--format", "json")
    words = words if named else [*formulas, *words]
    direct = cli(name, "data.csv", *words, "--family", "poisson", "--format", "json")
    assert (direct.status, of_study.status) == (0, 0), direct.err
    assert without_times(direct.json) == without_times(of_study.json)


def test_each_option_is_its_key():
    keys = ModelOptions(
        family=["nbinom2"],
        link="sqrt",
        weights="w",
        zero="hurdle",
        censor_right="y >= 9",
        truncate_upper="50",
        components=2,
        shared=["theta"],
        params=["zi = ~ x + g", "theta=.5"],
        start=["mu=3"],
        priors=["mu.x=Normal(0, 1)"],
        set=["censor.left=y == 1", "params.weight=[0.25, 0.75]"],
    )
    assert keys.models(["y ~ x"])["y ~ x"] == Model(
        "y ~ x",
        family="nbinom2",
        link="sqrt",
        weights="w",
        zero="hurdle",
        censor={"right": "y >= 9", "left": "y == 1"},
        truncate={"upper": 50},
        components=2,
        shared=["theta"],
        params={"zi": "~ x + g", "theta": 0.5, "weight": [0.25, 0.75]},
        start={"mu": 3},
        priors={"mu.x": "Normal(0, 1)"},
    )


def test_each_formula_is_compared_under_each_family(cli):
    families = ["--family", "poisson", "--family", "geometric"]
    found = cli("compare", "data.csv", "y ~ 1", "y ~ g", *families, "--format", "json").json
    logliks = {model["name"]: model["loglik"] for model in found["models"]}
    assert len(logliks) == 4
    assert logliks["y ~ 1, poisson"] == pytest.approx(stats.poisson.logpmf(DATA.y, 4).sum())
    assert logliks["y ~ 1, geometric"] == pytest.approx(stats.geom.logpmf(DATA.y + 1, 0.2).sum())


def test_an_average_takes_several_formulas(cli):
    run = cli("means", "data.csv", "y ~ g", "y ~ 1", "g", "--average", "--format", "csv")
    assert run.status == 0 and [line[0] for line in run.out.splitlines()[1:]] == ["a", "b"]


def test_reading_options_describe_the_fitted_data_too(cli):
    DATA.replace({9: -99}).to_csv("coded.csv", index=False)
    run = cli("predict", "coded.csv", "y ~ g", "data.csv", "--missing", "-99", "--format", "csv")
    assert float(run.out.splitlines()[-1].split(",")[1]) == pytest.approx(np.mean([7, 4, 6]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit study.toml m --reml", "--reml is for formulas"),
        ("compare study.toml 'y ~ x'", "formulas follow a data file"),
        ("fit data.csv y", "Give formulas after it"),
        ("fit data.csv 'y ~ x' --family normal --family gamma", "one --family"),
        ("fit data.csv 'y ~ x' --param sigma", "NAME=VALUE"),
        ("fit data.csv 'y ~ x' --param sigma=1 --set params=2", "given twice"),
        ("fit data.csv 'y ~ x' --family normal --set family=gamma", "given twice"),
        ("fit data.csv 'y ~ x' --set famly=gamma", "Did you mean 'family'"),
        ("derive data.csv 'y ~ x' x --link log", "--set link="),
        ("predict data.csv 'y ~ x' ~/absent.csv", "does not exist"),
        ("simulate data.csv 'y ~ x' other", "not a formula"),
        ("report data.csv 'y ~ x' -o data.csv", "is an input"),
    ],
)
def test_mistakes_are_explained(line, message, cli):
    run = cli(*shlex.split(line))
    assert run.status == 2 and message in run.err
