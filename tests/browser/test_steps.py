"""--click, --steps, on_page and --capture, in real Chromium. Each test puts many pages into one crawl."""

import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

import skitter
from skitter._io.inputs.step_files import read_step_file
from skitter._settings.steps import Step
from support.needs import absent, need_program
from support.web import Reply, html, redirect

VUE = Path("/usr/share/javascript/vue/vue.min.js")
PROSE = "A long paragraph that the server wrote, and that no script needs to complete. " * 5
PASSWORD = "hunter2 & co~"
TEAS = [f"Tea {number}" for number in range(6)]
MORE = '<button class="more" @click="load" {}>More</button>'
SHOP = """<!DOCTYPE html><div id="app"><p>Showing {{teas.length}} teas</p>
<ul class="teas"><li v-for="tea in teas"><a :href="'#' + tea">{{tea}}</a></li></ul>%s</div>
<script src="/vue.js"></script><script>
new Vue({el: '#app', data: {teas: [], page: 0, more: true, busy: false}, created() { this.load() },
  methods: {async load() {
    this.busy = true;
    const answer = await (await fetch('%s', {method: 'POST', body: this.page++})).json();
    this.teas = %s; this.more = answer.more;
    setTimeout(() => this.busy = false, %d);
  }}})</script>"""


@pytest.fixture(autouse=True)
def chromium():
    need_program("chromium")


def shop(web, path, button, api="/api", teas="this.teas.concat(answer.teas)", lag=0):
    def answer(seen):
        start = 2 * int(seen.body)
        return Reply(body=json.dumps({"teas": TEAS[start : start + 2], "more": start < 4}))

    web.file("/vue.js", VUE.read_bytes() if VUE.exists() else absent("libjs-vue"), "text/javascript")
    web.replies("/api", answer)
    web.replies("/failing", lambda seen: answer(seen) if seen.body == b"0" else Reply(403))
    page(web, path, SHOP % (button, api, teas, lag))
    return web.origin + path


def page(web, path, body):
    web.replies(path, Reply(body=body))
    return web.origin + path


def crawl(seeds, **settings):
    pages = skitter.crawl(
        seeds, **{"delay": 0, "tabs": 6, "state": "s.skitter", "sitemaps": False} | settings
    )
    return {"/" + page.url.split("/", 3)[3]: page for page in pages}


def failure(web, path):

    with closing(sqlite3.connect("s.skitter")) as db:
        sql = "SELECT reason, detail FROM urls WHERE url = ? AND outcome = 'failed'"
        return db.execute(sql, [web.origin + path]).fetchone()


def test_click_gets_every_row_however_the_button_behaves(web, caplog):
    banner = '<div style="position: fixed; inset: 0; background: #0008">We use cookies</div>'
    whole = [
        shop(web, "/removed", MORE.format('v-if="more"')),
        shop(web, "/slow", MORE.format(':disabled="busy || !more"'), lag=900),
        shop(web, "/renewed", MORE.format('v-show="more" :key="page"') + banner),
        shop(web, "/idle", MORE.format("")),
        shop(web, "/pager", MORE.format(""), teas="answer.teas"),
    ]
    broken = shop(web, "/broken", MORE.format(':disabled="busy"'), "/failing")

    def postback(seen):
        start = int(parse_qs(seen.body.decode()).get("from", [0])[0])
        rows = "".join(f"<li><a>{tea}</a>" for tea in TEAS[start : start + 2])
        form = f'<form method=post><button class=more name=from value="{start + 2}">Next</button></form>'
        return Reply(body=f"<!DOCTYPE html><ul class=teas>{rows}</ul>{form * (start < 4)}")

    web.replies("/postback", postback)
    linked = page(web, "/linked", html("One", text=PROSE + "<a class=more href=/linked2>More</a>"))
    web.page("/linked2", text=PROSE)
    switch = """<p id=p></p><button class=more onclick="p.textContent = p.textContent ? '' : 'The whole review'">"""
    seeds = [*whole, web.origin + "/postback", broken, linked, page(web, "/switch", switch)]
    pages = crawl(seeds, click=[".more", ".mistyped"])
    for path in ("/removed", "/slow", "/renewed", "/idle", "/pager", "/postback"):
        assert pages[path].css("ul.teas > li a::text").getall() == TEAS, path
    assert pages["/switch"].css("#p::text").get() == "The whole review"
    assert pages["/linked"].title == "One" and not pages["/linked2"].rendered
    assert sorted(line for line in caplog.messages if "--click" in line) == [
        "--click .mistyped matched nothing that could be clicked in this run",
        f"{broken}: --click .more may have stopped early: {web.origin}/failing answers 403",
        f"{linked}: --click met a link, so what that leads to is crawled as a page of its own",
    ]


