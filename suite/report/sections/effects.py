"""Random effects: the variance components, and each group's effects."""

from functools import partial

import pandas as pd

from suite.comparison.compare import Comparison
from suite.inference.fit import Fit
from suite.likelihood import HasEffects, offers
from suite.report.document import Blocks, Figure
from suite.report.figures.groups import MOST_NAMED, by_effect
from suite.report.sections import section
from suite.report.sections.finding import spoken
from suite.report.table import Row, Table, by_uncertainty, significant
from suite.report.tables.comparison import ranked_fits
from suite.report.tables.fit import estimate_header, groups_note, rounded_estimate

_MOST_PANELS = 4
_EXTREMES = 5  # groups at each end, where there are too many to list


@section(Comparison | Fit, "Random effects", order=45)
def _(result: Comparison | Fit) -> Blocks:
    """Of the leading model that has any."""
    fits = [f for f in ranked_fits(result) if f.is_sound and offers(f.likelihood, HasEffects)]
    for fit in fits[:1]:
        yield components_table(fit)
        effects = {name: rows for name, rows in by_effect(fit).items() if rows["sd"].any()}
        if not effects:
            continue
        shown = list(effects)[:_MOST_PANELS]
        caption = (
            f"The groups of {fit.name} in order of their effects, on the scale of the link: "
            f"conditional modes, with {100 * fit.level:g}% intervals given the estimates."
        )
        named = [len(effects[name]) for name in shown if len(effects[name]) <= MOST_NAMED]
        panels = [partial(fit.plot.random_effects, name=name) for name in shown]
        yield Figure("effects", caption, panels, max(2.4, 0.9 + 0.13 * max(named, default=0)))
        for group, rows in fit.random_effects.groupby("group", sort=False):
            yield _groups_table(str(group), rows) if rows["sd"].any() else None


def components_table(fit: Fit) -> Table:
    """With the residual standard deviation, where the model has one."""
    family, rows = fit.model.resolved_family, list[Row]()
    residual = list(family.by_name)[1] if family.least_squares else None
    pairs = list(zip(fit.likelihood.estimands, fit.summary()["coefficients"]))
    chosen = [(e.parameter, str(e.term), row) for e, row in pairs if e.is_component]
    chosen += [(e.name, "residual sd", row) for e, row in pairs if e.name == residual]
    for parameter, term, row in chosen:
        variance = "" if term.startswith("cor(") else significant(row["estimate"] ** 2, 4)
        rows.append([parameter, term, *rounded_estimate(row), variance])
    header = ["parameter", "term", *estimate_header(fit.level), "variance"]
    notes = [groups_note(fit), "Effects are on the scale of their parameter's link."]
    if fit.method.intervals == "wald":
        notes.append("Wald intervals of these are rough with few groups; profile ones are better.")
    table = Table(f"Variance components of {fit.name}", header, rows, [" ".join(notes)])
    return table if len({row[0] for row in rows}) > 1 else table.without("parameter")


def _groups_table(group: str, effects: pd.DataFrame) -> Table:
    """A row for each group; of many, those at the two ends of the first effect."""
    parts = dict(list(effects.groupby(["parameter", "term"], sort=False)))
    is_shared = len({parameter for parameter, _ in parts}) == 1
    names = [str(term) if is_shared else f"{term} of {parameter}" for parameter, term in parts]
    header = [group, *(heading for name in names for heading in (name, "sd"))]
    first, count = next(iter(parts.values())), len(effects) // len(parts)
    chosen, notes = list(range(count)), []
    if count > MOST_NAMED:
        order = first["mode"].to_numpy().argsort().tolist()
        chosen = order[:_EXTREMES] + order[-_EXTREMES:]
        ends = spoken([f"the {_EXTREMES} lowest", f"the {_EXTREMES} highest"])
        notes = [f"Of {count:,} groups, {ends} by {header[1]}. The fit's random_effects has all."]
    rows: list[Row] = [[first["level"].iat[at]] for at in chosen]
    for own in parts.values():
        for row, mode, sd in zip(rows, own["mode"].iloc[chosen], own["sd"].iloc[chosen]):
            row += [by_uncertainty(mode, sd), by_uncertainty(sd, sd)]
    return Table(f"Conditional modes of the effects of {group}", header, rows, notes)
