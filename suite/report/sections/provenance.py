"""What reproduces a report, and which files it must not replace."""

import hashlib
import json
import platform
import re
from collections.abc import Mapping, Sequence
from importlib import metadata

from suite.comparison.average import Average
from suite.comparison.compare import Comparison
from suite.comparison.groups import GroupComparison
from suite.design import Rows
from suite.inference.fit import Fit
from suite.inference.means import Summary
from suite.inference.prediction import Prediction
from suite.inference.ratios import Exponentiated
from suite.report.document import Blocks, Code
from suite.report.sections import section
from suite.report.sections.crosscheck import Crosschecked
from suite.report.table import Row, Table
from suite.report.views import Views
from suite.results import Result
from suite.spec.study import Study
from suite.workflows.crosscheck import Crosscheck
from suite.workflows.estimators import Estimators
from suite.workflows.simulation import Simulation
from suite.workflows.subsets.ranked import Ranked
from suite.workflows.terms import Terms

TITLE = "Reproducing this"
_MOST_INLINE_VALUES = 200


def sources_of(result: Result) -> list[object]:
    """The paths that a result was made from, which its report must not replace."""
    match result:
        case Average():
            return sources_of(result.ranking)
        case Comparison() | GroupComparison():
            return [result.study.path, result.study.table, result.rows.data.origin.path]
        case Fit():
            return [result.study and result.study.path, result.likelihood.rows.data.origin.path]
        case Crosscheck():
            return [result.rows.data.origin.path]
        case Views() | Terms() | Prediction() | Estimators() | Summary() | Exponentiated():
            return sources_of(result.fit)
        case Ranked():
            return sources_of(result.full)
        case Simulation():
            return sources_of(result.setting.fit)
    return []


@section(Comparison, TITLE, order=90)
def _(result: Comparison) -> Blocks:
    chosen = result.options.model_dump(exclude_defaults=True, exclude={"jobs", "scheduler", "seed"})
    settings = {"criterion": result.criterion, **chosen} | {"also": ", ".join(result.also)}
    fits = list(result.fits.values())
    others = ["pymc", "statsmodels"] if isinstance(result, Crosschecked) else []
    if {"loo", "evidence"} & set(result.all_scores):
        others.append("pymc")
    return provenance(fits, result.options.seed, result.study, settings, others)


@section(Fit, TITLE, order=90)
def fit_provenance(fit: Fit) -> Blocks:
    return provenance([fit], fit.likelihood.seed, fit.study)


def provenance(
    fits: Sequence[Fit],
    seed: int,
    study: Study | None,
    settings: Mapping[str, object] | None = None,
    libraries: Sequence[str] = (),
    rows: Rows | None = None,
) -> Blocks:
    """The facts, then the study as a file. `libraries` are any used beyond the fits' backends."""
    rows = rows or fits[0].likelihood.rows
    backends = [fit.backend for fit in fits if fit.backend in ("pymc", "statsmodels")]
    used = ["likelihood-suite", "numpy", "scipy", "pandas", *backends, *libraries]
    versions = (f"{package} {version(package)}" for package in dict.fromkeys(used))
    chosen = (f"{key} {value}" for key, value in (settings or {}).items() if value != "")
    facts = {
        "study": study.path.name if study and study.path else "",
        **_data_facts(rows, weighted=bool(fits[0].model.weights)),
        "settings": ", ".join(chosen),
        "seed": str(seed),
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
    }
    lines: list[Row] = [[key, value] for key, value in facts.items() if value]
    yield Table("What the results depend on", ["item", "value"], lines)
    yield "The study, with the defaults written into each model:"
    study = study or Study({fit.name: fit.model for fit in fits}, None)
    yield Code(study_text(study, rows), "toml")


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
        "rows used": f"{used:,}"
        + (f", with weights that sum to {rows.n:,}" if rows.n != used else ""),
        "rows dropped": f"{rows.dropped:,}" + (f", for gaps in {gaps}" if rows.dropped else ""),
        f"rows of {rows.lack}": f"{rows.weightless:,}" if rows.weightless else "",
    }


def study_text(study: Study, rows: Rows) -> str:
    """TOML that declares the same models. Only small tables of plain values are written out."""
    path, table = rows.data.origin.path, study.table
    top = {"title": study.title, "data": path.name if path else "", "nested": study.nested}
    parts = [_keys({key: value for key, value in top.items() if value})]
    if isinstance(table, dict) and all(isinstance(column, list) for column in table.values()):
        values = [value for column in table.values() for value in column[: _MOST_INLINE_VALUES + 1]]
        plain = all(isinstance(value, int | float | str) for value in values)
        if plain and len(values) <= _MOST_INLINE_VALUES:
            parts.append(f"[data]\n{_keys(table)}")
    if read := study.read.model_dump(exclude_defaults=True):
        parts.append(f"[read]\n{_keys(read)}")
    for name, model in study.models.items():
        keys = {key: x for key, x in model.stored().items() if not hasattr(x, "stored")}
        code = (
            ""
            if model.has_family
            else "# Its likelihood is Python code, which a study cannot hold.\n"
        )
        parts.append(f"[models.{_key(name)}]\n{code}{_keys(keys)}")
    return "\n\n".join(filter(None, parts))


def _key(name: object) -> str:
    return str(name) if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else _value(str(name))


def _keys(keys: Mapping[str, object], prefix: str = "") -> str:
    return "\n".join(
        _keys(value, f"{prefix}{_key(key)}.")
        if isinstance(value, Mapping)
        else f"{prefix}{_key(key)} = {_value(value)}"
        for key, value in keys.items()
    )


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, str) and "\n" in value:
        lines = (json.dumps(line, ensure_ascii=False)[1:-1] for line in value.split("\n"))
        return '"""\n' + "\n".join(lines) + '"""'
    return json.dumps(value, ensure_ascii=False)
