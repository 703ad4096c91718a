"""The declaration of a family. Nothing outside this package knows a family by name."""

import enum
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from suite.errors import unknown
from suite.families.links import FISHER, LINKS, LOG, PARAMETER_LINKS, Link
from suite.families.quantity import Quantity
from suite.numerics import Num

Average = Callable[[Num], Num]  # the weighted mean over the rows


class Support(NamedTuple):
    """The values that a response can take."""

    words: str
    lower: float = -np.inf
    upper: float = np.inf
    discrete: bool = False
    trials: bool = False  # counts up to a number of trials
    levels: bool = False  # labels, or a column of counts for each
    ordered: bool = False  # the link then names the latent distribution function
    columns: bool = False  # several columns at once
    visits: bool = False  # a column for each visit, where a gap is a missed visit
    histories: bool = False  # the visits are occasions of capture, and have no gaps
    atom: bool = False  # continuous, but exactly zero with a probability

    @property
    def has_zeros(self) -> bool:
        """Whether the family itself gives zero a probability."""
        return self.discrete or self.atom

    @property
    def single(self) -> bool:
        """Whether each row has one number, as censoring and truncation need."""
        return not (self.levels or self.columns)


SUPPORTS = {
    "real": Support("finite numbers"),
    "positive": Support("numbers above 0", 0),
    "amount": Support("numbers from 0", 0, atom=True),
    "unit": Support("numbers strictly between 0 and 1", 0, 1),
    "count": Support("whole numbers from 0", 0, discrete=True),
    "successes": Support("whole numbers from 0 to the trials", 0, discrete=True, trials=True),
    "levels": Support("labels, or whole counts from 0", 0, discrete=True, levels=True),
    "grades": Support("labels", 0, discrete=True, levels=True, ordered=True),
    "vector": Support("finite numbers", columns=True),
    "detections": Support("0 or 1", 0, 1, discrete=True, columns=True, visits=True),
    "histories": Support("0 or 1", 0, 1, discrete=True, columns=True, visits=True, histories=True),
    "tallies": Support("whole numbers from 0", 0, discrete=True, columns=True, visits=True),
}


class Layout(enum.Enum):
    """How many predictors a parameter has, and what the density receives."""

    SCALAR = enum.auto()  # one: a Quantity
    SHARES = enum.auto()  # one for each level after the first: Shares
    THRESHOLDS = enum.auto()  # one between each two levels, absorbing the intercept: a list
    COLUMNS = enum.auto()  # one for each response column: a list
    PAIRS = enum.auto()  # a correlation for each pair of response columns: a list
    VISITS = enum.auto()  # one for each visit, all with the same coefficients: a list


@dataclass(frozen=True)
class Parameter:
    """A parameter. Its default link also gives its domain.

    `exact(y, **earlier)` marks a closed-form estimator: within a group of rows the estimate is
    (Σ numerator / Σ denominator) ** `power`. One that `is_whole` cannot be estimated, and is held
    at its `default` unless the model holds it elsewhere.
    """

    name: str
    link_name: str = "identity"
    layout: Layout = Layout.SCALAR
    exact: Callable[..., tuple[Num, Num]] | None = None
    power: float = 1.0
    meaning: str = ""  # what a paper calls it, where its name would not do
    is_whole: bool = False
    default: float | None = None

    def __reduce_ex__(self, protocol: Any) -> Any:
        """That of a built-in family is pickled by name, since its lambda cannot be."""
        from suite.families import BUILT_IN, FAMILIES

        for name in BUILT_IN:
            if FAMILIES[name].by_name.get(self.name) is self:
                return _built_in_parameter, (name, self.name)
        return super().__reduce_ex__(protocol)

    @property
    def link(self) -> Link:
        return FISHER if self.layout is Layout.PAIRS else PARAMETER_LINKS[self.link_name]


def _built_in_parameter(family: str, name: str) -> Parameter:
    from suite.families import FAMILIES

    return FAMILIES[family].by_name[name]


LOG_MEAN = Parameter("mu", "log", exact=lambda y: (y, 1.0))


def tails(logtail: Callable[..., Num]) -> dict[str, Any]:
    """A family's `logcdf` and `logsf`, from one function that also takes `upper`."""
    return {"logcdf": partial(logtail, upper=False), "logsf": partial(logtail, upper=True)}


