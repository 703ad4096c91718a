"""Starting values for a covariance structure, from a principal component for each factor."""

import numpy as np

from suite.kinds.sem.structure import Entry, Structure
from suite.numerics import Array

_RELIABILITY = 0.6  # the share of a principal component's variance that is taken to be its factor's


def guess_entries(structure: Structure, free: list[Entry], sample: Array, dense: bool) -> Array:
    """A value for each free entry. `dense` says that the covariance is unrestricted."""
    proxy = _proxies(structure, sample)
    measured = {entry.right for entry in structure.entries if entry.operator == "=~"}
    values = []
    for entry in free:
        left, right = proxy[entry.left], proxy[entry.right]
        covariance = left @ sample @ right
        if entry.operator == "=~":
            values.append(_RELIABILITY * covariance / (left @ sample @ left))
        elif entry.left == entry.right:
            values.append(covariance * (0.6 if entry.left in measured else 1.0))
        elif entry.operator == "~":  # not zero, at which a factor of two indicators is unidentified
            values.append(0.1 * covariance / (right @ sample @ right))
        else:
            factors = entry.left in structure.latent and entry.right in structure.latent
            values.append(covariance * (1.0 if dense else 0.5 if factors else 0.2 / len(sample)))
    return np.array(values)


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
