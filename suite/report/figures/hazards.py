"""The baseline survival of a Cox model."""

from matplotlib.axes import Axes

from suite.inference.fit import Fit
from suite.likelihood.hazards import HasHazards
from suite.report.checks.followup import FollowUp, Steps, positions
from suite.report.figures import figure, risk, style

MOST_STRATA = 6


@figure(Fit)
def baseline(fit: Fit, ax: Axes, at: object = None) -> None:
    """A Cox model's survival in each stratum, for the reference row or the one `at`."""
    table, likelihood = fit.baseline(at), fit.require(HasHazards, "a baseline survival curve")
    curves = {"": table}
    if "stratum" in table:
        events = table.groupby("stratum", sort=False)["events"].sum()
        shown = events.index[events.index.isin(events.nlargest(MOST_STRATA).index)]
        curves = {name: table[table["stratum"] == name] for name in shown}
    follow, rows = FollowUp.of(likelihood), positions(likelihood.stratum_names)
    strata = {name: follow.take(rows[name]) for name in curves}
    start = risk.time_origin(follow)
    for j, (name, curve) in enumerate(curves.items()):
        steps = Steps(curve["time"].to_numpy(), curve["survival"].to_numpy())
        end = strata[name].exit.max()
        risk.draw_steps(ax, steps, start, end, linewidth=1.1, **style.line(j, name or None, 36))
        risk.draw_marks(ax, steps, strata[name], style.colour(j))
        if len(curves) <= risk.MOST_BANDS:
            ends = [curve[key].to_numpy() for key in ("lower", "upper")]
            risk.draw_band(ax, steps, ends, end, style.colour(j))
    risk.finish_axes(ax, start, max(own.exit.max() for own in strata.values()), strata)
    style.legend(ax, loc="best")
    style.label(ax, fit.model.responses[0], risk.SURVIVAL, fit.name)
