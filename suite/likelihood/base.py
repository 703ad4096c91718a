"""What every model offers: an objective to maximize, and the likelihood within it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from suite.design import Rows
from suite.families.links import IDENTITY, Link
from suite.likelihood.bounds import Bound, Box
from suite.likelihood.event import Event
from suite.numerics import TOLERANCE, Array, Num, Point
from suite.numerics.factored import solve_scaled
from suite.numerics.surface import central_differences
from suite.spec.keys import Keys
from suite.spec.model import Model

_FIRST_BARRIER = 1e-2  # a hundredth of a row: enough to hold a climb clear of an edge
_NEAR_ZERO = 0.02  # in theta: a place that may be on its way to zero


class Estimand(NamedTuple):
    """One line of the table of estimates. Intervals are made on the scale of `link`.

    An `aliased` column is left out of the fit. One that is `involved` in an alias is fitted, but
    its coefficient depends on which was left out.
    """

    parameter: str
    term: str | None = None
    link: Link = IDENTITY
    aliased: bool = False
    involved: bool = False
    is_variance: bool = False  # positive in any proper solution, although its link allows less
    is_component: bool = False  # of random effects: a finite theta reaches the ends of its range
    is_bounded: bool = False  # of a correlation structure: it stays finite, whatever its link

    @property
    def is_estimable(self) -> bool:
        return not (self.aliased or self.involved)

    @property
    def name(self) -> str:
        return self.parameter if self.term is None else f"{self.parameter}.{self.term}"


class Coefficient(NamedTuple):
    """Something that can take a prior: `link.inverse` of the raw coefficient at `places`, or with
    no link the `shares` that those scores give. `keys` name it, the most specific first."""

    keys: list[str]
    places: list[int]
    link: Link | None = IDENTITY
    shares: Sequence[str] = ()

    @staticmethod
    def spellings(label: str) -> list[str]:
        """mu[2] also answers to mu."""
        return list(dict.fromkeys([label, label.partition("[")[0]]))


class Composite(NamedTuple):
    """An estimand that can take a prior, and is a function of the raw coefficients at `places`.

    It `needs` priors on some others of the same places too. Their `log_slope`s add up to the log
    Jacobian of them all. `link` gives its range.
    """

    name: str
    places: list[int]
    link: Link
    value: Callable[[Sequence[Num]], Num]
    log_slope: Callable[[Sequence[Num]], Num] | None
    needs: list[str]
    mixing: Array  # takes the triangle of raw coefficients to a root of their covariance


class LeastSquares(NamedTuple):
    """Independent normal errors of one free spread, whose logarithm is `theta[spread]`. If the
    mean `is_linear` in its coefficients, t and F are exact."""

    spread: int
    is_linear: bool


class Maxima(NamedTuple):
    """The heights of those that a search found, and whether it reached the best repeatedly."""

    heights: list[float]
    is_confirmed: bool = True


class Objective(ABC):
    """A log-likelihood, alone or with log priors, as a function of `theta`.

    Theta holds the `size` free parameters, unconstrained, and scaled so that one observation
    gives each an information of about 1. A method's default suits a smooth function with one
    maximum.
    """

    model: Model
    size: int
    estimator = "ML"
    barrier: float | None = None  # the strength of a log barrier at the edges
    _last: tuple[bytes, int, Point] | None = None

    @property
    @abstractmethod
    def n(self) -> float:
        """The number of observations, as AICc and BIC count them."""

    @abstractmethod
    def starting_points(self) -> Array:
        """Values of theta, as rows; several where there may be several maxima."""

    @abstractmethod
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        """What `evaluate` returns, with any value that is not finite where theta is impossible."""

    @cached_property
    @np.errstate(all="ignore")
    def starts(self) -> Array:
        return self.starting_points()

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        """Values and derivatives up to `order` at each row of theta; see `Surface`.

        The last single point is remembered: the verifier asks for the one where a climb stopped.
        """
        key = theta.tobytes() if len(theta) == 1 and not self.is_batch else b""
        if key and self._last and self._last[0] == key and self._last[1] >= order:
            return self._last[2]
        point = self.derivatives(
            theta, order, np.arange(len(theta)) if members is None else members
        )
        self._last = key, order, point.with_impossible_marked()
        return point

    def value(self, theta: Array) -> float:
        return float(self.evaluate(theta[None], 0).value[0])

    @property
    def is_batch(self) -> bool:
        """Whether it holds several data sets, which `evaluate` calls members."""
        return False

    @property
    def is_unimodal(self) -> bool:
        """Whether one climb from a nearby point finds the maximum, so that refits can be batched."""
        return len(self.starts) == 1

    @property
    def maxima(self) -> Maxima | None:
        """If the `starts` come from a search of its own, what that found."""
        return None

    @property
    def distant_starts(self) -> Array | None:
        """If its own `starts` are at the maximum already: others, from which a backend must climb."""
        return None

    @property
    def is_unbounded(self) -> bool:
        """Whether density can always be piled on single rows, as in a mixture. The fit is then,
        by convention, the best maximum that is not `degenerate`."""
        return False

    def degenerate(self, theta: Array) -> str | None:
        """Why this point cannot count as an estimate, however high it is."""
        return None

    def known_failure(self) -> str | None:
        """Why it has no maximum, such as that it grows without bound, if that is known before any
        climb."""
        return None

    @property
    def ridge_coordinates(self) -> list[int]:
        """The places in theta along which a curved ridge may lead to a supremum at infinity."""
        return []

    def redundancy(self, theta: Array, is_flat: bool) -> str | None:
        """What is superfluous, if a smaller model reaches this maximum, which `is_flat` or not."""
        return None

    @property
    def collapsible(self) -> list[list[int]]:
        """Sets of places in theta whose common sign has no effect, and whose zero is a boundary."""
        return []

    def snapped(self, theta: Array, members: Array) -> Array:
        """Rows of theta at maxima, each put exactly on any such boundary that it approaches."""
        theta = theta.copy()
        for places in self.collapsible:
            if len(near := np.flatnonzero(np.abs(theta[:, places]).max(1) < _NEAR_ZERO)):
                trial = theta[near]
                trial[:, places] = 0.0
                before, after = (
                    self.evaluate(x, 0, members[near]).value for x in (theta[near], trial)
                )
                is_level = after > before - TOLERANCE / 4
                theta[near[is_level]] = trial[is_level]
        return theta

    def singularities(self, theta: Array) -> list[str]:
        """In words, the boundaries that a `snapped` theta is on."""
        return []

    def arranged(self, theta: Array) -> Array:
        """The conventional one among points that differ only by a relabelling."""
        return theta

    @property
    def has_edges(self) -> bool:
        """Whether the supremum may be on an edge at finite theta, as a mean of 0 is under the
        identity link. Such an objective honours `barrier`, and names the `edges_reached`."""
        return False

    def edges_reached(self, theta: Array, earlier: Array) -> list[str]:
        """The parameters that are still closing on an edge, between two points of a barrier path."""
        return []

    @property
    def bounded(self) -> list[Bound]:
        """The coefficients that have an end within their reach. Those ends are edges."""
        return []

    @cached_property
    def box(self) -> Box:
        bounded = self.bounded
        return Box(
            bounded, self.likelihood.to_coefficients if bounded else np.zeros((0, self.size))
        )

    def inside(self, theta: Array) -> Array:
        """Each row of theta, moved as little as brings it within the bounds."""
        return self.box.inside(theta, self.n) if self.bounded else theta

    @abstractmethod
    def with_barrier(self, strength: float) -> Self: ...

    def barrier_path(self, held: float | None = None) -> list[Self]:
        """Ever weaker barriers, whose maxima lead to a supremum on an edge.

        The maximum under a barrier is within its strength of the supremum, times the number of
        rows that an edge has `held`: by default all.
        """
        strengths = np.geomspace(_FIRST_BARRIER, TOLERANCE / 100 / (held or self.n), 8)
        return [self.with_barrier(strength) for strength in strengths]

    @property
    @abstractmethod
    def likelihood(self) -> Likelihood:
        """The part that is the probability of the data."""

    @abstractmethod
    def on(self, likelihood: Likelihood) -> Objective:
        """The same objective, with the likelihood of other data."""

    def parameter_count(self, theta: Array) -> float:
        """The k of the information criteria, at the maximum."""
        return self.size

    def remarks(self, theta: Array) -> list[str]:
        """Notes on a verified estimate."""
        return []

    def closing_notes(self, is_sound: bool) -> list[str]:
        """Notes on the model itself, whatever its estimate."""
        return self.likelihood.notes

    def fit_indices(self, theta: Array, loglik: float) -> dict[str, float]:
        """statistic, df, p, rmsea, cfi and their like, for a model of a covariance matrix."""
        return {}


class Likelihood(Objective):
    """A model bound to rows. Each kind of model is a subclass, listed in `registry`.

    A kind sets `size` and `estimands`, and defines `claims`, `event`, `n`, `starting_points` and
    either `gradient` or `derivatives`. All else that it can do is a capability.
    """

    title: ClassVar[str]  # what a refusal calls this kind, such as "a covariance structure"
    shared_keys: ClassVar[Collection[str]] = ()  # of `Model`, that it honours beyond the response
    own_keys: ClassVar[type[Keys]] = Keys
    families: ClassVar[Collection[str] | None] = ("normal",)  # that it takes; None for any
    takes_frame: ClassVar[bool] = False  # whether it reads the whole table, as `Dataset.whole`
    estimands: list[Estimand]
    least_squares: LeastSquares | None = None

    @classmethod
    @abstractmethod
    def claims(cls, model: Model) -> bool:
        """Whether the model is of this kind."""

    @classmethod
    def check(cls, model: Model) -> None:
        """Refuse what can be refused of its own keys before any data is seen."""

    @classmethod
    def columns(cls, model: Model) -> list[str]:
        """The columns that its own keys name."""
        return []

    @classmethod
    def labels(cls, model: Model) -> list[str]:
        """Those of them that only name groups, so that numbers and text may mix."""
        return []

    @classmethod
    def with_files(cls, model: Model, folder: Path) -> Model:
        """The model with the contents of any file that its own keys name, relative to `folder`."""
        return model

    @classmethod
    def incomplete_columns(cls, model: Model) -> list[str]:
        """Those of the model's columns in which a gap does not cost a row."""
        return []

    @classmethod
    def lost_rows(cls, model: Model, frame: pd.DataFrame) -> dict[str, Array]:
        """For a kind that `takes_frame`: by column, a mask of the rows whose gap it cannot take."""
        return {}

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        self.model, self.rows, self.seed = model, rows, seed
        self.data, self.weights = rows.data, rows.weights
        self.notes: list[str] = []
        self.identity = object()  # shared by copies that differ only in their barrier

    @property
    @abstractmethod
    def event(self) -> Event: ...

    def gradient(self, theta: Array, members: Array) -> tuple[Array, Array]:
        """The log-likelihood, with every constant, and its gradient, at each row of theta."""
        raise NotImplementedError

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        """By default the Hessian is from central differences of `gradient`."""
        hessian = np.zeros((len(theta), 0, 0))
        if order == 2 and self.size:
            hessian = central_differences(lambda at: self.gradient(at, members)[1], theta)
        return Point(*self.gradient(theta, members), (hessian + hessian.mT) / 2)

    def withholds(self, capability: type) -> tuple[str, str] | None:
        """If this model lacks a capability that its kind has: why, in words that follow the name of
        a feature, and a remedy."""
        return None

    def check_density(self, theta: Array, is_interior: bool) -> None:
        """Refuse a density of the user's own that does not integrate to one where a fit ended."""

    @property
    def source_code(self) -> str:
        """The user's Python that defines it, if there is any and it can be found."""
        return ""

    def measure_fault(self, theta: Array, other: Event) -> str | None:
        """For an `event` that leaves its measure open: evidence that it is not the other's."""
        return None

    @property
    def to_coefficients(self) -> Array:
        """The invertible matrix from theta to the raw coefficients."""
        return np.eye(self.size)

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        """The estimands on the scales of their links, and their Jacobian in theta.

        By default they are the raw coefficients.
        """
        return self.to_coefficients @ theta, self.to_coefficients

    def to_saved(self, raw: Array) -> tuple[Array, Array]:
        """Raw coefficients off any link that the data chose, which a saved result must not depend
        on, and the derivative of each."""
        return raw, np.ones(self.size)

    def from_saved(self, saved: Array) -> Array:
        """The inverse of `to_saved`."""
        return saved

    @property
    def has_local_scales(self) -> bool:
        """Whether theta is well scaled only near this data's maximum, as a curve's is."""
        return False

    def with_own_scales(self) -> Self:
        """A copy whose theta suits its own data, and not the data that it was made from."""
        return self

    @np.errstate(all="ignore")
    def theta_from(self, other: Likelihood, theta: Array) -> Array:
        """The point that is `theta` on the scales of another copy of this model."""
        raw = self.from_saved(other.to_saved(other.to_coefficients @ theta)[0])
        return solve_scaled(self.to_coefficients, raw)

    def overflow(self, theta: Array) -> str | None:
        """What has reached the end of the floating-point numbers, if that stopped a climb."""
        return None

    def idle_directions(self, theta: Array) -> tuple[Array, bool] | None:
        """Orthonormal columns along which no row's distribution changes, if there are any, and
        whether that is so at every theta, as it is when a parameter is redundant."""
        return None

    def inward(self, theta: Array) -> tuple[Array, int] | None:
        """If theta has idle directions because it is at a limit: a point just short of the limit,
        and the position of the raw coefficient that leads there."""
        return None

    @property
    def has_walls(self) -> bool:
        """Whether a climb may well run into an edge on its way to a maximum elsewhere."""
        return bool(self.bounded)

    @property
    def has_corners(self) -> bool:
        """Whether each row's density has a corner, as Laplace's does. A `barrier` then rounds them
        off, and without one the Hessian includes the curvature that they are expected to add."""
        return False

    def irregularity(self, theta: Array) -> str | None:
        """Why no chi-square describes the likelihood around this estimate, if none does."""
        return None

    @property
    def rival_coordinates(self) -> list[int]:
        """The places in theta along which corners may give many maxima close together."""
        return []

    @property
    def has_breaks(self) -> bool:
        """Whether it has a kink or a jump wherever one of its `gaps` is zero."""
        return False

    def gaps(self, theta: Array) -> Array:
        """Each row's signed distance from each break, as (points, breaks, rows)."""
        raise NotImplementedError

    def gaps_at(self, theta: Array, which: Array) -> tuple[Array, Array]:
        """The gaps at the flat positions `which` (points, m), and their gradients in theta."""
        raise NotImplementedError

    def coefficients(self) -> Iterator[Coefficient]:
        """What the raw coefficients mean; by default, one estimand each."""
        for at, estimand in zip(range(self.size), self.estimands, strict=True):
            yield Coefficient([estimand.name], [at], estimand.link)

    def composites(self) -> Iterator[Composite]:
        return iter(())

    @property
    def family_name(self) -> str:
        """What a table or a report calls the distribution of the response."""
        return self.model.resolved_family.name if self.model.has_family else self.title

    def is_defined(self, theta: Array) -> Array:
        """For each row of theta, whether the model is a distribution there, whatever the response."""
        return np.ones(len(theta), dtype=bool)

    def relabellings(self, theta: Array) -> Array:
        """As rows, theta and then each point that differs only in the order of its components."""
        return theta[None]

    @property
    def coefficient_names(self) -> list[str]:
        """Such as "mu.dose" and "log(sigma)"."""
        names = [""] * self.size
        for (name, *_), places, link, shares in self.coefficients():
            for level, at in enumerate(places, 1):
                if link is None:
                    names[at] = f"log({shares[level]} / {shares[0]})"
                else:
                    names[at] = name if link.inverse is IDENTITY.inverse else f"{link.name}({name})"
        return names

    @property
    def likelihood(self) -> Self:
        return self

    def on(self, likelihood: Likelihood) -> Objective:
        return likelihood

    def with_barrier(self, strength: float) -> Self:
        return self._varied(barrier=strength, identity=self.identity)

    def release(self) -> None:
        """Forget what was derived from the data. It is derived again if it is needed."""
        self.__dict__ = self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        def is_derived(name: str) -> bool:
            return name == "_last" or isinstance(getattr(type(self), name, None), cached_property)

        return {
            name: x for name, x in vars(self).items() if name == "starts" or not is_derived(name)
        }

    def _varied(self, **changes: Any) -> Self:
        """A copy with these attributes changed, and nothing derived from the old ones."""
        other = copy.copy(self)
        vars(other).pop("starts", None)
        vars(other).update({"identity": object(), **changes})
        return other
