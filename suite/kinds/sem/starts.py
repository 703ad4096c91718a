"""Starting values for a covariance structure, from a principal component for each factor."""

import numpy as np
from scipy import linalg

from suite.errors import InputError
from suite.kinds.sem.moments import Moments
from suite.kinds.sem.parameters import Parameters, Samples
from suite.kinds.sem.structure import Entry, Structure
from suite.numerics import TIE, TINY, Array

_RELIABILITY = 0.6  # the share of a principal component's variance that is taken to be its factor's
_UNIQUE = 0.7  # the share of its upper bound at which an indicator's residual variance starts
_RIDGE = 1e-14  # lets the information of an identified model be factorized despite rounding


class Guesses:
    """Raw vectors from which to climb, given each group's rough moments."""

    @np.errstate(all="ignore")
    def __init__(self, parameters: Parameters, samples: Samples) -> None:
        self.parameters = parameters
        self.samples = [Moments.complete(sample.n.sum(), *sample.rough()) for sample in samples]
        covariances = [sample.covariance[0] for sample in self.samples]
        self._plain = self._from(covariances)
        if len(samples) > 1 and not self._is_possible(self._plain):
            # What the groups share does not fit together with what they do not.
            self._plain = self._from([np.mean(covariances, axis=0)] * len(samples))

    def _from(self, covariances: list[Array]) -> Array:
        """A parameter that groups share gets the average of their guesses."""
        by_group = np.full((len(covariances), self.parameters.size), np.nan)
        for own, (paths, places), sample, covariance in zip(
            by_group, self.parameters, self.samples, covariances
        ):
            means = np.zeros(len(paths.means)) if paths.has_intercepts else sample.mean[0]
            own[places] = np.r_[means, _guess_entries(paths.structure, paths.free, covariance)]
        return np.nanmean(by_group, axis=0)

    def _is_possible(self, raw: Array) -> bool:
        return bool(np.isfinite(self.parameters.loglik(raw[None], self.samples, 0).value[0]))

    def _across_groups(self) -> Array:
        """From the covariance of all rows together. Under equal intercepts the loadings must also
        carry the differences between the groups' means, which may pull them to another maximum."""
        whole = Moments(*map(np.concatenate, zip(*self.samples))).rough()[1]
        return self._from([whole] * len(self.samples))

    def _near(self, centre: Array, rng: np.random.Generator | None = None) -> Array:
        raw, means = centre.copy(), self.parameters.mean_count
        raw[means:] *= 1.2 if rng is None else np.exp(rng.normal(0, 0.4, len(raw) - means))
        return self._with_best_intercepts(raw)

    def _with_best_intercepts(self, raw: Array) -> Array:
        """The log-likelihood is quadratic in them, so one Newton step finds them."""
        if self.parameters.groups[0].has_intercepts and self._is_possible(raw):
            own = slice(self.parameters.mean_count)
            _, (gradient,), (hessian,) = self.parameters.loglik(raw[None], self.samples, 2)
            raw[own] += _solved(-hessian[own, own], gradient[own, None])[:, 0]
        return raw

    def all(self, rng: np.random.Generator) -> list[Array]:
        guesses, structure = [], self.parameters.groups[0].structure
        for centre in (
            [self._plain, self._across_groups()] if structure.intercepts else [self._plain]
        ):
            guesses.append(self._near(centre))
            guesses += [self._near(centre, rng) for _ in range(3 if structure.latent else 0)]
        stated = guesses[0].copy()
        for paths, places in self.parameters:
            for entry, at in zip(paths.entries, places):
                stated[at] = stated[at] if entry.start is None else entry.start
        if (stated != guesses[0]).any() and self._is_possible(stated):
            # It goes first, so that it wins among equal maxima.
            return [self._with_best_intercepts(stated), *guesses]
        return guesses

    @np.errstate(all="ignore")
    def basis(self) -> Array:
        """An upper triangle that takes a well-scaled theta to the raw vector."""
        information = self.parameters.information(self._near(self._plain), self.samples)
        if not np.isfinite(information).all():
            raise InputError("its fixed values imply a singular covariance. Free a variance.")
        paths, means = self.parameters.groups[0], self.parameters.mean_count
        centring = np.eye(len(information))
        if paths.has_intercepts:  # which follow the slopes of predictors far from the origin
            centring[:means, means:] = -_solved(*np.hsplit(information[:means], [means]))
            information = centring.T @ information @ centring
        scale, scaled = _scaled(information)
        root, failed = linalg.lapack.dpotrf(scaled + _RIDGE * np.eye(len(scale)))
        if failed or paths.structure.has_paths:
            return centring * scale
        whitening = scale[:, None] * linalg.lapack.dtrtri(root)[0]
        return centring @ whitening if paths.has_intercepts else whitening


