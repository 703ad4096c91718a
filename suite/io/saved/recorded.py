"""The fit of a model that was written in Python, as its numbers alone. A file never holds code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from suite.design import Rows
from suite.errors import InputError
from suite.families import BUILT_IN, FAMILIES
from suite.families.links import PARAMETER_LINKS, between
from suite.inference.fit import Fit
from suite.inference.intervals import Inferred
from suite.inference.sampled import SampledFit
from suite.io.saved import document as saved
from suite.likelihood import Estimand, Event, Likelihood
from suite.likelihood.bounds import Bound, Box, estimand_ranges
from suite.numerics import Array, Point
from suite.numerics.factored import solve_scaled
from suite.priors import priors_of
from suite.spec.model import Model

_NOTE = (
    "It was written in Python, so only its numbers were saved. Its criteria, tests, estimates, Wald "
    "intervals and derived quantities stand. Profiles, predictions, resampling and the cross-check "
    "need its code: run the script again."
)


def record_of(fit: Fit, basis: Array) -> saved.Record | None:
    """None for a model that its keys declare in full. `basis` has the slopes in theta of the saved
    coefficients."""
    model, likelihood = fit.model, fit.likelihood
    if isinstance(model, RecordedModel):
        return model._record
    if model.has_family and model.resolved_family.is_built_in:
        return None
    linked, jacobian = likelihood.estimate(np.nan_to_num(fit.theta))
    estimands = [
        saved.Estimand.model_validate(
            e._asdict() | {"link": e.link.name, "range": (e.link.lower, e.link.upper)}
        )
        for e in likelihood.estimands
    ]
    is_sampled = isinstance(fit, SampledFit)
    remarks = fit.objective.remarks(fit.theta) if fit.is_sound else []
    return saved.Record(
        family=likelihood.family_name,
        priors=priors_of(likelihood),
        posterior=np.array(fit.inferred[:4]).tolist() if is_sampled else None,
        responses=list(model.responses),
        estimator=fit.estimator,
        n=fit.n,
        k=fit.k,
        objective=fit.log_posterior,
        estimands=estimands,
        linked=linked.tolist(),
        jacobian=(jacobian @ solve_scaled(basis, np.eye(fit.size))).tolist(),
        bounds=estimand_ranges(likelihood).tolist() if likelihood.bounded else None,
        irregularity=likelihood.irregularity(fit.theta) if fit.is_sound else None,
        notes=fit.notes if is_sampled else [*remarks, *fit.objective.closing_notes(fit.is_sound)],
    )


def model_of(entry: saved.Fit) -> Model:
    """A family of one's own is itself again if it has been registered."""
    family = entry.keys.get("family")
    if entry.record is None or (family in FAMILIES and family not in BUILT_IN):
        return Model(**entry.keys)
    keys: dict[str, Any] = {
        "response": entry.record.responses,
        "weights": entry.keys.get("weights"),
    }
    model = RecordedModel(**keys)
    vars(model)["priors"] = entry.record.priors  # in words, which a study file might not take
    model._record, model._coefficients = entry.record, entry.coefficients
    return model


class RecordedModel(Model):
    _record: saved.Record = PrivateAttr()
    _coefficients: list[float] = PrivateAttr()

    @cached_property
    def kind(self) -> type[Likelihood]:
        return RecordedLikelihood


class RecordedLikelihood(Likelihood):
    """It is known at one theta, near which its estimands are linear on their links' scales."""

    title = "a model whose Python code was not saved"
    families = ()
    shared_keys = ("weights",)

    @classmethod
    def claims(cls, model: Model) -> bool:
        return isinstance(model, RecordedModel)

    def __init__(self, model: RecordedModel, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.record, self.theta = model._record, np.array(model._coefficients, dtype=float)
        self.size, self.estimator = len(self.theta), self.record.estimator
        self.estimands = list(map(_estimand, self.record.estimands))
        self.notes = [*self.record.notes, _NOTE]

    @property
    def family_name(self) -> str:
        return self.record.family

    @property
    def n(self) -> float:
        return self.record.n

    @property
    def event(self) -> Event:
        return Event(self.rows, self.model.responses, has_density=None)

    @property
    def bounded(self) -> list[Bound]:
        ranges = zip(self.estimands, zip(*self.record.bounds or ()))
        return [Bound(e.name, place, ends, ends) for place, (e, ends) in enumerate(ranges)]

    @cached_property
    def box(self) -> Box:
        """The bounds only cut intervals here, as there is no search for them to stop."""
        return Box([], np.zeros((0, self.size)))

    @property
    def has_walls(self) -> bool:
        return False

    def irregularity(self, theta: Array) -> str | None:
        return self.record.irregularity

    def starting_points(self) -> Array:
        raise self._refusal()

    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        if order or not np.array_equal(theta, [self.theta]):
            raise self._refusal()
        return Point(np.array([self.record.objective]), 0 * theta, np.zeros((1, 0, 0)))

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        jacobian = np.reshape(self.record.jacobian, (len(self.estimands), self.size))
        return self.record.linked + jacobian @ (theta - self.theta), jacobian

    def parameter_count(self, theta: Array) -> float:
        return self.record.k if self.estimator == "MAP" else self.size

    def _refusal(self) -> InputError:
        return InputError(
            "that needs the model's Python code, and a saved result holds only its numbers. Run "
            "the script again."
        )


@dataclass(eq=False, repr=False)
class RecordedPosterior(SampledFit):
    """The summary of draws that were not saved."""

    @cached_property
    def inferred(self) -> Inferred:
        assert isinstance(self.likelihood, RecordedLikelihood)
        return self.summarized(*np.array(self.likelihood.record.posterior))

    @cached_property
    def notes(self) -> list[str]:
        return self.likelihood.notes


def _estimand(stored: saved.Estimand) -> Estimand:
    keys: dict[str, Any] = stored.model_dump(exclude={"range"})
    keys["link"] = PARAMETER_LINKS.get(stored.link) or between(*stored.range)
    return Estimand(**keys)
