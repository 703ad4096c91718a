"""Heavy libraries are imported only by the work that needs them."""

import subprocess
import sys
from pathlib import Path

import pytest

STUDY = Path(__file__).parents[1] / "models" / "absences.toml"
SCRIPT = """
import atexit, sys
from suite.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


@pytest.mark.parametrize(
    ("args", "needed", "needless"),
    [
        (["--help"], "typer", {"numpy", "pandas", "pydantic"}),
        (
            ["compare", STUDY],
            "pandas",
            {"pymc", "pytensor", "statsmodels", "matplotlib", "scipy.stats", "scipy.optimize"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(args, needed, needless):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *args], capture_output=True, text=True, check=True
    )
    imported = set(done.stderr.split())
    assert needed in imported
    assert not imported & needless
