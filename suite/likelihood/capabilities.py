"""What only some kinds of model can do. Nothing here has a default, so a kind that lacks a
capability is refused, and never gets a wrong number."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import Any, ClassVar, NamedTuple, Self, TypeGuard, cast

import numpy as np

from suite.data import Dataset
from suite.design import Design, Matrix
from suite.errors import InputError
from suite.families.links import Link
from suite.likelihood.base import Likelihood
from suite.notation import Line
from suite.numerics import Array, Num
from suite.numerics.secant import Stage
from suite.response import Distribution, Outcome, Response

_MOST_ROWS = 50_000_000  # once each is repeated by its weight


class Capability(Likelihood):
    """`lack` completes the refusal "... needs", for a kind without the capability."""

    lack: ClassVar[str]


def refusal(
    subject: Likelihood | type[Likelihood], capability: type[Capability], feature: str
) -> str | None:
    """Why the feature does not apply to this kind of model, if it does not."""
    kind = subject if isinstance(subject, type) else type(subject)
    if not issubclass(kind, capability):
        # A kind with no family may well have independent rows.
        lack = (
            Predicts.lack
            if kind.families == () and issubclass(capability, Predicts)
            else capability.lack
        )
        return f"{feature} needs {lack}, which {subject.title} does not have"
    withheld = None if isinstance(subject, type) else subject.withholds(capability)
    return withheld and f"{feature} {withheld[0]}"


def offers[C: Capability](likelihood: Likelihood, capability: type[C]) -> TypeGuard[C]:
    return isinstance(likelihood, capability) and not likelihood.withholds(capability)


def require_kind(kind: type[Likelihood], capability: type[Capability], feature: str) -> None:
    """Refuse the feature unless the kind has the capability. This needs no data."""
    if cause := refusal(kind, capability, feature):
        raise InputError(f"{cause}. Leave that out, or use another kind of model.")


def require[C: Capability](likelihood: Likelihood, capability: type[C], feature: str) -> C:
    """The likelihood, if it has the capability; otherwise the feature is refused."""
    require_kind(type(likelihood), capability, feature)
    if withheld := likelihood.withholds(capability):
        raise InputError(f"{refusal(likelihood, capability, feature)}. {withheld[1]}")
    return cast(C, likelihood)


class Batches(Capability):
    """Other data in the same coordinates. With a leading axis it is a batch of data sets."""

    @property
    @abstractmethod
    def is_batch(self) -> bool: ...

    @property
    @abstractmethod
    def members(self) -> int:
        """The number of data sets in a batch."""

    @abstractmethod
    def member(self, at: int) -> Self:
        """One data set of a batch."""

    @abstractmethod
    def expanded(self) -> Self:
        """With each unit repeated by its weight, so that each copy stands on its own."""


class HasScores(Capability):
    """The gradient is a weighted sum over units that are independent, at least in large samples."""

    lack = "independent units"

    unit_name = "row"
    adjusts_for_clusters = True  # whether a clustered covariance takes the factor G / (G - 1)

    @property
    @abstractmethod
    def unit_of_rows(self) -> Array:
        """Each row's unit, counted from 0."""

    @property
    def units(self) -> Dataset:
        """The first row of each unit."""
        return self.data.take(np.unique(self.unit_of_rows, return_index=True)[1])

    def by_unit(self, codes: Array, name: str) -> Array:
        """Each unit's code, from each row's. A grouping that cuts through a unit is refused."""
        unit = self.unit_of_rows
        found = np.zeros(unit.max() + 1, dtype=int)
        found[unit] = codes
        if (found[unit] != codes).any():
            raise InputError(
                f"{name!r} varies within a {self.unit_name}. Use a column that does not."
            )
        return found

    @property
    @abstractmethod
    def frequencies(self) -> Array:
        """Each unit's weight."""

    @abstractmethod
    def scores(self, theta: Array) -> Array:
        """Each unit's part of the gradient, before its weight: (units, size)."""


