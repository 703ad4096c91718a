"""What reproduces a report, and which files it must not replace."""

import hashlib
import json
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any

from suite.comparison.compare import Comparison
from suite.design import Rows
from suite.inference.fit import Fit
from suite.report.document import Block, Code
from suite.report.sections.crosscheck import Crosschecked
from suite.report.sections.registry import section, sources_of
from suite.report.table import Cell, Table
from suite.report.views import Views
from suite.spec.study import Study
from suite.workflows.crosscheck import Crosscheck

TITLE = "Reproducing this"
_MOST_INLINE_VALUES = 200


@sources_of.register
def _(result: Comparison) -> list[object]:
    return [result.study.path, result.study.table, result.rows.data.origin.path]


@sources_of.register
def _(fit: Fit) -> list[object]:
    return [fit.study and fit.study.path, fit.likelihood.rows.data.origin.path]


@sources_of.register
def _(result: Crosscheck) -> list[object]:
    return [result.rows.data.origin.path]


@sources_of.register
def _(views: Views) -> list[object]:
    return sources_of(views.fit)


@section(Comparison, TITLE, order=90)
def _(result: Comparison) -> Iterator[Block]:
    chosen = result.options.model_dump(exclude_defaults=True, exclude={"jobs", "scheduler", "seed"})
    settings = {"criterion": result.criterion, **chosen} | {"also": ", ".join(result.also)}
    fits = list(result.fits.values())
    others = ["pymc", "statsmodels"] * isinstance(result, Crosschecked)
    others += ["pymc"] * ("loo" in (result.criterion, *result.also))
    yield from provenance(fits, result.options.seed, result.study, settings, others)


@section(Fit, TITLE, order=90)
def _(fit: Fit) -> Iterator[Block]:
    yield from provenance([fit], fit.likelihood.seed, fit.study)


def provenance(
    fits: Sequence[Fit],
    seed: int,
    study: Study | None = None,
    settings: Mapping[str, Any] | None = None,
    libraries: Sequence[str] = (),
) -> Iterator[Block]:
    """The facts, then the study as a file. `libraries` are any used beyond the fits' backends."""
    rows = fits[0].likelihood.rows
    backends = [fit.backend for fit in fits if fit.backend in ("pymc", "statsmodels")]
    packages = dict.fromkeys(
        ["likelihood-suite", "numpy", "scipy", "pandas", *backends, *libraries]
    )
    versions = [f"Python {platform.python_version()}", *(f"{p} {version(p)}" for p in packages)]
    facts = {
        "study": study.path.name if study and study.path else "",
        **_data_facts(rows, weighted=bool(fits[0].model.weights)),
        "settings": ", ".join(
            f"{key} {value}" for key, value in (settings or {}).items() if value != ""
        ),
        "seed": str(seed),
        "versions": ", ".join(versions),
    }
    lines: list[list[Cell]] = [[key, value] for key, value in facts.items() if value]
    yield Table("What the results depend on", ["item", "value"], lines)
    yield "The study, with the defaults written into each model:"
    yield Code(
        study_text(study or Study({fit.name: fit.model for fit in fits}, None), rows), "toml"
    )


def version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(version unknown)"


def _data_facts(rows: Rows, weighted: bool) -> dict[str, str]:
    """With no column of weights, any weights are counts of repeated rows."""
    path, used = rows.data.origin.path, len(rows.data) if weighted else rows.n
    gaps = ", ".join(f"{name} ({count:,})" for name, count in rows.missing.items())
    facts = {"data": path.name if path else ""}
    if path and path.is_file():
        with path.open("rb") as file:
            facts["SHA-256 of the file"] = hashlib.file_digest(file, "sha256").hexdigest()
    return facts | {
        "SHA-256 of the values used": rows.data.digest(),
        "rows used": f"{used:,}" + f", with weights that sum to {rows.n:,}" * (rows.n != used),
        "rows dropped": f"{rows.dropped:,}" + f", for gaps in {gaps}" * bool(rows.dropped),
        "rows of weight 0": f"{rows.weightless:,}" * bool(rows.weightless),
    }


def study_text(study: Study, rows: Rows) -> str:
    """TOML that declares the same models. Only small tables of plain values are written out."""
    path, table = rows.data.origin.path, study.table
    top = {"title": study.title, "data": path.name if path else "", "nested": study.nested}
    parts = [_keys({key: value for key, value in top.items() if value})]
    if isinstance(table, dict) and all(isinstance(column, list) for column in table.values()):
        values = [value for column in table.values() for value in column[: _MOST_INLINE_VALUES + 1]]
        if len(values) <= _MOST_INLINE_VALUES and all(
            isinstance(v, int | float | str) for v in values
        ):
            parts.append(f"[data]\n{_keys(table)}")
    if read := study.read.model_dump(exclude_defaults=True):
        parts.append(f"[read]\n{_keys(read)}")
    for name, model in study.models.items():
        keys = model.declared() | {"family": model.resolved_family.name}
        parts.append(f"[models.{_key(name)}]\n{_keys(keys)}")
    return "\n\n".join(filter(None, parts))


def _key(name: object) -> str:
    return str(name) if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else _value(str(name))


def _keys(keys: Mapping[str, Any], prefix: str = "") -> str:
    return "\n".join(
        _keys(value, f"{prefix}{_key(key)}.")
        if isinstance(value, Mapping)
        else f"{prefix}{_key(key)} = {_value(value)}"
        for key, value in keys.items()
    )


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(float(value))
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and "\n" in value:
        lines = (json.dumps(line, ensure_ascii=False)[1:-1] for line in value.split("\n"))
        return '"""\n' + "\n".join(lines) + '"""'
    return text
