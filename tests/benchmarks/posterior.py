"""LOO beside PyMC and ArviZ used by hand."""

import logging

import numpy as np

import suite
from tests.benchmarks.data import negbin, predictors
from tests.benchmarks.harness import Work, row

MODELS = {"poisson": ("poisson", 3), "one": ("negbin", 1), "negbin": ("negbin", 3)}
LEAST_ESS = 2_000  # of 4 chains of 1,000 draws, for both contenders


@row
def loo():
    data, eta, _, rng = predictors(200, 3)
    data["y"] = negbin(rng, np.exp(1 + eta), theta=5.0)

    def ours():
        models = {}
        for name, (family, count) in MODELS.items():
            priors = dict.fromkeys(["mu.Intercept", "mu.*"], "Normal(0, 2.5)")
            priors |= {"theta": "LogNormal(1, 1)"} if family == "negbin" else {}
            formula = f"y ~ {' + '.join(data.columns[:count])}"
            models[name] = suite.Model(formula, family=family, priors=priors)
        table = (
            suite.compare(models, data, criterion="loo", bootstrap=0, jobs=1).details["loo"].table
        )
        assert table["ess"].min() > LEAST_ESS
        return table.loc[list(MODELS), "elpd"].to_numpy()

    def by_hand():
        import arviz as az
        import pymc as pm

        logging.getLogger("pymc").setLevel(logging.ERROR)
        elpds = []
        for family, count in MODELS.values():
            x = np.c_[np.ones(len(data)), data.iloc[:, :count]]
            with pm.Model():
                mu = pm.math.exp(x @ pm.Normal("beta", 0, 2.5, shape=count + 1))
                if family == "negbin":
                    theta = pm.LogNormal("theta", 1, 1)
                    pm.NegativeBinomial("y", mu=mu, alpha=theta, observed=data.y)
                else:
                    pm.Poisson("y", mu, observed=data.y)
                trace = pm.sample(chains=4, cores=1, progressbar=False, random_seed=0)
                pm.compute_log_likelihood(trace, progressbar=False)
            assert az.ess(trace).to_dataset().to_dataarray().min() > LEAST_ESS
            elpds.append(az.loo(trace).elpd)
        return elpds

    title = "LOO of 3 count models on 200 rows, 4,000 draws each, one process"
    return Work(
        title, ours, {"`pm.sample` and ArviZ": by_hand}, 2, tolerance=0.4
    )  # Monte Carlo error
