from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

import skitter as library
from skitter._analysis.report import figures
from skitter._analysis.report.markup import link
from skitter._analysis.report.page import page_of
from skitter._api.report import report
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.reader import Reader
from support.command import skitter
from support.needs import need_program
from support.web import Reply

TITLE = '</a><img src=x onerror="document.title=1"><script>document.title=1</script>'


def crawl_a_site(web, state):
    web.page("/", ["/odd", "/gone", "/busy", "/one", "/two"])
    web.page("/odd", ["/gone"], title=TITLE.replace("<", "&lt;"))
    web.replies("/busy", Reply(429, {"Retry-After": "0"}), Reply(200, body="<p>Open again</p>"))
    for path in ("/one", "/two"):
        web.page(path, ["/odd"], title="Twin", text="The same words on both of these pages. " * 20)
    library.crawl(web.url, state=state, delay=0, retry_delay=0).run()


def test_the_report_in_chromium(web, state):
    chromium = need_program("chromium")
    crawl_a_site(web, state)
    web.page("/two", ["/odd"], title="New words")
    library.refresh(state=state).run()
    web.page("/", ["/odd", "/gone", "/busy", "/one", "/two", "/three"])
    web.page("/three", title="Twin", text="The same words on both of these pages. " * 20)
    library.refresh(state=state).run()
    skitter("report", "--state", state, "-o", "report.html")
    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=chromium)) as browser:
        tab, loaded = browser.new_page(viewport={"width": 360, "height": 800}), []
        tab.on("request", lambda request: loaded.append(request.url))
        tab.goto(Path("report.html").resolve().as_uri())
        sections = dict(text.split("\n", 1) for text in tab.locator("section").all_inner_texts())
        assert len(loaded) == 1
        assert tab.locator("script, img").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        assert tab.locator("svg polyline").bounding_box()["width"] > 200
    assert TITLE in sections["Top pages"]
    assert sections["Broken links"].split()[-2:] == ["404", "2"]
    assert web.host in sections["Most throttled hosts"]
    assert "/three" in sections["Duplicates"]
    assert "/two" in sections["Changes"]


def test_a_crawl_with_no_page_has_a_report_on_stdout(web):
    skitter("crawl", web.url, code=1)
    page = skitter("report").stdout
    assert page.startswith("<!DOCTYPE html>")
    assert "failed: http_status" in page


def test_a_mistake_costs_no_file(web):
    crawl_a_site(web, "a.skitter")
    Path("old.html").write_text("kept")
    assert "it is a crawl's state" in skitter("report", "-o", "a.skitter", code=2).stderr
    assert "no folder" in skitter("report", "-o", "absent/report.html", code=2).stderr
    assert "no crawl" in skitter("report", "--state", "b.skitter", "-o", "old.html", code=2).stderr
    assert Path("old.html").read_text() == "kept"
    assert "Twin" in report("a.skitter")


def test_only_web_addresses_become_links():
    assert "href" not in link("javascript:alert(1)")
    assert "hunter2" not in link("https://a.example/?token=hunter2")
    assert 'href="https://a.example/&quot;&gt;"' in link('https://a.example/">')


def test_the_live_view_of_a_large_crawl_is_a_sample_and_says_so(web, state, monkeypatch):
    monkeypatch.setattr(figures, "SAMPLE", 20)
    web.tree(90)
    library.crawl(web.url, state=state, delay=0).run()
    with closing(connect(state, "default", Access.READ)) as db:
        sampled, full = figures.sampled_figures(Reader(db)), figures.full_figures(Reader(db))
    assert (sampled.depths.total(), full.depths.total()) == (20, 90)
    assert sampled.top[0][0] == full.top[0][0] == web.url
    assert "From a sample of 20 pages" in page_of(sampled)
    assert "sample" not in page_of(full)
