"""Crawls through real Chromium."""

import gzip
import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image
from warcio.archiveiterator import ArchiveIterator
from websockets.sync.server import serve

import skitter
from support import command
from support.needs import absent, need_program
from support.web import Reply, html, redirect

VUE = Path("/usr/share/javascript/vue/vue.min.js")
PROSE = "A long paragraph that the server wrote, and that no script needs to complete. " * 5
SAY = "const say = words => document.querySelector('main').append(words + ' ');"
ROUTER = """
new Vue({el: '#app', data: {view: null},
  template: `<main v-if="view"><h1>{{view.title}}</h1><p>{{view.text}}</p>
             <a v-for="to in view.links" :href="to">{{to}}</a></main>`,
  async created() { this.view = await (await fetch('/api' + (location.hash.slice(1) || location.pathname))).json() }})
"""


@pytest.fixture(autouse=True)
def chromium():
    need_program("chromium")


def app(web, path, code, body=""):
    web.replies(path, Reply(body=f"<!DOCTYPE html><body><main></main>{body}<script>{SAY}{code}</script>"))


def crawl(seeds, render="always", **settings):
    pages = skitter.crawl(seeds, **{"render": render, "delay": 0, "tabs": 2, "state": "s.skitter"} | settings)
    return {"/" + page.url.split("/", 3)[3]: page for page in pages}


def fate(web, path):
    return command.fates("s.skitter")[web.origin + path]


@pytest.fixture
def echo():
    """A WebSocket server. `echo.seen` holds each handshake, and when it came."""

    def answer(socket):
        for message in socket:
            socket.send(["echo of ", message])

    def note(socket, request):
        server.seen.append((request, time.monotonic()))
        if request.path == "/robots.txt":
            return socket.respond(200, "User-agent: *\nDisallow: /secret\n")
        return None

    with serve(answer, "127.0.0.1", 0, process_request=note) as server:
        server.seen, server.port = [], server.socket.getsockname()[1]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server


def test_a_vue_app_is_crawled_whole_with_its_hash_routes(web):
    script = VUE.read_bytes() if VUE.exists() else absent("libjs-vue")
    web.file("/vue.js", gzip.compress(script), "text/javascript", Content_Encoding="gzip")
    shell = f'<!DOCTYPE html><div id="app"></div><script src="/vue.js"></script><script>{ROUTER}</script>'
    views = {"/": ["/shop", "#/about"], "/shop": ["/", "/notes.txt"], "/about": ["#/team"], "/team": []}
    for path, links in views.items():
        view = {"title": f"View {path}", "text": f"Thé at {path}", "links": links}
        web.file("/api" + path, json.dumps(view), "application/json")
        web.replies(path, Reply(body=shell))
    web.file("/notes.txt", "Plain notes.", "text/plain")
    pages = crawl(web.url, "auto")
    assert {path: page.rendered for path, page in pages.items()} == {
        "/": True, "/shop": True, "/#/about": True, "/#/team": True, "/notes.txt": False,
    }  # fmt: skip
    assert "Thé at /team" in pages["/#/team"].markdown
    assert web.hits["/vue.js"] == web.hits["/shop"] == 1


def test_auto_finds_what_always_finds_and_renders_few(web):
    paths = [f"/p{number}" for number in range(6)]
    web.page("/", paths, text=PROSE)
    web.file("/menu.js", "window.menu = 1", "text/javascript")
    for path in paths[2:]:
        web.page(path, text=PROSE, head='<script src="/menu.js"></script>')
    for path in paths[:2]:
        app(web, path, f"say('Built for {path}')")
    auto, always = crawl(web.url, "auto", state=None), crawl(web.url, state=None)
    assert {p: page.markdown for p, page in auto.items()} == {p: page.markdown for p, page in always.items()}
    assert {path for path, page in auto.items() if page.rendered} == {"/p0", "/p1"}


