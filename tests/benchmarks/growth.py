"""How time and memory grow, each case in a fresh process. Linux only, as it reads /proc."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import special

import suite
from tests.benchmarks.data import predictors


def megabytes(field):
    return (
        int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3 * 1.024
    )


def case(rows, models, levels):
    data, eta, terms, rng = predictors(rows, 5 if levels else 20)
    data["y"] = 1.0 * rng.binomial(1, special.expit(eta))
    formulas = [f"y ~ {terms}"]
    if levels:
        data["g"] = rng.integers(levels, size=rows)
        formulas = [f"y ~ {terms} + C(g)"]
    formulas += [f"y ~ {terms} - x{j % 20} - x{j // 20}" for j in range(20, 19 + models)]
    del eta
    suite.fit(suite.Model("y ~ x0", family="binomial"), data[:100])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = megabytes("VmRSS"), []
    for _ in range(2 if models == 1 else 1):
        began = time.perf_counter()
        assert suite.compare([suite.Model(f, family="binomial") for f in formulas], data).to_dict()
        times.append(time.perf_counter() - began)
    return min(times), megabytes("VmHWM") - before, rows * 8 * (5 + levels if levels else 21) / 1e6


def main():
    print(
        "\n| logistic | seconds | peak memory above the data, MB | one dense design, MB |"
        "\n| --- | --: | --: | --: |"
    )
    cases = {
        "1,000,000 × 20": (1_000_000, 1, 0),
        "10,000,000 × 20": (10_000_000, 1, 0),
        "50 models on 1,000,000 × 20": (1_000_000, 50, 0),
        "1,000,000 rows with a 3,000-level factor": (1_000_000, 1, 3_000),
    }
    for title, settings in cases.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak, design = pool.submit(case, *settings).result()
        print(f"| {title} | {seconds:.3g} | {np.round(peak):,.0f} | {design:,.0f} |", flush=True)