class Units(HasScores, Batches):
    """The log-likelihood is a weighted sum over independent units: rows, groups or strata."""

    @abstractmethod
    def pointwise(self, theta: Array) -> Array:
        """Each unit's log-likelihood, before its weight."""

    def pointwise_at(self, thetas: Array) -> Array:
        """The same at each row of `thetas`: (points, units)."""
        return np.array([self.pointwise(theta) for theta in thetas])

    @abstractmethod
    def take(self, positions: Array) -> Self:
        """The same model on these units."""

    @abstractmethod
    def with_weights(self, weights: Array | None) -> Self: ...


def repeated(weights: Array) -> Array:
    """Each unit's position, as many times as its weight."""
    if (weights != weights.round()).any() or weights.sum() > _MOST_ROWS:
        raise InputError(f"resampling needs whole weights that sum to at most {_MOST_ROWS:,}.")
    return np.repeat(np.arange(len(weights)), weights.astype(int))


class Simulates(Batches):
    """New responses can be drawn from the model, with whatever dependence it has."""

    lack = "a way to draw new data"
    response: Response
    outcome: Outcome

    @abstractmethod
    def simulate(self, theta: Array, rng: np.random.Generator, size: int | None = None) -> Outcome:
        """A new response, or a batch of `size`, recorded as the real one was."""

    @abstractmethod
    def with_outcome(self, outcome: Outcome) -> Self: ...


class Predicts(Capability):
    """Each row, fitted or new, has a distribution of its own, given its `covariates`."""

    lack = "a distribution for each row"
    response: Response
    outcome: Outcome
    covariates: list[str]  # a covariate of visits goes by its own name
    label_columns: Collection[str] = ()  # those that are labels even if they hold numbers

    @abstractmethod
    def distribution(self, theta: Array, data: Dataset | None = None) -> Distribution:
        """Of the fitted rows, as truncated; or of new rows, before any truncation."""

    def means(self, theta: Array, data: Dataset) -> Array:
        """The mean response, (columns, rows); one column unless it has several, or levels."""
        return np.atleast_2d(self.distribution(theta, data).mean())

    def latent_variance(self, theta: Array, data: Dataset) -> Num:
        """The variance that `means` would have even if theta were known."""
        return 0.0

    @abstractmethod
    def parameter_values(self, theta: Array, data: Dataset) -> dict[str, Array]:
        """The parameters to print beside a prediction, by their labels."""

    @abstractmethod
    def is_predictable(self, theta: Array, data: Dataset) -> Array:
        """False where a parameter leaves its range, or an aliased coefficient would matter."""


class Generates(Units, Simulates, Predicts):
    """Responses can be drawn for new rows, and for any number of copies of the units."""

    lack = "independent rows or groups"

    @abstractmethod
    def draw(self, theta: Array, data: Dataset | None, rng: np.random.Generator) -> list[Array]:
        """A response for the fitted rows or new ones, before censoring: an array a column."""

    @abstractmethod
    def resampled(self, rows: Array, copies: Array) -> Self:
        """The same model on these rows, with no weights. Those of different `copies` are independent."""

    @abstractmethod
    def with_trials(self, trials: int) -> Self:
        """With this many trials in each row."""


class RowWise(Generates):
    """The units are the rows, so they can be drawn, left out and repeated one at a time."""

    lack = "independent rows"

    def draw(self, theta: Array, data: Dataset | None, rng: np.random.Generator) -> list[Array]:
        return self.distribution(theta, data).sample(rng)

    def resampled(self, rows: Array, copies: Array) -> Self:
        return self.take(rows).with_weights(None)


class LinearPredictor(NamedTuple):
    """One value of a parameter, on its link's scale: `matrix @ (theta[at] * scale)` plus offsets.

    There is a matrix for each visit, and a constant has no `design`. An `absorbed` intercept is
    left to an ordinal model's thresholds.
    """

    parameter: str
    label: str
    link: Link
    design: Design | None
    matrices: list[Matrix]
    at: slice
    scale: Array
    absorbed: bool


