"""What can be asked of each row: its mean, a parameter, a quantile, or its chance of survival."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np

from suite.data import Dataset
from suite.errors import InputError, unknown
from suite.families.family import Layout
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.fitting import Solution
from suite.inference import predict
from suite.inference.delta import (
    STEP,
    Estimated,
    Function,
    Scale,
    in_the_limit,
    is_undetermined,
    variances,
)
from suite.inference.satterthwaite import error_df
from suite.inference.separation import is_arbitrary
from suite.likelihood import Groups, HasEffects, Predicts, Restricted, offers
from suite.likelihood.hazards import Relative
from suite.numerics import Array, Num
from suite.numerics.roots import first_true
from suite.numerics.stable import log1mexp
from suite.numerics.surface import central_differences
from suite.response.transform import Transform
from suite.spec import expression
from suite.spec.formula import Formula
from suite.spec.model import TIME, Model
from suite.spec.syntax import Node, unique

LOG_LOG = Link(
    "log-log",
    lambda p: np.log(-np.log(p)),
    lambda x: np.exp(-np.exp(x)),
    lambda x: -np.exp(x),
    lambda x: log1mexp(-np.exp(x)),
)
_PROBED = 20  # rows on which the mean is compared with the first parameter
_SAME = 1e-12  # relative: two formulas for one number differ by less


@dataclass(frozen=True)
class Query:
    """The mean response, unless one of the first three is given. `groups` is as in `predict`."""

    parameter: str | None = None
    quantile: float | None = None
    survival: float | None = None
    groups: Groups = "known"

    def __post_init__(self) -> None:
        if len(self.asked) > 1:
            raise InputError(f"{' and '.join(self.asked)} ask for different things. Give one.")
        if self.quantile is not None and not (_is_number(self.quantile) and 0 < self.quantile < 1):
            raise InputError(
                f"quantile is one number between 0 and 1, not {self.quantile!r}. "
                "For the median, give 0.5."
            )
        if self.survival is not None and not _is_number(self.survival):
            raise InputError(
                f"survival is the time to survive past, not {self.survival!r}. Give one number."
            )

    @property
    def asked(self) -> dict[str, object]:
        """Empty for the mean."""
        given = {"parameter": self.parameter, "quantile": self.quantile, "survival": self.survival}
        return {key: value for key, value in given.items() if value is not None}


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


class Predictand(ABC):
    """A quantity of each row under one fit, as a function of `point`, which has this `covariance`.

    It has one output, or one for each level, column or visit. Rows are averaged on the scale of
    `averaging`, and intervals are made on `scale`.
    """

    name: str
    likelihood: Predicts | Relative
    covariates: list[str]  # those that it depends on
    scale: Scale
    averaging: Link

    def __init__(self, fit: Solution, covariance: Array) -> None:
        self.fit, self.point, self.covariance = fit, fit.theta, covariance

    @property
    def columns(self) -> list[str]:
        """Those that new rows must have."""
        return self.covariates

    @abstractmethod
    def on(self, rows: Dataset) -> Function:
        """Its values (outputs, rows), as a function of the point."""

    def labels(self, rows: Dataset) -> list[str]:
        """Those of the outputs; a lone one has none."""
        return [""]

    def is_known(self, rows: Dataset) -> Array:
        """False where the data do not give it a value."""
        return ~is_arbitrary(self.fit, rows)

    def estimated(
        self, function: Function, link: Link, latent: Callable[[Array], Num] | None = None
    ) -> Estimated:
        """A function of the point that has the range of `link`. `latent` gives the variance that
        it would have even if the point were known."""
        fit = self.fit
        if fit.verdict.flat is None:
            value = function(self.point)
        else:
            value = in_the_limit(fit, function, link)
        variance = np.zeros(value.shape) + variances(function, self.point, self.covariance)
        se = np.sqrt(variance + latent(self.point) if latent else variance)
        se = np.where(is_undetermined(fit, function, link, se) | ~np.isfinite(value), np.nan, se)
        if not offers(fit.likelihood, Restricted):
            return Estimated(value, se, fit.scaling.df)
        gradient = central_differences(lambda theta: function(theta).ravel(), self.point)
        df = error_df(fit, gradient, (lambda theta: np.ravel(latent(theta))) if latent else None)
        return Estimated(value, se, np.where(np.isnan(df), np.inf, df).reshape(value.shape))


class OfDistribution(Predictand):
    """For the models that give each row a distribution."""

    likelihood: Predicts

    def __init__(self, fit: Solution, covariance: Array, likelihood: Predicts) -> None:
        super().__init__(fit, covariance)
        self.likelihood, self.covariates = likelihood, likelihood.covariates
        self.model, self.response = fit.model, likelihood.response

    @abstractmethod
    def values(self, likelihood: Predicts, rows: Dataset, theta: Array) -> Array:
        """(outputs, rows), under this likelihood or a copy with other random effects."""

    def on(self, rows: Dataset) -> Function:
        return partial(self.values, self.likelihood, rows)

    def is_known(self, rows: Dataset) -> Array:
        return self.likelihood.is_predictable(self.point, rows) & super().is_known(rows)

    def latent_variance(self, rows: Dataset) -> Callable[[Array], Num] | None:
        """What the uncertain effects of known groups add, as a function of theta."""
        likelihood = self.likelihood
        if not isinstance(likelihood, HasEffects):
            return None
        pairs = list(zip(likelihood.nudged(STEP), likelihood.nudged(-STEP)))

        def variance(theta: Array) -> Num:
            changes = (self.values(a, rows, theta) - self.values(b, rows, theta) for a, b in pairs)
            return sum((change / (2 * STEP)) ** 2 for change in changes)

        return variance if pairs else None


class Parameter(OfDistribution):
    """A parameter, on its own scale. Visits share one output unless something tells them apart."""

    def __init__(self, fit: Solution, covariance: Array, likelihood: Predicts, name: str) -> None:
        super().__init__(fit, covariance, likelihood)
        model, every = self.model, parameter_labels(fit, likelihood)
        self.own = [label for label in every if name in (label, predict.parameter_of(label))]
        if not every:
            raise InputError(
                f"{likelihood.title} has no parameter that varies by row. Leave parameter out."
            )
        if not self.own:
            raise unknown("parameter", name, map(predict.parameter_of, every))
        self.parameter = parameter = predict.parameter_of(name)
        declared, self.used = model.parameters.get(parameter), columns_of(model, parameter)
        self.covariates = [column for column in likelihood.covariates if column in self.used]
        self.name = f"{declared.meaning} ({name})" if declared and declared.meaning else name
        self.is_by_visit = declared is not None and declared.layout is Layout.VISITS
        link, constants = model.link_of(parameter), {e.name: e.link for e in likelihood.estimands}
        self.scale = Scale.of(constants.get(name, link))
        if declared:
            self.scale = Scale(link, declared.link.lower, declared.link.upper)
        is_shares = declared is not None and declared.layout is Layout.SHARES
        self.averaging = IDENTITY if is_shares else self.scale.link

    def latent_variance(self, rows: Dataset) -> Callable[[Array], Num] | None:
        if self.model.random_terms and predict.is_forecast(self.likelihood, rows):
            raise InputError(
                "under correlated errors, a parameter of a known group has no error on new rows. "
                "Set groups to 'zero' or 'average', or leave parameter out for a forecast."
            )
        return super().latent_variance(rows)

    def _is_same_at_visits(self, rows: Dataset) -> bool:
        """A covariate of visits that has a column under its own name is the same at all."""
        varying = [*self.model.visits, *([TIME] if self.model.support.histories else [])]
        return self.is_by_visit and all(name in rows for name in varying if name in self.used)

    def labels(self, rows: Dataset) -> list[str]:
        if len(self.own) == 1 or self._is_same_at_visits(rows):
            return [""]
        return [label.partition("[")[2][:-1] for label in self.own]

    def values(self, likelihood: Predicts, rows: Dataset, theta: Array) -> Array:
        return self.outputs(likelihood.parameter_values(theta, rows), rows)

    def outputs(self, labelled: dict[str, Array], rows: Dataset) -> Array:
        values = np.array([labelled[label] for label in self.own], dtype=float)
        return np.fmax.reduce(values, keepdims=True) if self._is_same_at_visits(rows) else values


class Mean(OfDistribution):
    """The mean response; of counts out of trials, for one trial."""

    def __init__(self, fit: Solution, covariance: Array, likelihood: Predicts) -> None:
        super().__init__(fit, covariance, likelihood)
        model, response = self.model, self.response
        self.scale = Scale.of(predict.mean_scale(likelihood, likelihood.data)[0])
        is_composite = model.support.levels or model.zero or model.components > 1
        if not is_composite and self._is_first_parameter():
            self.scale = self.scale._replace(link=model.chosen_link)
        # As in emmeans, shares still add up to one, and a mean of several parts has no link.
        self.averaging = IDENTITY if is_composite else self.scale.link
        self.name = f"mean {response.name}" if model.support.single else "mean"
        if model.support.trials:
            outcome = response.labels[1] if response.is_labelled else response.name
            self.name = f"probability of {outcome}"
        elif model.support.levels:
            self.name = f"probability of {response.name}" if response.is_labelled else "probability"

    @property
    def is_infinite(self) -> bool:
        """Whether a fitted row's tail is too heavy for a mean, as under the transform 1 / y."""
        if not self.model.support.single:
            return False
        return not np.isfinite(self.on(self.likelihood.data)(self.point)).all()

    def _is_first_parameter(self) -> bool:
        if not self.model.support.single:
            return False
        rows, first = _some_rows(self.likelihood), self.model.resolved_family.first.name
        own = self.likelihood.parameter_values(self.point, rows)[first]
        return np.allclose(self.on(rows)(self.point)[0], own, rtol=_SAME, atol=0)

    def labels(self, rows: Dataset) -> list[str]:
        return [""] if self.model.support.single else self.response.labels

    def values(self, likelihood: Predicts, rows: Dataset, theta: Array) -> Array:
        trials = self.response.given(rows, None).get("trials", 1.0)
        return likelihood.means(theta, rows) / np.maximum(trials, 1.0)


