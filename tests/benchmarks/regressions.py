"""Large regressions, and a whole comparison of small ones."""

import compileall
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

import suite
from tests.benchmarks.data import negbin, predictors
from tests.benchmarks.harness import Work, in_r, row


def ours(data, formula=None, **keys):
    def run():
        fit = suite.fit(suite.Model(formula, **keys), data)
        assert fit.status == "ok" and fit.coefficients.se.notna().all()
        return fit.loglik

    return run


def by_statsmodels(data, name, **how):
    """On arrays, which is its fastest way in."""

    def run():
        import statsmodels.api as sm

        fit = getattr(sm, name)(
            data.y.to_numpy(), sm.add_constant(data.drop(columns="y").to_numpy())
        ).fit(**how)
        return fit.llf + 0 * fit.bse[0]

    return run


def loglik_of(family, y, mean):
    if family == "normal":
        return stats.norm.logpdf(y, mean, np.std(y - mean)).sum()
    return (stats.bernoulli if family == "binomial" else stats.poisson).logpmf(y, mean).sum()


def by_scikit_learn(data, family):
    """It gives no standard errors, so it does less work."""

    def run():
        from sklearn import linear_model

        newton = {"solver": "newton-cholesky", "tol": 1e-6}
        model = {
            "normal": lambda: linear_model.LinearRegression(),
            "binomial": lambda: linear_model.LogisticRegression(C=np.inf, **newton),
            "poisson": lambda: linear_model.PoissonRegressor(alpha=0, **newton),
        }[family]()
        x = data.drop(columns="y")
        model.fit(x, data.y)
        return lambda: loglik_of(
            family,
            data.y,
            model.predict_proba(x)[:, 1] if family == "binomial" else model.predict(x),
        )

    return run


def by_scikit_learn_lbfgs(data, family):
    def run():
        from sklearn import linear_model

        x = data.drop(columns="y")
        if family == "binomial":
            model = linear_model.LogisticRegression(C=np.inf, tol=1e-6).fit(x, data.y)
            return lambda: loglik_of(family, data.y, model.predict_proba(x)[:, 1])
        model = linear_model.PoissonRegressor(alpha=0, tol=1e-6).fit(x, data.y)
        return lambda: loglik_of(family, data.y, model.predict(x))

    return run


def by_glum(data, family, **settings):
    def run():
        from glum import GeneralizedLinearRegressor

        x = data.drop(columns="y")
        x = x.astype({name: "category" for name in x if not pd.api.types.is_numeric_dtype(x[name])})
        model = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True, **settings).fit(
            x, data.y
        )
        model.std_errors(x, data.y, robust=False, dispersion=1)
        return lambda: loglik_of(family, data.y, model.predict(x))

    return run


def glm_peers(data, family, name):
    return {
        "scikit-learn Newton": by_scikit_learn(data, family),
        "scikit-learn L-BFGS": by_scikit_learn_lbfgs(data, family),
        "glum": by_glum(data, family),
        "statsmodels": by_statsmodels(data, name, disp=False),
    }


@row
def logistic():
    data, eta, terms, rng = predictors(1_000_000, 20)
    data["y"] = rng.binomial(1, special.expit(eta - 0.5))
    peers = glm_peers(data, "binomial", "Logit")
    return Work("logistic, 1,000,000 × 20", ours(data, f"y ~ {terms}", family="binomial"), peers, 2)


@row
def poisson():
    data, eta, terms, rng = predictors(1_000_000, 20)
    data["y"] = rng.poisson(np.exp(eta + 0.5))
    peers = glm_peers(data, "poisson", "Poisson")
    return Work("Poisson, 1,000,000 × 20", ours(data, f"y ~ {terms}", family="poisson"), peers, 2)


@row
def rare_events():
    data, eta, terms, rng = predictors(1_000_000, 20, seed=1)
    data = data * 10.0 ** rng.integers(-2, 3, 20) + rng.integers(0, 3, 20)
    data["y"] = rng.binomial(1, special.expit(eta - 7))
    data = data.sort_values(["y", "x0"], ignore_index=True)
    peers = glm_peers(data, "binomial", "Logit")
    peers["glum"] = by_glum(data, "binomial", gradient_tol=1e-6)  # its default stops 0.07 short
    del peers["scikit-learn L-BFGS"]  # it does not converge on these columns
    title = "logistic, 1,000,000 × 20: rare events, sorted, badly scaled"
    return Work(title, ours(data, f"y ~ {terms}", family="binomial"), peers, 2)


