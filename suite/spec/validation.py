"""What can be refused about a model before any data is seen."""

from __future__ import annotations

import graphlib
import math
from typing import TYPE_CHECKING

from suite.errors import InputError, unknown
from suite.families.family import Layout
from suite.families.links import LINKS
from suite.spec import expression
from suite.spec.formula import Formula, read_formula
from suite.spec.priors import read_priors
from suite.spec.syntax import MOST_CHARACTERS, MOST_DEPTH, Node

if TYPE_CHECKING:
    from suite.spec.model import Model

MOST_SYMBOLS = MOST_VARIABLES = 100


def check(model: Model) -> None:
    most = MOST_SYMBOLS + len(model.parameters)
    _refuse(len(model.params) > most, f"params has over {MOST_SYMBOLS} names, the limit.")
    model.rules  # noqa: B018  (reads every formula, so that a fault is blamed on its key)
    for step in (_response, _link, _names, _chains, _values, _modifiers, _layout, _kind):
        step(model)
    read_priors(model.priors)


def _refuse(condition: object, message: str) -> None:
    if condition:
        raise InputError(message)


def _response(model: Model) -> None:
    family, support = model.resolved_family, model.support
    first, count = family.first.name, len(model.responses)
    if model.formula is not None:
        left = read_formula(model.formula)[0]
        _refuse(left and model.response, "formula and response both name the response. Keep one.")
        _refuse(
            first in model.params and read_formula(model.formula)[1] != Formula(),
            f"formula and params.{first} both determine {first}. Use response in place of formula, "
            "or for a transformed response a formula that ends in '~ 1'.",
        )
        _refuse(left and count != 1, f"the response {left} must be a function of one column.")
    _refuse(not count, "it has no response. Set formula = 'y ~ x', or response = 'y'.")
    _refuse(len(set(model.responses)) < count, "response lists a column twice. List each once.")
    _refuse(
        family.covariance_structure and count > MOST_VARIABLES,
        f"response has over {MOST_VARIABLES} columns, the limit for {family.name}. Use fewer.",
    )
    _refuse(
        support.columns and count < 2,
        f"{family.name} needs several columns. Set response to a list of them.",
    )
    _refuse(
        count > 1 and (support.single or support.ordered),
        f"{family.name} takes one response column, not {count}.",
    )
    _refuse(
        model.transform and not support.single, f"{family.name} takes its response untransformed."
    )


def _link(model: Model) -> None:
    if model.link is None:
        return
    if model.link.lower() not in LINKS:
        raise unknown("link", model.link, LINKS)
    family = model.resolved_family
    _refuse(
        model.link.lower() not in family.allowed_links,
        f"the link {model.link} does not suit {family.name}. Use {', '.join(family.allowed_links)}.",
    )


def _names(model: Model) -> None:
    _refuse(
        len(model.symbols) > MOST_SYMBOLS,
        f"its expressions have over {MOST_SYMBOLS} names, the limit. Use predictors such as '~ x'.",
    )
    valid = [*model.parameters, *model.symbols]
    for key in ("params", "start", "shared"):
        for name in getattr(model, key):
            if name not in valid:
                hint = " zi needs zero = 'inflated' or 'hurdle'." if name == "zi" else ""
                raise InputError(f"{key}: {unknown('parameter', name, valid)}{hint}")
    for name in model.compared:
        _refuse(
            name not in model.open_symbols,
            f"{name!r} is declared as a parameter. {expression.ONLY_COLUMNS}",
        )


def _chains(model: Model) -> None:
    """Expressions that use one another have the limits of the one that they amount to."""
    trees = {name: rule for name, rule in model.rules.items() if isinstance(rule, Node)}
    uses = {name: set(expression.symbols(tree)) & set(trees) for name, tree in trees.items()}
    try:
        order = list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as cycle:
        raise InputError(f"params: {' uses '.join(cycle.args[1])}. Break the circle.") from None
    depths: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for name in order:
        tree = trees[name]
        depths[name] = max(tree.depth, 1) + max((depths[used] for used in uses[name]), default=0)
        sizes[name] = sum(sizes.get(n.value, 1) if n.kind == "name" else 1 for n in tree.walk())
        _refuse(
            depths[name] > MOST_DEPTH or sizes[name] > MOST_CHARACTERS,
            f"params.{name}, with the expressions that it uses written in, is past the limit of "
            f"{MOST_DEPTH} deep or {MOST_CHARACTERS:,} parts. Simplify it.",
        )


