"""Starting values for one of SciPy's distributions: a grid of shapes, each moved onto the data."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from suite.families.family import Parameter
from suite.numerics import Array, Num
from suite.numerics.batching import SEARCH_SEED
from suite.process import quiet

_GRIDS = {
    "identity": (-2.5, -0.8, -0.15, 0.1, 0.4, 1.2, 3.0),
    "log": (0.15, 0.4, 0.8, 1.3, 2.2, 4.0, 9.0, 25.0),
    "shifted_log": (1.3, 2.2, 4.0, 9.0),
    "logit": (0.03, 0.2, 0.5, 0.8, 0.97),
    "shifted_logit": (1.2, 1.5, 1.8),
    "fisher": (-0.6, 0.05, 0.6),
}
_WHOLE = (1.0, 2.0, 5.0, 20.0)
_MOST_TRIED, _MOST_KEPT, _ROWS = 100, 4, 300
_MARGIN = 0.03  # of the data's range: how far beyond them the support is made to end
_NODES = np.linspace(-9.0, 9.0, 181)[:, None]  # mapped onto a support, to find its quartiles
_QUARTILES = (0.25, 0.5, 0.75)


class Proposer:
    """A family's `proposals`."""

    def __init__(self, distribution: Any, shapes: list[Parameter], is_discrete: bool) -> None:
        self.distribution, self.shapes, self.is_discrete = distribution, shapes, is_discrete

    def _grid(self, held: Mapping[str, Num], size: float = 1.0) -> Array:
        """Combinations of shapes, as (shapes, combinations). A positive one may be of this `size`,
        as the mean of a count is."""

        def values(shape: Parameter) -> tuple[float, ...]:
            if shape.name in held:
                return (float(np.median(held[shape.name])),)
            if shape.is_whole:
                return (*_WHOLE, -1.0)
            is_sized = self.is_discrete and shape.link_name == "log"
            return (*_GRIDS[shape.link_name], *((size, 1 / size) if is_sized else ()))

        grid = np.array(list(itertools.product(*map(values, self.shapes))))
        grid = grid[[not np.isnan(self.distribution.support(*row)[0]) for row in grid]]
        return np.random.default_rng(SEARCH_SEED).permutation(grid)[:_MOST_TRIED].T

    def _supports(self, grid: Array) -> Array:
        return np.array([self.distribution.support(*shapes) for shapes in grid.T], dtype=float).T

    def supports(self) -> Array:
        """The lower and upper ends of the standard distribution, for a variety of shapes."""
        with quiet():
            return self._supports(self._grid({}))

    def __call__(
        self, y: Array, first: Array, weights: Array, held: Mapping[str, Num]
    ) -> list[dict[str, Num]]:
        is_counted = weights > 0
        with quiet():
            if self.is_discrete:
                return self._of_counts(y, weights, held)
            residuals = np.broadcast_to(y - first, y.shape)[is_counted]
            found = self._of_measurements(residuals, weights[is_counted], held)
        return [own | {"loc": first + own["loc"]} for own in found] or [{}]

    def _of_counts(self, y: Array, weights: Array, held: Mapping[str, Num]) -> list[dict[str, Num]]:
        grid = self._grid(held, np.average(np.abs(y), weights=weights) + 0.5)
        if not grid.shape[-1]:
            return [{}]
        rows = slice(None, None, 1 + len(y) // _ROWS)
        given = {name: np.broadcast_to(x, y.shape)[rows, None] for name, x in held.items()}
        shapes = [given.get(shape.name, own) for shape, own in zip(self.shapes, grid)]
        logs = self.distribution.logpmf(np.rint(y[rows, None]) - given["loc"], *shapes)
        best = np.argmax(weights[rows] @ np.nan_to_num(logs, nan=-np.inf).clip(-1e3))
        return [{shape.name: own[best] for shape, own in zip(self.shapes, grid)}]

    def _of_measurements(
        self, residuals: Array, weights: Array, held: Mapping[str, Num]
    ) -> list[dict[str, Num]]:
        """The likeliest few. Each matches the quartiles, as far as covering every row allows."""
        grid = self._grid(held)
        if not grid.shape[-1]:
            return []
        lower, upper = self._supports(grid)
        low, middle, high = self._quartiles(grid, lower, upper)
        levels = [*_QUARTILES, *(np.arange(_ROWS) + 0.5) / _ROWS]
        under, median, over, *rows = np.quantile(
            residuals, levels, weights=weights, method="inverted_cdf"
        )
        least, most = residuals.min(), residuals.max()
        scale = ((over - under) or (most - least) or 1.0) / (high - low)
        if "loc" in held:
            is_sided = (lower >= 0) | (upper <= 0)
            scale = np.where(is_sided & (median / middle > 0), median / middle, scale)
            for value, end in ((least, lower), (most, upper)):  # each end must lie beyond its value
                fitting, is_outward = value / end, (end < 0) if end is lower else (end > 0)
                limit = np.where(
                    is_outward,
                    np.fmax(scale, fitting * (1 + _MARGIN)),
                    np.fmin(scale, fitting / (1 + _MARGIN)),
                )
                scale = np.where(np.isfinite(fitting) & (fitting > 0), limit, scale)
        else:
            margin = _MARGIN * (most - least)
            scale = np.fmax(scale, (most - least + 2 * margin) / (upper - lower))
        if "scale" in held:
            scale = np.full(len(lower), np.median(held["scale"]))
        loc = np.zeros(len(scale))
        if "loc" not in held:
            margin = _MARGIN * np.fmin(most - least, 3 * ((over - under) or np.inf))
            loc = np.clip(
                median - scale * middle,
                most + margin - scale * upper,
                least - margin - scale * lower,
            )
        logs = self.distribution.logpdf((np.c_[[least, most, *rows]] - loc) / scale, *grid)
        heights = np.where(np.isfinite(logs).all(0), logs[2:].mean(0) - np.log(scale), -np.inf)
        ranked = np.argsort(-np.nan_to_num(heights, nan=-np.inf), kind="stable")
        kept = ranked[: np.clip(np.isfinite(heights).sum(), 1, _MOST_KEPT)]
        names = ["loc", "scale", *(shape.name for shape in self.shapes)]
        return [dict(zip(names, own)) for own in np.vstack([loc, scale, *grid]).T[kept]]

    def _quartiles(self, grid: Array, lower: Array, upper: Array) -> Array:
        """Roughly, from the density: many of SciPy's quantile functions are slow searches."""
        z = np.select(
            [np.isfinite(upper - lower), np.isfinite(lower), np.isfinite(upper)],
            [
                lower + (upper - lower) * special.expit(_NODES),
                lower + np.exp(_NODES),
                upper - np.exp(-_NODES),
            ],
            np.sinh(_NODES),
        )
        masses = np.nan_to_num(self.distribution.pdf(z, *grid) * np.gradient(z, axis=0), posinf=0.0)
        shares = (masses.cumsum(0) - masses / 2) / masses.sum(0)
        return np.transpose([np.interp(_QUARTILES, *pair) for pair in zip(shares.T, z.T)])