def _scaled(information: Array) -> tuple[Array, Array]:
    scale = np.abs(np.diag(information)).clip(TINY) ** -0.5
    return scale, information * np.outer(scale, scale)


def _solved(information: Array, right: Array) -> Array:
    """By least squares, since the model may not be identified."""
    scale, scaled = _scaled(information)
    return scale[:, None] * np.linalg.lstsq(scaled, scale[:, None] * right)[0]


def _guess_entries(structure: Structure, free: list[Entry], sample: Array) -> Array:
    """A value for each free entry."""
    proxy, dense = _proxies(structure, sample), structure.is_unrestricted
    measured = {entry.right for entry in structure.entries if entry.operator == "=~"}
    unique = dict.fromkeys(structure.latent, _UNIQUE)
    unique |= zip(structure.observed, _UNIQUE * _unexplained(sample))
    values = []
    for entry in free:
        left, right = proxy[entry.left], proxy[entry.right]
        covariance = left @ sample @ right
        if entry.operator == "=~":
            values.append(_RELIABILITY * covariance / (left @ sample @ left))
        elif entry.left == entry.right:
            values.append(covariance * (unique[entry.left] if entry.left in measured else 1.0))
        elif entry.operator == "~":  # not zero, at which a factor of two indicators is unidentified
            values.append(0.1 * covariance / (right @ sample @ right))
        else:
            factors = entry.left in structure.latent and entry.right in structure.latent
            values.append(covariance * (1.0 if dense else 0.5 if factors else 0.2 / len(sample)))
    return np.array(values)


def _unexplained(sample: Array) -> Array:
    """The share of each column's variance that the others leave, which bounds its residual's."""
    return 1 / np.diag(np.linalg.inv(_scaled(sample)[1] + TIE * np.eye(len(sample))))


def _proxies(structure: Structure, sample: Array) -> dict[str, Array]:
    """For each variable, a combination of the observed ones that stands in for it, at its scale."""
    proxy = dict(zip(structure.observed, np.eye(len(sample))))
    fixed = {e.cell: e.setting for e in structure.entries if isinstance(e.setting, float)}
    for factor in structure.latent * len(structure.latent):  # higher orders need the lower first
        names = [e.right for e in structure.entries if (e.left, e.operator) == (factor, "=~")]
        if factor in proxy or not all(name in proxy for name in names):
            continue
        parts = np.array([w / np.sqrt(w @ sample @ w) for w in (proxy[name] for name in names)])
        spreads, axes = np.linalg.eigh(parts @ sample @ parts.T)
        score = axes[:, -1] @ parts / np.sqrt(spreads[-1])
        marker = next((name for name in names if fixed.get((True, name, factor))), names[0])
        loading = fixed.get((True, marker, factor)) or 1.0
        size = _RELIABILITY * score @ sample @ proxy[marker] / loading
        if variance := fixed.get((False, factor, factor)):
            size = np.copysign(abs(variance) ** 0.5, size)
        proxy[factor] = score * (size or 1.0)
    return dict.fromkeys(structure.latent, np.eye(len(sample))[0]) | proxy
