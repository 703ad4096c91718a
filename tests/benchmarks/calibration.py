"""Do the tests reject, and the intervals cover, as often as they claim?

    python -m tests.benchmarks.calibration [--sets 2000] [--jobs N] [CASE ...]

Prints the table of docs/tests.md. Exits with status 1 if a rate is over three Monte Carlo errors
from its target.
"""

import argparse
import math
import sys
import time

import numpy as np
from scipy import special

import suite
from suite.parallel import Workers

ALPHA = 0.05
REPLICATES = 19  # the fewest with which a bootstrap p can be 0.05


def rejects(null, alternative, data, reference, **options):
    test = suite.lrtest(suite.fit(null, data), suite.fit(alternative, data), jobs=1, **options)
    if test.reference != reference:
        raise AssertionError(f"expected the reference {reference}, not {test.reference}")
    return math.nan if math.isnan(test.p) else test.p <= ALPHA


def covers(model, data, name, truth, intervals="profile"):
    row = suite.fit(model, data, intervals=intervals).coefficients.loc[name]
    return math.nan if np.isnan([row.lower, row.upper]).any() else row.lower <= truth <= row.upper


def regular(rng):
    x, u, v = rng.normal(size=(3, 300))
    data = {"x": x, "u": u, "v": v, "y": rng.binomial(1, special.expit(0.3 + 0.8 * x))}
    models = (suite.Model(formula, family="binomial") for formula in ("y ~ x", "y ~ x + u + v"))
    return rejects(*models, data, "chi2")


def exact(rng):
    x, u, noise = rng.normal(size=(3, 10))
    return rejects("y ~ x", "y ~ x + u", {"x": x, "u": u, "y": 1 + x + noise}, "F")


def boundary(rng):
    data = {"y": rng.poisson(5.0, 2_000)}
    models = (suite.Model("y ~ 1", family=family) for family in ("poisson", "negbin"))
    return rejects(*models, data, "mixture")


def bootstrap(rng):
    data = {"y": rng.poisson(2.0, 60)}
    null = suite.Model("y ~ 1", family="poisson")
    alternative = suite.Model("y ~ 1", family="negbin", zero="inflated")
    seed = int(rng.integers(2**31))
    return rejects(null, alternative, data, "bootstrap", bootstrap=REPLICATES, seed=seed)


def slope(rng):
    x = rng.normal(size=100)
    data = {"x": x, "y": rng.binomial(1, special.expit(-0.5 + x))}
    return covers(suite.Model("y ~ x", family="binomial"), data, "p.x", 1.0)


def shape(rng):
    time, limit = rng.weibull(1.5, 80), rng.uniform(0, 3, 80)
    data = {"t": np.minimum(time, limit), "lost": 1.0 * (time > limit)}
    model = suite.Model("t ~ 1", family="weibull", censor={"right": "lost == 1"})
    return covers(model, data, "shape", 1.5)


def small_slope(rng):
    x, noise = rng.normal(size=(2, 10))
    return covers("y ~ x", {"x": x, "y": 1 + x + noise}, "mu.x", 1.0, "wald")


def quasi(rng):
    x, u = rng.normal(size=(2, 54))
    data = {"x": x, "u": u, "y": rng.negative_binomial(np.exp(3 + 0.3 * x) / 3, 1 / 4)}
    models = [suite.Model(formula, family="poisson") for formula in ("y ~ x", "y ~ x + u")]
    return suite.compare(models, data, criterion="qaic").lrtests[0].p <= ALPHA


def variance(rng):
    x, g = rng.normal(size=500), np.arange(500) // 5
    data = {"x": x, "g": g, "y": x + rng.normal(size=500)}
    return rejects("y ~ x", "y ~ x + (1 | g)", data, "mixture")


def binary_variance(rng):
    x, g = rng.normal(size=1_000), np.arange(1_000) // 10
    data = {"x": x, "g": g, "y": rng.binomial(1, special.expit(x))}
    models = (suite.Model(formula, family="binomial") for formula in ("y ~ x", "y ~ x + (1 | g)"))
    return rejects(*models, data, "mixture")


def between_groups(rng):
    g = np.repeat(np.arange(12), rng.integers(3, 13, 12))
    data = {"g": g, "arm": g % 2, "y": g % 2 + rng.normal(0, 0.7, 12)[g] + rng.normal(size=len(g))}
    return covers(suite.Model("y ~ arm + (1 | g)", reml=True), data, "mu.arm", 1.0, "wald")


CASES = {
    regular: ("Chi-square test: two idle terms in a logistic model, 300 rows", ALPHA),
    exact: ("Exact F test: one idle term in a normal model, 10 rows", ALPHA),
    boundary: ("Mixture test: Poisson in negbin, 2,000 rows", ALPHA),
    bootstrap: (
        f"Bootstrap test: Poisson in inflated negbin, 60 rows, {REPLICATES} replicates",
        ALPHA,
    ),
    slope: ("Profile interval: a logistic slope, 100 rows", 1 - ALPHA),
    shape: ("Profile interval: a censored Weibull shape, 80 rows", 1 - ALPHA),
    small_slope: ("Wald interval: a least-squares slope, 10 rows", 1 - ALPHA),
    quasi: (
        "F test under QAIC: one idle term, counts of 4 times Poisson's variance, 54 rows",
        ALPHA,
    ),
    variance: ("Mixture test: a variance in a normal model, 100 groups of 5", ALPHA),
    binary_variance: ("Mixture test: a variance in a logistic model, 100 groups of 10", ALPHA),
    between_groups: ("REML interval: an effect between 12 groups of 3 to 12 rows", 1 - ALPHA),
}


def trial(case, seed):
    return float(case(np.random.default_rng(seed)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=", ".join(case.__name__ for case in CASES))
    parser.add_argument("--sets", type=int, default=2_000)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    if unknown := set(args.cases) - {case.__name__ for case in CASES}:
        parser.error(f"unknown case {unknown.pop()!r}")
    print("| case | data sets | no answer | target | rate | Monte Carlo error | seconds |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    missed = False
    for number, (case, (title, target)) in enumerate(CASES.items()):
        if args.cases and case.__name__ not in args.cases:
            continue
        began, seeds = time.perf_counter(), np.random.SeedSequence(number).spawn(args.sets)
        hits = np.array(Workers(args.jobs).map(trial, case, seeds))
        rate, error = np.nanmean(hits), math.sqrt(target * (1 - target) / args.sets)
        missed |= not abs(rate - target) <= 3 * error
        cells = [title, f"{args.sets:,}", np.isnan(hits).sum(), f"{target:.0%}", f"{rate:.2%}"]
        cells += [f"{error:.2%}", f"{time.perf_counter() - began:.0f}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
