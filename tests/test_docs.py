"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path
from unittest import mock

import pytest

from suite.backends import BACKENDS
from suite.families import FAMILIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path / "models"):
        shutil.copytree(ROOT / "models", folder, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    with mock.patch.dict(FAMILIES), mock.patch.dict(BACKENDS):
        for language, code in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(compile(code, page.name, "exec"), namespace)
                continue
            for line in code.replace("\\\n", " ").splitlines():
                if (line := line.removeprefix("python3 dev.py ")).startswith("suite "):
                    run = cli(*shlex.split(line, comments=True)[1:])
                    assert run.status == 0, f"{line}\n{run.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_a_real_table_and_lists_every_page(cli):
    readme = PAGES[0].read_text("utf-8")
    printed = cli("compare", ROOT / "models" / "absences.toml").out
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1]
    assert printed.startswith(shown)
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
