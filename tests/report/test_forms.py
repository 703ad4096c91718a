import html
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import suite
from suite import InputError, Model
from suite.report.document import Document, Section
from suite.report.forms import latex
from suite.report.sections.methods import equations_of
from tests.report.cases import AWKWARD, CASES, TITLE, awkward, fitted


def write(result, path):
    return result.report(path, crosscheck=False)


def test_text_stays_text_in_markdown_and_its_figures(tmp_path):
    path = write(awkward(), tmp_path / "my report (1).md")
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(path.read_text())
    cells = {html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", page)}
    assert set(AWKWARD) <= cells
    assert html.unescape(re.match("<h1>([^<]*)</h1>", page)[1]) == TITLE
    assert "<p>- &lt;b&gt;not" in page and "<script" not in page and "<a " not in page
    pictures = [ElementTree.parse(tmp_path / src) for src in re.findall(r'<img src="(.*?)"', page)]
    assert set(AWKWARD) <= set(pictures[0].getroot().itertext())


def test_a_workbook_has_real_numbers_and_no_formulas(tmp_path):
    book = openpyxl.load_workbook(write(awkward(), tmp_path / "a.xlsx"))
    assert not any(c.data_type == "f" for sheet in book for row in sheet.iter_rows() for c in row)
    ranking = pd.read_excel(tmp_path / "a.xlsx", "Ranking", index_col=0, nrows=5, engine="openpyxl")
    assert list(ranking.index) == list(awkward().table.index)
    assert ranking.AIC.to_numpy() == pytest.approx(awkward().table.aic.to_numpy(), rel=1e-14)
    first = awkward().best.coefficients.iloc[0][["estimate", "se", "lower", "upper"]]
    assert [c.value for c in book["Estimates"][2][3:7]] == pytest.approx(list(first), rel=1e-14)


def compiled(path, engine):
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} or pdftotext is not installed")
    run = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", path.name]
    done = subprocess.run(run, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return subprocess.check_output(["pdftotext", path.with_suffix(".pdf"), "-"], text=True)


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_latex_compiles_and_text_stays_text(tmp_path, engine):
    text = compiled(write(awkward(), tmp_path / "é a_b.tex"), engine)
    for name in AWKWARD[:4]:
        assert name.replace(" ", "") in text.replace(" ", "")
    assert ("[U+7814]" in text) if engine == "pdflatex" else ("研究" in text or "[U+7814]" in text)


def test_the_equations_of_every_family_compile(tmp_path):
    fits = [*map(fitted, CASES), suite.fit(suite.example("abilities"), name="three")]
    document = Document("All", [], [Section("Models", list(map(equations_of, fits)))])
    path = tmp_path / "a.tex"
    path.write_bytes(latex.files(document, path)[path])
    assert "InverseGaussian" in compiled(path, "pdflatex")


@pytest.mark.parametrize("extension", ["html", "md", "tex", "xlsx"])
def test_the_same_input_gives_the_same_bytes(tmp_path, extension):
    def files(folder):
        folder.mkdir()
        y = {"y": [1, 0, 4, 2, 9, 3, 17, 8]}
        write(suite.fit(Model("y ~ 1", family="geometric"), y), folder / f"a.{extension}")
        return {path.name: path.read_bytes() for path in folder.rglob("*.*")}

    assert files(tmp_path / "one") == files(tmp_path / "two")


def test_a_failure_midway_leaves_the_old_report(tmp_path, monkeypatch):
    path = tmp_path / "a.md"
    path.write_text("old")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write(fitted("normal"), path)
    assert (os.listdir(tmp_path), path.read_text()) == (["a.md"], "old")


@pytest.mark.parametrize("run", [suite.compare, suite.fit, suite.subsets])
def test_a_report_never_replaces_its_data(tmp_path, run):
    path = tmp_path / "data.xlsx"
    pd.DataFrame({"y": [1, 3, 2, 5], "x": [1, 2, 3, 4]}).to_excel(path, index=False)
    before = path.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        run(Model("y ~ x"), path).report(path)
    assert path.read_bytes() == before


def test_a_million_rows_make_a_small_page(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 1_000_000))
    path = write(suite.compare(["y ~ 1", "y ~ x"], {"x": x, "y": x + noise}), tmp_path / "a.html")
    assert path.stat().st_size < 300_000 and "random sample of 5,000" in path.read_text()


@pytest.fixture
def frogs():
    return suite.example("frogs").path


def test_the_report_command(cli, frogs, tmp_path):
    run = cli("report", frogs, "-o", tmp_path / "a.html", "--no-crosscheck")
    page = (tmp_path / "a.html").read_text()
    assert run.status == 0 and "“p70” leads" in run.out
    assert "0.909" in page and "Cross-check" not in page


@pytest.mark.parametrize(
    ("name", "words"), [("a.pdf", "compile"), ("a", ".html"), ("no/a.md", "folder")]
)
def test_a_bad_destination_is_refused(cli, frogs, tmp_path, name, words):
    run = cli("report", frogs, "-o", tmp_path / name)
    assert run.status == 2 and words in run.err and not os.listdir(tmp_path)


def test_the_command_never_replaces_its_study(cli, frogs, tmp_path):
    study = shutil.copy(frogs, tmp_path / "study.md")
    assert "is an input" in cli("report", study, "-o", study).err


def test_the_likelihood_command(cli, frogs, tmp_path):
    found = cli("likelihood", frogs, "estimated", "--format", "json", "-o", tmp_path / "a.png").json
    exact = stats.binom.pmf(np.arange(11), 10, np.arange(11)[:, None] / 10)
    assert np.array(found["outcomes"]["probabilities"]) == pytest.approx(exact, abs=1e-9)
    assert found["profiles"][0]["estimate"] == pytest.approx(0.6)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "sums to 0.909" in " ".join(cli("likelihood", frogs, "estimated").out.split())
    assert cli("likelihood", frogs, "p70").status == 2


def test_the_likelihood_command_prints_a_contour_as_one_table(cli):
    study = suite.example("faithful").path
    run = cli("likelihood", study, "one", "mu", "sigma", "--points", 5, "--format", "csv")
    mu, sigma, loglik = np.loadtxt(run.out.splitlines(), delimiter=",", skiprows=1).T
    y = suite.example("faithful").data.waiting.to_numpy()[:, None]
    assert len(mu) == 25 and loglik == pytest.approx(stats.norm.logpdf(y, mu, sigma).sum(0))
