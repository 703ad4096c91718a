"""The layout of a saved result, and the checks that a file is one and is whole."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any, Literal, Self

import pydantic_core
from pydantic import BaseModel, ConfigDict, ValidationError

from suite.errors import InputError
from suite.inference.evidence import Evidence

KIND = "likelihood-suite result"
FORMAT = 2
MOST_BYTES = 2 * 10**9

Vectors = list[list[float]]


class Part(BaseModel):
    # JSON has no NaN or infinity, so they are written as "NaN", "Infinity" and "-Infinity".
    model_config = ConfigDict(ser_json_inf_nan="strings", defer_build=True)


class Column(Part):
    """Numbers; or, where there are `levels`, each row's place among them. A gap is null."""

    name: str
    levels: list[str] | None = None
    values: list[float | None]


class Data(Part):
    """The rows used. `positions` counts them from 0 among all that were read, and the user knows
    them by their `numbers` in a file or their labels in an `index`. `ordered` names the columns
    whose labels have a declared order; see `Dataset` for `booleans` and `first_release`."""

    name: str
    read: dict[str, Any]
    dropped: int
    missing: dict[str, int]
    weightless: int
    positions: list[int]
    numbers: list[int] | None = None
    index: list[int | str] | None = None
    booleans: list[str]
    ordered: list[str]
    first_release: bool
    digest: str
    columns: list[Column]


class Estimand(Part):
    """The fields that may not be finite. The rest of a `likelihood.Estimand` passes as it is."""

    model_config = ConfigDict(extra="allow")

    link: str
    range: tuple[float, float]


class Record(Part):
    """What stands in for a model's Python code. `linked` has the estimands on the scales of their
    links, with their `jacobian` in the fit's coefficients. `objective` includes any log priors.
    A model with no mode has the means, deviations and ends of intervals of its `posterior`."""

    family: str
    responses: list[str]
    estimator: str
    n: float
    k: float
    objective: float
    estimands: list[Estimand]
    linked: list[float]
    jacobian: Vectors
    priors: dict[str, str]
    posterior: Vectors | None
    notes: list[str]
    bounds: Vectors | None = None  # the lower and the upper of each estimand
    irregularity: str | None = None


class Fit(Part):
    """All on the scale of the columns' coefficients. The outer products of `spread` sum to
    their covariance; see `Verdict` for `flat` and `ray`.

    The columns are `raw`, unless those coefficients would cancel, as for a cubic in epoch seconds.
    Then they are `orthogonal`: each less its regression on the ones before it.
    """

    name: str
    keys: dict[str, Any]
    backend: str
    status: Literal["ok", "boundary", "failed"]
    cause: str
    loglik: float
    seconds: float
    columns: Literal["raw", "orthogonal"]
    coefficients: list[float]
    spread: Vectors | None = None
    flat: Vectors | None = None
    ray: list[float] | None = None
    scaling: tuple[float, float] | None  # a factor and its df, in place of the model's own
    remark: str = ""
    record: Record | None = None


class Scores(Part):
    values: list[float]
    columns: dict[str, list[float]]
    notes: list[str]
    weights: list[float] | None = None
    evidence: dict[str, Evidence] | None = None


class Nesting(Part):
    pair: tuple[str, str]
    edges: tuple[str, ...]
    irregular: str | None = None
    asserted: bool


class Test(Part):
    """The fields that may not be finite. The rest of an `LRTest` passes as it is."""

    model_config = ConfigDict(extra="allow")

    statistic: float
    p: float
    p_se: float | None = None
    f: float | None = None


class Document(Part):
    kind: str = KIND
    format: int = FORMAT
    release: str
    checksum: str = ""
    title: str
    description: str
    source: str
    nested: list[tuple[str, str]]
    criterion: str
    options: dict[str, Any]
    models: list[Fit]
    scores: dict[str, Scores]
    nestings: list[Nesting]
    tests: list[Test]
    data: Data

    def dumped(self) -> bytes:
        outline = self.model_dump_json(exclude={"data": {"columns"}})
        self.checksum = _checksum(json.loads(outline))
        content = self.model_dump_json().encode() + b"\n"
        if len(content) > MOST_BYTES:
            raise InputError(
                f"with its data the result takes over {MOST_BYTES / 1e9:g} GB, the limit. "
                "Keep its JSON output or a report instead."
            )
        return content

    @classmethod
    def read(cls, path: Path) -> Self:
        keys = _read_json(path)
        if not isinstance(keys, dict) or keys.get("kind") != KIND:
            raise InputError(
                "it is not a saved result. Make one with `suite compare STUDY --save FILE.json`; "
                "what --format json prints cannot be loaded."
            )
        if isinstance(version := keys.get("format"), int) and version > FORMAT:
            raise InputError(
                f"it has format {version}, from a later release. Upgrade likelihood-suite."
            )
        try:
            document = cls.model_validate(_from_format_1(keys) if version == 1 else keys)
        except LookupError, TypeError:
            raise damaged("its models or data are missing or wrong") from None
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise damaged(f"{place} is missing or wrong") from None
        if document.checksum != _checksum(keys):
            raise damaged("it was changed after it was saved")
        return document


def _from_format_1(keys: dict[str, Any]) -> dict[str, Any]:
    """The same result in format 2. In the first release booleans were plain numbers, any
    labels counted as ordered, and no errors were scaled."""
    data = keys["data"]
    ordered = [column["name"] for column in data["columns"] if column["levels"] is not None]
    return keys | {
        "format": 2,
        "models": [fit | {"columns": "raw", "scaling": (1, math.inf)} for fit in keys["models"]],
        "data": data | {"booleans": [], "ordered": ordered, "first_release": True},
    }


def damaged(evidence: str) -> InputError:
    return InputError(f"it is damaged: {evidence}. Restore it, or run the study and save it again.")


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MOST_BYTES or not path.is_file():
            raise InputError(f"a saved result is a JSON file of at most {MOST_BYTES / 1e9:g} GB.")
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from None
    try:
        return pydantic_core.from_json(content)
    except ValueError as error:
        if KIND.encode() in content[:200]:
            raise damaged(f"it is not whole JSON ({error})") from None
        return None


def _checksum(keys: dict[str, Any]) -> str:
    """Of all but the columns, whose own digest is among the rest. Layout does not count."""
    outline = keys | {"checksum": "", "data": keys["data"] | {"columns": None}}
    return hashlib.sha256(json.dumps(outline, sort_keys=True).encode()).hexdigest()
