"""reports/ shows what the code computes now. To renew it: python reports/rebuild.py"""

import re
from pathlib import Path

import pytest

import suite
from suite.report.forms import markdown
from suite.report.sections import document_of
from suite.spec.examples import titles

FOLDER = Path(__file__).parents[2] / "reports"
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def stable(text):
    """Without the versions, and what takes long to compute: the cross-check and bootstraps."""
    text = re.sub(r"(?s)## (Cross-check|Methods)\n.*?(?=\n## )", "", text)
    text = re.sub(r"(?m)\|[^|]*\| bootstrap *\|$", "|", text)
    lines = (line for line in text.splitlines() if not re.search("bootstrap|^. versions", line))
    return [" ".join(re.sub("-{2,}", "", line).split()) for line in lines if line]


def agree(old, new):
    """The same words, and numbers within one unit of their last digit."""
    old, new = NUMBER.split(old), NUMBER.split(new)

    def close(a, b):
        digits, _, power = a.partition("e")
        place = int(power or 0) - len(digits.partition(".")[2])
        return a == b or ("." in a and abs(float(a) - float(b)) <= 1.01 * 10.0**place)

    return old[::2] == new[::2] and all(map(close, old[1::2], new[1::2]))


def test_a_changed_number_is_noticed():
    assert agree("| a | -1.25 | 3 |", "| a | -1.26 | 3 |")
    assert not agree("| a | -1.25 | 3 |", "| a | -1.27 | 3 |")
    assert not agree("| a | -1.25 | 3 |", "| a | -1.25 | 4 |")


@pytest.mark.parametrize("name", titles())
def test_the_report_is_fresh(name):
    path = FOLDER / f"{name}.md"
    result, kept = suite.compare(suite.example(name), bootstrap=0), path.read_text(encoding="utf-8")
    old, new = stable(kept), stable(markdown.text(document_of(result), path))
    old, new = (
        [line for line in lines if not line.startswith("| settings")] for lines in (old, new)
    )
    stale = [(a, b) for a, b in zip(old, new) if not agree(a, b)]
    assert not stale and len(old) == len(new), f"run: python reports/rebuild.py {name}"

    checked = kept[kept.index("## Cross-check") :]
    for model, fit in result.fits.items():
        row = re.search(
            rf"\| {re.escape(model.replace('_', chr(92) + '_'))} .*?(-?\d+\.\d{{6}}|-inf)", checked
        )
        assert float(row[1]) == pytest.approx(fit.loglik, abs=1e-4)
    figures = {f"{name}-figures/{file.name}" for file in (FOLDER / f"{name}-figures").iterdir()}
    assert figures == set(re.findall(r"!\[.*?\]\((.*?)\)", kept))


def test_there_is_no_other_report():
    assert {path.stem for path in FOLDER.glob("*.md")} == {"README", *titles()}
