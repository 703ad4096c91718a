"""The diagnostics and the priors behind a ranking by LOO."""

from suite.comparison.criteria.loo import LooRuns
from suite.report.table import Cell, Table, count, fixed
from suite.report.tables.registry import tables_of


@tables_of.register
def _(result: LooRuns) -> list[Table]:
    models = result.to_dict()["models"]
    rows: list[list[Cell]] = [
        [
            model["name"],
            *(fixed(model[key]) for key in ("elpd", "se", "p", "pareto_k")),
            count(model["high_k"]),
            fixed(model["rhat"], 3),
            fixed(model["ess"], 0),
            count(model["divergences"]),
            "trusted" if model["trusted"] else "UNTRUSTWORTHY",
        ]
        for model in models
    ]
    header = [
        "model",
        "elpd",
        "se",
        "p",
        "Pareto k",
        "high k",
        "R-hat",
        "ESS",
        "divergences",
        "run",
    ]
    worst = "Pareto k, R-hat and ESS are each model's worst; high k counts the rows over the limit."
    priors: list[list[Cell]] = [
        [
            model["name"],
            line["parameter"],
            line["prior"],
            "default" if line["default"] else "declared",
        ]
        for model in models
        for line in model["priors"]
    ]
    margins = (
        "Default priors are weakly informative and scaled to the data. Those of one predictor are "
        "correlated as its least-squares coefficients would be; these are their margins."
    )
    notes = [margins] * any(row[-1] == "default" for row in priors)
    return [
        Table("Leave-one-out diagnostics", header, rows, [worst]),
        *[Table("Priors", ["model", "parameter", "prior", "origin"], priors, notes)] * bool(priors),
    ]
