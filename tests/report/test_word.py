import io
import itertools
import zipfile
from pathlib import Path

import docx
import pandas as pd
import pytest
from docx.oxml.ns import qn
from hypothesis import example, given
from hypothesis import strategies as st

import suite
from suite import InputError, Model
from suite.notation import line, word
from suite.report.document import Code, Document, Equations, Figure, Heading, Section
from suite.report.forms.word import files
from suite.report.sections.methods import equations_of
from suite.report.table import Number, Table, fixed, p_value
from tests.report.cases import AWKWARD, TITLE, awkward, fitted, frame

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def opened(*blocks, title="Title"):
    (content,) = files(Document(title, [], [Section("Section", list(blocks))]), Path("a")).values()
    return docx.Document(io.BytesIO(content))


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def texts(file, style):
    """With the text of fields, which python-docx leaves out."""
    return ["".join(p._p.xpath(".//w:t/text()")) for p in file.paragraphs if p.style.name == style]


def linear(node):
    """An equation in the notation of a typewriter."""
    inner = [linear(child) for child in node if not child.tag.endswith("Pr")]
    match node.tag.removeprefix(MATH):
        case "t":
            return node.text.strip() if node.text else ""
        case "sSub" | "sSup" as tag:
            return f"{{{inner[0]}}}{'_' if tag == 'sSub' else '^'}{{{inner[1]}}}"
        case "d":
            opening, closing = (end.get(MATH + "val") for end in node[0])
            return opening + inner[0] + closing
    return "".join(inner)


def formulas(file):
    return [linear(node) for node in file.element.iter(MATH + "oMath")]


def text_width(file):
    (page,) = file.sections
    return page.page_width - page.left_margin - page.right_margin


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("word") / "a.docx"
    return docx.Document(awkward().report(path, crosscheck=False))


def test_a_report_has_real_headings_and_tables(report):
    assert texts(report, "Title") == [TITLE] == [report.core_properties.title]
    assert texts(report, "Heading 1")[:3] == ["Finding", "Ranking", "Likelihood ratios"]
    assert texts(report, "Heading 2") == AWKWARD
    header, *rows = cells(report.tables[0])
    assert [row[0] for row in rows] == list(awkward().table.index)
    shown = [float(row[header.index("log L")].replace("−", "-")) for row in rows]
    assert shown == pytest.approx(list(awkward().table.loglik), abs=5e-4)
    for table in report.tables:
        repeated = [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows]
        assert repeated == [True] + [False] * (len(repeated) - 1)


def test_captions_are_numbered_by_fields(report):
    for kind in ("Table", "Figure"):
        numbers = report.element.xpath(f"//w:fldSimple[contains(@w:instr, 'SEQ {kind}')]//w:t")
        assert [int(number.text) for number in numbers] == list(range(1, len(numbers) + 1))
        assert any(text.startswith(f"{kind} 3. ") for text in texts(report, "Caption"))


def test_every_style_in_use_is_defined(report):
    used = report.element.xpath("//w:pStyle/@w:val | //w:rStyle/@w:val | //w:tblStyle/@w:val")
    assert len(set(used)) > 10 and set(used) <= {style.style_id for style in report.styles}


def test_pictures_are_sharp_described_and_fit_the_page(report):
    shapes = [shape._inline for shape in report.inline_shapes]
    assert len({shape.docPr.id for shape in shapes}) == len(shapes) > 5
    for shape in shapes:
        image = report.part.related_parts[shape.xpath(".//a:blip/@r:embed")[0]].image
        assert image.px_width / shape.extent.cx.inches >= 300
        caption = shape.xpath("following::w:p[w:pPr/w:pStyle/@w:val = 'Caption'][1]")[0]
        assert shape.docPr.get("descr").endswith(caption.xpath(".//w:t/text()")[-1])
    for paragraph in report.paragraphs:
        assert sum(map(int, paragraph._p.xpath(".//wp:extent/@cx"))) <= text_width(report)


def test_a_tall_figure_shrinks_to_the_page():
    file = opened(Figure("tall", "Tall.", [lambda ax: None], height=14, wide=True))
    (page,), (shape,) = file.sections, file.inline_shapes
    assert shape.height < page.page_height - page.top_margin - page.bottom_margin
    assert shape.height / shape.width == pytest.approx(14 / 5, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        *((text, text) for text in ('{ DATE \\@ "d" }', "</w:t><w:br/>&amp;", " a  b ", "é" * 999)),
        ("\x13 PAGE \x14\x15\0\t", r"\x13 PAGE \x14\x15\x00\t"),
        ("\ud800\uffff\u202e", r"\ud800\uffff\u202e"),
    ],
    ids=range(6),
)
def test_text_stays_text(text, shown):
    table, equation = Table(text, [text], [[text]], [text]), line("y", "=", "{x}", x=word(text))
    figure = Figure("f", text, [lambda ax: None], height=0.5)
    file = opened(text, Heading(text), Code(text), table, Equations([equation]), figure, title=text)
    for style in ("Title", "Body Text", "Heading 2", "Code", "Table Note"):
        assert texts(file, style) == [shown]
    assert texts(file, "Caption") == [f"Table 1. {shown}", f"Figure 1. {shown}"]
    assert cells(file.tables[0]) == [[shown], [shown]]
    assert file.element.xpath("//m:r[m:rPr/m:nor]/m:t/text()") == [shown]
    codes = [code.split()[:2] for code in file.element.xpath("//@w:instr | //w:instrText/text()")]
    assert codes == [["SEQ", "Table"], ["SEQ", "Figure"]]