class Tie(NamedTuple):
    """A `power` of the simpler family's parameter `source`; as for Box and Cox, 0 is its log."""

    source: str
    power: float

    def of(self, value: Quantity) -> Quantity:
        return Quantity(self.power * value.log, LOG) if self.power else Quantity(value.log)


class Reduction(NamedTuple):
    """The simpler `family` that this one becomes with parameters held `at` these values.

    A value at the end of its parameter's domain makes it a boundary case. `names` maps the
    simpler family's parameters to ours where they differ, and `tied` gives those of ours that are
    functions of one of them. If `of_log`, it is the log of the response that follows `family`.
    """

    family: str
    at: Mapping[str, float]
    names: Mapping[str, str] = {}
    tied: Mapping[str, Tie] = {}
    of_log: bool = False

    def then(self, further: Reduction) -> Reduction:
        """This one, followed by a reduction of the simpler family that lists all its `names`."""
        sources = {middle: low for low, middle in further.names.items()}
        at = {self.names.get(name, name): value for name, value in further.at.items()}
        tied = {self.names.get(name, name): tie for name, tie in further.tied.items()}
        for name, tie in self.tied.items():
            if tie.source in further.at:
                at[name] = float(tie.of(Quantity(further.at[tie.source])).value)
            else:
                inner = further.tied.get(tie.source) or Tie(sources[tie.source], 1)
                tied[name] = Tie(inner.source, inner.power * tie.power)
        names = {low: self.names.get(name, name) for low, name in further.names.items()}
        of_log = self.of_log or further.of_log
        return Reduction(further.family, {**at, **self.at}, names, tied, of_log)


class Collapse(NamedTuple):
    """`rows(y, ...)` marks, on plain arrays, the rows whose density has met a pole, so that the
    fit is no maximum. `cause` says so, with a remedy."""

    rows: Callable[..., Num]
    cause: str


class Endless(NamedTuple):
    """A `parameter` whose limits at both infinities are distributions with a bound, one of which
    may fit best. From a size of `far`, an estimate may be on its way there."""

    parameter: str
    far: float


class Caution(NamedTuple):
    """What a reader must know of an estimate. At a `kink` it is a boundary, and has no errors."""

    words: str
    kink: bool = False


class HeavyTails(NamedTuple):
    """The `parameter` that lets a family discount outliers, and values to start it from. At a
    maximum, `core(value)` is the share of the rows that the location rests on."""

    parameter: str
    starts: Sequence[float]
    core: Callable[[Num], Num]


@dataclass(frozen=True, eq=False)
class _Declaration:
    """The arguments of `Family`, which may give a support or a parameter by name."""

    name: str
    parameters: Sequence[Parameter] | Mapping[str, str]
    support: Support | str
    logpdf: Callable[..., Num]
    logcdf: Callable[..., Num] | None = None
    logsf: Callable[..., Num] | None = None
    quantile: Callable[..., Num] | None = None
    sample: Callable[..., Num] | None = None
    mean: Callable[..., Num] | None = None
    variance: Callable[..., Num] | None = None
    guess: Callable[..., Num] | None = None
    start: Callable[..., dict[str, Any]] | None = None
    pymc: Callable[..., Num] | None = None
    pymc_logp: Callable[..., Num] | None = None
    least_squares: Callable[..., Num] | None = None
    reductions: Sequence[Reduction] = ()
    starts: int = 1
    heavy_tails: HeavyTails | None = None
    log_of: str | None = None
    memoryless: bool = False
    additive: bool = False
    covariance_structure: bool = False
    links: Sequence[str] = ()
    rivals: Callable[..., list[dict[str, Any]]] | None = None
    endless: Endless | None = None
    widened_by: str | None = None
    deviance: Callable[..., Num] | None = None
    collapse: Collapse | None = None
    caution: Callable[..., Caution | None] | None = None
    abundances: Sequence[Family] = ()
    abundance: str | None = None
    multiplies: str | None = None
    corner: Callable[..., Num] | None = None
    ends: Callable[..., dict[int, Num]] | None = None
    proposals: Callable[..., list[dict[str, Any]]] | None = None
    is_location: bool = False
    is_adapted: bool = False
    is_normalized: bool = False

    def __post_init__(self) -> None:
        parameters = self.parameters
        if isinstance(parameters, Mapping):
            parameters = [Parameter(name, link) for name, link in parameters.items()]
        for parameter in parameters:
            if parameter.link_name not in PARAMETER_LINKS:
                raise unknown("link", parameter.link_name, LINKS)
        if isinstance(self.support, str):
            if self.support not in SUPPORTS:
                raise unknown("support", self.support, SUPPORTS)
            object.__setattr__(self, "support", SUPPORTS[self.support])
        object.__setattr__(self, "by_name", {p.name: p for p in parameters})
        object.__setattr__(self, "token", uuid.uuid4())


