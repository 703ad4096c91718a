"""Marginal means, and the contrasts between each two of them."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from suite.errors import InputError, listed, unknown
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.inference.averaging import Ensemble
from suite.inference.covariates import Covariate, covariates_of
from suite.inference.delta import Estimated, Function, Scale, has_tests
from suite.inference.entries import Entry, records
from suite.inference.grid import Grid
from suite.inference.quantities import (
    BackTransformed,
    Mean,
    Predictand,
    Query,
    columns_of,
    widest,
)
from suite.inference.queries import INFINITE_MEAN, common_labels
from suite.inference.steps import IN_STEPS
from suite.inference.survival import WithBaseline
from suite.numerics import Array
from suite.numerics.tukey import tukey_critical, tukey_p
from suite.results import Result

if TYPE_CHECKING:
    from suite.inference.fit import Fit

type Names = str | Sequence[str]

MOST_PAIRS = 5_000
OUTPUT = "response level"  # the level of an index that tells levels, columns or visits apart
_GROUPS = {
    "zero": "Random effects are at zero, as in a typical group.",
    "average": "Random effects are averaged over, as in the population of groups.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """A table about some `quantity`, such as "mean weight", from one fit or an average."""

    ensemble: Ensemble
    quantity: str
    table: pd.DataFrame
    notes: list[str]

    @property
    def fit(self) -> Fit:
        """The one fit, or the leading one."""
        return self.ensemble.fits[0]

    def to_dict(self) -> Entry:
        return self.ensemble.to_dict() | {"quantity": self.quantity, "notes": self.notes}


@dataclass(frozen=True, eq=False, repr=False)
class Means(Summary):
    """`levels` has each level's estimate, se, lower and upper. If they were asked for, `pairs` has
    the same for each two levels, with statistic and p, as a `kind` such as "odds ratio". `table`
    is what was asked for: the pairs, or else the levels."""

    levels: pd.DataFrame
    pairs: pd.DataFrame | None = None
    kind: str = "difference"

    def to_dict(self) -> Entry:
        found = super().to_dict() | {"means": _records(self.levels)}
        if self.pairs is None:
            return found
        return found | {"kind": self.kind, "pairs": _records(self.pairs)}


def _records(table: pd.DataFrame) -> list[Entry]:
    """A column of the data may itself be called p or contrast."""
    own = list(table.index.names)
    is_taken = [name in table or name in own[j + 1 :] for j, name in enumerate(own)]
    names = [f"{name} level" if taken else name for name, taken in zip(own, is_taken)]
    return records(table.rename_axis(names))


def summarized(
    ensemble: Ensemble, query: Query, feature: str, about: Sequence[str] = ()
) -> list[Predictand]:
    """What a summary over rows is of. In a model of visits that is by default a parameter: the
    first that depends on the columns which the summary is `about`, or on any."""
    if query.groups not in _GROUPS:
        raise unknown("choice of groups", str(query.groups), _GROUPS)
    models = [fit.model for fit in ensemble.fits]
    if models[0].support.visits and not query.asked:
        for name in models[0].parameters:
            used = {column for model in models for column in columns_of(model, name)}
            if used and used.issuperset(about[:1]):
                query = replace(query, parameter=name)
                break
    found = ensemble.predictands(query, feature)
    if query.quantile and isinstance(found[0], IN_STEPS):
        whose = found[0].likelihood.title if isinstance(found[0], WithBaseline) else "counts"
        raise InputError(
            f"a quantile of {whose} moves in steps, so {feature} cannot be made of it. "
            "Use survival, or predict."
        )
    return found


def closing_notes(ensemble: Ensemble, query: Query, table: pd.DataFrame) -> list[str]:
    notes = [_GROUPS[query.groups]] if any(f.model.random_terms for f in ensemble.fits) else []
    if table["estimate"].isna().any():
        notes += [
            "An empty estimate is one that the data do not determine, as when it needs a "
            "combination of levels that they lack."
        ]
    if np.isinf(table["estimate"]).any() and not query.asked and ensemble.fits[0].status == "ok":
        notes += [INFINITE_MEAN]
    return [*notes, *ensemble.notes, *ensemble.fits[0].likelihood.rows.notes]


def subjects(
    ensemble: Ensemble, query: Query, about: Sequence[str]
) -> tuple[list[Predictand], dict[str, Covariate]]:
    """What marginal means `about` these columns are of, and the covariates of that."""
    predictands = summarized(ensemble, query, "a marginal mean", about)
    if query.survival is not None and isinstance(trials := ensemble.fits[0].model.trials, str):
        raise InputError(
            f"the chance of exceeding a count depends on {trials!r}, which a marginal mean has no "
            "value for. Use predict, with that column in the new rows."
        )
    means = [each for each in predictands if isinstance(each, Mean)]
    if means and all(BackTransformed.suits(each.model) for each in means):
        back = [BackTransformed(each.fit, each.covariance, each.likelihood) for each in means]
        predictands = [*back] if len({each.name for each in back}) == 1 else predictands
    covariates = covariates_of(predictands)
    for name in (name for name in about if name not in covariates):
        if not any(name in fit.model.predictor_columns for fit in ensemble.fits):
            raise unknown("predictor", name, covariates)
        raise InputError(
            f"{name!r} is not among the fixed predictors of {predictands[0].name}, which are: "
            f"{listed(covariates)}. Use one of those, or set parameter."
        )
    return predictands, covariates


def marginal_means(
    ensemble: Ensemble,
    names: Names,
    pairwise: bool = False,
    at: Mapping[str, object] | None = None,
    by: Names | None = None,
    query: Query = Query(groups="zero"),  # noqa: B008 (it is frozen)
    proportional: bool = False,
) -> Means:
    compared, within, at = names_of(names), names_of(by), {} if at is None else at
    if not isinstance(at, Mapping):
        raise InputError(f"at gives values by column, as in {{'age': 40}}, not {at!r}.")
    if not isinstance(pairwise, bool | np.bool_):
        raise InputError(
            f"pairwise is True or False, not {pairwise!r}. For a second column, use by or a list."
        )
    focal = [*within, *compared]
    if not compared or len(set(focal)) < len(focal):
        raise InputError("name the columns whose levels to show, each of them once.")
    predictands, covariates = subjects(ensemble, query, [*compared, *within, *at])
    grid = Grid.of(covariates, focal, at, proportional)
    functions, labelled = zip(*ensemble.each(predictands, grid.means))
    labels, of = common_labels(list(labelled)), dict(zip(predictands, functions))

    scale = widest([each.scale for each in predictands])
    found = ensemble.each(predictands, lambda each: each.estimated(of[each], each.scale.link))
    columns = ensemble.combined(found).columns(scale, ensemble.level)
    table = _framed(columns, grid.index, labels)
    notes = [*_grid_notes(grid, at), *closing_notes(ensemble, query, table)]
    means = Means(ensemble, predictands[0].name, table, notes, levels=table)
    if not pairwise:
        return means
    link = IDENTITY if any(each.averaging is IDENTITY for each in predictands) else scale.link
    return _with_pairs(means, _Pairs(grid, len(within), link), of, labels, scale)


@dataclass(eq=False)
class _Pairs:
    """Each two cells that agree in the first few focal covariates, compared on a link's scale."""

    grid: Grid
    within: int
    link: Link

    def __post_init__(self) -> None:
        sets = int(np.prod(self.grid.shape[: self.within]))
        self.count = int(np.prod(self.grid.shape[self.within :]))
        if self.count < 2:
            name = self.grid.focal[-1]
            raise InputError(f"pairs need two values of {name!r} or more. Give them with at.")
        if sets * self.count * (self.count - 1) // 2 > MOST_PAIRS:
            raise InputError(
                f"its pairs are past the limit of {MOST_PAIRS:,}. Choose fewer levels with at."
            )
        pairs = np.array(list(itertools.combinations(range(self.count), 2)))
        starts = self.count * np.arange(sets)[:, None, None]
        self.first, self.second = (starts + pairs).reshape(-1, 2).T
        self.is_ratio = self.link in (LOG, LOGIT)

    @property
    def kind(self) -> str:
        names = {IDENTITY: "difference", LOG: "ratio", LOGIT: "odds ratio"}
        return names.get(self.link, f"difference on the {self.link.name} scale")

    @property
    def index(self) -> pd.MultiIndex:
        cells, sign = self.grid.index, "/" if self.is_ratio else "-"
        names = [", ".join(map(spelled_level, cell[self.within :])) for cell in cells]
        keys = [
            (*cells[a][: self.within], contrast_name([names[a], names[b]], sign))
            for a, b in zip(self.first, self.second)
        ]
        return pd.MultiIndex.from_tuples(keys, names=[*cells.names[: self.within], "contrast"])

    def of(self, means: Function) -> Function:
        def contrasts(point: Array) -> Array:
            linked = self.link.forward(means(point))
            return linked[:, self.first] - linked[:, self.second]

        return contrasts


