"""Pickling a family, whose lambdas `pickle` itself cannot take."""

import io
import pickle
import uuid
import weakref
from typing import Any

import cloudpickle

from suite.families import find_family
from suite.families.family import Family

# A family equals only itself, so one that returns from a worker must be the same object again.
_KNOWN: weakref.WeakValueDictionary[uuid.UUID, Family] = weakref.WeakValueDictionary()


def reduced(family: Family) -> tuple[Any, tuple]:
    """A built-in family goes by its name, and any other with the code of its functions."""
    if family.is_built_in:
        return _built_in, (family.name, family.abundance)

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, item: object) -> Any:
            if isinstance(item, Family) and not item.is_built_in:  # its functions may refer to it
                return object.__reduce_ex__(item, pickle.HIGHEST_PROTOCOL)
            return super().reducer_override(item)

    _KNOWN.setdefault(family.token, family)
    packed = io.BytesIO()
    Pickler(packed).dump(family)
    return _restored, (family.token, packed.getvalue())


def _built_in(name: str, abundance: str | None) -> Family:
    return find_family(name).with_abundance(abundance)


def _restored(token: uuid.UUID, packed: bytes) -> Family:
    return _KNOWN.get(token) or _KNOWN.setdefault(token, pickle.loads(packed))
