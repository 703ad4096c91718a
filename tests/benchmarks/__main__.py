"""python -m tests.benchmarks [ROW ...]: time the public API beside its peers, as Markdown."""

import argparse
import sys

from tests.benchmarks import (  # noqa: F401 (they add the rows)
    adequacy,
    by_group,
    correlated,
    covariance,
    effects,
    families,
    functions,
    growth,
    inference,
    mixed,
    models,
    partial,
    posterior,
    regressions,
)
from tests.benchmarks.harness import ROWS, measure

TABLES = {"growth": growth.main, "groups": growth.with_groups, "series": growth.with_series}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", help=f"of {', '.join([*ROWS, *TABLES])}; default: all")
chosen = parser.parse_args().rows or [*ROWS, *TABLES]

print("| work | suite, s | peers, s | over the fastest | target |\n| --- | --: | --- | --: | --- |")
agreed = True
for name in chosen:
    if name not in TABLES:
        line, same = measure(ROWS[name]())
        print(line, flush=True)
        agreed &= same
for name in (name for name in TABLES if name in chosen):
    TABLES[name]()
sys.exit(0 if agreed else "A peer's answer differs from ours.")
