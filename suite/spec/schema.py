"""The JSON Schema of study files, for editors: `python -m suite.spec.schema` prints it."""

import json
from typing import Any

from pydantic import BaseModel

from suite.data import ReadOptions
from suite.families import FAMILIES
from suite.families.links import LINKS
from suite.likelihood.registry import KINDS
from suite.spec.model import Model
from suite.spec.study import MOST_MODELS, StudyFile
from suite.spellings import FAMILY_SYNONYMS

_MODEL = {"$ref": "#/definitions/Model"}


def study_schema() -> dict[str, Any]:
    study, read = _of(StudyFile), _of(ReadOptions)
    model = _of(Model)
    definitions = model.pop("$defs")
    keys = model["properties"]
    for kind in KINDS:
        if kind.families != ():  # the others are written in Python
            keys |= _of(kind.own_keys)["properties"]
    model["additionalProperties"] = False
    # Suggested in lower case, and accepted in any.
    for key, names in (("family", [*FAMILIES, *FAMILY_SYNONYMS]), ("link", LINKS)):
        spellings = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in n) for n in names)
        any_case = {"type": "string", "pattern": f"^({'|'.join(spellings)})$"}
        keys[key] = _either(keys[key], {"enum": [*names]}, any_case)
    text = {"type": "string"}
    by_term = {"type": "object", "additionalProperties": text}
    keys["priors"]["additionalProperties"] = {"anyOf": [text, by_term]}
    pair = keys["bounds"]["additionalProperties"]
    pair_by_term = {"type": "object", "additionalProperties": pair}
    keys["bounds"]["additionalProperties"] = {"anyOf": [pair, pair_by_term]}
    settings = read["properties"]
    for table, key in ((settings, "missing"), (settings, "labels"), (keys, "shared")):
        table[key] = _either(table[key], table[key], table[key]["items"])
    top = study["properties"]
    top["read"] = read
    top["defaults"] = {"description": top["defaults"]["description"], "allOf": [_MODEL]}
    top["models"].update(additionalProperties=_MODEL, minProperties=1, maxProperties=MOST_MODELS)
    top["nested"]["items"] = {"type": "array", "items": text, "minItems": 2, "maxItems": 2}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A study of likelihood-suite",
        **study,
        "required": ["models"],
        "definitions": {"Model": model, **definitions},
    }


def _either(key: dict[str, Any], *choices: dict[str, Any]) -> dict[str, Any]:
    return {"description": key.pop("description"), "anyOf": list(choices)}


def _of(spec: type[BaseModel]) -> dict[str, Any]:
    return _for_toml(spec.model_json_schema(ref_template="#/definitions/{model}"))


def _for_toml(schema: Any) -> Any:
    """The schema without null, which TOML lacks, and without titles that only repeat a key."""
    if isinstance(schema, list):
        return [_for_toml(part) for part in schema if part != {"type": "null"}]
    if not isinstance(schema, dict):
        return schema
    kept = {
        key: _for_toml(part)
        for key, part in schema.items()
        if key != "default" and not (key == "title" and isinstance(part, str))
    }
    return kept.pop("anyOf")[0] | kept if len(kept.get("anyOf", ())) == 1 else kept


if __name__ == "__main__":
    print(json.dumps(study_schema(), indent=2))
