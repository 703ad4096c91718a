"""A declared model."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, InstanceOf, field_validator
from pydantic.json_schema import SkipJsonSchema

from suite.errors import blame
from suite.families import FAMILIES, as_family, find_family
from suite.families.family import Family, Layout, Parameter, Support
from suite.families.links import PARAMETER_LINKS, Link
from suite.spec import expression, validation
from suite.spec.formula import Formula, RandomTerm, read_formula
from suite.spec.keys import Keys
from suite.spec.responses import read_column
from suite.spec.rules import Rule, read_rule
from suite.spec.syntax import Node, parse, unique

if TYPE_CHECKING:
    from suite.likelihood import Likelihood

MOST_COMPONENTS = 20
TIME = "time"  # the built-in factor of capture histories

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Limit = Annotated[float, Field(strict=True)]
Bound = Limit | str | None


def _flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads priors.mu.dose as a table within a table."""
    flat: dict[str, Any] = {}
    for name, entry in table.items():
        nested = isinstance(entry, Mapping)
        flat |= {f"{name}.{key}": x for key, x in entry.items()} if nested else {name: entry}
    return flat


class Censor(Keys):
    right: str | None = Field(default=None, description="A condition such as 'status == 0'")
    left: str | None = Field(default=None, description="A condition such as 'y == 0'")
    upper: str | None = Field(default=None, description="The column of the intervals' upper ends")
    empty: Literal["open"] | None = Field(default=None, description="What one empty end means")


class Truncate(Keys):
    lower: Bound = Field(default=None, description="A number or a column")
    upper: Bound = Field(default=None, description="A number or a column")