def test_click_keeps_the_pace_follows_a_link_that_no_crawl_would_and_tells_of_its_limit(
    web, caplog, monkeypatch
):
    monkeypatch.setattr("skitter._browser.clicking.MOST_CLICKS", 2)

    def listing(seen):
        number = int(seen.path.split("/")[1])
        rows = "".join(f"<tr><td><a href=tea{each}>Tea {number}{each}</a>" for each in "ab")
        return Reply(body=f"<table><tr><th>Name{rows}</table><a rel=next href=/{number + 1}/>Next</a>")

    web.fallback = lambda seen: listing(seen) if seen.path.endswith("/") else Reply(404)
    got = skitter.get(web.origin + "/1/", click="[rel=next]", delay=0.7)
    assert got.css("tr ::text").getall() == ["Name", *(f"Tea {n}{each}" for n in "123" for each in "ab")]
    assert got.links[0].url == web.origin + "/1/teaa" and got.links[5].url == web.origin + "/3/teab"
    assert min(web.gaps()) > 0.6
    assert "stopped at the limit of 2 clicks" in caplog.text


def test_steps_fill_in_forms_under_the_rules_and_fail_alone(web, new_web, caplog, monkeypatch):
    monkeypatch.setattr("skitter._browser.steps._APPEARING", 0.5)
    caplog.set_level("DEBUG", "skitter")
    private = new_web("127.0.0.2")
    web.file("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    box = "<input name=pw type=password oninput=\"this.setAttribute('value', this.value)\">"
    forms = {
        "post": "/enter method=post",
        "get": "/found",
        "robots": "/secret",
        "gone": "/gone",
        "out": "/out",
    }
    seeds = [page(web, f"/form/{name}", f"<form action={to}>{box}</form>") for name, to in forms.items()]
    seeds += [page(web, "/form/stays", f"<form onsubmit='return false'>{box}</form>")]
    seeds += [page(web, "/form/none", "<input disabled>"), page(web, "/plain", html("Plain", text=PROSE))]
    seeds += [page(web, "/tall", "<body style='height: 9000px' onscroll='p.id = \"seen\"'><p id=p>")]
    web.replies("/enter", redirect("/members/home", 303, Set_Cookie="member=ada"))
    web.replies("/members/home", lambda seen: Reply(body=html(seen.headers["Cookie"], ["next"])))
    answers = {"/found": Reply(body=html("Found")), "/out": redirect(private.url)}
    web.fallback = lambda seen: answers.get(urlsplit(seen.path).path, Reply(404))
    steps = [
        {"type": "click", "selector": "input", "url": "/form/"},
        {"type": "write", "text": PASSWORD, "url": "/form/"},
        {"type": "press", "key": "enter", "url": "/form/"},
        {"type": "scroll", "direction": "down", "url": "/tall"},
        {"type": "wait", "selector": "#seen", "url": "/tall"},
        {"type": "wait", "milliseconds": 1, "url": "/mistyped"},
    ]
    pages = crawl(seeds, steps=steps, depth=0, processes=1)
    assert {path: each.rendered for path, each in pages.items()} == {
        "/form/post": True, "/form/get": True, "/form/stays": True, "/tall": True, "/plain": False,
    }  # fmt: skip
    assert parse_qs(web.seen("/enter")[0].body.decode()) == {"pw": [PASSWORD]}
    assert pages["/form/post"].title == "member=ada" and web.hits["/members/home"] == 1
    assert pages["/form/post"].links[0].url == web.origin + "/members/next"
    assert pages["/form/get"].title == "Found"
    assert failure(web, "/form/none") == ("step", "step 1 (click input): the element is disabled")
    assert failure(web, "/form/gone") == ("step", f"step 3 (press): {web.origin}/gone answers 404")
    assert failure(web, "/form/robots")[1].endswith(f"robots.txt disallows {web.origin}/secret")
    assert "private address" in failure(web, "/form/out")[1]
    assert not private.log and not any(path.startswith("/secret") for path in web.paths)
    assert "the url /mistyped matched no page" in caplog.text
    stored = b"".join(path.read_bytes() for path in Path().glob("s.skitter*"))
    assert "hunter2" not in caplog.text + "".join(each.html for each in pages.values()) + str(stored)

    with pytest.raises(skitter.UsageError, match="made with --steps"):
        list(skitter.refresh("s.skitter"))
    again = crawl(seeds, steps=None, retry_failed=True, render="never")
    assert "/form/none" in again and failure(web, "/form/gone") is None


@pytest.mark.parametrize("style", ["async", "plain"])
def test_on_page_works_with_and_without_async_and_fails_alone(web, style):
    button = (
        """<button onclick="fetch('/data').then(r => r.text()).then(t => document.title = t)">Go</button>"""
    )
    seeds = [
        page(web, path, button) for path in ("/works", "/raises", "/hangs", "/listens", "/asks", "/relays")
    ]
    web.file("/data", "Fetched", "text/plain")
    release, heard = threading.Event(), []

    async def with_async(page):
        if "hangs" in page.url:
            raise SystemExit("nor this")
        assert "raises" not in page.url, "not this one"
        if "listens" in page.url:
            page.on("request", lambda request: 1 / 0)
        if "asks" in page.url:
            await page.request.get(web.origin + "/unguarded")
        if "relays" in page.url:
            await page.route("**/data", lambda route: route.fetch(url=web.origin + "/unguarded"))
        async with page.expect_response("**/data") as coming:
            await page.get_by_role("button").click()
        heard.append(await (await coming.value).text())

    def without(page):
        if "hangs" in page.url:
            release.wait()
        assert "raises" not in page.url, "not this one"
        if "listens" in page.url:
            page.on("request", lambda request: 1 / 0)
        page.route("**/data", lambda route: route.fallback())
        if "asks" in page.url:
            page.context.request.post(web.origin + "/unguarded")
        if "relays" in page.url:
            page.route("**/data", lambda route: route.fetch(url=web.origin + "/unguarded"))
        with page.expect_response(lambda response: response.url.endswith("/data")) as coming:
            page.get_by_role("button").all()[0].click()
        heard.append(coming.value.text())

    try:
        pages = crawl(
            seeds, **{"on_page": with_async} if style == "async" else {"on_page": without, "timeout": 5}
        )
    finally:
        release.set()
    assert {path: each.title for path, each in pages.items()} == {"/works": "Fetched"}
    assert set(heard) == {"Fetched"}
    assert failure(web, "/listens") == (
        "step",
        "on_page: a handler raised ZeroDivisionError: division by zero",
    )
    assert failure(web, "/raises") == ("step", "on_page: AssertionError: not this one")
    assert all("would bypass the pace" in failure(web, path)[1] for path in ("/asks", "/relays"))
    assert not web.seen("/unguarded")
    cause = "SystemExit: nor this" if style == "async" else "it did not return within --timeout (5 s)"
    assert failure(web, "/hangs") == ("step", f"on_page: {cause}")
    with pytest.raises(skitter.UsageError, match="made with --on-page"):
        crawl(seeds)


def test_capture_stores_the_json_in_order_and_as_text(web, caplog):
    nasty = {"name": "</script><!--<script><h1>Thé"}
    web.replies(
        "/api/slow?token=abc&q=%22", Reply(200, {"Content-Type": "application/json"}, json.dumps(nasty), 0.2)
    )
    web.file("/api/guarded", '\ufeff)]}\',\n[1, "é"]', "text/html; charset=latin-1")
    web.file("/api/wide", '{"wide": "é\\ud83d"}'.encode("utf-16"), "text/plain")
    web.file("/api/html", "<p>No</p>", "application/json")
    web.file("/api/big", json.dumps(["<" * 9000]), "application/json")
    web.file("/other", "{}", "application/json")
    urls = [
        "/api/slow?token=abc&q=%22",
        "/api/guarded",
        "/api/guarded",
        "/api/wide",
        "/api/html",
        "/api/404",
        "/other",
    ]
    code = "<!DOCTYPE html><p>%s</p><script>%s.forEach(url => fetch(url))</script>"
    seeds = [page(web, "/", code % (PROSE, urls)), page(web, "/big", code % (PROSE, ["/api/big"]))]
    crawl(seeds, capture="/api/", max_size="40KB")
    with skitter.open("s.skitter") as stored:
        (got,) = stored.pages()
        scripts = got.css("body > script[type='application/json']")
    assert [json.loads(text) for text in scripts.css("::text").getall()] == [
        nasty,
        [1, "é"],
        {"wide": "é\ud83d"},
    ]
    assert scripts.css("::attr(data-captured-from)").get() == web.origin + "/api/slow?token=***&q=%22"
    assert not got.css("h1") and got.markdown.strip() == PROSE.strip()
    assert failure(web, "/big")[0] == "too_large"
    assert "/api/html, which is not JSON" in caplog.text


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"click": "text=More"}, "--click: 'text=More' is not a CSS selector"),
        ({"wait_for": "a:contains(More)", "render": "auto"}, "--wait-for: .* is not a CSS selector"),
        ({"click": "a", "render": "never"}, "--click needs a browser"),
        ({"capture": "("}, "--capture: .* is not a regular expression"),
        ({"steps": "nowhere.toml"}, "steps file nowhere.toml"),
        ({"steps": [{"type": "tap"}]}, "step 1: type: must be one of wait, click"),
        ({"steps": [{"type": "click"}]}, "step 1: selector: missing"),
        ({"steps": [{"type": "click", "selektor": "a"}]}, "click takes no 'selektor', only selector, url"),
        ({"steps": [{"type": "write", "text": "a", PASSWORD: "b"}]}, "write takes no such field"),
        ({"steps": [{"type": "press", "key": PASSWORD}]}, "key: must be one key"),
        ({"steps": [{"type": "wait"}]}, "either milliseconds or selector"),
        ({"steps": [{"type": "wait", "selector": "a >> xpath=.."}]}, "step 1: .* is not a CSS selector"),
        ({"steps": [{"type": "pdf"}]}, "the pdf has nowhere to go"),
        ({"on_page": lambda page: (yield)}, "a function that yields"),
    ],
)
def test_mistakes_are_refused_before_the_first_request(web, settings, words):
    with pytest.raises(skitter.UsageError, match=words) as raised:
        crawl(web.url, **settings)
    assert "hunter2" not in str(raised.value) and not web.log


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "s.toml",
            "\ufeff[[steps]]\r\ntype = 'write'\r\ntext = '007'\r\n[[steps]]\r\ntype = 'wait'\r\nmilliseconds = 5",
        ),
        ("s.yaml", "steps:\n- {Type: Write, text: 007}\n- type: wait\n  milliseconds: 5\n"),
        ("s.json", '[{"type": "write", "text": "007"}, {"type": "wait", "milliseconds": 5}]'),
    ],
)
def test_each_kind_of_file_gives_the_same_steps(name, text):
    Path(name).write_text(text)
    assert read_step_file(name) == (Step("write", 1, text="007"), Step("wait", 2, milliseconds=5))
