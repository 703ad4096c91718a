"""Cox regression and the conditional logit as equations."""

from collections.abc import Iterator

from suite.kinds.independent.notation import predictor_summands
from suite.kinds.partial.contrasts import Contrasts
from suite.notation import Line, expression, join, line, markup, number, word
from suite.spec.model import Model


def _predictor_line(contrasts: Contrasts) -> Line:
    design = contrasts.design
    aliased = set(design.names[1:]) - {design.names[j] for j in contrasts.kept}
    summands = predictor_summands(design, "β", "", True, set(), aliased)
    return markup("η_i"), markup("="), join(summands or [number(0)], " + ")


def cox_lines(model: Model, contrasts: Contrasts) -> Iterator[Line]:
    strata, lower = contrasts.design.formula.strata, model.truncate.lower
    slots = {"y": word(model.responses[0]), "g": word(", ".join(strata))}
    slots["h"] = markup("h_[0s](t)" if strata else "h_0(t)")
    yield line("h_i(t)", "=", "{h}`exp(η_i)", **slots)
    by = ",~for each stratum~s~of~{g}" if strata else ""
    yield line("{h}", "~", "is left unspecified" + by, **slots)
    yield _predictor_line(contrasts)

    at_risk = "t ≤ {y}_i"
    if lower is not None:
        slots["a"] = markup("{x}_i", x=word(lower)) if isinstance(lower, str) else number(lower)
        at_risk = "{a} < " + at_risk
    rows = "the rows of a stratum with~" if strata else "the rows with~"
    yield line("R", "=", rows + at_risk, **slots)
    events = "the~d~rows of~R~with~{y}_i = t"
    for condition in model.conditions.values():
        slots["c"] = expression(condition, {})
        events += ",~unless~{c}"
    yield line("D", "=", events, **slots)
    sets = "∑_[s, t]" if strata else "∑_t"
    efron = "∑_[l < d]~log(∑_R~exp(η_i) − (l/d)`∑_D~exp(η_i))"
    yield line("log~L", "=", f"{sets}~(∑_D~η_i − {efron}),~~l = 0, 1, …")
    if model.weights:
        yield line("{w}_i", "~", "counts the copies of row~i", w=word(model.weights))


def conditional_lines(model: Model, contrasts: Contrasts, case: str) -> Iterator[Line]:
    strata = word(", ".join(contrasts.design.formula.strata))
    yield line("S", "=", "the rows with the same~{g}~as row~i", g=strata)
    yield line("p_i", "=", "exp(η_i) / ∑_[j ∈ S]~exp(η_j)")
    yield _predictor_line(contrasts)
    weight = "{w}_i~" if model.weights else ""
    slots = {"y": word(model.responses[0]), "w": word(model.weights or ""), "case": word(case)}
    yield line("log~L", "=", f"∑_i {weight}log~p_i~over the rows with~{{y}}_i = {{case}}", **slots)
