"""What can be refused about a model before any data is seen."""

import graphlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from suite.errors import InputError, unknown
from suite.families.family import Layout
from suite.families.links import LINKS
from suite.spec import expression
from suite.spec.formula import Formula, read_formula
from suite.spec.priors import read_priors
from suite.spec.responses import negated
from suite.spec.shorthand import with_plain_response
from suite.spec.syntax import MOST_CHARACTERS, MOST_DEPTH, Node
from suite.spellings import bare

if TYPE_CHECKING:
    from suite.spec.model import Model

MOST_SYMBOLS = MOST_VARIABLES = 100
_SUM_TOLERANCE = 1e-6  # probabilities are typed with few digits


def check(model: Model) -> None:
    """Refuse the model for its first fault. Each step yields a message for each one it finds."""
    if len(model.params) > MOST_SYMBOLS + len(model.parameters):
        raise InputError(f"params has over {MOST_SYMBOLS} names, the limit.")
    model.rules  # noqa: B018  (reads every formula, so that a fault is blamed on its key)
    if with_plain_response(model, negated) is not model:
        return  # that model has been checked, and either coding of a status would do
    of_family = (_response, _link, _names, _chains, _values, _modifiers, _layout)
    for step in (*of_family, _kind) if model.has_family else (_kind,):
        for message in step(model):
            raise InputError(message)
    read_priors(model.priors)


def _response(model: Model) -> Iterator[str]:
    family, support = model.resolved_family, model.support
    first, count = family.first.name, len(model.responses)
    if model.formula is not None:
        left = read_formula(model.formula)[0]
        if left and model.response:
            yield "formula and response both name the response. Keep one."
        if first in model.params and read_formula(model.formula)[1] != Formula():
            yield (
                f"formula and params.{first} both determine {first}. Use response in place of formula, "
                "or for a transformed response a formula that ends in '~ 1'."
            )
        if left and count != 1:
            yield f"the response {left} must be a function of one column."
    if not count:
        yield "it has no response. Set formula = 'y ~ x', or response = 'y'."
    if len(set(model.responses)) < count:
        yield "response lists a column twice. List each once."
    if family.covariance_structure and count > MOST_VARIABLES:
        yield f"response has over {MOST_VARIABLES} columns, the limit for {family.name}. Use fewer."
    if support.columns and count < 2:
        yield f"{family.name} needs several columns. Set response to a list of them."
    if count > 1 and (support.single or support.ordered):
        yield f"{family.name} takes one response column, not {count}."
    if model.transform and not support.single:
        yield f"{family.name} takes its response untransformed."


def _link(model: Model) -> Iterator[str]:
    if model.link is None:
        return
    if model.link.lower() not in LINKS:
        raise unknown("link", model.link, LINKS)
    family = model.resolved_family
    if model.link.lower() not in family.allowed_links:
        yield f"the link {model.link} does not suit {family.name}. Use {', '.join(family.allowed_links)}."


def _names(model: Model) -> Iterator[str]:
    if len(model.symbols) > MOST_SYMBOLS:
        yield f"its expressions have over {MOST_SYMBOLS} names, the limit. Use predictors such as '~ x'."
    valid = [*model.parameters, *model.symbols]
    for key in ("params", "start", "shared"):
        for name in getattr(model, key):
            if name not in valid:
                yield f"{key}: {unknown('parameter', name, valid)}{_needs(model, name)}"
    for name in model.compared:
        if name not in model.open_symbols:
            yield f"{name!r} is declared as a parameter. {expression.ONLY_COLUMNS}"


def _needs(model: Model, name: str) -> str:
    """A sentence on the key that would give the model this parameter, if there is one."""
    for other in model.resolved_family.abundances:
        if name in other.by_name:
            return f" {name} needs abundance = {other.abundance!r}."
    return " zi needs zero = 'inflated' or 'hurdle'." if name == "zi" else ""


def _chains(model: Model) -> Iterator[str]:
    """Check expressions that use one another for cycles, and for their size once substituted."""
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
        if depths[name] > MOST_DEPTH or sizes[name] > MOST_CHARACTERS:
            yield (
                f"params.{name}, with the expressions that it uses written in, is past the limit of "
                f"{MOST_DEPTH} deep or {MOST_CHARACTERS:,} parts. Simplify it."
            )


def _values(model: Model) -> Iterator[str]:
    for name, rule in model.rules.items():
        parameter = model.parameters.get(name)
        layout = parameter.layout if parameter else Layout.SCALAR
        single = layout in (Layout.SCALAR, Layout.VISITS)
        if single and isinstance(rule, tuple):
            yield f"params.{name} takes one number, not a list."
        if not single and isinstance(rule, Node):
            yield f"params.{name} has several values, so it takes a list or a predictor '~ x'."
        if parameter is None or isinstance(rule, Formula | Node):
            continue
        values, link = rule if isinstance(rule, tuple) else (rule,), parameter.link
        ends = f"between {link.lower:g} and {link.upper:g}"
        closed = link.lower == 0 and link.upper == 1  # a probability may be 0 or 1
        if not all(link.lower < v < link.upper or (closed and v in (0, 1)) for v in values):
            yield f"params.{name} = {rule} is out of range: it lies {ends}."
        if layout is Layout.SHARES and not math.isclose(sum(values), 1, abs_tol=_SUM_TOLERANCE):
            yield f"params.{name} must list probabilities that sum to 1; these sum to {sum(values):g}."
        if layout is Layout.THRESHOLDS and sorted(set(values)) != list(values):
            yield f"params.{name} must increase."
    for name, value in model.start.items():
        if name in model.parameters and name not in model.rules:
            link = model.parameters[name].link
            if not link.lower < value < link.upper:
                yield f"start.{name} = {value:g} must lie strictly between {link.lower:g} and {link.upper:g}."


