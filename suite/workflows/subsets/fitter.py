"""Fitting sub-models: in batches where that is exact and certified, else one at a time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suite.inference.fit import Fit
from suite.numerics import MEMORY_CELLS, Array, row_blocks
from suite.parallel import Workers
from suite.workflows.submodels import Submodels, reconcile
from suite.workflows.subsets.batches import by_least_squares, by_newton
from suite.workflows.subsets.columns import Columns
from suite.workflows.subsets.fitted import Fitted

_WIDEST = 150  # parameters; past that, a sub-model's own design is cheaper than the full one
_LONGEST = 2_048  # models in one task of climbing, where each looks through the others for a start


class Fitter:
    """`batch_backend` is the estimator that batches use, or None if there are none."""

    def __init__(self, space: Submodels, full: Fit, backend: str) -> None:
        self.space, self.full, self.backend = space, full.portable(), backend
        self.columns = Columns(space, full)
        self.batch_backend = self._batch_backend()

    def _batch_backend(self) -> str | None:
        full = self.full
        if full.model.symbols or not (
            full.objective.is_unimodal and self.columns.are_linear and 0 < full.size <= _WIDEST
        ):
            return None
        of_mean = self.space.parameter == full.model.resolved_family.first.name
        exact = of_mean and full.status == "ok" and full.likelihood.residual_df is not None
        if exact and self.backend in ("auto", "closed-form"):
            return "closed-form"
        return "newton" if full.is_sound and self.backend in ("auto", "newton") else None

    def batched(self, masks: Array) -> Array:
        return ~self.columns.recoded(masks) & bool(self.batch_backend)

    def fit(self, masks: Array, workers: Workers) -> Fitted:
        fitted = Fitted.blank(masks, len(self.full.likelihood.estimands))
        together = np.flatnonzero(self.batched(masks))
        self._run(fitted, together, _fit_batch, self._batch_size(), workers)
        alone = np.flatnonzero(np.isnan(fitted.loglik))
        self._run(fitted, alone, _fit_each, 16, workers)
        if not self.full.objective.is_unimodal or self.full.model.symbols:
            self._reconcile(fitted)
        return fitted

    def _batch_size(self) -> int:
        if self.batch_backend == "closed-form":
            return MEMORY_CELLS // (4 * self.full.size**2)
        return min(
            _LONGEST, 1 + MEMORY_CELLS // (len(self.full.likelihood.data) + 4 * self.full.size**2)
        )

    def _run(self, fitted: Fitted, chosen: Array, work: Work, size: int, workers: Workers) -> None:
        if parts := [chosen[part] for part in row_blocks(len(chosen), size)]:
            done = workers.map(work, self, [fitted.masks[part] for part in parts])
            for part, found in zip(parts, done):
                fitted.put(part, found)

    def one(self, mask: Array) -> Fit:
        return self.space.fit(mask, self.full, self.backend)

    def _reconcile(self, fitted: Fitted) -> None:
        """Where there are several maxima, a model may have stopped below one of its sub-models."""
        masks, loglik = fitted.masks, fitted.loglik
        refitted: dict[int, Fit] = {}
        for at in np.argsort(masks.sum(1), kind="stable").tolist():
            if (best := fitted.best_inside(masks[at], loglik[at])) is not None:
                small = refitted.get(best) or self.one(masks[best])
                refitted[at] = reconcile(small, self.one(masks[at]))[0]
                fitted.put([at], self.record(masks[at], refitted[at]))

    def record(self, mask: Array, fit: Fit) -> Fitted:
        place = {e.name: at for at, e in enumerate(self.full.likelihood.estimands)}
        row, summary = Fitted.blank(mask[None], len(place)), fit.summary()
        row.loglik[0], row.k[0], row.summaries[0] = fit.loglik, fit.k, summary
        if not fit.is_sound:
            return row
        linked, jacobian = fit.likelihood.estimate(fit.theta)
        variances = (jacobian @ fit.theta_covariance * jacobian).sum(1)
        for j, (e, shown) in enumerate(zip(fit.likelihood.estimands, summary["coefficients"])):
            if e.name in place and not e.aliased:
                known, at = np.isfinite(shown["se"]), (0, place[e.name])
                row.present[at] = True
                row.estimates[at] = linked[j] if known else np.nan
                row.variances[at] = variances[j] if known else np.nan
        if self.columns.recoded(mask[None])[0]:  # the same names then mean other things
            row.estimates[row.present & self.columns.of_factors] = np.nan
        return row


Work = Callable[[Fitter, Array], Fitted]


@np.errstate(all="ignore")
def _fit_batch(fitter: Fitter, masks: Array) -> Fitted:
    method = by_least_squares if fitter.batch_backend == "closed-form" else by_newton
    try:
        return method(fitter.full, fitter.columns, masks)
    except np.linalg.LinAlgError:  # none is certified, so each is fitted alone
        return Fitted.blank(masks, len(fitter.columns.column))


def _fit_each(fitter: Fitter, masks: Array) -> Fitted:
    return Fitted.joined([fitter.record(mask, fitter.one(mask)) for mask in masks])