class Family(_Declaration):
    """A response distribution. Only the first four fields are needed.

    Functions take the parameters as keywords (and `trials`, on that support). Any Python will do:
    derivatives are exact through NumPy's calls, and otherwise come from differences.

    - `logpdf(y, ...)`, `logcdf(y, ...)`, `logsf(y, ...)`: with every constant kept.
    - `quantile(u, ...)`, `sample(rng, size, ...)`, `mean(...)`, `variance(...)`: on plain arrays.
    - `deviance(y, ...)`: twice what y's log density gains if the first parameter fits it exactly.
    - `guess(y, average)`: a rough value of the first parameter for each row; by default y.
    - `start(y, first, average)`: the other parameters, given a fit of the first to the guess.
      It may move the first as well.
    - `pymc(pm, y, ...)`: PyMC's matching distribution at y; `pymc_logp` where only the density
      needs composing differently. Without either, PyTensor differentiates `logpdf`.
    - `least_squares(y)`: the values whose least-squares fit is the exact first parameter.
    - `starts`: how many starting points a likelihood with several maxima needs.
    - `heavy_tails`: each set of rows that could be outliers may give a maximum of its own.
    - `log_of`: the family that the log of the response follows, with the same parameters.
    - `memoryless`: the estimator stays exact under right censoring and delayed entry.
    - `additive`: counts add up over exposure, so the estimator stays exact with a log offset.
    - `covariance_structure`: the family takes `structure`.
    - `links`: those that the first parameter may take, if not all that suit its domain.
    - `rivals(y, first, average)`: a list of further starts like `start`'s, near other maxima.
      The first lies across any stationary point from `start`.
    - `endless`: the supremum may lie at an infinite value, which `rivals` start toward.
    - `widened_by`: where the support moves, the parameter that makes it cover any data by growing.
    - `caution(...)`: on the fitted rows' parameters, where the usual reading of them fails.
    - `collapse`: where the likelihood grows without bound.
    - `abundances`: namesakes that a model picks by their `abundance`, in place of this one.
    - `multiplies`: "response" or "hazard", if exp of the first predictor does under its default link.
    - `corner(y, ...)`: the first parameter that puts a corner of the density on y. Where that is y
      or log y, it is found without being declared.
    - `ends(...)`: where a support that moves begins (under the key 1) and stops (-1). It needs
      `widened_by`, as the unit of distance.
    - `proposals(y, first, weights, held)`: in place of `start` and `rivals`, a list of starts that
      suit the parameters which are `held`, the best first.
    - `is_location`: the first parameter only shifts the density.
    - `is_adapted`, `is_normalized`: it is known to take jets, or to integrate to one.
    """

    support: Support
    by_name: dict[str, Parameter]
    token: uuid.UUID  # tells a copy of this family, from another process, from a namesake

    def __reduce_ex__(self, protocol: Any) -> Any:
        from suite.families.pickling import reduced

        return reduced(self)

    def __repr__(self) -> str:
        return f"Family({self.name!r})"

    @property
    def is_built_in(self) -> bool:
        from suite.families import BUILT_IN, FAMILIES

        return self.name in BUILT_IN and FAMILIES[self.name].with_abundance(self.abundance) is self

    @cached_property
    def adapted(self) -> Family:
        """The same family, with functions that every backend can call and differentiate."""
        from suite.families.ordinary import adapted

        return self if self.is_built_in or self.is_adapted else adapted(self)

    def with_abundance(self, abundance: str | None) -> Family:
        return next((other for other in self.abundances if other.abundance == abundance), self)

    @property
    def key(self) -> str:
        """Its name, and what tells it from a namesake."""
        return f"{self.name} {self.abundance}" if self.abundance else self.name

    @property
    def first(self) -> Parameter:
        return next(iter(self.by_name.values()))

    @property
    def allowed_links(self) -> Sequence[str]:
        if self.links:
            return self.links
        return list(LINKS) if self.first.link.upper == 1 else ["identity", "log", "inverse", "sqrt"]