@dataclass(frozen=True, eq=False)
class _TransformLink(Link):
    """The transform of a response, as a link."""

    transform: Transform | None = None

    def slope(self, eta: Num) -> Num:
        assert self.transform
        return self.transform.sign * np.exp(-self.transform.log_slope(self.inverse(eta)))


class BackTransformed(Parameter):
    """The mean of a transformed response, taken back to the recorded scale."""

    def __init__(self, fit: Solution, covariance: Array, likelihood: Predicts) -> None:
        super().__init__(fit, covariance, likelihood, fit.model.resolved_family.first.name)
        link, column, transform = LOG, self.model.responses[0], self.response.transform
        self.name, self.scale = f"geometric mean {column}", Scale.of(LOG)
        if transform and not is_logged(self.model):
            functions = transform, transform.inverse, np.log, IDENTITY.log1m
            link = _TransformLink(str(self.model.transform), *functions, transform=transform)
            self.name = f"back-transformed mean {column}"
            self.scale = Scale(link, *transform.domain)
        if transform and not self._is_mean():
            self.name = f"back-transformed location of {column}"
        self.averaging = link

    def _is_mean(self) -> bool:
        """Whether the parameter is the family's mean, as it is not in a skewed one."""
        params = self.likelihood.distribution(self.point, _some_rows(self.likelihood)).params
        mean, own = self.response.law.moment(params), params[self.parameter].value
        return mean is not None and np.allclose(mean, own, rtol=_SAME, atol=0)

    @staticmethod
    def suits(model: Model) -> bool:
        is_plain = model.components == 1 and not model.zero and model.chosen_link is IDENTITY
        if model.resolved_family.log_of:
            return is_plain and not model.transform
        return is_plain and bool(model.transform) and model.support.lower == -np.inf

    def values(self, likelihood: Predicts, rows: Dataset, theta: Array) -> Array:
        link = self.averaging
        limits = np.sort(link.forward(np.array([self.scale.lower, self.scale.upper])))
        return link.inverse(super().values(likelihood, rows, theta).clip(*limits))


