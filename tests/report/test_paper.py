"""What an author would otherwise have to mend by hand."""

import io

import pytest
from matplotlib import image
from matplotlib.figure import Figure as Sheet

import suite
from suite import Model
from suite.report.checks.misfit import misfits
from suite.report.document import Figure
from suite.report.figures import style
from suite.report.forms import drawing, markdown
from suite.report.sections import document_of
from suite.report.sections.crosscheck import with_crosscheck
from suite.report.table import Table
from tests.report.cases import fitted, frame
from tests.report.test_survival_plots import fit_of, veterans

SMALL = "log(days) ~ karnofsky + treatment"
LARGE = f"{SMALL} + cell"


def prose(result, tmp_path):
    """The report, without the key of the models and the study."""
    document = document_of(result)
    document.sections.pop()
    key = document.sections[0].blocks.pop()
    assert key.rows == [["Model 1", SMALL], ["Model 2", LARGE]]
    return markdown.text(document, tmp_path / "a.md")


@pytest.mark.parametrize("keys", [{}, {"criterion": "cv", "folds": 3}, {"by": "half"}])
def test_long_formulas_give_way_to_numbers(keys, tmp_path):
    data = veterans().assign(half=lambda rows: rows.index % 2)
    result = suite.compare([SMALL, LARGE], data, jobs=1, **keys)
    text = prose(result, tmp_path)
    assert "“Model 2” leads “Model 1”" in text and "karnofsky + treatment" not in text
    assert list(result.study.models) == [SMALL, LARGE]


def test_numbered_models_keep_their_results_when_saved_or_checked(tmp_path):
    result = suite.compare([SMALL, LARGE], veterans())
    result.save(tmp_path / "a.json")
    for each in (with_crosscheck(result), suite.load(tmp_path / "a.json")):
        assert "karnofsky + treatment" not in prose(each, tmp_path)
        ranking = dict(document_of(each).sections)["Ranking"][0]
        assert ranking.header[:2] == ["model", "log L"] and "status" not in ranking.header
        logliks = {row[0]: row[1].value for row in ranking.rows}
        assert logliks["Model 1"] == pytest.approx(result.fits[SMALL].loglik)
    assert [fit.name for fit in result.fits.values()] == [SMALL, LARGE]


def test_chosen_names_and_short_formulas_stay():
    for models in ({"a name of the author's own choosing": "real ~ x"}, ["real ~ 1", "real ~ x"]):
        (finding,) = document_of(suite.compare(models, frame())).sections[0].blocks
        assert list(models)[-1] in finding


def test_a_test_that_no_such_model_has_is_not_refused():
    for fit in (fit_of("cox"), fit_of("weibull"), fitted("nonlinear")):
        assert "deviance is not tested" not in str(document_of(fit).blocks)
    sparse = suite.fit(Model("poisson ~ x", family="poisson"), frame())
    assert "deviance is not tested" in str(document_of(sparse).blocks)


def test_hazards_that_are_not_proportional_reach_the_finding():
    # cox.zph(coxph(Surv(days, died) ~ karnofsky, v)) has p = 0.00032
    (caution,) = misfits(fit_of("cox", "days ~ karnofsky"))
    assert "not proportional (p < 0.001)" in caution


def test_an_occupancy_model_is_tested_on_its_histories():
    # The first visit finds every site that any visit finds, which no constant p explains.
    data = {"a": [1] * 20 + [1] * 5 + [0] * 10, "b": [0] * 20 + [1] * 5 + [0] * 10}
    data["c"] = [0] * 34 + [None]
    fit = suite.fit(Model(response=["a", "b", "c"], family="occupancy"), data)
    (caution,) = misfits(fit)
    assert "does not fit the detection histories (p < 0.005" in caution
    sections = dict(document_of(fit).sections)
    assert any("bootstrap" in b.title for b in sections["Goodness of fit"] if isinstance(b, Table))
    assert "Of 105 visits (3 to each site), 1 had no record" in sections["Methods"][0]


def test_stacked_panels_have_their_own_heights():
    figure = Figure("a", "", [lambda ax: None] * 2, 3, wide=True, heights=[3, 1])
    pictures = drawing.panel(figure, 1, "png"), drawing.whole(figure, "png")
    assert [len(image.imread(io.BytesIO(png))) for png in pictures] == [300, 1200]


def test_a_long_term_takes_two_lines():
    ax, name = Sheet().add_subplot(), "treatment (Lev+5FU vs Lev) × sex (male vs female)"
    style.name_rows_whole(ax, [name, "age"], 30)
    shown = [label.get_text() for label in ax.get_yticklabels()]
    assert shown == ["treatment (Lev+5FU vs Lev) ×\nsex (male vs female)", "age"]
