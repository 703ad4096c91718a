import json
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from suite.cli import main

# The test processes share the cores, and the matrices here are small.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command in this process."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["suite", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