def _values(model: Model) -> None:
    for name, rule in model.rules.items():
        parameter = model.parameters.get(name)
        layout = parameter.layout if parameter else Layout.SCALAR
        single = layout in (Layout.SCALAR, Layout.VISITS)
        _refuse(single and isinstance(rule, tuple), f"params.{name} takes one number, not a list.")
        _refuse(
            not single and isinstance(rule, Node),
            f"params.{name} has several values, so it takes a list or a predictor '~ x'.",
        )
        if parameter is None or isinstance(rule, Formula | Node):
            continue
        values, link = rule if isinstance(rule, tuple) else (rule,), parameter.link
        closed = link.lower == 0 and link.upper == 1  # a probability may be 0 or 1
        _refuse(
            not all(link.lower < v < link.upper or (closed and v in (0, 1)) for v in values),
            f"params.{name} = {rule} is out of range: it lies between {link.lower:g} and {link.upper:g}.",
        )
        _refuse(
            layout is Layout.SHARES and not math.isclose(sum(values), 1, abs_tol=1e-6),
            f"params.{name} must list probabilities that sum to 1; these sum to {sum(values):g}.",
        )
        _refuse(
            layout is Layout.THRESHOLDS and sorted(set(values)) != list(values),
            f"params.{name} must increase.",
        )
    for name, value in model.start.items():
        if name in model.parameters and name not in model.rules:
            link = model.parameters[name].link
            _refuse(
                not link.lower < value < link.upper,
                f"start.{name} = {value:g} must lie strictly between {link.lower:g} and {link.upper:g}.",
            )


def _modifiers(model: Model) -> None:
    name, support = model.resolved_family.name, model.support
    lower, upper = model.truncate.lower, model.truncate.upper
    used = {
        "zero": model.zero,
        "censor": model.is_censored,
        "truncate": model.is_truncated,
        "rounded": model.rounded,
    }
    for key, setting in used.items():
        _refuse(
            setting and not support.single,
            f"{key} needs one number for each row, which {name} does not have. Remove {key}.",
        )
    _refuse(
        model.trials is not None and not support.trials,
        f"{name} has no trials. Remove trials, or use binomial or betabinomial.",
    )
    _refuse(
        model.rounded and support.discrete,
        f"{name} already gives each count a probability, so rounded means nothing. Remove it.",
    )
    _refuse(
        model.zero == "inflated" and not support.discrete,
        f"{name} never gives an exact zero, so there is none to inflate. Use zero = 'hurdle'.",
    )
    _refuse(
        model.zero and support.trials and model.trials in (None, 1),
        "with one trial, extra zeros cannot be told from failures. Remove zero, or set trials.",
    )
    _refuse(
        model.zero and model.transform,
        "zero needs the response as recorded. For log(y), use the family lognormal.",
    )
    _refuse(
        model.zero and isinstance(lower, float) and lower >= 0,
        f"no zero can be seen above truncate.lower = {lower}. Remove zero or the truncation.",
    )
    _refuse(
        model.censor.upper is not None and model.conditions,
        "censor.upper already says which rows are censored. Remove censor.right and censor.left.",
    )
    for bound in (lower, upper):
        _refuse(isinstance(bound, float) and math.isnan(bound), "truncate cannot be nan.")
    if isinstance(lower, float) and isinstance(upper, float):
        _refuse(lower >= upper, "truncate.lower must be below truncate.upper.")
    for side, tree in model.conditions.items():
        _refuse(not expression.symbols(tree), f"censor.{side} must be a condition on a column.")


def _layout(model: Model) -> None:
    family, support = model.resolved_family, model.support
    _refuse(model.shared and model.components == 1, "shared needs components of 2 or more.")
    layouts = [family.by_name[name].layout for name in model.shared if name in family.by_name]
    _refuse(
        model.components > 1 and Layout.THRESHOLDS in layouts,
        "components cannot share thresholds, which hold their intercepts. Share mu instead.",
    )
    _refuse(
        model.levels is not None and not (support.levels or support.trials),
        f"levels orders labels, and {family.name} takes numbers. Remove levels.",
    )
    _refuse(len(set(model.levels or ())) < len(model.levels or ()), "levels lists a label twice.")
    _refuse(model.visits and not support.visits, "visits is for occupancy and nmixture. Remove it.")
    for name, columns in model.visits.items():
        _refuse(
            len(columns) != len(model.responses),
            f"visits.{name} needs a column for each of the {len(model.responses)} visits.",
        )
        _refuse(name in model.symbols, f"visits.{name} can be used only in a predictor '~ {name}'.")
        for user, rule in model.rules.items():
            by_visit = user in model.parameters and model.parameters[user].layout is Layout.VISITS
            _refuse(
                isinstance(rule, Formula) and name in rule.columns and not by_visit,
                f"{name} varies by visit, but {user} belongs to the site. Use it in params.p.",
            )


def _kind(model: Model) -> None:
    """A key that the model's kind would not read is refused, never ignored."""
    kind = model.kind
    taken = {"family", "response", "priors", *kind.shared_keys, *kind.own_keys.model_fields}
    kind.own_keys(**{key: value for key, value in model.own_keys.items() if key in taken})
    kind.check(model)
    for key in model.declared():
        _refuse(key not in taken, f"{key} does not apply to {kind.title}. Remove it.")
