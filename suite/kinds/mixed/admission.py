"""The checks of random effects: what is refused before the data, and what the data cannot tell."""

import numpy as np

from suite.design import solve_least_squares
from suite.errors import InputError, listed
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Parameters
from suite.kinds.mixed.cells import refines
from suite.kinds.mixed.effects import Effects, Term
from suite.kinds.mixed.linear import why_not_linear
from suite.kinds.mixed.part import Part
from suite.numerics import ROUNDING, Array, Num
from suite.spec.model import Model

MOST_CELLS = 400_000_000  # rows times fixed columns
_PROBES, _FEW_ROWS = 4, 1_500
_INSEPARABLE = 1e-7  # the angle below which a pattern of covariance repeats the others
_SPANNED = 1e-7  # the share of a random column that is left beside the fixed ones


def check_keys(model: Model) -> None:
    if model.bounds:
        raise InputError("bounds does not apply to a model with random effects or REML. Remove it.")
    if model.components > 1:
        raise InputError(
            "a mixture of components cannot have random effects or REML. Remove components, or "
            "the random terms and reml."
        )
    for name, term in model.random_terms:
        if by_visit := [
            column for column in (*term.effects.columns, *term.group) if column in model.visits
        ]:
            raise InputError(
                f"{listed(by_visit)} varies by visit, so {term} in {name} cannot use it. "
                "Use a column of the sites."
            )
    if model.has_kinks:
        raise InputError(
            "a curve with a break, such as ifelse or pmax of a parameter, cannot have random "
            "effects or REML. Fix the place of the break, or use a smooth curve."
        )


def check_model(parameters: Parameters, effects: Effects, rows: int) -> None:
    if parameters.model.reml and parameters.model.priors:
        raise InputError("REML takes no priors. Remove reml, or the priors.")
    if parameters.model.reml and (cause := why_not_linear(parameters)):
        raise InputError(f"REML is for normal linear models, and {cause}. Remove reml.")
    bounded = {name for _, name, _ in parameters.edges}
    for term in (term for term in effects.terms if term.parameter.name in bounded):
        raise InputError(
            f"under the link {term.parameter.link.name}, the normal effects {term.declared} would "
            f"take {term.parameter.name} out of its range. Use its default link."
        )
    if rows * parameters.size > MOST_CELLS:
        raise InputError(
            f"it has {parameters.size:,} fixed coefficients on {rows:,} rows; with random effects "
            f"the limit is {MOST_CELLS:,} for their product. Make a factor of many levels random."
        )


def check_separable(whole: Part) -> None:
    """What a few of the rows separate, all of them do, so those are tried first."""
    if whole.rows > 2 * _FEW_ROWS and not _inseparable(whole.take(slice(_FEW_ROWS))):
        return
    if cause := _inseparable(whole):
        raise InputError(cause)


def fitted_exactly(whole: Part) -> str | None:
    """Why the likelihood has no maximum, if the groups' intercepts leave no residual at all."""
    block, seen, support = whole.block, whole.block.observed, whole.block.family.support
    first, *others = block.parameters.of_family
    is_dense = support.single and not (support.discrete or seen.is_censored)
    if is_dense and any(spread.predictors for spread in others):
        fate, outcomes = "the likelihood grows without bound", seen.y
    elif support.trials and not (seen.is_censored or block.model.priors):
        fate, outcomes = (
            "the variance between them has no finite estimate",
            seen.y / block.data.given["trials"],
        )
        if set(np.unique(outcomes)) != {0, 1}:
            return None
    else:
        return None
    for term in whole.effects.terms:
        codes = whole.codes[term.factor]
        if term.parameter is first and term.basis.has_intercept and codes.max() + 1 < whole.rows:
            if refines(codes, outcomes):
                return (
                    f"the response is constant within each {term.group}, so {fate}; keep one row a "
                    "group, and remove the random effect"
                )
    return None


def _inseparable(part: Part) -> str | None:
    """Each variance and covariance multiplies a matrix in the covariance of the rows' predictors.
    Those matrices must be linearly independent, and so must their products with random vectors."""
    effects, rng = part.effects, np.random.default_rng(0)
    probes = rng.random((len(effects.channels), _PROBES, part.rows)) - 0.5
    noise = _noise(part)
    found = [] if not noise else [_normalized(_on_channel(part, noise[0], probes, probes))]
    for term in effects.terms:
        if cause := _spanned(part, term):
            return cause
        for j, k in effects.entries[term.at.start - effects.first : term.at.stop - effects.first]:
            pattern = _normalized(
                _pattern(part, term, j, k, probes) + _pattern(part, term, k, j, probes)
            )
            for _ in range(2):
                for earlier in found:
                    pattern = pattern - (pattern @ earlier) * earlier
            if np.linalg.norm(pattern) < _INSEPARABLE:
                return _cause(part, term, noise[1] if noise else "")
            found.append(_normalized(pattern))
    return None


