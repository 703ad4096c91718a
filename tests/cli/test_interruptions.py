"""Through the real command, in processes of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import suite
from suite.backends import BACKENDS
from suite.spec.examples import FOLDER

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and /dev/full")


def start(*args, before="", **settings):
    """`before` is Python to run ahead of the command."""
    code = f"import signal; signal.signal(2, signal.default_int_handler)\n{before}\n"
    command = [sys.executable, "-c", f"{code}from suite.cli import main; main()", *map(str, args)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
    return subprocess.Popen(command, text=True, start_new_session=True, **streams)


def finish(process):
    try:
        error = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    return process.returncode, error


def members(session):
    """The command lines of the living processes of a session."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if os.getsid(int(folder.name)) == session:
                found.append((folder / "cmdline").read_text(errors="replace"))
        except OSError:
            continue
    return [line for line in found if line]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_ctrl_c_ends_the_workers_too():
    study = FOLDER / "biochemists.toml"
    process = start("lrtest", study, "negbin", "zinb", "--bootstrap", 10**6, "--jobs", 2)
    wait_until(lambda: sum("LokyProcess" in line for line in members(process.pid)) == 2)

    def pressed():
        os.killpg(process.pid, signal.SIGINT)
        return process.poll() is not None

    wait_until(pressed)  # again and again, as an impatient user does
    assert finish(process) == (130, "Interrupted.\n")
    wait_until(lambda: not members(process.pid))


@pytest.mark.parametrize(
    ("before", "status", "message"),
    [
        ("import os; os.fsync = lambda file: signal.raise_signal(2)", 130, "Interrupted."),
        ("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (500, 500))", 2, "cannot write"),
    ],
    ids=["ctrl-c", "full disk"],
)
def test_a_save_that_is_cut_short_leaves_the_old_file(tmp_path, before, status, message):
    path = tmp_path / "result.json"
    path.write_text("old")
    before += "\nimport sys; sys.dont_write_bytecode = True"
    code, error = finish(start("compare", FOLDER / "coin.toml", "--save", path, before=before))
    assert (code, error.count("\n")) == (status, 1)
    assert message in error
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_output_to_a_full_disk():
    with open("/dev/full", "w") as full:
        ending = finish(start("example", stdout=full))
    assert ending == (2, "Error: the output: No space left on device.\n")


def test_output_to_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    status, error = finish(start("example", stdout=writing))
    os.close(writing)
    assert (status, error.count("\n")) == (2, 1)
    assert "pipe was closed" in error


def test_the_help_imports_no_numerical_library():
    before = "import sys; sys.modules.update(numpy=None, pandas=None)"
    assert finish(start("--help", before=before)) == (0, "")


def test_one_failing_model_does_not_cost_the_others(cli, monkeypatch):
    expected = suite.compare(suite.example("veterans")).table.loglik.drop("weibull")
    maximize = BACKENDS["newton"].maximize

    def fragile(likelihood, *args, **keys):
        if likelihood.model.family == "weibull":
            raise ZeroDivisionError("a fault")
        return maximize(likelihood, *args, **keys)

    monkeypatch.setattr(BACKENDS["newton"], "maximize", fragile)
    run = cli("compare", FOLDER / "veterans.toml", "--format", "json")
    *others, failed = run.json["models"]
    assert (run.status, failed["name"], failed["status"]) == (1, "weibull", "failed")
    assert {model["name"]: model["loglik"] for model in others} == pytest.approx(dict(expected))
