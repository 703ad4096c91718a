"""Fitting sub-models: in batches where that is exact and certified, else one at a time."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from suite.fitting.verify import is_interior
from suite.inference.fit import Fit
from suite.inference.wald import delta_variances
from suite.numerics import MEMORY_CELLS, TOLERANCE, Array, maximize, row_blocks
from suite.numerics.surface import Restricted
from suite.parallel import Workers
from suite.workflows.submodels import Submodels, reconcile
from suite.workflows.subsets.columns import Subspaces
from suite.workflows.subsets.sweep import regressions

_WIDEST = 150  # parameters; past that, a sub-model's own design is cheaper than the full one
_LONGEST = 2_048  # models in one task of climbing, where each looks through the others for a start


@dataclass
class Fitted:
    """A row for each sub-model, and a column for each estimand of the full model.

    Estimates are on their links' scales, with unscaled variances; both are 0 unless `present`.
    A sub-model that was fitted alone has its entry of JSON in `summaries`; the others are ok.
    """

    masks: Array
    loglik: Array
    k: Array
    present: Array
    estimates: Array
    variances: Array
    summaries: Array

    @classmethod
    def blank(cls, masks: Array, estimands: int) -> Fitted:
        count, shape = len(masks), (len(masks), estimands)
        loglik, k, present = np.full(count, np.nan), np.zeros(count, int), np.zeros(shape, bool)
        estimates, variances = np.zeros(shape), np.zeros(shape)
        return cls(masks, loglik, k, present, estimates, variances, np.full(count, None))

    @classmethod
    def joined(cls, parts: list[Fitted]) -> Fitted:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def put(self, at: Array | list[int], part: Fitted) -> None:
        for field in fields(self):
            getattr(self, field.name)[at] = getattr(part, field.name)

    def best_inside(self, mask: Array, loglik: float) -> int | None:
        """The best proper sub-model of this one, if it fits better than `loglik`."""
        above = np.flatnonzero(self.loglik > loglik + 2 * TOLERANCE)
        masks = self.masks[above]
        inside = above[(masks <= mask).all(1) & (masks < mask).any(1)]
        return int(inside[self.loglik[inside].argmax()]) if len(inside) else None

    def take(self, at: Array) -> Fitted:
        return Fitted(*(getattr(self, field.name)[at] for field in fields(self)))


class Fitter:
    """`batch_backend` is the estimator that batches use, or None if there are none."""

    def __init__(self, space: Submodels, full: Fit, backend: str) -> None:
        self.space, self.full, self.backend = space, full.portable(), backend
        self.subspaces = Subspaces(space, full)
        self.batch_backend = self._batch_backend()

    def _batch_backend(self) -> str | None:
        full = self.full
        is_simple = not (full.model.symbols or full.model.bounds) and full.objective.is_unimodal
        is_simple = is_simple and not full.likelihood.has_corners
        if not (is_simple and self.subspaces.are_linear and 0 < full.size <= _WIDEST):
            return None
        of_mean = list(self.space.formulas) == [full.model.resolved_family.first.name]
        form = full.likelihood.least_squares
        exact = of_mean and full.status == "ok" and form is not None and form.is_linear
        if exact and self.backend in ("auto", "closed-form"):
            return "closed-form"
        return "newton" if full.is_sound and self.backend in ("auto", "newton") else None

    def batched(self, masks: Array) -> Array:
        family = self.full.model.resolved_family
        able = ~self.subspaces.recoded(masks) & bool(self.batch_backend)
        # With no term left in its spread, a normal model becomes one of least squares.
        for name, part in zip(self.space.formulas, self.subspaces.parts):
            if self.batch_backend and family.least_squares and name != family.first.name:
                able &= part.present(masks)[:, part.term >= 0].any(1)
        return able

    def fit(self, masks: Array, workers: Workers) -> Fitted:
        fitted = Fitted.blank(masks, len(self.full.likelihood.estimands))

        def run(work: Callable[[Fitter, Array], Fitted], chosen: Array, size: int) -> None:
            if parts := [chosen[part] for part in row_blocks(len(chosen), size)]:
                for part, found in zip(parts, workers.map(work, self, [masks[p] for p in parts])):
                    fitted.put(part, found)

        run(Fitter._fit_batch, np.flatnonzero(self.batched(masks)), self._batch_size())
        run(Fitter._fit_each, np.flatnonzero(np.isnan(fitted.loglik)), 16)
        if not self.full.objective.is_unimodal or self.full.model.symbols:
            self._reconcile(fitted)
        return fitted

    def _batch_size(self) -> int:
        cells = 4 * self.full.size**2
        if self.batch_backend == "closed-form":
            return MEMORY_CELLS // cells
        return min(_LONGEST, 1 + MEMORY_CELLS // (len(self.full.likelihood.data) + cells))

    @np.errstate(all="ignore")
    def _fit_batch(self, masks: Array) -> Fitted:
        method = _by_least_squares if self.batch_backend == "closed-form" else _by_newton
        fitted = Fitted.blank(masks, len(self.subspaces.term))
        try:
            fitted.present = self.subspaces.present(masks)
            fitted.k = fitted.present.sum(1)
            method(self.full, self.subspaces, fitted)
            fitted.estimates[self.subspaces.involved(masks, fitted.present)] = np.nan
            return fitted
        except np.linalg.LinAlgError:  # none is certified, so each is fitted alone
            return Fitted.blank(masks, len(self.subspaces.term))

    def _fit_each(self, masks: Array) -> Fitted:
        return Fitted.joined([self._record(mask, self.one(mask)) for mask in masks])

    def one(self, mask: Array) -> Fit:
        return self.space.fit(mask, self.full, self.backend)

    def _reconcile(self, fitted: Fitted) -> None:
        """Refit any model that stopped below one of its sub-models, at a lower maximum."""
        masks, loglik = fitted.masks, fitted.loglik
        refitted: dict[int, Fit] = {}
        for at in np.argsort(masks.sum(1), kind="stable").tolist():
            if (best := fitted.best_inside(masks[at], loglik[at])) is not None:
                small = refitted.get(best) or self.one(masks[best])
                refitted[at] = reconcile(small, self.one(masks[at]))[0]
                fitted.put([at], self._record(masks[at], refitted[at]))

    def _record(self, mask: Array, fit: Fit) -> Fitted:
        place = {e.name: at for at, e in enumerate(self.full.likelihood.estimands)}
        row, summary = Fitted.blank(mask[None], len(place)), dict(fit.summary())
        row.loglik[0], row.k[0], row.summaries[0] = fit.loglik, fit.k, summary
        if not fit.is_sound:
            return row
        linked, jacobian = fit.likelihood.estimate(fit.theta)
        variances = delta_variances(jacobian, fit.observed_covariance)
        for j, (e, shown) in enumerate(zip(fit.likelihood.estimands, summary["coefficients"])):
            if e.name in place and not e.aliased:
                known, at = np.isfinite(shown["se"]), (0, place[e.name])
                row.present[at] = True
                row.estimates[at] = linked[j] if known else np.nan
                row.variances[at] = variances[j] if known else np.nan
        row.estimates[row.present & self.subspaces.redefined(mask)] = np.nan
        return row


def _by_least_squares(full: Fit, subspaces: Subspaces, fitted: Fitted) -> Fitted:
    """Fit normal linear sub-models exactly. The full model's information is its Gram matrix over
    its variance, so no row is read again."""
    (own,) = subspaces.parts
    at, mean = own.at, np.flatnonzero(own.column >= 0)
    spread = np.flatnonzero((own.column < 0) & ~subspaces.aliased)
    root = np.linalg.cholesky(np.linalg.inv(full.observed_covariance)[at, at]).T
    design, target = root @ subspaces.directions[at, mean], root @ full.theta[at]
    found = regressions(design, target, fitted.present[:, mean], np.zeros(len(mean)))
    log_ratio = np.log1p(found.squares / full.n)  # of the sub-model's variance to the full one's
    fitted.loglik = full.loglik - full.n / 2 * log_ratio
    fitted.estimates[:, mean] = found.coefficients
    fitted.variances[:, mean] = found.variances * np.exp(log_ratio)[:, None]
    log_sigma = full.likelihood.estimate(full.theta)[0][spread]
    fitted.estimates[:, spread] = log_sigma + log_ratio[:, None] / 2
    fitted.variances[:, spread] = 1 / (2 * full.n)
    return fitted


def _by_newton(full: Fit, subspaces: Subspaces, fitted: Fitted) -> Fitted:
    """Fit the widest first, each from the quadratic of the nearest one that contains it. A
    sub-model that does not reach a certified interior maximum is left with no loglik."""
    masks, guides = fitted.masks, _Guides(full, subspaces)
    for width in np.unique(fitted.k[fitted.k > 0])[::-1]:
        group = np.flatnonzero(fitted.k == width)
        used = np.nonzero(fitted.present[group])[1].reshape(len(group), width)
        basis, triangle = np.linalg.qr(subspaces.directions.T[used].swapaxes(1, 2))
        surface = Restricted(full.likelihood, np.zeros(basis.shape[:2]), basis)
        z, point = maximize(surface, guides.starts(masks[group], basis), 40, TOLERANCE / 4)

        good = is_interior(point, full.n)
        group, used, basis, triangle = group[good], used[good], basis[good], triangle[good]
        information, gradient = -point.hessian[good], point.gradient[good]
        covariance, to_raw = np.linalg.inv(information), np.linalg.inv(triangle)
        step = _times(covariance, gradient)  # the last one, too short to need checking
        z = z[good] + step
        fitted.loglik[group] = point.value[good] + (step * gradient).sum(1) / 2
        fitted.estimates[group[:, None], used] = _times(to_raw, z)
        fitted.variances[group[:, None], used] = delta_variances(to_raw, covariance)
        guides.add(masks[group], _times(basis, z), basis @ information @ basis.swapaxes(1, 2))
    return fitted


class _Guides:
    """The models solved so far, with their information in the full model's theta."""

    def __init__(self, full: Fit, subspaces: Subspaces) -> None:
        likelihood, terms = full.likelihood, subspaces.term_count
        self.masks, self.strength = np.ones((1, terms), dtype=bool), np.ones(terms)
        self.theta, self.information = likelihood.starts[:1], np.eye(full.size)[None]
        if full.status == "ok":
            self.theta = full.theta[None]
            self.information = np.linalg.inv(full.observed_covariance)[None]
            estimates, jacobian = likelihood.estimate(full.theta)
            variances = delta_variances(jacobian, full.observed_covariance)
            wald = estimates**2 / np.where(variances > 0, variances, np.inf)
            self.strength += np.bincount(subspaces.term + 1, wald, terms + 1)[1:]

    def add(self, masks: Array, theta: Array, information: Array) -> None:
        self.masks, self.theta = np.vstack([self.masks, masks]), np.vstack([self.theta, theta])
        self.information = np.vstack([self.information, information])

    def starts(self, masks: Array, basis: Array) -> Array:
        lost = (~masks * self.strength) @ self.masks.T
        lacking = masks.astype(float) @ ~self.masks.T
        nearest = np.where(lacking > 0, np.inf, lost).argmin(1)
        pull = basis.swapaxes(1, 2) @ self.information[nearest]
        return np.linalg.solve(pull @ basis, pull @ self.theta[nearest][..., None])[..., 0]


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