@np.errstate(all="ignore")
def _with_pairs(
    means: Means, pairs: _Pairs, of: dict[Predictand, Function], labels: list[str], scale: Scale
) -> Means:
    ensemble = means.ensemble
    found = ensemble.combined(
        ensemble.each(list(of), lambda each: each.estimated(pairs.of(of[each]), IDENTITY))
    )
    value, se, df = (np.ravel(x) for x in np.broadcast_arrays(*found))
    span = scale.upper - scale.lower if pairs.link is IDENTITY else np.inf
    critical = tukey_critical(ensemble.level, pairs.count, df)
    lower, upper = Scale(IDENTITY, -span, span).interval(value, se, critical)
    statistic = Estimated(value, se).test()["statistic"]
    if pairs.is_ratio:
        value, lower, upper = np.exp([value, lower, upper])
        se = se * value
    columns = {"estimate": value, "se": se, "lower": lower, "upper": upper}
    if all(map(has_tests, ensemble.fits)):
        columns |= {"statistic": statistic, "p": tukey_p(statistic, pairs.count, df)}
    notes = [*means.notes]
    if pairs.count > 2:
        notes.insert(0, f"The pairs' intervals and p are Tukey-adjusted for {pairs.count} means.")
    table = _framed(columns, pairs.index, labels)
    return replace(means, table=table, pairs=table, kind=pairs.kind, notes=notes)


