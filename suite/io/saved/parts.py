"""Fits and rows to and from their saved forms, which do not depend on how theta is scaled."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd

from suite.backends import Estimate
from suite.data import Dataset
from suite.data.dataset import Column, Origin
from suite.design import Rows
from suite.errors import InputError
from suite.fitting import Scaling, Solution, Verdict
from suite.inference.fit import Fit
from suite.io.saved import document as saved
from suite.io.saved.recorded import RecordedLikelihood, RecordedPosterior, record_of
from suite.likelihood import Likelihood
from suite.numerics import ROUNDING, TIE, TINY, TOLERANCE, Array
from suite.numerics.factored import solve_scaled
from suite.priors import objective_of
from suite.spec.model import Model
from suite.spec.study import read_options


@np.errstate(all="ignore")
def stored_fit(fit: Fit) -> saved.Fit:
    verdict, columns = fit.verdict, _columns_to_save(fit)
    basis = _basis(fit.likelihood, columns)
    coefficients, slopes = fit.likelihood.to_saved(basis @ fit.theta)
    basis = slopes[:, None] * basis

    def raw(vectors: Array | None) -> Any:
        return None if vectors is None else (basis @ vectors).T.tolist()

    return saved.Fit(
        name=fit.name,
        keys=_keys(fit.model),
        backend=fit.backend,
        status=verdict.status,  # type: ignore[arg-type]
        cause=verdict.cause,
        loglik=fit.loglik,
        seconds=fit.seconds,
        columns=columns,
        coefficients=coefficients.tolist(),
        spread=raw(_root(verdict.covariance)),
        flat=raw(verdict.flat),
        ray=raw(verdict.ray),
        scaling=(fit.imposed.factor, fit.imposed.df) if fit.imposed else None,
        remark=verdict.remark,
        record=record_of(fit, basis),
    )


@np.errstate(all="ignore")
def restored_fit(entry: saved.Fit, likelihood: Likelihood, level: float) -> Fit:
    size, basis = likelihood.size, _basis(likelihood, entry.columns)
    if len(entry.coefficients) != size:
        raise _not_reproduced(f"it had {len(entry.coefficients)} parameters, and now has {size}")

    def white(raw: Any, slopes: Array | float) -> Any:
        if raw is None:
            return None
        vectors = np.array(raw) / slopes if raw else np.zeros((0, size) if size else 0)
        return solve_scaled(basis, vectors)

    raw = likelihood.from_saved(np.array(entry.coefficients, dtype=float))
    theta, slopes = white(raw.tolist(), 1.0), likelihood.to_saved(raw)[1]
    root, flat = white(entry.spread, slopes), white(entry.flat, slopes)
    is_recorded = isinstance(likelihood, RecordedLikelihood)
    if entry.status != "failed" and not is_recorded:
        value = likelihood.value(theta)
        # An extrapolated supremum is above the last point that could be computed.
        slack = TOLERANCE * (10 + likelihood.n * (entry.status == "boundary"))
        if not math.isclose(value, entry.loglik, rel_tol=10 * ROUNDING, abs_tol=slack):
            raise _not_reproduced(f"its loglik was {entry.loglik:.6f}, and is now {value:.6f}")
    covariance = None if root is None else (root @ root.T if size else np.zeros((0, 0)))
    flat = None if flat is None else np.linalg.qr(flat)[0]
    verdict = Verdict(
        entry.status, entry.cause, covariance, flat, white(entry.ray, slopes), remark=entry.remark
    )
    solution = (
        likelihood if is_recorded else objective_of(likelihood),
        entry.backend,
        Estimate(theta),
        verdict,
    )
    imposed = Scaling(*entry.scaling) if entry.scaling else None
    restored = Solution(entry.name, *solution, entry.loglik, entry.seconds, imposed=imposed)
    if entry.record and entry.record.posterior:
        return RecordedPosterior(**vars(restored), level=level)
    return (
        Fit(**vars(restored), level=level)
        if likelihood.data.first_release
        else Fit.of(restored, level)
    )


def _basis(likelihood: Likelihood, columns: str) -> Array:
    """From theta to the saved coefficients. Whitening is triangular, so its diagonal gives those
    of the orthogonal columns."""
    basis = likelihood.to_coefficients
    return basis if columns == "raw" else np.diag(np.diag(basis))


def _columns_to_save(fit: Fit) -> Literal["raw", "orthogonal"]:
    basis = fit.likelihood.to_coefficients
    if fit.model.symbols or not (
        fit.model.has_family and np.diag(basis).all()
    ):  # it was searched for
        return "raw"
    probe = np.random.default_rng(0).uniform(1, 2, len(basis))
    lost = np.abs(solve_scaled(basis, basis @ probe) - probe).max(initial=0)
    return "raw" if lost < TIE else "orthogonal"


def _root(covariance: Array | None) -> Array | None:
    """A square root keeps the digits that the covariance of collinear raw columns would lose."""
    if covariance is None or not np.isfinite(covariance).all():
        return None
    deviations = np.sqrt(np.diag(covariance).clip(TINY))
    variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
    return deviations[:, None] * axes * np.sqrt(variances.clip(0))


def _keys(model: Model) -> dict[str, Any]:
    keys = model.stored()
    if "truncate" in keys:  # an infinite bound is none, and JSON could only spell it as a column
        bounds = keys["truncate"].items()
        keys["truncate"] = {end: at for end, at in bounds if at not in (math.inf, -math.inf)}
    if "bounds" in keys:  # nor can JSON spell an open end but as null
        pairs = keys["bounds"].items()
        keys["bounds"] = {
            name: [None if math.isinf(x) else x for x in ends] for name, ends in pairs
        }
    return {key: x.stored() if hasattr(x, "stored") else x for key, x in keys.items()}


def _not_reproduced(evidence: str) -> InputError:
    return InputError(
        f"its saved fit is not reproduced: {evidence}. Load it with the release that saved it, "
        "or run the study and save it again."
    )


def stored_data(rows: Rows, is_weighted: bool) -> saved.Data:
    data = rows.data
    if rows.weights is not None and not is_weighted:  # repeated rows, collapsed for speed
        data = data.take(np.repeat(np.arange(len(data)), rows.weights.astype(int)))
    positions = np.asarray(data.rows)
    index, numbers = data.origin.index, data.origin.numbers
    labels = None if index is None else index[positions].tolist()
    return saved.Data(
        name=data.source,
        read=data.options.model_dump(mode="json", exclude_defaults=True),
        dropped=rows.dropped,
        missing=rows.missing,
        weightless=rows.weightless,
        positions=positions.tolist(),
        numbers=None if numbers is None else np.asarray(numbers)[positions].tolist(),
        index=labels and [label if type(label) is int else str(label) for label in labels],
        booleans=sorted(data.booleans),
        ordered=[
            name for name, column in data.columns.items() if getattr(column, "ordered", False)
        ],
        first_release=data.first_release,
        digest=data.digest(),
        columns=[_stored_column(name, column) for name, column in data.columns.items()],
    )


def restored_data(data: saved.Data) -> Dataset:
    positions = np.array(data.positions)
    place = np.zeros(positions.max() + 1, dtype=int)  # dropped rows are never named
    place[positions] = np.arange(len(positions))
    index = None if data.index is None else pd.Index(data.index)[place]
    numbers = None if data.numbers is None else np.array(data.numbers)[place]
    origin = Origin(data.name, index, numbers)
    columns = {c.name: _restored_column(c, c.name in data.ordered) for c in data.columns}
    dataset = Dataset(
        columns,
        positions,
        tuple(columns),
        origin,
        read_options(**data.read),
        booleans=frozenset(data.booleans),
        first_release=data.first_release,
    )
    if dataset.digest() != data.digest:
        raise saved.damaged("its data was changed after it was saved")
    return dataset


def _stored_column(name: str, column: Column) -> saved.Column:
    if isinstance(column, pd.Categorical):
        levels, values, gaps = list(map(str, column.categories)), column.codes, column.codes < 0
    else:
        levels, values, gaps = None, column, np.isnan(column)
    entries = np.ma.array(values, mask=gaps).tolist()  # None where masked
    return saved.Column.model_construct(name=name, levels=levels, values=entries)


def _restored_column(column: saved.Column, ordered: bool) -> Column:
    values = np.array(column.values, dtype=float)
    if column.levels is None:
        return values
    codes = np.where(np.isfinite(values), values, -1).astype(int)
    return pd.Categorical.from_codes(codes, pd.Index(column.levels, dtype=object), ordered)
