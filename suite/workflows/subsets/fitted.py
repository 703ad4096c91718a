"""The fits of many sub-models, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from suite.numerics import TOLERANCE, Array


@dataclass
class Fitted:
    """A row for each sub-model, and a column for each estimand of the full model.

    Estimates are on their links' scales, and are 0 with variance 0 where they are not `present`.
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
        return cls(
            masks,
            np.full(count, np.nan),
            np.zeros(count, dtype=int),
            np.zeros(shape, dtype=bool),
            np.zeros(shape),
            np.zeros(shape),
            np.full(count, None),
        )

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
