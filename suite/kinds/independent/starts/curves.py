"""An expression as a problem of least squares.

Parameters that enter linearly are solved for at every point, so only the others are searched: the
variable projection of Golub and Pereyra (1973), with the Jacobian of Kaufman (1975).
"""

import copy
from collections import Counter
from collections.abc import Callable, Collection

import numpy as np

from suite.design import Ones
from suite.families.links import IDENTITY
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Component, written_out
from suite.kinds.independent.starts import waves
from suite.kinds.independent.starts.draws import ROWS, Draws
from suite.numerics import MEMORY_CELLS, ROUNDING, Array, Jet, Num, batches
from suite.numerics.factored import Factored
from suite.numerics.jet import plain
from suite.spec import expression
from suite.spec.syntax import Node

_DRAWS = 3_000
_SCREENING_ROWS = 600
EXACT = 1e-18  # the share of its misfit that a full descent may leave ungained
_FIRST_DAMPING, _MOST_DAMPING = 1e-3, 1e6  # relative to the largest curvature


def inputs(component: Component, name: str) -> set[str]:
    """The parameters with coefficients on which this one depends."""
    parameter = component[name]
    if parameter.tree is None:
        return {name} if parameter.predictors else set()
    return {found for other in parameter.inputs for found in inputs(component, other)}


