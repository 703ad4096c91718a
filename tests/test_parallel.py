import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from suite import parallel
from suite.errors import InputError
from suite.parallel import Workers
from tests.cluster import ROOT, cluster  # noqa: F401


def draw(matrix, seed):
    vector = np.random.default_rng(seed).normal(size=len(matrix))
    return (vector @ matrix).tolist()


def nap(seconds, task):
    time.sleep(seconds)
    return task, os.getpid()


def refuse(_, task):
    raise InputError("no good")


def sign_in(folder, task):
    (Path(folder) / str(os.getpid())).touch()
    time.sleep(60)


class Parcel:
    """Notes each process that unpacks it."""

    def __init__(self, folder, victim):
        self.folder, self.victim = folder, victim

    def __setstate__(self, state):
        self.__dict__.update(state)
        with (self.folder / "arrivals").open("a") as file:
            print(os.getpid(), file=file)


def square_or_die(parcel, task):
    time.sleep(0.02)
    if os.getpid() == parcel.victim:
        parcel.done = getattr(parcel, "done", 0) + 1
        if parcel.done == 6:
            os.kill(os.getpid(), signal.SIGKILL)
    return task * task


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "2"])
def test_jobs_must_be_a_positive_whole_number(jobs):
    with pytest.raises(InputError, match="jobs"):
        Workers(jobs)


@pytest.mark.parametrize("jobs", [None, 1, 2])
def test_results_are_those_of_a_serial_run(jobs):
    matrix = np.random.default_rng(0).normal(size=(50_000, 4))
    results = Workers(jobs).map(draw, matrix, range(37))
    assert results == Workers(1).map(draw, matrix, range(37))
    np.testing.assert_allclose(results, [draw(matrix, seed) for seed in range(37)])
    assert Workers(jobs).map(draw, matrix, []) == []


def test_quick_work_stays_in_this_process():
    assert Workers().map(nap, 0, range(500)) == [(task, os.getpid()) for task in range(500)]


def test_slow_work_moves_to_other_processes(monkeypatch):
    monkeypatch.setattr(parallel, "STARTUP_SECONDS", 0.1)
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    tasks, pids = zip(*Workers().map(nap, 0.02, range(30)))
    assert tasks == tuple(range(30))
    assert pids[0] == os.getpid() != pids[-1]


def test_a_refusal_in_a_worker_reaches_the_caller():
    with pytest.raises(InputError, match="no good"):
        Workers(2).map(refuse, None, range(4))


def test_ctrl_c_leaves_no_worker(tmp_path):
    script = (
        "from suite.parallel import Workers\n"
        "from tests.test_parallel import sign_in\n"
        f"try: Workers(2).map(sign_in, {str(tmp_path)!r}, range(8))\n"
        "except KeyboardInterrupt: raise SystemExit(130)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=ROOT,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        deadline = time.monotonic() + 30
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        _, errors = process.communicate(timeout=10)
    assert (process.returncode, errors) == (130, b"")
    pids = [int(file.name) for file in tmp_path.iterdir()]
    assert len(pids) == 2
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_cluster_gets_the_data_once_and_outlives_a_worker(cluster, tmp_path):  # noqa: F811
    from distributed import Client

    victim = cluster.workers[0]
    parcel = Parcel(tmp_path, victim.pid)
    squares = Workers(scheduler=cluster.address).map(square_or_die, parcel, range(60))
    assert squares == [task * task for task in range(60)]
    assert victim.wait(5) == -signal.SIGKILL
    arrivals = map(int, (tmp_path / "arrivals").read_text().split())
    assert sorted(arrivals) == sorted(worker.pid for worker in cluster.workers)

    matrix = np.random.default_rng(0).normal(size=(5_000, 4))
    with Client(cluster.address, set_as_default=False) as client:
        workers = Workers(scheduler=client)
        assert workers.map(draw, matrix, range(9)) == Workers(1).map(draw, matrix, range(9))
        assert workers.map(draw, matrix, []) == []
        with pytest.raises(InputError, match="no good"):
            workers.map(refuse, None, range(4))
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
        assert "suite-" not in str(plugins)


def test_an_unreachable_scheduler_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            Workers(scheduler=address).map(nap, 0, [1])


def test_a_scheduler_needs_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"likelihood-suite\[dask\]"):
        Workers(scheduler="unused").map(nap, 0, [1])