class HasTerms(Capability):
    """Leaving a term out of a formula gives the sub-model in which its coefficients are 0."""

    lack = "formulas with terms"

    @abstractmethod
    def linear_predictors(self) -> list[LinearPredictor]: ...


class Subsamples(Capability):
    """A sample of the data has nearly the same maximum, so a climb can begin on one."""

    predictor_count: int  # the work in a row grows with its square

    @abstractmethod
    def subsample(self, count: int) -> Self:
        """The same model on about `count` rows."""


class Searches(Subsamples):
    """Some models of the kind have more maxima than a fixed set of starts can tell apart."""

    @property
    @abstractmethod
    def has_rival_maxima(self) -> bool: ...

    @abstractmethod
    def further_starts(self, theta: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Endless points from which a maximum higher than the one at theta may be reached."""


class HasRoughSteps(Capability):
    """Its Hessian is so costly that a climb is best begun without it."""

    @abstractmethod
    def stages(self) -> list[Stage]:
        """Ever closer surfaces, to climb in turn."""


class Restricted(Capability):
    """The likelihood is restricted (REML). The coefficients at `fixed` were integrated out, and
    their place in theta holds their estimate given the others."""

    fixed: slice

    @abstractmethod
    def fixed_covariance(self, theta: Array, members: Array) -> Array:
        """(X'V⁻¹X)⁻¹ at each row of theta."""

    def covariance(self, theta: Array, members: Array, observed: Array) -> Array:
        """That of each row of theta, from the inverse of its observed information. The fixed
        coefficients' takes the variances as known."""
        covariance, fixed = observed.copy(), self.fixed
        covariance[:, fixed], covariance[:, :, fixed] = 0.0, 0.0
        covariance[:, fixed, fixed] = self.fixed_covariance(theta, members)
        return covariance


class ExactFit(Capability):
    """Some models of the kind have a closed-form estimator."""

    @property
    @abstractmethod
    def has_exact_fit(self) -> bool: ...

    @abstractmethod
    def exact_fit(self) -> Array:
        """Theta at the maximum."""


# By place: from the raw coefficients as tensors, its lower and upper end; None if it is open.
type Ranges = dict[int, Callable[[list[Any]], tuple[Any, Any]]]


class PyMCModel(Capability):
    """The density can be built from PyMC's own distributions."""

    lack = "a PyMC model"
    is_built_in_pymc = True  # or else PyMC only calls the kind's own density

    @abstractmethod
    def pymc_terms(self, theta: Any, barrier: Any = None) -> Any:
        """A PyTensor vector whose sum is the log-likelihood; for rows, under their weights."""

    def pymc_ranges(self) -> Ranges:
        """For the raw coefficients that not every number suits, in an order in which the ends of
        each follow from the earlier ones and from those not listed."""
        return {}

    def pymc_observed(self, raw: list[Any]) -> None:
        """Add the observed variable to the `pm.Model` in context, given each raw coefficient.
        Unless a kind has a better one, it calls the kind's own density and draws."""
        from suite.likelihood.pymc import observe_whole

        observe_whole(self, raw)


class HasCovariance(Capability):
    """The response's columns are jointly normal, with one mean and covariance for all rows, or for
    each group of them. With groups, those below are averages: `take` a group's rows for its own."""

    @abstractmethod
    def implied(self, theta: Array) -> tuple[Array, Array]:
        """That mean and covariance."""

    @property
    @abstractmethod
    def sample_covariance(self) -> Array: ...

    @abstractmethod
    def theta_of(self, mean: Array, covariance: Array) -> Array:
        """The inverse of `implied`, for a model that has an exact fit."""


class HasEquations(Capability):
    """The model can be written out for a report."""

    lack = "a notation"

    @abstractmethod
    def equations(self) -> Iterator[Line]: ...