class Curve:
    """A parameter's expression, to bring near `target` by moving its inputs that are not `settled`.

    `at` holds the positions of their coefficients. Those named in `linear` are solved for, and
    the rest are `searched`.
    """

    def __init__(
        self,
        block: Block,
        component: Component,
        name: str,
        settled: Collection[str],
        target: Num,
        point: Array,
        weights: Array,
    ) -> None:
        self.block, self.component, self.point = block, component, point
        self.target, self.root = np.broadcast_to(target, block.rows), np.sqrt(weights)
        self.declared, self.domain = block.model.start, block.model.parameters[name].link
        self.tree, self.rows = written_out(component, name), block.rows
        moving = inputs(component, name).difference(settled)
        self.free = {inner: component[inner] for inner in component if inner in moving}
        self.at = self.positions(self.free)
        values = block.values(point[None])
        self.known = {
            symbol: values.symbol(component, symbol)
            for symbol in expression.symbols(self.tree)
            if symbol not in moving
        }
        self.designs: dict[str, tuple[Array, Num]] = {}
        self.linear: list[str] = []
        for inner, parameter in self.free.items():
            matrix, offset = block.matrices[parameter.predictors[0].index]
            self.designs[inner] = (
                np.ones((1, 1)) if isinstance(matrix, Ones) else matrix.to_array(),
                offset,
            )
            if (
                parameter.link is IDENTITY
                and expression.degree(self.tree, [*self.linear, inner]) <= 1
            ):
                self.linear.append(inner)
        self.angles = [n.args[0] for n in self.tree.walk() if n.is_call(*expression.WAVES)]
        self.waves, self.times = self._free_waves()
        self.frequencies = np.zeros(0)
        if self.waves:
            self.frequencies = waves.strongest(self.times, np.nan_to_num(self.target))

    @property
    def searched(self) -> list[str]:
        return [name for name in self.free if name not in self.linear]

    def positions(self, names: Collection[str]) -> Array:
        slices = (self.free[name].predictors[0].at for name in names)
        return np.array([j for at in slices for j in range(at.start, at.stop)], dtype=int)

    def without_projection(self) -> Curve:
        other = copy.copy(self)
        other.linear = []
        return other

    def thinned(self, rng: np.random.Generator) -> Curve:
        """On enough of the rows to tell good points from bad."""
        count = max(_SCREENING_ROWS, 10 * len(self.at))
        return (
            self
            if self.rows <= 2 * count
            else self._take(rng.choice(self.rows, count, replace=False))
        )

    def _take(self, rows: Array) -> Curve:
        def cut(x: Num) -> Num:
            if not np.ndim(x) or np.shape(x)[-1] == 1:
                return x
            return x[rows] if np.ndim(x) == 1 else x[:, rows]

        other = copy.copy(self)
        other.rows, other.target, other.root = len(rows), self.target[rows], self.root[rows]
        other.times = self.times[rows]
        other.known = {name: cut(x) for name, x in self.known.items()}
        other.designs = {
            name: (cut(x.T).T, cut(offset)) for name, (x, offset) in self.designs.items()
        }
        return other

    def refined(self) -> Array:
        """A short descent from where the inputs stand."""
        if not len(self.at):
            return self.point
        start = self.point if self.point[self.at].any() else self.own_start()
        return self.descend(start[None], 60, EXACT)[0]

    def place(self, levels: Array) -> Array:
        """Points at which each free parameter is flat, at these levels: (B, free) -> (B, size)."""
        points = np.tile(self.point, (len(levels), 1))
        for parameter, level in zip(self.free.values(), levels.T):
            p = parameter.predictors[0]
            matrix = self.block.matrices[p.index][0]
            flat = matrix.project(np.ones((1, matrix.rows))) / matrix.rows
            if parameter.design and parameter.design.formula.intercept:
                flat = np.eye(1, matrix.width)
            points[:, p.at] = np.nan_to_num(parameter.link.forward(level))[:, None] * flat
        return points

    def own_start(self) -> Array:
        return self.place(np.array([[self.declared.get(name, 1.0) for name in self.free]]))[0]

    def draws(self, rng: np.random.Generator) -> Array:
        """Random levels of the free parameters: some near the user's start, if there is one."""
        rows = rng.integers(self.rows, size=(_DRAWS, ROWS))
        share, most = rng.random(_DRAWS), np.pi * self.rows
        turns = np.where(rng.random(_DRAWS) < 0.5, most**share, most * share)
        if len(self.frequencies):
            rows[:, -2:] = self.times.argmin(), self.times.argmax()
            turns[::2] = np.resize(self.frequencies, _DRAWS // 2) * np.ptp(self.times)
        seen = self._take(rows.ravel())

        def evaluate(tree: Node, levels: dict[str, Array]) -> Num:
            def lookup(name: str) -> Num:
                return np.repeat(levels[name], ROWS) if name in levels else seen.known[name]

            return np.ravel(expression.evaluate(tree, lookup))

        draws = Draws(evaluate, self.free, turns, rng)
        draws.aim(
            self.tree, seen.target[::ROWS] + np.std(self.target) * rng.normal(size=_DRAWS) / 3
        )
        levels = np.transpose([draws.levels[name] for name in self.free])
        is_near = rng.random(_DRAWS) < 0.6
        for j, name in enumerate(self.free):
            if name in self.declared:
                factor = np.exp(rng.normal(0, 1, _DRAWS) * rng.choice([0.1, 0.3, 1, 3], _DRAWS))
                levels[is_near, j] = self.declared[name] * factor[is_near]
        return levels

    def value(self, tree: Node, points: Array, varied: Collection[str] = ()) -> Num:
        """A part of the curve at each point, with its derivatives in the `varied` parameters."""

        def lookup(name: str) -> Num:
            if name not in self.free:
                return self.known[name]
            parameter, (design, offset) = self.free[name], self.designs[name]
            p = parameter.predictors[0]
            eta = points[:, p.at] @ design.T + offset
            return parameter.link.inverse(Jet.input(eta, p.index, int(name in varied)))

        return expression.evaluate(tree, lookup)

    def linearized(self, points: Array, names: Collection[str]) -> tuple[Array, Array]:
        """The residuals (B, rows), and their derivatives in these parameters' coefficients."""
        curve = self.value(self.tree, points, names)
        slopes = curve.first if isinstance(curve, Jet) else {}
        jacobian = np.zeros((len(points), len(self.positions(names)), self.rows))
        done = 0
        for name in names:
            slope, design = (
                slopes.get(self.free[name].predictors[0].index, 0.0),
                self.designs[name][0],
            )
            jacobian[:, done : done + design.shape[1]] = (
                np.atleast_2d(slope * self.root)[:, None] * design.T
            )
            done += design.shape[1]
        residuals = np.broadcast_to((plain(curve) - self.target) * self.root, jacobian.shape[::2])
        jacobian[~np.isfinite(jacobian)] = 0.0
        return residuals, jacobian.mT

    def _is_constant(self, name: str) -> bool:
        """Whether this parameter is its one coefficient."""
        return not self.free[name].design and self.free[name].link is IDENTITY

    def powers_of(self, name: str) -> list[Node]:
        """The powers with estimated parameters that a constant multiplies."""
        if not self._is_constant(name):
            return []
        products = (f for f in map(expression.factors, self.tree.walk()) if Node("name", name) in f)
        powers = (f for factors in products for f in factors if f.args and f.value in ("exp", "^"))
        return [power for power in powers if self.free.keys() & power.names()]

    def is_logged(self, name: str) -> bool:
        """Whether the curve takes the logarithm of this constant."""
        logs = (node for node in self.tree.walk() if node.is_call("log", "log2", "log10"))
        return self._is_constant(name) and any(node.args[0] == Node("name", name) for node in logs)

    def log_slopes(self, tree: Node, point: Array) -> list[Array]:
        """The derivatives of the log of a part of the curve, in each searched parameter."""
        jet = self.value(tree, point[None], self.searched)
        slopes = jet.first.values() if isinstance(jet, Jet) else ()
        return [np.broadcast_to(slope / jet.value, (1, self.rows))[0] for slope in slopes]

    def residuals(self, points: Array) -> Array:
        """Outside the parameter's domain they are infinite, which turns a search back."""
        curve = np.broadcast_to(self.value(self.tree, points), (len(points), self.rows))
        inside = (curve >= self.domain.lower) & (curve <= self.domain.upper)
        return np.where(inside, (curve - self.target) * self.root, np.inf)

    def misfit(self, points: Array) -> Array:
        """The sum of squares; infinite for a wave that is too fast for the rows."""
        misfit = np.empty(len(points))
        for part in batches(len(points), self.rows):
            misfit[part] = (self.residuals(points[part]) ** 2).sum(1)
            for harmonics in self.waves:
                misfit[part][self._is_aliased(harmonics, points[part])] = np.inf
        return np.where(np.isnan(misfit), np.inf, misfit)

    def _free_waves(self) -> tuple[list[list[Node]], Array]:
        """The angles whose frequency is estimated, with the harmonics of one wave together, and
        each row's time in some unit. A user who starts at a fast alias may keep it."""
        found: dict[frozenset[str], list[Node]] = {}
        times = np.zeros(self.rows)
        for angle in self.angles:
            start = self.own_start()[None]
            jet = self.value(angle, start, self.free)
            slopes = jet.first if isinstance(jet, Jet) else {}
            by_name = {n: slopes.get(p.predictors[0].index, 0.0) for n, p in self.free.items()}
            rates = [name for name, slope in by_name.items() if 0 < np.ptp(slope) < np.inf]
            if rates and not (self.declared.keys() & rates and self._is_aliased([angle], start)[0]):
                found.setdefault(frozenset(rates), []).append(angle)
                times = np.ravel(by_name[rates[0]])
        return list(found.values()), times

    def _is_aliased(self, harmonics: list[Node], points: Array) -> Array:
        shape = len(points), self.rows
        angles = (np.broadcast_to(self.value(angle, points), shape) for angle in harmonics)
        return np.all([waves.is_aliased(each) for each in angles], axis=0)

    def projected(self, points: Array) -> tuple[Array, Array]:
        """The points with their linear parameters solved for, and their misfits."""
        points, at = points.copy(), self.positions(self.linear)
        for part in batches(len(points), self.rows * len(at)) if len(at) else ():
            points[part, at] = 0.0
            residuals, basis = self.linearized(points[part], self.linear)
            points[part, at] = -Factored(basis).solve(residuals)
        return points, self.misfit(points)

    def descend(self, points: Array, steps: int, tolerance: float) -> Array:
        """Levenberg-Marquardt from each point, until a Gauss-Newton step would gain less than the
        share `tolerance` of the misfit."""
        parts = batches(len(points), self.rows * len(self.at), MEMORY_CELLS)
        return np.vstack([self._descend(points[part], steps, tolerance) for part in parts])

    def _mover(self) -> Callable[[Array, Array], Array]:
        """Takes a step in the searched coefficients, each on the scale on which its ridge is
        straight: a multiplier's is the logarithm. A divisor's is the reciprocal, on which it can
        pass through infinity."""
        nodes, at = list(self.tree.walk()), self.positions(self.searched)
        uses = Counter(node.value for node in nodes if node.kind == "name")
        divisors = Counter(n.args[1] for n in nodes if n.kind == "infix" and n.value == "/")
        constants = [name for name in self.searched if self._is_constant(name)]
        logged = [name for name in constants if self.powers_of(name) or self.is_logged(name)]
        inverted = [name for name in constants if divisors[Node("name", name)] == uses[name]]
        scales = [np.isin(at, self.positions(names)) for names in (logged, inverted)]

        def move(old: Array, step: Array) -> Array:
            moved = [old * np.exp(step / old), old / (1 - step / old)]
            return np.select([scale & (old != 0) for scale in scales], moved, old + step)

        return move

    def _descend(self, starts: Array, steps: int, tolerance: float) -> Array:
        points, misfit = self.projected(starts)
        points[np.isinf(misfit)] = starts[np.isinf(misfit)]
        at, solved = self.positions(self.searched), len(self.positions(self.linear))
        move = self._mover()
        damping = np.full(len(points), _FIRST_DAMPING)
        units = np.zeros((len(points), len(at)))
        active = np.flatnonzero(np.isfinite(misfit) & bool(len(at)))
        for _ in range(steps):
            if not len(active):
                break
            residuals, jacobian = self.linearized(points[active], [*self.linear, *self.searched])
            slopes = jacobian[..., solved:]
            if solved:
                slopes = Factored(jacobian[..., :solved]).remainder(slopes)
            # As in MINPACK, a parameter that is losing its effect does not get ever longer steps.
            units[active] = np.maximum(units[active] / 2, np.abs(slopes).max(1))
            factored = Factored(slopes, units[active])
            is_going = (factored.along(residuals) ** 2).sum(1) > tolerance * misfit[active]
            trials = points[active]
            trials[:, at] = move(trials[:, at], -factored.solve(residuals, damping[active]))
            trials, tried = self.projected(trials)
            is_better = is_going & (tried < misfit[active])
            is_going &= (
                ~is_better
                | (tried < misfit[active] * (1 - tolerance / 100))
                | (damping[active] > ROUNDING)
            )
            points[active[is_better]], misfit[active[is_better]] = (
                trials[is_better],
                tried[is_better],
            )
            damping[active] *= np.where(is_better, 0.1, 20.0)
            most = np.where(np.isfinite(tried), _MOST_DAMPING, _MOST_DAMPING**3)
            active = active[is_going & (damping[active] < most)]
        return points
