"""Families whose functions are ordinary Python: `scipy.stats`, `np.where`, `math` or `if`."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from suite.errors import shortened
from suite.families.corners import with_any_corner
from suite.families.family import Family, Layout
from suite.families.quantity import Quantity
from suite.families.thresholds import with_any_end
from suite.numerics import Array, Num
from suite.numerics.differences import Differentiable
from suite.numerics.jet import PORTABLE, Traced
from suite.process import quiet

_SHARED = 4  # entries for each distinct value, from which an argument is passed as one number


def adapted(family: Family) -> Family:
    """The family, with functions that take jets, PyTensor's variables and whole arrays."""
    if not family.support.single or any(
        p.layout is not Layout.SCALAR for p in family.by_name.values()
    ):
        return family
    changes: dict[str, Any] = {}
    for name in ("logpdf", "logcdf", "logsf"):
        if (function := getattr(family, name)) and not _takes_quantities(function, family):
            changes[name] = Ordinary(function, family)
    for name in ("quantile", "mean", "variance"):
        if function := getattr(family, name):
            changes[name] = _OnArrays(function)
    return with_any_corner(with_any_end(dataclasses.replace(family, **changes, is_adapted=True)))


class Ordinary:
    """A function of y and the parameters that is given their plain values. It is NaN wherever it
    raises an exception, since a climb may well try impossible values."""

    def __init__(self, function: Callable[..., Num], family: Family) -> None:
        self.function = function
        self.names = [*family.by_name, *(["trials"] if family.support.trials else [])]
        signed = [p.link.lower < 0 for p in family.by_name.values()]
        self._differentiable = Differentiable(self._on_arrays, self._call, [True, *signed, True])

    def __call__(self, y: Quantity, **params: Quantity) -> Num:
        with quiet():
            return self._differentiable(y.value, *(params[name].value for name in self.names))

    def exception(self, y: float, **params: float) -> str | None:
        """What it raises at these values, if anything."""
        values, raised = [y, *(params[name] for name in self.names)], []
        for given in (map(np.atleast_1d, values), values):
            try:
                with quiet():
                    np.asarray(self._call(*given), dtype=float)
            except Exception as error:
                raised.append(f"{type(error).__name__}: {shortened(str(error).partition('\n')[0])}")
        return raised[-1] if len(raised) == 2 else None

    def _call(self, y: Num, *values: Num) -> Num:
        """With copies, in case it works in place."""
        y, *own = (x.copy() if isinstance(x, np.ndarray) else x for x in (y, *values))
        return self.function(y, **dict(zip(self.names, own)))

    def _whole(self, *args: Num) -> Array | None:
        """All entries in one call, if it can do that."""
        with suppress(Exception):
            result = np.asarray(self._call(*args), dtype=float)
            if result.shape == np.broadcast(*args).shape:
                return result
        return None

    def _on_arrays(self, *args: Num) -> Array:
        """In as few calls as it allows: one, one for each value of the parameters that rows share,
        or one for each entry."""
        columns = np.array(np.broadcast_arrays(*args), dtype=float)
        shape, columns = columns.shape[1:], columns.reshape(len(args), -1)
        if (result := self._whole(*columns)) is not None:
            return result.reshape(shape)
        result, keys = np.full(columns.shape[1], np.nan), np.zeros(columns.shape[1], dtype=int)
        is_shared = [False] * len(args)
        for at in range(1, len(args)):
            distinct, codes = np.unique(columns[at], return_inverse=True)
            if _SHARED * len(distinct) <= len(codes):
                is_shared[at], keys = True, keys * len(distinct) + codes
        order = np.argsort(keys, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            own = columns[:, group]
            found = self._whole(*(x[0] if one else x for x, one in zip(own, is_shared)))
            result[group] = list(map(self._entry, own.T.tolist())) if found is None else found
        return result.reshape(shape)

    def _entry(self, values: list[float]) -> float:
        try:
            return float(self.function(values[0], **dict(zip(self.names, values[1:]))))
        except Exception:
            return np.nan


@dataclasses.dataclass(frozen=True)
class _OnArrays:
    """A function of plain values, which may be written for one number at a time."""

    function: Callable[..., Num]

    def __call__(self, *args: Num, **params: Num) -> Num:
        try:
            return self.function(*args, **params)
        except TypeError, ValueError:
            return np.vectorize(self.function, otypes=[float])(*args, **params)


class _Probe(Traced, NDArrayOperatorsMixin):
    """Stands for a parameter, and fails at any call but a portable ufunc or a primitive."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Num) -> Num:
        is_boxed = any(isinstance(arg, np.ndarray) and arg.dtype == object for arg in args)
        return self if ufunc.__name__ in PORTABLE and not is_boxed else self._refuse()

    def call(self, name: str, *args: Num) -> Num:
        return self

    def apply(self, function: Callable[..., Num], *args: Num) -> Num:
        return self

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError

    __array_function__ = __array__ = __bool__ = _refuse


@np.errstate(all="ignore")
def _takes_quantities(function: Callable[..., Num], family: Family) -> bool:
    """Whether it is written as the built-in families are: in portable ufuncs alone, or with the
    attributes of a `Quantity`."""
    y = np.ones(3) if family.support.discrete else np.array([0.2, 0.5, 0.7])
    given = {"trials": Quantity(np.full(3, 2.0))} if family.support.trials else {}

    def at(eta: Num) -> dict[str, Quantity]:
        return {name: Quantity(eta, p.link) for name, p in family.by_name.items()} | given

    with quiet():
        with suppress(Exception):
            if isinstance(function(Quantity(y), **at(_Probe())), _Probe):
                return True
        params = at(np.full(3, 0.3))
        try:
            function(y, **{name: p.value for name, p in params.items()})
        except AttributeError:
            with suppress(Exception):
                return np.shape(function(Quantity(y), **params)) == y.shape
        except Exception:
            return False
    return False
