"""What the package declares is what it uses."""

import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import suite

PACKAGE = Path(suite.__file__).parent
PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
# Dask is an extra, and Polars is imported only to read a table that the user made with it.
OPTIONAL = {"distributed", "polars"}


def imported():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_import_is_declared_and_every_declaration_imported():
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in PROJECT["dependencies"]}
    declared = {name.replace("python_docx", "docx") for name in declared}
    assert set(imported()) - sys.stdlib_module_names - OPTIONAL - {"suite"} == declared


def test_every_dependency_has_a_lower_bound():
    assert all(">=" in line for line in PROJECT["dependencies"])


def test_the_version_and_the_mark_of_types():
    assert suite.__version__ == metadata.version("likelihood-suite")
    assert (PACKAGE / "py.typed").exists()
