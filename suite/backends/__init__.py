"""The engines that maximize a likelihood. Each imports its library on first use."""

from suite.backends.backend import Backend, Estimate
from suite.backends.closed_form import ClosedForm
from suite.backends.newton import Newton
from suite.backends.pymc import PyMC
from suite.backends.statsmodels import Statsmodels
from suite.errors import InputError, unknown

__all__ = ["BACKENDS", "Backend", "Estimate", "find_backend", "register_backend"]

BACKENDS: dict[str, Backend] = {b.name: b for b in (ClosedForm(), Newton(), Statsmodels(), PyMC())}
_RESERVED = frozenset([*BACKENDS, "auto"])


def register_backend(backend: Backend) -> Backend:
    """Make a backend available by its name, and part of every cross-check."""
    if backend.name in _RESERVED:
        raise InputError(f"{backend.name!r} is a built-in backend. Give yours another name.")
    BACKENDS[backend.name] = backend
    return backend


def find_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise unknown("backend", name, ["auto", *BACKENDS])
    return BACKENDS[name]