class Model(Keys):
    """A model, with no data. Its keys are those of a study file: see docs/study-files.md."""

    model_config = ConfigDict(extra="allow")  # the keys that its kind owns, and checks

    formula: str | None = Field(None, description="A formula such as 'y ~ x + z'")
    family: str | SkipJsonSchema[InstanceOf[Family]] = Field(
        "normal", description="A family's name"
    )
    response: str | tuple[str, ...] | None = Field(None, description="A column, or a list of them")
    link: str | None = Field(None, description="The link of the first parameter")
    params: dict[str, Number | tuple[Number, ...] | str] = Field(
        {}, description="For each parameter a number, a predictor '~ x' or an expression"
    )
    start: dict[str, Number] = Field({}, description="A starting value for each parameter")
    bounds: dict[str, tuple[Limit, Limit]] = Field(
        {}, description="For each parameter a pair [lower, upper]; inf or None leaves an end open"
    )
    trials: Annotated[int, Field(strict=True, ge=1, lt=2**53)] | str | None = Field(
        None, description="A column, or a whole number from 1"
    )
    weights: str | None = Field(None, description="A column of frequencies")
    levels: tuple[str | Number, ...] | None = Field(None, description="A list of labels in order")
    zero: Literal["inflated", "hurdle"] | None = Field(None, description="'inflated' or 'hurdle'")
    censor: Censor = Field(
        Censor(), description="The keys censor.right, censor.left or censor.upper"
    )
    truncate: Truncate = Field(Truncate(), description="The keys truncate.lower or truncate.upper")
    rounded: Annotated[Number, Field(gt=0)] | None = Field(None, description="A step above 0")
    components: Annotated[int, Field(strict=True, ge=1, le=MOST_COMPONENTS)] = Field(
        1, description=f"A whole number from 1 to {MOST_COMPONENTS}, the limit"
    )
    shared: tuple[str, ...] = Field(
        (), description="A list of the parameters that components share"
    )
    visits: dict[str, tuple[str, ...]] = Field({}, description="For each name, a column a visit")
    abundance: Literal["poisson", "negbin", "zip"] | None = Field(
        None, description="'poisson', 'negbin' or 'zip'"
    )
    priors: dict[str, str] = Field({}, description="For each parameter, text like 'Normal(0, 1)'")
    integration: Literal["auto", "laplace"] = Field("auto", description="'auto' or 'laplace'")
    reml: Annotated[bool, Field(strict=True)] = Field(False, description="true or false")

    def __init__(self, /, formula: str | None = None, **keys: Any) -> None:
        self.check_names(keys)
        keys = {k: x for k, x in keys.items() if x is not None or k in Model.model_fields}
        super().__init__(**keys if formula is None else {"formula": formula, **keys})
        validation.check(self)

    def __getattr__(self, name: str) -> Any:
        """A kind's own key is None where it was not given, like any other."""
        if name[0] != "_" and name in self.key_names():
            return self.own_keys.get(name)
        return super().__getattr__(name)  # type: ignore[misc]

    @classmethod
    def key_names(cls) -> list[str]:
        from suite.likelihood.registry import KINDS

        return [*cls.model_fields, *(key for kind in KINDS for key in kind.own_keys.model_fields)]

    @cached_property
    def kind(self) -> type[Likelihood]:
        from suite.likelihood.registry import kind_of

        return kind_of(self)

    @property
    def own_keys(self) -> dict[str, Any]:
        """The keys that belong to one kind of model, as they were given."""
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    @field_validator("family", mode="before")
    @classmethod
    def _from_scipy(cls, family: object) -> object:
        return as_family(family)

    @field_validator("shared", mode="before")
    @classmethod
    def _one_or_many(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

    @field_validator("trials", "components", mode="before")
    @classmethod
    def _plain_integer(cls, count: object) -> object:
        return int(count) if isinstance(count, np.integer) else count

    @field_validator("bounds", mode="before")
    @classmethod
    def _closed(cls, bounds: object) -> object:
        """An end that is None is infinite."""
        if not isinstance(bounds, Mapping):
            return bounds
        pairs = _flattened(bounds)
        for name, pair in pairs.items():
            if isinstance(pair, list | tuple) and len(pair) == 2:
                pairs[name] = [end if x is None else x for x, end in zip(pair, (-np.inf, np.inf))]
        return pairs

    @field_validator("bounds")
    @classmethod
    def _ordered(cls, bounds: dict[str, tuple[float, float]]) -> object:
        for name, (lower, upper) in bounds.items():
            if not lower < upper:
                raise ValueError(
                    f"the lower bound of {name}, {lower:g}, must be below the upper, {upper:g}. "
                    "To hold a parameter at one value, use params"
                )
        return bounds

    @field_validator("priors", mode="before")
    @classmethod
    def _flatten(cls, priors: object) -> object:
        return _flattened(priors) if isinstance(priors, Mapping) else priors

    def declared(self) -> dict[str, Any]:
        """The keys that differ from their defaults, as a study file would hold them."""
        keys = self.model_dump(exclude_defaults=True, exclude={"family"})
        family = {"family": self.family} if self.has_family else {}
        return family | {key: x for key, x in keys.items() if x is not None}

    def stored(self) -> dict[str, Any]:
        """The declared keys as plain values: a family goes by its name, and code is left out."""
        if not self.has_family:
            return {key: x for key, x in self.declared().items() if key in Model.model_fields}
        return self.declared() | {"family": self.resolved_family.name}

    def replace(self, **changes: Any) -> Model:
        """A copy with some keys changed; None removes one."""
        keys, family = self.declared(), self.resolved_family
        if not family.is_built_in and FAMILIES.get(family.name) is not family:
            keys["family"] = family  # it may be registered in another process
        return Model(**{k: v for k, v in (keys | changes).items() if v is not None})

    def __repr__(self) -> str:
        return f"Model({', '.join(f'{key}={value!r}' for key, value in self.declared().items())})"

    __str__ = __repr__

    @cached_property
    def resolved_family(self) -> Family:
        """The family itself, where `family` may be only its name."""
        family = find_family(self.family) if isinstance(self.family, str) else self.family
        return family.with_abundance(self.abundance)

    @property
    def has_family(self) -> bool:
        """False if the user's code is the whole likelihood."""
        return self.kind.families != ()

    @property
    def support(self) -> Support:
        return self.resolved_family.support

    @property
    def is_truncated(self) -> bool:
        return self.truncate.lower is not None or self.truncate.upper is not None

    @property
    def is_censored(self) -> bool:
        return bool(self.conditions) or self.censor.upper is not None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The family's parameters, and those that its modifiers add."""
        parameters = dict(self.resolved_family.by_name)
        if self.components > 1:
            parameters["weight"] = Parameter("weight", "logit", Layout.SHARES)
        if self.zero:
            parameters["zi"] = Parameter("zi", "logit")
        return parameters

    @cached_property
    def chosen_link(self) -> Link:
        family = self.resolved_family
        default = family.links[0] if family.links else family.first.link_name
        return PARAMETER_LINKS[(self.link or default).lower()]

    def link_of(self, name: str) -> Link:
        if name == self.resolved_family.first.name and not self.support.ordered:
            return self.chosen_link
        return self.parameters.get(name, Parameter(name)).link

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """How each parameter that is not a free constant is determined."""
        rules: dict[str, Rule] = {}
        if self.formula is not None:
            with blame("formula"):
                rules[self.resolved_family.first.name] = read_formula(self.formula)[1]
        for name, setting in self.params.items():
            with blame(f"params.{name}"):
                rules[name] = read_rule(setting)
        return rules

    @property
    def _left(self) -> Node | None:
        return read_formula(self.formula)[0] if self.formula else None

    @cached_property
    def transform(self) -> Node | None:
        """The left side of the formula, unless it is a plain column."""
        return None if self._left is None or self._left.kind == "name" else self._left

    @cached_property
    def responses(self) -> tuple[str, ...]:
        if self._left is not None:
            return tuple(expression.symbols(self._left))
        return (self.response,) if isinstance(self.response, str) else self.response or ()

    @cached_property
    def trial_columns(self) -> list[str]:
        with blame("trials"):
            return read_column(self.trials).names() if isinstance(self.trials, str) else []

    @cached_property
    def conditions(self) -> dict[str, Node]:
        found = {}
        for side, text in (("right", self.censor.right), ("left", self.censor.left)):
            if text is not None:
                with blame(f"censor.{side}"):
                    found[side] = expression.check(parse(text))
        return found

    @property
    def formulas(self) -> list[Formula]:
        return [rule for rule in self.rules.values() if isinstance(rule, Formula)]

    @cached_property
    def random_terms(self) -> list[tuple[str, RandomTerm]]:
        """Each with the name of its parameter."""
        formulas = {name: rule for name, rule in self.rules.items() if isinstance(rule, Formula)}
        return [(name, term) for name, formula in formulas.items() for term in formula.random]

    @property
    def _expressions(self) -> list[Node]:
        return [rule for rule in self.rules.values() if isinstance(rule, Node)]

    @cached_property
    def symbols(self) -> list[str]:
        """The names in expressions: columns where the data has them, else parameters."""
        return expression.symbols(*self._expressions)

    @property
    def has_kinks(self) -> bool:
        nodes = (node for tree in self._expressions for node in tree.walk())
        return any(map(expression.gap, nodes))

    @cached_property
    def open_symbols(self) -> list[str]:
        """The symbols that no key declares to be parameters."""
        declared = {*self.params, *self.start, *self.shared, *self.priors, *self.bounds}
        return [name for name in self.symbols if name not in declared]

    @property
    def compared(self) -> list[str]:
        """The symbols inside conditions that must be columns."""
        return [name for tree in self._expressions for name in self._tested_columns(tree)]

    def _tested_columns(self, tree: Node) -> list[str]:
        return expression.tested_columns(tree, self.rules)

    @cached_property
    def predictor_columns(self) -> list[str]:
        """The columns in predictors and comparisons, with visit covariates by their own names."""
        names = []
        for rule in self.rules.values():
            if isinstance(rule, Formula | Node):
                names += rule.columns if isinstance(rule, Formula) else self._tested_columns(rule)
        return unique(names)

    @cached_property
    def used_visits(self) -> dict[str, tuple[str, ...]]:
        return {name: cols for name, cols in self.visits.items() if name in self.predictor_columns}

    @cached_property
    def columns(self) -> list[str]:
        """The columns in which a row must be complete, apart from `open_symbols`."""
        bounds = self.censor.upper, self.truncate.lower, self.truncate.upper
        derived = [*self.visits, TIME] if self.support.histories else self.visits
        names = [
            *(() if self.support.visits else self.responses),
            *(name for name in self.predictor_columns if name not in derived),
            *self.trial_columns,
            *(name for name in (self.weights, *bounds) if isinstance(name, str)),
            *expression.symbols(*self.conditions.values()),
            *self.kind.columns(self),
        ]
        return unique(names)
