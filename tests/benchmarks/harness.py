"""Timing the suite beside its peers, and checking that they found the same answer."""

import os
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROWS = {}
RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")


class Skipped(Exception):
    pass


@dataclass
class Work:
    """Each contender returns its answer, usually a log-likelihood. It may instead return a
    function that gives the answer, which is then computed off the clock."""

    title: str
    ours: Callable
    peers: dict[str, Callable]
    target: float
    tolerance: float = 1e-3


@dataclass
class Timed:
    """From a contender that keeps its own clock."""

    seconds: float
    answer: object


def row(function):
    ROWS[function.__name__] = function
    return function


def in_r(data, package, work, answer="as.numeric(logLik(f))"):
    """A peer in R. `work` sees the data as `d`, and `answer` its value as `f`. Only `work` is timed."""

    def run():
        if not RSCRIPT:
            raise Skipped("R is not installed")
        with tempfile.TemporaryDirectory() as folder:
            data.to_csv(Path(folder) / "d.csv", index=False)
            script = f"""
                if (!suppressMessages(require({package}))) quit(status = 3)
                d <- read.csv("d.csv", stringsAsFactors = TRUE); options(na.action = "na.fail")
                best <- Inf
                for (attempt in 1:3) {{
                    best <- min(best, system.time(f <- suppressMessages({{ {work} }}))[["elapsed"]])
                    if (best > 2) break
                }}
                cat("\\n", sprintf("%.17g", c(best, {answer})))"""
            (Path(folder) / "peer.R").write_text(script)
            done = subprocess.run([RSCRIPT, "peer.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode == 3:
            raise Skipped(f"the R package {package} is not installed")
        if done.returncode:
            raise RuntimeError(done.stderr)
        seconds, *found = map(float, done.stdout.splitlines()[-1].split())
        return Timed(seconds, found)

    return run


def best_of(contender, budget=4.0, most=7):
    """The fastest of a few runs: at least two, so that one is warm, unless a run is very long."""
    times = []
    while len(times) < most and (sum(times) < budget or (len(times) < 2 and sum(times) < 15)):
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            answer = contender()
        if isinstance(answer, Timed):
            return answer
        times.append(time.perf_counter() - began)
    return Timed(min(times), answer() if callable(answer) else answer)


def measure(work):
    """One line of the table, and whether every peer's answer agreed with ours."""
    ours, cells, times, agreed = best_of(work.ours), [], [], True
    for name, peer in work.peers.items():
        time.sleep(0.2)  # BLAS threads spin for a while after a call
        try:
            theirs = best_of(peer)
        except (ImportError, Skipped) as reason:
            cells.append(f"{name} skipped ({reason})")
            continue
        gap = np.abs(np.ravel(ours.answer) - np.ravel(theirs.answer)).max()
        agreed &= bool(gap <= work.tolerance)
        cells.append(
            f"{name} {theirs.seconds:.3g}"
            + f" (DIFFERS by {gap:.2g})" * (not gap <= work.tolerance)
        )
        times.append(theirs.seconds)
    ratio = min(times, default=np.nan) / ours.seconds
    verdict = f"{work.target:g}×" + " **missed**" * (ratio < work.target)
    return (
        f"| {work.title} | {ours.seconds:.3g} | {', '.join(cells)} | {ratio:.1f}× | {verdict} |",
        agreed,
    )
