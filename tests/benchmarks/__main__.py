"""python -m tests.benchmarks [ROW ...]: time the public API beside its peers, as Markdown."""

import argparse
import sys

from tests.benchmarks import growth, inference, mixed, models, regressions  # noqa: F401 (they add the rows)
from tests.benchmarks.harness import ROWS, measure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}, growth; default: all")
chosen = parser.parse_args().rows or [*ROWS, "growth"]

print("| work | suite, s | peers, s | over the fastest | target |\n| --- | --: | --- | --: | --- |")
agreed = True
for name in chosen:
    if name != "growth":
        line, same = measure(ROWS[name]())
        print(line, flush=True)
        agreed &= same
if "growth" in chosen:
    growth.main()
sys.exit(0 if agreed else "A peer's answer differs from ours.")