def test_auto_stops_where_nothing_is_gained_and_user_code_sees_each_page_once(web, tmp_path):
    thin = [f"/thin{number}" for number in range(30)]
    web.page("/", [*thin, "/app"])
    for path in thin:
        web.page(path, head="<script>window.visits = 1</script>")
    app(web, "/app", "say('Built')")

    def parse(page):
        with open(tmp_path / "calls", "a") as calls:
            print(page.url, file=calls)
        yield {"rendered": page.rendered, "main": page.css("main::text").get()}

    items = list(skitter.crawl(web.url, render="auto", delay=0, tabs=1, parse=parse))
    assert len(items) == len((tmp_path / "calls").read_text().split()) == 32
    assert {"url": web.origin + "/app", "rendered": True, "main": "Built "} in items
    assert sum(item["rendered"] for item in items) <= 8


def test_a_pages_requests_keep_the_rules_of_the_crawl(web, new_web):
    private = new_web("127.0.0.2")
    web.file("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    web.replies("/out", redirect(private.url))
    web.replies("/hop", redirect("/data"))
    web.file("/data", "Arrived", "text/plain")
    web.file(
        "/worker.js", f"fetch('{private.url}'); new WebSocket('ws://{private.host}/')", "text/javascript"
    )
    code = f"""for (const url of ['/secret', '/out', '{private.url}', '/hop']) fetch(url).then(r => r.text()).then(say);
        new WebSocket('ws://{private.host}/'); new Worker('/worker.js'); open('{private.url}');
        navigator.sendBeacon('{private.url}'); fetch('/data', {{method: 'DELETE'}})"""
    app(
        web,
        "/",
        code,
        f'<img src="/a.png"><link rel=prefetch href="{private.url}"><iframe src="{private.url}"></iframe>',
    )
    assert crawl(web.url, delay=0.15, user_agent="tester")["/"].text.strip() == "Arrived"
    assert web.hits == {"/": 1, "/out": 1, "/hop": 1, "/data": 1, "/worker.js": 1}
    assert not private.log
    assert {seen.headers["User-Agent"] for seen in web.log} == {"tester"}
    assert min(web.gaps()) > 0.1


def test_a_page_cannot_read_another_origin_that_does_not_allow_it(web, new_web):
    other = new_web()
    other.file("/closed", "Closed", "text/plain")
    other.file("/open", "Open", "text/plain", Access_Control_Allow_Origin="*")
    web.replies("/hop", redirect(other.url + "closed"))
    urls = [other.url + "closed", other.url + "open", "/hop"]
    app(web, "/", f"for (const url of {urls}) fetch(url).then(r => r.text()).then(say)")
    assert crawl(web.url, header="X-Key: 1")["/"].markdown.strip() == "Open"
    assert len(other.seen("/robots.txt")) == 1
    assert not any(seen.headers["X-Key"] for seen in other.log)


def test_the_proxy_carries_a_pages_requests(web):
    app(web, "http://site.test/", "fetch('/data').then(r => r.text()).then(say)")
    web.file("http://site.test/data", "By proxy", "text/plain")
    assert "By proxy" in crawl("http://site.test/", proxy=web.origin)["/"].markdown


def test_scripts_and_responses_share_their_cookies(web):
    code = """document.cookie = 'script=1'; document.cookie = 'old=; max-age=0';
        fetch('/api').then(() => say(document.cookie.split('; ').sort().join()))"""
    page = f"<main></main><a href=/next.txt></a><script>{SAY}{code}</script>"
    web.replies("/", Reply(200, {"Set-Cookie": "old=1", "set-cookie": "hidden=1; HttpOnly"}, page))
    web.file("/api", "", "text/plain", Set_Cookie="api=1")
    web.file("/next.txt", "Next", "text/plain")
    assert "api=1,given=1,script=1" in crawl(web.url, cookie="given=1")["/"].markdown
    sent = [set(web.seen(path)[0].headers["Cookie"].split("; ")) for path in ("/api", "/next.txt")]
    assert sent == [{"given=1", "hidden=1", "script=1"}, {"given=1", "hidden=1", "script=1", "api=1"}]


def test_a_websocket_is_relayed_under_the_same_rules(web, echo):
    code = f"""new WebSocket('ws://127.0.0.1:{echo.port}/secret'); document.cookie = 'a=1';
        const socket = new WebSocket('ws://127.0.0.1:{echo.port}/feed');
        socket.onopen = () => socket.send('tea'); socket.onmessage = event => say(event.data)"""
    app(web, "/", code)
    assert "echo of tea" in crawl(web.url, delay=0.3, user_agent="tester")["/"].markdown
    (robots, first), (feed, second) = echo.seen
    assert (robots.path, feed.path) == ("/robots.txt", "/feed")
    assert (feed.headers["User-Agent"], feed.headers["Cookie"]) == ("tester", "a=1")
    assert second - first > 0.2


def test_a_scripts_navigation_is_a_redirect_or_a_link_in_scope(web):
    web.page("/in/", ["moved", "away", "article", "gate", "router"])
    app(web, "/in/moved", "location = 'target'")
    app(web, "/in/away", "location.replace('/outside')")
    app(web, "/in/article", f"say('{PROSE}'); setTimeout(() => location = 'sequel', 50)")
    app(web, "/in/router", "history.replaceState(0, '', 'deep/view')", "<a href=leaf>Leaf</a>")
    gate = Reply(body="<script>document.cookie = 'pass=1'; location.reload()</script>")
    web.replies("/in/gate", lambda seen: Reply(body=html("Inside")) if seen.headers["Cookie"] else gate)
    for path in ("target", "sequel", "deep/leaf"):
        web.page("/in/" + path)
    pages = crawl(web.url + "in/", "auto")
    assert {path[4:] for path in pages} == {"", "target", "article", "sequel", "gate", "router", "deep/leaf"}
    assert pages["/in/gate"].title == "Inside"
    assert fate(web, "/in/moved")["location"] == web.url + "in/target"
    assert fate(web, "/outside")["reason"] == "scope"


def test_wait_for_scroll_and_screenshots(web):
    code = """let n = 0; const more = () => n < 3 && document.querySelector('main').insertAdjacentHTML(
        'beforeend', `<p class=row style="height:1500px;margin:0;background:red">Row ${++n}</p>`);
        setTimeout(more, 3000); onscroll = () => scrollY && more()"""
    app(web, "/", code, '<img src="/a.png">')
    assert "Row 3" in crawl(web.url, wait_for=".row", scroll=True, screenshots="shots")["/"].markdown
    (shot,) = Path("shots").iterdir()
    with Image.open(shot) as picture:
        assert picture.height > 4500 and picture.convert("RGB").getpixel((600, 4000)) == (255, 0, 0)
    assert web.hits["/a.png"] == 1


def test_a_page_that_hangs_or_nags_fails_alone(web):
    web.page("/", ["/loop", "/nag", "/fine"])
    app(web, "/loop", "while (true) {}")
    app(web, "/nag", "alert(1); confirm(2); prompt(3); onbeforeunload = () => 'stay'; say('Nagged')")
    app(web, "/fine", "say('Fine')")
    assert set(crawl(web.url, "auto", timeout=6)) == {"/", "/nag", "/fine"}
    assert fate(web, "/loop")["reason"] == "render"


def test_tabs_are_bounded_and_recycled(web, monkeypatch):
    monkeypatch.setattr("skitter._browser.chromium.PAGES_PER_TAB", 2)
    paths = ["/a", "/b", "/c"]
    for path in paths:
        app(web, path, "say(sessionStorage.uses = +(sessionStorage.uses ?? 0) + 1)")
    pages = crawl([web.origin + path for path in paths], tabs=1)
    assert sorted(page.markdown.strip() for page in pages.values()) == ["1", "1", "2"]


def test_chromium_opens_no_connection_of_its_own(web, tmp_path):
    """Hints like these bypass interception, as the browser's own services do."""
    wrapper = tmp_path / "logging-chromium"
    wrapper.write_text(f'#!/bin/sh\nexec chromium --log-net-log={tmp_path}/net.json "$@" 2>/dev/null\n')
    wrapper.chmod(0o755)
    hints = "".join(f'<link rel={rel} href="{web.url}hint">' for rel in ("preconnect", "prefetch"))
    rules = json.dumps({kind: [{"urls": ["/guess"]}] for kind in ("prefetch", "prerender")})
    app(web, "/", "say('Built')", f"{hints}<script type=speculationrules>{rules}</script>")
    assert "Built" in crawl(web.url, browser=str(wrapper))["/"].markdown
    assert web.paths == ["/"]
    # The browser is killed, so its log is cut off: a line of constants, then one event a line.
    constants, _, *lines, _ = (tmp_path / "net.json").read_text().split("\n")
    kinds = json.loads(constants.rstrip(",") + "}")["constants"]["logEventTypes"]
    logged = {json.loads(line.rstrip(","))["type"] for line in lines}
    assert logged
    assert not logged & {kinds[name] for name in ("TCP_CONNECT_ATTEMPT", "UDP_BYTES_SENT", "DNS_TRANSACTION")}


def processes_of(process, mark):
    found = []
    for pid in command.descendants(process.pid):
        with suppress(OSError):
            if mark in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(pid)
    return found


@pytest.mark.parametrize("mark", [b"--remote-debugging-pipe", b"--type=renderer"])
def test_a_browser_or_tab_that_dies_is_replaced(web, mark):
    app(web, "/", "fetch('/slow').then(r => r.text()).then(say)")
    killed = threading.Event()
    web.replies("/slow", lambda seen: killed.wait(60) and Reply(body="First try"), Reply(body="Second try"))
    process = command.start("crawl", web.url, "--render", "always", "-o", "pages.jsonl")
    command.wait_until(lambda: web.seen("/slow"))
    for pid in processes_of(process, mark):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    killed.set()
    assert "Traceback" not in process.communicate()[1]
    assert "Second try" in command.rows("pages.jsonl")[0]["markdown"]


@pytest.mark.parametrize(
    ("kill", "how"), [(os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL)]
)
def test_no_chromium_outlives_the_crawl_and_no_half_page_is_kept(web, kill, how):
    web.page("/", ["/loop", "/slow"])
    app(web, "/loop", "fetch('/begun').then(() => { while (true) {} })")
    app(web, "/slow", "for (let n = 0; n < 200; n++) fetch('/part' + n)")
    words = "crawl", web.url, "--render", "auto", "--state", "s.skitter"
    process = command.start(*words, start_new_session=True)
    command.wait_until(lambda: web.seen("/begun") and web.seen("/part1"))
    children = command.descendants(process.pid)
    kill(process.pid, how)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    command.wait_until(lambda: not any(map(command.is_alive, children)), 30)
    assert fate(web, "/loop")["outcome"] == fate(web, "/slow")["outcome"] == "queued"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"scroll": True}, "--scroll needs a browser"),
        ({"render": "auto", "wait_for": "div["}, "not a CSS selector"),
        ({"render": "auto", "wait_for": "h1::text"}, "--wait-for"),
        ({"render": "auto", "screenshots": "/dev/null/shots"}, "cannot write"),
        ({"render": "auto", "browser": "no-such-browser"}, "not a program"),
    ],
)
def test_bad_settings_are_refused_before_the_first_request(web, settings, words):
    with pytest.raises(skitter.UsageError, match=words):
        skitter.crawl(web.url, **settings).run()
    assert not web.log


