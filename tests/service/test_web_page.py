"""The page at `/`, in Chromium at a phone's width."""

import io
import json
import re
import threading
import zipfile
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from support.needs import need_program
from support.service import KEY, running
from support.web import Reply, Web, html

WIDTH = 390
TITLE = '</a><img src=x onerror="document.title=1"><script>document.title=1</script>'
ESCAPED = TITLE.replace("<", "&lt;")
LONG = "/" + "long" * 60 + "?a=1&b=%3Cimg%3E+c"
HREFS = "(links) => links.map((link) => link.getAttribute('href'))"
QUICK_TIMERS = "const wait = setTimeout; window.setTimeout = (then, time) => wait(then, time / 5);"
OVERFLOW = "(nodes) => Math.max(...nodes.map((node) => node.scrollWidth - node.clientWidth))"


@pytest.fixture(scope="module")
def browser():
    chromium = need_program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=chromium)) as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """Afterwards it checks that no script failed, and that the key was in no URL."""
    with closing(browser.new_context(viewport={"width": WIDTH, "height": 700})) as context:
        page, faults, urls = context.new_page(), [], []
        page.add_init_script(QUICK_TIMERS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda message: re.search("Policy|Trusted", message.text) and faults.append(message)
        )
        page.on("request", lambda request: urls.append(request.url))
        page.on("framenavigated", lambda frame: urls.append(frame.url))
        yield page
    assert faults == []
    assert len({httpx.URL(url).netloc for url in urls}) == 1
    assert not any(KEY in url for url in urls)