def names_of(names: Names | None) -> list[str]:
    if isinstance(names, list | tuple):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]


def _framed(columns: dict[str, Array], cells: pd.MultiIndex, labels: list[str]) -> pd.DataFrame:
    """From columns of (outputs, cells)."""
    index: pd.Index = cells
    if labels != [""]:
        keys = [(label, *cell) for label in labels for cell in cells]
        index = pd.MultiIndex.from_tuples(keys, names=[OUTPUT, *cells.names])
    index = index if index.nlevels > 1 else index.get_level_values(0)
    return pd.DataFrame({name: np.ravel(x) for name, x in columns.items()}, index)


def spelled_level(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def contrast_name(levels: list[str], sign: str) -> str:
    """Such as "b - a", or "(40-49) - (30-39)" where a level's own signs would blur it."""
    sides = (f"({x})" if re.search(r"[-+/]", x) else x for x in levels)
    return f" {sign} ".join(sides)


def _grid_notes(grid: Grid, at: Mapping[str, object]) -> list[str]:
    notes = []
    if grid.held:
        held = (f"{name} = {spelled_level(value)}" for name, value in grid.held.items())
        notes += [f"Held at {listed(held)}."]
    if grid.averaged:
        how = "in proportion to their frequencies" if grid.proportional else "with equal weights"
        notes += [f"Averaged {how} over the levels of {listed(grid.averaged)}."]
    for name in grid.focal:
        if name not in at and grid.covariates[name].levels is None:
            notes += [f"{name} is a number, so it is at its mean. Give other values with at."]
    return notes