def test_a_missing_or_broken_browser_gives_the_install_line(web, tmp_path):
    web.page("/")
    bare = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    assert (
        "apt install chromium"
        in command.skitter("crawl", web.url, "--render", "auto", code=2, env=bare).stderr
    )
    broken = command.skitter("crawl", web.url, "--render", "always", "--browser", "false", code=1)
    assert "apt install chromium" in broken.stderr


def test_a_missing_extra_gives_the_install_line(web, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    with pytest.raises(skitter.SkitterError) as caught:
        skitter.crawl(web.url, render="auto").run()
    assert "playwright" in caught.value.hint
    assert not web.log


def page_with_late_content(web):
    code = """setTimeout(() => { document.querySelector('main').attachShadow({mode: 'open'})
        .innerHTML = '<p>Привет <slot></slot></p>' }, 900); setInterval(() => fetch('/poll'), 100)"""
    page = f"<meta charset=windows-1251><main>мир</main><noscript>Enable it</noscript><script>{code}</script>"
    web.replies("/late", Reply(body=page.encode("cp1251")))
    return web.origin + "/late"


def page_with_a_redirected_module(web):
    web.replies(
        "/module", Reply(body='<!DOCTYPE html><main></main><script type="module" src="/lib"></script>')
    )
    web.replies("/lib", redirect("/lib@2/dist/index.js"))
    code = """import {a} from "./a.js"; import'../b.js'; const {c} = await import("./c.js");
              document.querySelector("main").append([a, b, c].join(" "))"""
    web.file("/lib@2/dist/index.js", code, "text/javascript")
    web.file("/lib@2/dist/a.js", "export const a = 'one'", "text/javascript")
    web.file("/lib@2/b.js", "window.b = 'two'", "text/javascript")
    web.file("/lib@2/dist/c.js", "export const c = 'three'", "text/javascript")
    return web.origin + "/module"


def test_late_content_shadow_roots_old_charsets_and_redirected_modules_are_read(web):
    pages = crawl([page_with_late_content(web), page_with_a_redirected_module(web)])
    assert pages["/late"].markdown.strip() == "Привет мир"
    assert pages["/module"].markdown == "one two three", "it imports from where its redirect ended"


def test_a_page_left_empty_by_a_failed_request_says_which(web, caplog):
    app(web, "/a", "fetch('/api?k=hunter2')")
    app(web, "/b", "fetch('/api?k=hunter2')")
    app(web, "/whole", "fetch('/counter')", PROSE)
    web.replies("/api", Reply(403))
    web.replies("/api?k=hunter2", Reply(403))
    assert len(crawl([web.origin + path for path in ("/a", "/b", "/whole")], tabs=1)) == 3
    warnings = [r.message for r in caplog.records if r.levelname == "WARNING" and "empty" in r.message]
    assert [line.partition(" ")[2] for line in warnings] == [
        f"is nearly empty once rendered, and {web.origin}/api answers 403"
    ]


def test_scrolling_passes_every_row_that_waits_to_be_seen(web):
    code = """for (const row of document.querySelectorAll('p'))
        new IntersectionObserver(([seen]) => { if (seen.isIntersecting) row.textContent = row.id }).observe(row)"""
    app(web, "/", code, "".join(f'<p id="row{n}" style="height: 700px"></p>' for n in range(6)))
    page = crawl(web.url, scroll=True, whole_page=True)["/"]
    assert page.markdown.split() == [f"row{n}" for n in range(6)]


def test_warc_has_the_response_as_it_came_and_the_dom_as_a_conversion(web):
    served = "<!DOCTYPE html><title>Caf\xe9</title><main></main><script>document.body.append('Made' + ' here')</script>"
    headers = {"Content-Type": "text/html; charset=latin1", "Content-Encoding": "gzip", "Set-Cookie": "a=b"}
    web.replies("/", Reply(200, headers, gzip.compress(served.encode("latin-1"))))
    assert "Made here" in crawl(web.url, output="a.warc", bodies_at="packs")["/"].html
    with open("a.warc", "rb") as file:
        _, (response, body), (dom, made) = [(r, r.content_stream().read()) for r in ArchiveIterator(file)]
    assert (response.rec_type, body) == ("response", served.encode("latin-1"))
    assert response.http_headers["Content-Type"] == headers["Content-Type"]
    assert (dom.rec_type, dom.rec_headers["WARC-Refers-To"]) == (
        "conversion",
        response.rec_headers["WARC-Record-ID"],
    )
    assert "Caf\xe9" in made.decode() and b"Made here" in made


def test_waiting_for_bandwidth_does_not_cut_a_page_short(web, monkeypatch):
    monkeypatch.setattr("skitter._browser.traffic._LONG_POLL", 3.0)
    web.file("/data.json", json.dumps({"words": "Built", "rest": "x" * 700_000}), "application/json")
    app(web, "/", "fetch('/data.json').then(answer => answer.json()).then(data => say(data.words))")
    assert crawl(web.url, max_bandwidth="100KB", timeout=5)["/"].text == "Built"
