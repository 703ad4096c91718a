"""A correlation that falls with Euclidean distance."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from suite.data import Dataset
from suite.design import finite_values
from suite.errors import listed
from suite.families.links import LOG, LOGIT
from suite.kinds.correlated.declaration import Declared
from suite.kinds.correlated.dense import DensePlan
from suite.kinds.correlated.structure import Held, Ordered, Plan, Structure, peaks
from suite.likelihood import Estimand
from suite.likelihood.nesting import LOST_PARAMETERS
from suite.notation import Line, join, line, number, word
from suite.numerics import Array
from suite.spec.syntax import Node

NEAR_END = 8.0  # in logits: a share that is near enough to 0 or 1 to climb from
_RANGES, _NUGGETS = 12, (0.05, 0.4, 0.8)  # of the grid of starts
_FAR = 700.0  # in ranges: exp(-_FAR) is still a number


def _matern(nu: float, x: Array) -> Array:
    if nu in (0.5, 1.5, 2.5):
        return np.exp(-x) * (1.0 if nu == 0.5 else 1 + x if nu == 1.5 else 1 + x + x**2 / 3)
    values = 2 / special.gamma(nu) * (x / 2) ** nu * special.kv(nu, x)
    return np.where(np.isfinite(values), values, 1.0)  # Bessel's function overflows near 0


class Spatial(Structure):
    """`nu` is Matérn's smoothness: 1/2 for the exponential, and infinite for the Gaussian."""

    axis = "distance"

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        super().__init__(declared, data, groups)
        self.has_nugget = declared.settings["nugget"]
        self.nu = declared.settings.get("nu", np.inf if declared.form == "gaussian" else 0.5)
        self.estimands = [Estimand("range", link=LOG), Estimand("nugget", link=LOGIT)]
        self.estimands = self.estimands[: 1 + self.has_nugget]
        self.extent = np.linalg.norm(np.ptp(self.positions(data), axis=0)) or 1.0

    @property
    def allows_repeats(self) -> bool:
        return self.has_nugget

    def positions(self, data: Dataset) -> Array:
        return np.transpose([finite_values(Node("name", x), data) for x in self.declared.positions])

    def separations(self, first: Array, second: Array) -> Array:
        steps = first - second
        return np.sqrt(np.einsum("...a,...a->...", steps, steps))

    def correlations(self, parameters: Array, separations: Array) -> Array:
        x = self._scaled(parameters, separations)
        return self._share(parameters) * (np.exp(-x) if self.nu == np.inf else _matern(self.nu, x))

    def slope(self, parameters: Array, separations: Array, at: int) -> Array:
        """Exact, since differences lose their digits at a range far beyond the data."""
        if at:
            return -special.expit(parameters[:, 1:]) * self.correlations(parameters, separations)
        nu, x = self.nu, self._scaled(parameters, separations)
        if nu in (0.5, np.inf):
            slopes = (1 if nu == 0.5 else 2) * x * np.exp(-x)
        elif nu > 1:
            slopes = x**2 * _matern(nu - 1, x) / (2 * nu - 2)
        else:
            slopes = np.nan_to_num(
                4 / special.gamma(nu) * (x / 2) ** (nu + 1) * special.kv(nu - 1, x)
            )
        return self._share(parameters) * slopes

    def _share(self, parameters: Array) -> Array:
        """Of the variance that is correlated."""
        return special.expit(-parameters[:, 1:]).prod(1, keepdims=True)

    def _scaled(self, parameters: Array, separations: Array) -> Array:
        ranges = separations * np.exp(-parameters[:, :1])
        return np.minimum(ranges**2 if self.nu == np.inf else np.sqrt(2 * self.nu) * ranges, _FAR)

    def plan(self, rows: Ordered) -> Plan:
        return DensePlan(self, rows)

    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        assert isinstance(plan, DensePlan)
        apart = plan.separations[plan.separations > 0]
        apart = apart if len(apart) else np.ones(1)
        shortest = np.quantile(apart, min(1.0, 0.2 / np.sqrt(len(apart)))) / 2
        ranges = np.linspace(np.log(shortest), np.log(2 * apart.max()), _RANGES)
        nuggets = special.logit(_NUGGETS) if self.has_nugget else [0.0]
        grid = np.stack(np.meshgrid(ranges, nuggets, indexing="ij"), axis=-1)
        return peaks(plan, grid[..., : self.size], residuals)

    def independence(self) -> Held:
        """The likelihood is flat to every order at a range of 0."""
        own = np.array([np.log(self.extent) - 2 * NEAR_END, NEAR_END])[: self.size]
        flat = "the likelihood has no slope at a range of 0"
        return Held(lambda: own, irregular=LOST_PARAMETERS if self.has_nugget else flat)

    def holds(self, small: Structure, parameters: Array) -> Held | None:
        if not (isinstance(small, Spatial) and small.nu == self.nu and small.size <= self.size):
            return None
        if sorted(map(bytes, small.fitted.T.copy())) != sorted(map(bytes, self.fitted.T.copy())):
            return None
        edges = ("nugget",) if small.size < self.size else ()
        return Held(lambda: np.r_[parameters, -NEAR_END][: self.size], edges)

    def equations(self) -> Iterator[Line]:
        kernel = {0.5: "exp(−d_[ij] / range)", np.inf: "exp(−(d_[ij] / range)^2)"}.get(self.nu)
        share = "(1 − nugget)~" if self.has_nugget else ""
        yield line("R_[ij]", "=", share + (kernel or "2^[1−ν]`s^ν`K_ν(s) / Γ(ν)"))
        if not kernel:
            yield line("s", "=", "(2ν)^[1/2]`d_[ij] / range,~~ν = {nu}", nu=number(self.nu))
        axes = join(map(word, self.declared.positions), ", ")
        yield line("d_[ij]", "=", "their distance in~{axes}", axes=axes)

    def in_words(self) -> str:
        kernel = {0.5: "an exponential", np.inf: "a Gaussian"}.get(
            self.nu, f"a Matérn (ν = {self.nu:g})"
        )
        nugget = ", with a nugget," if self.has_nugget else ""
        return f"{kernel} correlation{nugget} by distance in {listed(self.declared.positions)}"