def _modifiers(model: Model) -> Iterator[str]:
    name, support = model.resolved_family.name, model.support
    lower, upper = model.truncate.lower, model.truncate.upper
    used = model.zero, model.is_censored, model.is_truncated, model.rounded
    for key, setting in zip(("zero", "censor", "truncate", "rounded"), used):
        if setting and not support.single:
            yield f"{key} needs one number for each row, which {name} does not have. Remove {key}."
    if model.trials is not None and not support.trials:
        yield f"{name} has no trials. Remove trials, or use binomial or betabinomial."
    if isinstance(model.trials, str) and not model.trial_columns:
        yield f"trials = {model.trials!r} uses no column. Give the number itself."
    if (
        model.trials not in (None, 1)
        and name == "binomial"
        and bare(str(model.family)) == "bernoulli"
    ):
        yield "bernoulli has one trial in each row. Use the family binomial."
    if model.rounded and support.discrete:
        yield f"{name} already gives each count a probability, so rounded means nothing. Remove it."
    if model.zero == "inflated" and not support.has_zeros:
        yield f"{name} never gives an exact zero, so there is none to inflate. Use zero = 'hurdle'."
    if model.zero and support.trials and model.trials in (None, 1):
        yield "with one trial, extra zeros cannot be told from failures. Remove zero, or set trials."
    if model.zero and model.transform:
        yield "zero needs the response as recorded. For log(y), use the family lognormal."
    if support.atom and model.transform:
        yield f"{name} needs the response as recorded, since its zeros have a probability. Name a column."
    if model.zero and isinstance(lower, float) and lower >= 0:
        yield f"no zero can be seen above truncate.lower = {lower}. Remove zero or the truncation."
    if model.censor.upper is not None and model.conditions:
        yield "censor.upper already says which rows are censored. Remove censor.right and censor.left."
    if model.censor.empty and model.censor.upper is None:
        yield "censor.empty is about the ends of intervals. Set censor.upper, or remove it."
    for bound in (lower, upper):
        if isinstance(bound, float) and math.isnan(bound):
            yield "truncate cannot be nan."
    if isinstance(lower, float) and isinstance(upper, float):
        if lower >= upper:
            yield "truncate.lower must be below truncate.upper."
    for side, tree in model.conditions.items():
        if not expression.symbols(tree):
            yield f"censor.{side} must be a condition on a column."


def _layout(model: Model) -> Iterator[str]:
    family, support = model.resolved_family, model.support
    if model.shared and model.components == 1:
        yield "shared needs components of 2 or more."
    layouts = [family.by_name[name].layout for name in model.shared if name in family.by_name]
    if model.components > 1 and Layout.THRESHOLDS in layouts:
        yield "components cannot share thresholds, which hold their intercepts. Share mu instead."
    if model.levels is not None and not (support.levels or support.trials):
        yield f"levels orders labels, and {family.name} takes numbers. Remove levels."
    if len(set(model.levels or ())) < len(model.levels or ()):
        yield "levels lists a label twice."
    if model.abundance and not (family.abundances or family.abundance):
        yield "abundance is for nmixture. Remove it."
    if model.visits and not support.visits:
        yield "visits is for cjs, occupancy and nmixture. Remove it."
    for name, columns in model.visits.items():
        if len(columns) != len(model.responses):
            yield f"visits.{name} needs a column for each of the {len(model.responses)} visits."
        if name in model.symbols:
            yield f"visits.{name} can be used only in a predictor '~ {name}'."
        for user, rule in model.rules.items():
            by_visit = user in model.parameters and model.parameters[user].layout is Layout.VISITS
            if isinstance(rule, Formula) and name in rule.columns and not by_visit:
                yield f"{name} varies by visit, but {user} belongs to the site. Use it in params.p."


def _kind(model: Model) -> Iterator[str]:
    """A key that the model's kind would not read is refused, never ignored."""
    kind = model.kind
    taken = {"family", "response", "priors", *kind.shared_keys, *kind.own_keys.model_fields}
    given = {key: value for key, value in model.own_keys.items() if key in taken}
    checked = kind.own_keys(**given)
    (model.model_extra or {}).update({key: getattr(checked, key) for key in given})
    kind.check(model)
    if kind.families and (name := model.resolved_family.name) not in kind.families:
        yield f"{kind.title} cannot be of the family {name}. Use {' or '.join(kind.families)}."
    for key in model.declared():
        if key not in taken:
            yield f"{key} does not apply to {kind.title}. Remove it."