@pytest.fixture(scope="module")
def crawled(server):
    with closing(Web()) as web:
        web.file("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
        web.page(
            "/", [LONG.replace("&", "&amp;"), "/gone" + "x" * 200, "/private", *(f"/{n}" for n in range(105))]
        )
        text = f'A walrus {ESCAPED} <a href="javascript:alert(1)">click</a> <img src="/i.png"> {"w" * 300}'
        web.page(LONG, title=ESCAPED, text=text)
        for number in range(105):
            web.page(f"/{number}")
        job_id = server.crawl(web.url)
        server.ended(job_id)
        yield web, job_id


def enter(tab, server, fragment=""):
    tab.goto(f"{server.url}/#{fragment}")
    tab.get_by_label("API key").fill(server.key)
    tab.keyboard.press("Enter")


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def link(tab, name):
    return tab.get_by_role("link", name=name, exact=True)


def assert_fits_and_is_text(tab):
    assert tab.locator("html, section").evaluate_all(OVERFLOW) == 0
    assert tab.locator("main img, main script").count() == 0
    assert all(re.match("#|http://", href) for href in tab.locator("a").evaluate_all(HREFS))


def test_the_page_needs_no_key_and_has_a_strict_policy(server):
    reply = httpx.get(server.url, trust_env=False)
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert httpx.get(f"{server.url}/static/openapi.yaml", trust_env=False).status_code == 401


def test_a_crawl_is_started_watched_and_steered(server, web, tab):
    release = threading.Event()
    web.page("/", ["/a", "/skipped", "/slow"], title="Home")
    web.page("/a", title="Apples")
    web.replies("/slow", lambda seen: release.wait(60) and Reply(200, {}, html("Slow")))
    enter(tab, server)
    tab.get_by_text("Options").click()
    tab.get_by_label("Skip paths").fill("^/skipped\n\n")
    tab.get_by_label("URL", exact=True).fill(f" {web.url} ")
    assert_fits_and_is_text(tab)
    tab.keyboard.press("Enter")
    state = tab.locator(".heading .state")
    expect(tab.get_by_role("heading", name=web.url)).to_be_focused()
    expect(link(tab, "Apples")).to_be_visible()

    button(tab, "Pause").press("Enter")
    expect(state).to_have_text("Paused")
    expect(button(tab, "Resume")).to_be_focused()
    tab.keyboard.press("Enter")
    expect(button(tab, "Pause")).to_be_focused()

    link(tab, "Apples").focus()
    tab.locator(".rows small").first.evaluate("(node) => getSelection().selectAllChildren(node)")
    tab.evaluate("scrollTo(0, 20)")
    place = "[document.activeElement.textContent, getSelection().toString(), scrollY]"
    before = tab.evaluate(place)
    assert before[:2] == ["Apples", web.url] and before[2] > 0
    top = link(tab, "Apples").bounding_box()["y"]
    release.set()
    expect(state).to_have_text("Completed")
    expect(link(tab, "Slow")).to_be_attached()
    assert tab.evaluate(place)[:2] == before[:2]
    assert link(tab, "Apples").bounding_box()["y"] == pytest.approx(top, abs=1)
    assert "/skipped" not in web.paths

    web.page("/a", title="Apples", text=f"Now they are pears, and {ESCAPED} as well. " * 5)
    link(tab, "Changes").click()
    button(tab, "Refresh").click()
    tab.get_by_text("Difference").click()
    expect(tab.locator("pre")).to_contain_text("pears")
    assert_fits_and_is_text(tab)


def test_a_cancel_is_confirmed_first(server, web, tab):
    web.replies(LONG, Reply(200, wait=120))
    job_id = server.crawl(web.origin + LONG)
    enter(tab, server)
    row = tab.locator(f"a[href='#job={job_id}']")
    expect(row).to_be_visible()
    assert_fits_and_is_text(tab)
    row.click()
    button(tab, "Cancel").click()
    assert server.job(job_id)["status"] == "scraping"
    tab.on("dialog", lambda dialog: dialog.accept())
    button(tab, "Cancel").click()
    expect(tab.locator(".heading .state")).to_have_text("Cancelled")
    expect(tab.locator("h1")).to_be_focused()
    assert server.job(job_id)["status"] == "cancelled"
    assert_fits_and_is_text(tab)


def test_crawled_text_stays_text_and_history_keeps_the_view(server, crawled, tab):
    web, job_id = crawled
    enter(tab, server, f"job={job_id}")
    rows = tab.locator(".rows li")
    expect(rows).to_have_count(100)
    assert_fits_and_is_text(tab)
    last = rows.last.get_by_role("link")
    last.scroll_into_view_if_needed()
    scrolled = tab.evaluate("scrollY")
    last.click()
    expect(tab.locator("pre")).to_contain_text("All about")
    for move in (tab.go_back, tab.reload):
        move()
        expect(last).to_be_in_viewport()
        assert tab.evaluate("scrollY") == scrolled
    link(tab, "Next").click()
    expect(rows).to_have_count(7)

    link(tab, "Errors").click()
    expect(rows).to_contain_text(["404", "robots.txt forbids it"])
    assert_fits_and_is_text(tab)

    tab.get_by_role("searchbox").fill("walrus")
    tab.keyboard.press("Enter")
    hit = tab.locator(".search li a")
    expect(hit).to_have_text(TITLE)
    assert_fits_and_is_text(tab)
    hit.click()
    expect(tab).to_have_title(f"{TITLE} · Skitter")
    page = server.get(f"/skitter/jobs/{job_id}/page", url=web.origin + LONG)["page"]
    assert tab.locator("pre").text_content() == page["markdown"]
    assert link(tab, page["url"]).get_attribute("href") == web.origin + LONG
    assert_fits_and_is_text(tab)
    tab.go_back()
    expect(hit).to_have_text(TITLE)
    expect(tab.get_by_role("searchbox")).to_have_value("walrus")

    names = "(url) => import('./static/elements.js').then((made) => made.linkToSite(url).localName)"
    assert [tab.evaluate(names, url) for url in ("javascript:1//http://", web.url)] == ["span", "a"]
    tab.goto(f"{server.url}/#job=unknown")
    expect(tab.get_by_text("There is no such job")).to_be_visible()


def test_downloads_work_with_a_key(server, web, tab):
    web.page("/", ["/gone"], title="Tea")
    job_id = server.crawl(web.url)
    server.ended(job_id)
    enter(tab, server, f"job={job_id}")
    choice = tab.get_by_label("Download as")

    def download(label):
        choice.select_option(label=label)
        with tab.expect_download() as started:
            button(tab, "Download").click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    name, data = download("JSON Lines")
    assert (name, json.loads(data)["title"]) == ("pages.jsonl", "Tea")
    name, data = download("Markdown (zip)")
    assert name == "pages.zip" and any(
        n.endswith(".md") for n in zipfile.ZipFile(io.BytesIO(data)).namelist()
    )
    for value in choice.locator("option").evaluate_all("(options) => options.map((one) => one.value)"):
        query = dict(zip(("kind", "format"), value.split(), strict=True))
        assert server.http.get(f"/skitter/jobs/{job_id}/export", params=query).status_code == 200, value


def test_the_key_is_asked_for_checked_and_forgotten(server, tab):
    tab.goto(server.url)
    field = tab.get_by_label("API key")
    expect(field).to_be_focused()
    field.fill("wrong ключ")
    field.press("Enter")
    expect(tab.get_by_text("not this server's key")).to_be_visible()
    field.fill(KEY)
    field.press("Enter")
    button(tab, "Forget the key").click()
    expect(field).to_be_visible()
    assert KEY not in json.dumps(tab.evaluate("[{...sessionStorage}, {...localStorage}, document.cookie]"))


def test_without_a_key_refusals_and_an_outage_are_told(tmp_path, web, tab):
    with running(tmp_path, "--processes", "1") as server:
        tab.goto(server.url)
        expect(tab.get_by_text("No jobs yet")).to_be_visible()
        field, problem = tab.get_by_label("URL", exact=True), tab.locator("main .problem")
        field.fill(web.url)
        field.press("Enter")
        expect(problem).to_contain_text("is at a private address")
        assert web.log == []

        # A real 429 takes 2,000 open jobs.
        busy = {"success": False, "error": "2,000 jobs are open"}
        tab.route("**/v2/crawl", lambda route: route.fulfill(status=429, json=busy))
        field.press("Enter")
        expect(problem).to_have_text("Cannot start the crawl: the server is busy: 2,000 jobs are open.")

        server.kill()
        expect(tab.locator("#outage")).to_contain_text("The server does not answer")
        server.start()
        expect(tab.locator("#outage")).to_be_empty()
        expect(field).to_have_value(web.url)
        expect(field).to_be_focused()
