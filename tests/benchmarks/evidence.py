"""python -m tests.benchmarks.evidence [CASE ...]: log evidence over many seeds, beside the exact
value. Its stated errors should match its spread."""

import argparse
from dataclasses import replace

import numpy as np
from scipy import integrate, stats

import suite
from suite import Model
from suite.comparison.compare import fit_models
from suite.design import common_rows
from suite.fitting import Options
from suite.inference.evidence import evidence
from suite.inference.sampling import sample
from suite.priors.proper import proper_prior

RNG = np.random.default_rng(0)
GROUP, X = np.arange(40) // 5, RNG.normal(50, 10, 40)
Y = 1 + RNG.normal(size=8)[GROUP] + RNG.normal(size=40)
DATA = {"g": GROUP, "x": X, "y": Y, "c": RNG.poisson(2, 40)}
SAME_GROUP = np.equal.outer(GROUP, GROUP)


def normal(covariance):
    return stats.multivariate_normal(cov=covariance + np.eye(40)).logpdf(Y)


def poisson():
    """By Bayes's rule at any one value of the mean."""
    counts, prior = DATA["c"], stats.gamma(2)
    posterior = stats.gamma(2 + counts.sum(), scale=1 / 41)
    exact = stats.poisson.logpmf(counts, 2).sum() + prior.logpdf(2) - posterior.logpdf(2)
    return Model(response="c", family="poisson", priors={"mu": "Gamma(2, 1)"}), exact


def regression():
    priors = {"mu.Intercept": "Normal(0, 2)", "mu.x": "Normal(0, 0.1)"}
    return Model("y ~ x", params={"sigma": 1}, priors=priors), normal(4 + np.outer(X, X) / 100)


def with_groups():
    """The mean and the effects are conjugate, which leaves an integral over their spread."""

    def density(sd):
        return np.exp(normal(4 + sd**2 * SAME_GROUP) - base) * stats.gamma.pdf(sd, 4, scale=0.25)

    base = normal(4 + SAME_GROUP)
    return base + np.log(integrate.quad(density, 0, 10)[0])


def mixed():
    priors = {"mu": "Normal(0, 2)", "mu.sd(Intercept | g)": "Gamma(4, 4)"}
    return Model("y ~ 1 + (1 | g)", params={"sigma": 1}, priors=priors), with_groups()


def hierarchy():
    import pymc as pm

    with pm.Model() as model:
        effects = pm.Normal("effects", pm.Normal("mu", 0, 2), pm.Gamma("sd", 4, 4), shape=8)
        pm.Normal("y", effects[GROUP], 1, observed=Y)
    return model, with_groups()


CASES = {case.__name__: case for case in (poisson, regression, mixed, hierarchy)}


def line(name, seeds, chains):
    """Chains are independent, so one long job is dealt into runs, and PyMC compiles only once."""
    model, exact = CASES[name]()
    study, options = suite.Study.of({name: model}, DATA), Options(chains=2, draws=100, jobs=1)
    fit = fit_models(study, common_rows(study), options, is_sampled=True)[name]
    (every,) = sample([fit], 1_000, seeds * chains, 0, options.workers)
    prior, runs = proper_prior(fit.likelihood, 0), []
    for seed, own in enumerate(np.arange(seeds * chains).reshape(seeds, chains)):
        draws = replace(every, theta=every.theta[own], diverging=every.diverging[own])
        runs.append(evidence(draws, prior, seed))
    logs, errors = np.transpose([(run.log, run.se) for run in runs if not run.doubts])
    gaps = logs - exact
    numbers = gaps.mean(), abs(gaps).max(), logs.std(ddof=1), np.sqrt(np.mean(errors**2))
    return f"| {name} | {len(logs)} of {seeds} | {' | '.join(f'{x:.4f}' for x in numbers)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; default: all")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--chains", type=int, default=4)
    given = parser.parse_args()
    print("| model | trusted | mean error | worst error | spread | stated se |")
    print("| --- | --: | --: | --: | --: | --: |")
    for case in given.cases or CASES:
        print(line(case, given.seeds, given.chains), flush=True)