def test_numbers_line_up_on_the_decimal_point():
    numbers = [fixed(-12.5, 1), fixed(3.125, 3), fixed(7, 0), p_value(2.5e-7)]
    (table,) = opened(Table("", ["x"], [[number] for number in numbers])).tables
    lines = [row.cells[0].paragraphs[0] for row in table.rows[1:]]
    assert [p.text for p in lines] == ["−12.5", "3.125", "7", "2.5\xa0×\xa010−7"]
    assert [run.text for run in lines[3].runs if run.font.superscript] == ["−7"]
    # In Times a digit is half an em wide, and a point a quarter.
    one, three, none = (p.paragraph_format.right_indent.pt for p in lines[:3])
    assert (one - three, none - one) == pytest.approx((9 * 1.0, 9 * 0.75), abs=0.06)


def test_an_interval_stands_under_its_estimate():
    (table,) = opened(Table("", ["a"], [[Number(1, "1.0", "[-inf, 2.0]")]])).tables
    assert cells(table)[1] == ["1.0\n[−∞, 2.0]"]


@given(st.integers(1, 30), st.integers(1, 300), st.integers(1, 12))
@example(30, 300, 12)
def test_any_table_fits_the_page_and_loses_no_cell(count, length, digits):
    header, names = ["model", "term", *(f"c{j}" for j in range(count))], ["W" * length, "b"]
    numbers = [fixed(j, digits) for j in range(count)]
    file = opened(Table("Wide", header, [[*names, *numbers]]))
    found = []
    for table in file.tables:
        heads, row = cells(table)
        widths = [column.width for column in table.columns]
        assert sum(widths) <= text_width(file) and row[:2] == names
        # No number wraps: at 8 points a digit takes 4 and a point 2, between margins of 4.
        assert all(width.pt >= 4 * len(x) - 2 + 8 for width, x in zip(widths[2:], row[2:]))
        found += zip(heads[2:], row[2:])
    assert found == list(zip(header[2:], (number.text for number in numbers)))
    assert texts(file, "Caption")[1:] == ["Table 1, continued."] * (len(file.tables) - 1)


def test_a_table_without_rows_keeps_its_notes():
    file = opened(Table("Tests", ["a"], [], ["None is nested."]))
    assert not file.tables and texts(file, "Table Note") == ["None is nested."]


def test_equations_are_office_math():
    assert formulas(opened(equations_of(fitted("weibull")))) == [
        "{time}_{i}∼Weibull({scale}_{i},shape)",
        "P(Y>t)=exp(−{(t/{scale}_{i})}^{shape})",
        "log({scale}_{i})={β}_{0}+{β}_{1}{x}_{i}",
    ]
    assert formulas(opened(Equations([line("y", "=", "2.5×10^[−12]")]))) == ["y=2.5×{10}^{−12}"]


def test_a_long_equation_breaks_before_a_plus():
    terms = [f"column{letter}" for letter in "abcdefghijklmnopqrst"]
    first, *rest = formulas(opened(Equations([line("y", "=", f"exp({' + '.join(terms)})")])))
    assert rest and all(row.startswith("+") for row in rest)
    assert "".join([first, *rest]) == f"y=exp({'+'.join(terms)})"


def test_the_file_holds_no_date_or_author(tmp_path, monkeypatch):
    fit = suite.fit(Model("y ~ 1", family="geometric"), {"y": [1, 0, 4, 2, 9, 3]})
    first = fit.report(tmp_path / "a.docx", crosscheck=False).read_bytes()
    monkeypatch.setattr("time.time", itertools.count(2e9).__next__)
    assert fit.report(tmp_path / "b.docx", crosscheck=False).read_bytes() == first
    assert b"python-docx" not in zipfile.ZipFile(io.BytesIO(first)).read("docProps/core.xml")


@pytest.mark.parametrize(
    "run",
    [
        lambda data: suite.subsets("real ~ x + w", data),
        lambda data: suite.compare(["real ~ 1", "real ~ x"], data, by="g"),
        lambda data: suite.fit("real ~ x", data).profile("mu.x", points=5),
    ],
)
def test_other_results_are_written_too(tmp_path, run):
    file = docx.Document(run(frame(60)).report(tmp_path / "a.docx", crosscheck=False))
    assert file.tables and file.element.body[-1].tag == qn("w:sectPr")


def test_the_command_writes_word_but_never_over_its_input(cli, tmp_path):
    study = suite.example("coin").path
    assert cli("report", study, "-o", tmp_path / "a.DOCX", "--no-crosscheck").status == 0
    assert "Ranking" in texts(docx.Document(tmp_path / "a.DOCX"), "Heading 1")
    assert "open .docx" in cli("report", study, "-o", tmp_path / "a.doc").err
    data, link = tmp_path / "data.csv", tmp_path / "link.docx"
    pd.DataFrame({"y": [1, 3, 2, 5]}).to_csv(data, index=False)
    link.symlink_to(data)
    with pytest.raises(InputError, match="is an input"):
        suite.fit("y ~ 1", data).report(link)
