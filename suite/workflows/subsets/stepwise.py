"""A greedy search, for when the sub-models are too many to fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suite.inference.entries import Entry
from suite.numerics import TIE, TOLERANCE, Array
from suite.workflows.subsets.fitter import Fitted
from suite.workflows.subsets.ranked import Ranked, Search


@dataclass(eq=False, repr=False)
class Stepwise(Ranked):
    """`table` has the models that were tried, and `path` the steps that were taken."""

    path: pd.DataFrame

    @property
    def notes(self) -> list[str]:
        caution = (
            "A stepwise search can miss the best model. The weights are among the models tried, so "
            "nothing is averaged, and the errors of the chosen model ignore the search."
        )
        return [*super().notes, caution]

    def to_dict(self) -> Entry:
        return super().to_dict() | {"path": self.path.to_dict("records")}


def step_through(search: Search, most_terms: int) -> Stepwise:
    """Take the best single change until none helps: from the full model, or from the smallest
    when going forward or when the full one is too large or has no score."""
    space, direction = search.fitter.space, search.settings.direction or "both"
    tried = _Tried(search)
    mask = np.ones_like(search.kept)
    if direction == "forward" or (
        direction == "both" and (most_terms < len(mask) or tried.scores(mask[None])[0] == np.inf)
    ):
        mask = search.kept
    steps = [("start", mask)]
    while True:
        drops = space.droppable(mask) & ~search.kept & (direction != "forward")
        adds = space.addable(mask) & (direction != "backward") & (mask.sum() < most_terms)
        changes = np.r_[np.flatnonzero(drops), np.flatnonzero(adds)]
        if not len(changes):
            break
        candidates = mask ^ np.eye(len(mask), dtype=bool)[changes]
        scores = tried.scores(np.vstack([mask, candidates]))
        best = int(scores[1:].round(9).argmin())
        change = changes[best]
        # A tie goes to the smaller model, so that aliased terms leave.
        margin = TIE if drops[change] else -TOLERANCE
        if not (scores[1 + best] <= scores[0] + margin or mask.sum() > most_terms):
            break
        if adds[change] and scores[1 + best] == np.inf:
            break
        mask = candidates[best]
        steps.append((f"{'add' if mask[change] else 'drop'} {space.terms[change]}", mask))
    masks = np.array([mask for _, mask in steps])
    path = pd.DataFrame({"step": [step for step, _ in steps], "model": space.names(masks)})
    path[search.criterion] = tried.scores(masks)
    fitted = Fitted.joined(tried.parts)
    return Stepwise(search, fitted.take(fitted.masks.sum(1) <= most_terms), path)


class _Tried:
    def __init__(self, search: Search) -> None:
        self.search, self.parts, self.known = search, list[Fitted](), dict[bytes, float]()

    def scores(self, masks: Array) -> Array:
        """Each mask's criterion, infinite if it has none. Each model is fitted once."""
        if new := [mask for mask in masks if mask.tobytes() not in self.known]:
            self.parts.append(self.search.fitter.fit(np.array(new), self.search.options.workers))
            scores = self.search.score(self.parts[-1])
            keys = (mask.tobytes() for mask in new)
            self.known |= dict(zip(keys, np.where(np.isnan(scores), np.inf, scores)))
        return np.array([self.known[mask.tobytes()] for mask in masks])