class _Tail(OfDistribution):
    """What the distribution function gives."""

    feature: str

    def __init__(
        self, fit: Solution, covariance: Array, likelihood: Predicts, groups: Groups
    ) -> None:
        super().__init__(fit, covariance, likelihood)
        self.groups = groups
        if not self.model.support.single:
            raise InputError(
                f"{self.feature} needs a response of one number a row, and this has several "
                "columns or levels. Ask for the mean or a parameter."
            )

    @property
    def columns(self) -> list[str]:
        return unique([*self.covariates, *self.model.trial_columns])

    def _is_averaged(self, likelihood: Predicts, rows: Dataset) -> bool:
        """Whether some row's random effects are unknown, and no forecast allows for that."""
        if not self.model.random_terms or predict.is_forecast(likelihood, rows):
            return False
        assert isinstance(likelihood, HasEffects)
        if self.groups == "known":
            return bool(likelihood.in_new_groups(rows).any())
        return self.groups == "average"


class Survival(_Tail):
    """The chance that the response exceeds a time."""

    feature = "survival"

    def __init__(
        self, fit: Solution, covariance: Array, likelihood: Predicts, query: Query
    ) -> None:
        super().__init__(fit, covariance, likelihood, query.groups)
        self.time: Num = query.survival or 0.0  # one, or one for each row
        self.name = survival_name(self.model, self.time)
        self.scale, self.averaging = Scale.of(LOG_LOG), LOG_LOG

    def values(self, likelihood: Predicts, rows: Dataset, theta: Array) -> Array:
        times = np.full(len(rows), self.time, dtype=float)
        if isinstance(likelihood, HasEffects) and self._is_averaged(likelihood, rows):
            return likelihood.average_survival(theta, rows, times)[None].clip(max=1.0)
        return likelihood.distribution(theta, rows).sf(times)[None]


