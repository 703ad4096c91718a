"""Random effects. Every contender goes from the DataFrame to standard errors."""

import numpy as np
import pandas as pd
from scipy import special

import suite
from tests.benchmarks.data import negbin, predictors
from tests.benchmarks.harness import Work, in_r, row
from tests.benchmarks.regressions import ours


def grouped(rows, **counts):
    """Three predictors, and shuffled groups whose intercepts are in the linear predictor."""
    data, eta, terms, rng = predictors(rows, 3)
    for name, count in counts.items():
        data[name] = rng.integers(count, size=rows)
        eta = eta + rng.normal(0, 0.8, count)[data[name]]
    return data, eta, f"y ~ {terms}", rng


def by_mixedlm(data, formula, family=None):
    def run():
        import mixedlm

        if family is None:
            fit = mixedlm.lmer(formula, data, REML=False)
        else:
            fit = mixedlm.glmer(formula, data, getattr(mixedlm.families, family)())
        return float(fit.logLik()) + 0 * fit.vcov()[0, 0]

    return run


def by_gpboost(data, groups, likelihood):
    def run():
        import gpboost

        exact = {"matrix_inversion_method": "cholesky"}  # its default on crossed data is stochastic
        model = gpboost.GPModel(group_data=data[groups].to_numpy(), likelihood=likelihood, **exact)
        model.fit(data.y.to_numpy(), np.c_[np.ones(len(data)), data.filter(regex="^x")])
        model.get_coef(std_err=True)
        return -model.get_current_neg_log_likelihood()

    return run


def in_lme4(data, call):
    return in_r(data, "lme4", f"m <- {call}; vcov(m); m")


@row
def random_slopes():
    data, eta, fixed, rng = grouped(200_000, g=10_000)
    data["y"] = eta + rng.normal(0, 0.4, 10_000)[data.g] * data.x0 + rng.normal(size=len(data))
    formula = f"{fixed} + (1 + x0 | g)"

    def rust():
        from mixedlm_rs import MixedLM

        fit = MixedLM.from_formula(fixed, data, groups="g", re_formula="~x0").fit(reml=False)
        return fit.llf + 0 * np.asarray(fit.bse_fe)[0]

    peers = {"mixedlm-rs": rust, "mixedlm": by_mixedlm(data, formula)}
    peers["lme4"] = in_lme4(data, f"lmer({formula}, d, REML = FALSE)")
    return Work(
        "normal, `(1 + x \\| g)`, 200,000 rows, 10,000 groups", ours(data, formula), peers, 2
    )


@row
def crossed_normal():
    data, eta, fixed, rng = grouped(70_000, a=3_000, b=1_100)
    data["y"], formula = eta + rng.normal(size=len(data)), f"{fixed} + (1 | a) + (1 | b)"
    peers = {
        "mixedlm": by_mixedlm(data, formula),
        "GPBoost": by_gpboost(data, ["a", "b"], "gaussian"),
        "lme4": in_lme4(data, f"lmer({formula}, d, REML = FALSE)"),
    }
    return Work("normal, crossed, 70,000 rows, 3,000 × 1,100", ours(data, formula), peers, 2)


def binary(rows, **counts):
    data, eta, fixed, rng = grouped(rows, **counts)
    data["y"] = rng.binomial(1, special.expit(eta))
    return data, " + ".join([fixed, *(f"(1 | {name})" for name in counts)])


def laplace_peers(data, formula, groups):
    return {
        "GPBoost": by_gpboost(data, groups, "bernoulli_logit"),
        "mixedlm": by_mixedlm(data, formula, "Binomial"),
        "glmmTMB": in_r(data, "glmmTMB", f"glmmTMB({formula}, d, binomial)"),
    }


@row
def binary_quadrature():
    data, formula = binary(100_000, g=5_000)
    # With one trial a row, the constants that it drops are zero.
    peers = {"lme4 on 9 nodes": in_lme4(data, f"glmer({formula}, d, binomial, nAGQ = 9)")}
    title = "binary, 100,000 rows, 5,000 groups, by quadrature"
    return Work(title, ours(data, formula, family="binomial"), peers, 2, tolerance=0.01)


@row
def quadrature_beside_laplace():
    data, formula = binary(100_000, g=5_000)
    peers = {"GPBoost's Laplace": by_gpboost(data, ["g"], "bernoulli_logit")}
    title = "the same, beside an approximation of another value"
    return Work(title, ours(data, formula, family="binomial"), peers, 1, tolerance=np.inf)


@row
def binary_laplace():
    data, formula = binary(100_000, g=5_000)
    run = ours(data, formula, family="binomial", integration="laplace")
    return Work("the same, by Laplace", run, laplace_peers(data, formula, ["g"]), 2, tolerance=0.01)


@row
def crossed_binary():
    data, formula = binary(20_000, a=500, b=100)
    run, peers = ours(data, formula, family="binomial"), laplace_peers(data, formula, ["a", "b"])
    return Work("binary, crossed, 20,000 rows, 500 × 100", run, peers, 2, tolerance=0.01)


@row
def grouped_negbin():
    data, eta, fixed, rng = grouped(20_000, g=500)
    data["y"], formula = negbin(rng, np.exp(eta + 1)), f"{fixed} + (1 | g)"
    peers = {
        "GPBoost": by_gpboost(data, ["g"], "negative_binomial"),
        "glmmTMB": in_r(data, "glmmTMB", f"glmmTMB({formula}, d, nbinom2)"),
    }
    run = ours(data, formula, family="negbin", integration="laplace")
    return Work("negbin, 20,000 rows, 500 groups, by Laplace", run, peers, 2, tolerance=0.01)


@row
def variance_bootstrap():
    rng, g, x = np.random.default_rng(1), np.arange(180) // 10, np.arange(180) % 10
    y = rng.normal(size=18)[g] + (0.4 + rng.normal(0, 0.06, 18)[g]) * x + rng.normal(size=180)
    data, formulas = pd.DataFrame({"y": y, "x": x, "g": g}), ("y ~ x + (1 | g)", "y ~ x + (x | g)")

    def run():
        test = suite.lrtest(*(suite.fit(f, data) for f in formulas), bootstrap=1_000, seed=1)
        assert (test.replicates, test.failed) == (1_000, 0)
        return test.p

    small, large = (f"lmer({formula}, d, REML = FALSE)" for formula in formulas)
    work = f"set.seed(1); PBmodcomp({large}, {small}, nsim = 1000, cl = 1)"
    peers = {"pbkrtest": in_r(data, "pbkrtest", work, 'f$test["PBtest", "p.value"]')}
    title = "bootstrap test of a random slope, 1,000 replicates of 180 rows"
    return Work(title, run, peers, 20, tolerance=0.06)  # Monte Carlo error