@row
def normal():
    data, eta, terms, rng = predictors(1_000_000, 20)
    data["y"] = rng.normal(eta)
    peers = {
        "scikit-learn": by_scikit_learn(data, "normal"),
        "statsmodels": by_statsmodels(data, "OLS"),
    }
    return Work("normal linear, 1,000,000 × 20", ours(data, f"y ~ {terms}"), peers, 2)


@row
def factor():
    data, eta, terms, rng = predictors(500_000, 5)
    level = rng.integers(300, size=len(data))
    data["site"] = np.array([f"site {j}" for j in range(300)])[level]
    data["y"] = rng.poisson(np.exp(eta + rng.normal(0, 0.5, 300)[level]))

    def dummies():
        return by_statsmodels(
            pd.get_dummies(data, drop_first=True, dtype=float), "Poisson", disp=False
        )()

    peers = {"glum": by_glum(data, "poisson"), "statsmodels": dummies}
    title = "Poisson, 500,000 rows with a 300-level text factor"
    return Work(title, ours(data, f"y ~ {terms} + site", family="poisson"), peers, 2)


@row
def negative_binomial():
    data, eta, terms, rng = predictors(200_000, 10)
    data["y"] = negbin(rng, np.exp(eta + 1))
    peers = {
        "statsmodels": by_statsmodels(data, "NegativeBinomial", disp=False, maxiter=200),
        "MASS": in_r(data, "MASS", "glm.nb(y ~ ., d)"),
    }
    return Work("negbin, 200,000 × 10", ours(data, f"y ~ {terms}", family="negbin"), peers, 5)


FORMULAS = ["y ~ x0", "y ~ x0 + g", "y ~ x0 + x1 + x2 + g", "y ~ x0 * g + x1 + x2"]
SCRIPT = f"""
import statsmodels.formula.api as smf
def compare(data):
    fits = [m(f, data).fit(disp=False) for m in (smf.poisson, smf.negativebinomial) for f in {FORMULAS}]
    return sorted((fit.llf + 0 * fit.aic + 0 * fit.bse.iloc[0] for fit in fits))
"""


def count_study():
    data, eta, _, rng = predictors(1_000, 3)
    data["g"] = rng.choice(["north", "south", "west"], len(data))
    data["y"] = negbin(rng, np.exp(eta + 1 + 0.3 * (data.g == "west")))
    families = ("poisson", "negbin")
    return data, {
        f"{family}{j}": {"formula": f, "family": family}
        for family in families
        for j, f in enumerate(FORMULAS)
    }


@row
def comparison():
    data, models = count_study()

    def run():
        result = suite.compare({name: suite.Model(**keys) for name, keys in models.items()}, data)
        assert len(result.tests) == 10 and all(len(f.coefficients) for f in result.fits.values())
        return sorted(result.table.loglik)

    script = {}
    exec(SCRIPT, script)
    peers = {"statsmodels' formulas": lambda: script["compare"](data)}
    return Work("8 count models on 1,000 rows, whole comparison, warm", run, peers, 2)


def as_processes(title, data, models, script, target):
    compileall.compile_dir(Path(suite.__file__).parent, quiet=1)  # as installing it would
    folder = tempfile.TemporaryDirectory()
    data.to_csv(Path(folder.name) / "d.csv", index=False)
    study = "data = 'd.csv'\n" + "".join(
        f"[models.{name}]\n" + "".join(f"{key} = '{value}'\n" for key, value in keys.items())
        for name, keys in models.items()
    )
    (Path(folder.name) / "study.toml").write_text(study)
    script += "import pandas\nprint([float(x) for x in compare(pandas.read_csv('d.csv'))])"

    def output(*command):
        return json.loads(
            subprocess.run(command, cwd=folder.name, capture_output=True, check=True).stdout
        )

    def run():
        printed = output(
            Path(sys.executable).parent / "suite", "compare", "study.toml", "--format", "json"
        )
        return sorted(model["loglik"] for model in printed["models"])

    return Work(
        title, run, {"a statsmodels script": lambda: output(sys.executable, "-c", script)}, target
    )


@row
def command():
    return as_processes("the same as a whole process, by the command", *count_study(), SCRIPT, 1)


@row
def large_command():
    data, eta, terms, rng = predictors(1_000_000, 20)
    data = data.round(5).assign(y=rng.binomial(1, special.expit(eta)))
    script = (
        "import statsmodels.api as sm\n"
        "compare = lambda d: [sm.Logit(d.pop('y'), sm.add_constant(d)).fit(disp=False).llf]\n"
    )
    models = {"m": {"formula": f"y ~ {terms}", "family": "binomial"}}
    return as_processes(
        "logistic, 1,000,000 × 20, by the command from CSV", data, models, script, 2
    )
