"""A real Dask scheduler and two workers on loopback. Import `cluster` to use the fixture."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRIVATE = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@dataclass
class Cluster:
    folder: Path
    address: str = ""
    workers: list = field(default_factory=list)
    processes: list = field(default_factory=list)

    def start(self, *arguments):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *PRIVATE],
                env=os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(self.folder)},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def add_worker(self):
        """Without a nanny, so that the process is the worker and stays dead once killed."""
        self.workers.append(self.start("worker", self.address, "--nthreads=1", "--no-nanny"))


@pytest.fixture
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    running = Cluster(tmp_path_factory.mktemp("cluster"))
    details = running.folder / "scheduler.json"
    try:
        running.start("scheduler", "--port=0", f"--scheduler-file={details}")
        deadline = time.monotonic() + 60
        while not (details.exists() and details.read_text().endswith("}")):
            assert time.monotonic() < deadline, (running.folder / "0.log").read_text()
            time.sleep(0.05)
        running.address = json.loads(details.read_text())["address"]
        running.add_worker()
        running.add_worker()
        with distributed.Client(running.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield running
    finally:
        for process in running.processes:
            process.kill()
            process.wait()
