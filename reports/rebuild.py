"""Render each study of models/, or those named: python reports/rebuild.py [NAME ...]"""

import shutil
import sys
from pathlib import Path

import suite
from suite.report.formats import escape_markdown
from suite.spec.examples import titles

FOLDER = Path(__file__).parent
INDEX = """# Reports of the example studies

Each is the report of the study of the same name in [models/](../models). To rebuild them, run
`python reports/rebuild.py`. A test fails when their numbers are stale.

| report | study |
| --- | --- |
"""


def rebuild(names: list[str]) -> None:
    for name in names:
        result = suite.compare(suite.example(name))
        shutil.rmtree(FOLDER / f"{name}-figures", ignore_errors=True)
        print(result.report(FOLDER / f"{name}.md"))
    rows = (f"| [{n}]({n}.md) | {escape_markdown(title)} |\n" for n, title in titles().items())
    (FOLDER / "README.md").write_text(INDEX + "".join(rows), encoding="utf-8")


if __name__ == "__main__":
    rebuild(sys.argv[1:] or list(titles()))
