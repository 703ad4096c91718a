"""The HTML in a real browser."""

import shutil

import pytest

import suite
from tests.report.cases import AWKWARD, TITLE, awkward

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# The text of figures that is cut off, or too small to read.
ILLEGIBLE = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const box = text.getBoundingClientRect(), frame = text.closest('svg').getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * text.closest('svg').getScreenCTM().a;
    return size < 7 || box.left < frame.left - 2 || box.right > frame.right + 2;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture(scope="module", params=["awkward", "veterans"])
def report(request, tmp_path_factory):
    result = (
        awkward() if request.param == "awkward" else suite.compare(suite.example(request.param))
    )
    return result.report(tmp_path_factory.mktemp("page") / "a.html", crosscheck=False), result


@pytest.mark.parametrize(("width", "media"), [(1200, "screen"), (375, "screen"), (658, "print")])
def test_the_page_is_whole_and_fits(browser, report, width, media):
    path, result = report
    page, requests, events = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.emulate_media(media=media)
    page.goto(path.as_uri())
    assert requests == [path.as_uri()] and not events
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("svg").count() >= 8 and not page.evaluate(ILLEGIBLE)
    names = page.locator("table").first.locator("td:first-child").all_text_contents()
    assert names == list(result.table.index)
    if result is awkward():
        assert page.title() == TITLE and not page.locator("script, img, i").count()
        assert set(AWKWARD) <= set(page.locator("svg text").all_text_contents())
    page.close()
