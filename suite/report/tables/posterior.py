"""A posterior's credible intervals."""

from suite.errors import listed
from suite.inference.posterior import Sample
from suite.report.table import Row, Table, fixed
from suite.report.tables import tables_of
from suite.report.tables.fit import estimate_header, rounded_estimate


@tables_of.register
def _(sample: Sample) -> list[Table]:
    return [credible_table(sample)]


def credible_table(sample: Sample) -> Table:
    fit, (chains, draws) = sample.fit, sample.drawn.diverging.shape
    rows: list[Row] = []
    for c in sample.to_dict()["models"][0]["coefficients"]:
        numbers = rounded_estimate(c | {"estimate": c["mean"], "se": c["sd"]})
        rows.append(
            [c["parameter"], c["term"] or "", *numbers, fixed(c["rhat"], 3), fixed(c["ess"], 0)]
        )
    header = ["parameter", "term", "mean", "sd", *estimate_header(sample.level)[2:], "R-hat", "ESS"]
    notes = [
        f"Intervals are credible intervals with equal tails, from {chains} chains of {draws:,} "
        f"draws (seed {sample.seed}); n = {fit.n:,}."
    ]
    for is_default, opening in (
        (False, "Declared priors"),
        (True, "Default priors, scaled to the data"),
    ):
        own = (line for line in sample.drawn.priors if line["default"] == is_default)
        if priors := [f"{line['parameter']} ~ {line['prior']}" for line in own]:
            notes.append(f"{opening}: {listed(priors, len(priors))}.")
    title = f"{fit.name}: {fit.model.resolved_family.name}, posterior"
    if sample.doubts:
        title += ", UNTRUSTWORTHY"
        notes.insert(
            0, f"Do not trust it: {'; '.join(sample.doubts)}. Use more draws or firmer priors."
        )
    return Table(title, header, rows, [*notes, *fit.likelihood.notes, *fit.likelihood.rows.notes])
