"""How time and memory grow, each case in a fresh process. Linux only, as it reads /proc."""

import itertools
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import special

import suite
from tests.benchmarks.correlated import ARMA, series
from tests.benchmarks.data import predictors
from tests.benchmarks.mixed import grouped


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
    declared = [suite.Model(formula, family="binomial") for formula in formulas]
    return *measured(declared, data), rows * 8 * (5 + levels if levels else 21) / 1e6


def grouped_case(rows, family, terms):
    """Groups of ten rows, in larger ones of fifty."""
    data, eta, formula, rng = grouped(rows, g=rows // 10)
    data["h"] = data.g // 5
    eta += rng.normal(0, 0.5, rows)[data.h] + rng.normal(0, 0.4, rows)[data.g] * data.x0
    data["y"] = rng.normal(eta) if family == "normal" else rng.binomial(1, special.expit(eta))
    del eta
    return measured([suite.Model(f"{formula} + {terms}", family=family)], data)


def measured(models, data):
    """The seconds and the peak megabytes of a comparison."""
    suite.fit("y ~ x0", data[:100])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = megabytes("VmRSS"), []
    while len(times) < 2 and sum(times) < 5:
        began = time.perf_counter()
        assert suite.compare(models, data).to_dict()["models"][0]["status"] == "ok"
        times.append(time.perf_counter() - began)
    return min(times), megabytes("VmHWM") - before


def alone(function, *settings):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *settings).result()


def with_groups():
    print("\n| groups of 10 rows | 200,000 rows | 2,000,000 rows |\n| --- | --: | --: |")
    for family, terms in itertools.product(
        ("normal", "binomial"), ("(1 | g)", "(x0 | g)", "(1 | h/g)")
    ):
        found = (alone(grouped_case, rows, family, terms) for rows in (200_000, 2_000_000))
        cells = " | ".join(f"{seconds:.3g} s, {peak:,.0f} MB" for seconds, peak in found)
        title = f"{family}, `{terms}`".replace("|", r"\|")
        print(f"| {title} | {cells} |", flush=True)


def series_case(rows, share):
    data = series(rows).sample(frac=share, random_state=0).sort_index()
    return measured([suite.Model("y ~ x0", correlation=ARMA)], data.rename(columns={"x": "x0"}))


def with_series():
    print("\n| ARMA(2, 1) | 100,000 times | 1,000,000 times |\n| --- | --: | --: |")
    for title, share in {"all observed": 1.0, "a tenth missing": 0.9}.items():
        found = (alone(series_case, rows, share) for rows in (100_000, 1_000_000))
        cells = " | ".join(f"{seconds:.3g} s, {peak:,.0f} MB" for seconds, peak in found)
        print(f"| {title} | {cells} |", flush=True)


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
        seconds, peak, design = alone(case, *settings)
        print(f"| {title} | {seconds:.3g} | {np.round(peak):,.0f} | {design:,.0f} |", flush=True)