class CountQuantile(Survival):
    """A quantile of counts moves in steps, so it is read from the chances of exceeding each."""

    feature = "a quantile"

    def past(self, counts: Array, rows: Dataset) -> Estimated:
        """The chance that each row exceeds its count."""
        own = copy.copy(self)
        own.time = counts
        return own.estimated(own.on(rows), own.scale.link, own.latent_variance(rows))


class Quantile(_Tail):
    """The value below which this share of a continuous response falls."""

    feature = "a quantile"

    def __init__(
        self, fit: Solution, covariance: Array, likelihood: Predicts, query: Query
    ) -> None:
        super().__init__(fit, covariance, likelihood, query.groups)
        self.share = query.quantile or 0.0
        self.name = quantile_name(self.model, self.share)
        self.averaging = predict.mean_scale(likelihood, likelihood.data)[0]
        self.scale = Scale.of(self.averaging)
        self._roots: WeakKeyDictionary[Dataset, tuple[Array, Array]] = WeakKeyDictionary()

    def values(self, likelihood: Predicts, rows: Dataset, theta: Array) -> Array:
        if isinstance(likelihood, HasEffects) and self._is_averaged(likelihood, rows):
            if rows not in self._roots:
                self._roots[rows] = self._root(rows)
            root, step = self._roots[rows]
            for _ in range(2):  # near the estimate, two secant steps save a new search
                here, on = (likelihood.average_survival(theta, rows, root + h) for h in (0, step))
                root = root + np.where(step > 0, step * (here - 1 + self.share) / (here - on), 0.0)
            return root[None] + 0.0
        return likelihood.distribution(theta, rows).quantile(self.share)[None] + 0.0

    def estimated(
        self, function: Function, link: Link, latent: Callable[[Array], Num] | None = None
    ) -> Estimated:
        """A quantile among exact zeros does not move with theta, but is not known for that."""
        found = super().estimated(function, link, latent)
        return found._replace(
            se=np.where(self.response.law.atom & (found.se == 0), np.nan, found.se)
        )

    def _root(self, rows: Dataset) -> tuple[Array, Array]:
        """The quantile over unknown effects at the estimate, and a small step from it."""
        assert isinstance(self.likelihood, HasEffects)
        twice, end = rows.take(np.tile(np.arange(len(rows)), 2)), np.full(2 * len(rows), np.inf)
        step = STEP * min(self.share, 1 - self.share)
        beyond = np.repeat(1 - self.share + np.array([0, -step]), len(rows))
        survival = partial(self.likelihood.average_survival, self.point, twice)
        root, above = np.split(first_true(lambda x: survival(x) <= beyond, -end, end), 2)
        return root, above - root


def survival_name(model: Model, time: float) -> str:
    return f"probability that {model.responses[0]} > {time:.10g}"


def quantile_name(model: Model, share: float) -> str:
    column = model.responses[0]
    return f"median {column}" if share == 0.5 else f"{share:g} quantile of {column}"


def is_logged(model: Model) -> bool:
    """Whether the response is the natural logarithm of a column."""
    tree = model.transform
    return tree is not None and tree.is_call("log") and tree.args[0].kind == "name"


def columns_of(model: Model, parameter: str) -> list[str]:
    """The names that a parameter depends on, through any others in its expression."""
    rule = model.rules.get(parameter)
    if not isinstance(rule, Node):
        return rule.columns if isinstance(rule, Formula) else []
    symbols = expression.symbols(rule)
    inner = (columns_of(model, name) for name in symbols if name != parameter)
    return unique([*symbols, *(name for names in inner for name in names)])


def parameter_labels(fit: Solution, likelihood: Predicts) -> list[str]:
    return list(likelihood.parameter_values(fit.theta, _some_rows(likelihood)))


def _some_rows(likelihood: Predicts) -> Dataset:
    data = likelihood.data
    return data if len(data) <= _PROBED else data.take(np.linspace(0, len(data) - 1, _PROBED))


def widest(scales: list[Scale]) -> Scale:
    """One that suits them all: their own if they agree, or else the usual one for their range."""
    if len({(scale.link.name, scale.lower, scale.upper) for scale in scales}) == 1:
        return scales[0]
    lower, upper = min(s.lower for s in scales), max(s.upper for s in scales)
    return Scale.of(IDENTITY if lower < 0 else LOGIT if upper == 1 else LOG)