def _noise(part: Part) -> tuple[str, str] | None:
    """The label whose effects of single rows the family's own noise would absorb, and its name."""
    block = part.block
    first, *others = block.parameters.of_family
    if first.labels[0] not in [c.label for c in part.effects.channels] or first.tree is not None:
        return None
    if block.family.least_squares and others[0].predictors and first.link.name == "identity":
        return first.labels[0], "the residual variance"
    trials = block.data.given.get("trials", 1.0 if block.family.support.levels else 0.0)
    if np.all(trials == 1):
        return first.labels[0], "the randomness of a single outcome"
    return None


def _channel(part: Part, label: str) -> int:
    return [channel.label for channel in part.effects.channels].index(label)


def _on_channel(part: Part, label: str, values: Array, like: Array) -> Array:
    placed, at = np.zeros(like.shape), _channel(part, label)
    placed[at] = values[at]
    return placed


def _pattern(part: Part, term: Term, j: int, k: int, probes: Array) -> Array:
    """Z_j Z_k' times the probes, where Z_j has effect j's column for each group."""
    codes, weights = part.codes[term.factor], part.block.frequencies
    to, source = (_channel(part, term.names[at - term.effects.start][0]) for at in (j, k))
    totals = [np.bincount(codes, probe * weights * part.columns[k]) for probe in probes[source]]
    pattern = np.zeros(probes.shape)
    pattern[to] = np.take(totals, codes, axis=1) * part.columns[j]
    return pattern


def _normalized(pattern: Array) -> Array:
    return pattern.ravel() / (np.linalg.norm(pattern) or 1.0)


def is_fixed(block: Block, predictor: int, codes: Array, column: Num) -> bool:
    """Whether a predictor's own columns give each of these groups a coefficient of this one."""
    matrix, ones = block.matrices[predictor][0], np.ones(block.rows)
    if matrix.width + 1 < np.count_nonzero(np.bincount(codes)):
        return False
    left = target = np.random.default_rng(0).standard_normal(codes.max() + 1)[codes] * column
    if block.parameters.predictors[predictor].absorbed:
        left = left - left.mean()
    for _ in range(2 if matrix.width else 0):
        left = left - matrix.times(solve_least_squares(matrix, left, ones, ROUNDING)[None])[0]
    return bool(np.linalg.norm(left - left.mean()) < _SPANNED * np.linalg.norm(target))


def _spanned(part: Part, term: Term) -> str | None:
    """A cause, if the fixed terms already give each group such an effect."""
    codes = part.codes[term.factor]
    for effect, (label, column) in enumerate(term.names, term.effects.start):
        own = part.effects.channels[_channel(part, label)].predictors[0]
        if is_fixed(part.block, own, codes, part.columns[effect]):
            return (
                f"its fixed terms already give each {term.group} its own {column}, so the data "
                f"cannot separate {term.declared} from them. Keep the fixed or the random effect."
            )
    return None


def _cause(part: Part, term: Term, noise: str) -> str:
    effects, is_single = part.effects, len(np.unique(part.codes[term.factor])) == part.rows
    if noise and is_single:
        return (
            f"{term.group!r} has a group for every row, so the data cannot separate {term.declared} "
            f"from {noise}. Remove the term, or check the column."
        )
    earlier = effects.terms[: effects.terms.index(term)]
    same = [
        str(t.declared) for t in earlier if t.factor == term.factor and t.declared != term.declared
    ]
    if same:
        return (
            f"the data cannot separate {term.declared} from {listed(same)}, which has the same "
            "groups. Remove one. A term has an intercept unless it begins with 0 +."
        )
    rivals = listed([*(str(t.declared) for t in earlier), *filter(None, [noise])])
    return (
        f"the data cannot separate the variances and correlations of {term.declared} from one "
        f"another{' and from ' + rivals if rivals else ''}: its columns vary too little within "
        "groups, or the groups have too few rows. Use fewer random slopes, or || for |."
    )
