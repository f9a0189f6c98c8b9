"""--click, --capture and JSON selectors together, on a shop that sends its first teas with the page."""

import json
from pathlib import Path

import pytest

from support.command import rows, skitter
from support.needs import absent, need_program
from support.web import Reply

VUE = Path("/usr/share/javascript/vue/vue.min.js")
TEAS = [{"name": f"Thé <{number}>", "price": number + 0.5} for number in range(5)]
SHOP = """<!DOCTYPE html><div id="app"><p v-for="tea in teas">{{tea.name}}</p>
<button onclick="fetch('/api/teas/buy')">Buy</button><button class="more" v-if="cursor" @click="load">Load
  more</button></div>
<script id="__NEXT_DATA__" type="application/json">%s</script><script src="/vue.js"></script><script>
new Vue({el: '#app', data: JSON.parse(__NEXT_DATA__.text).props.pageProps, methods: {async load() {
  const answer = await (await fetch('/api/teas?after=' + this.cursor)).json();
  this.teas.push(...answer.teas); this.cursor = answer.cursor;
}}})</script>"""
FIELDS = "--select", "name=json:name", "--select", "price=json:price"
BOTH = "json:teas[] || props.pageProps.teas[]"


def teas_from(start):
    return {"teas": TEAS[start : start + 2], "cursor": start + 2 if TEAS[start + 2 :] else None}


@pytest.fixture(autouse=True)
def shop(web):
    need_program("chromium")
    web.file("/vue.js", VUE.read_bytes() if VUE.exists() else absent("libjs-vue"), "text/javascript")
    web.replies("/", Reply(body=SHOP % json.dumps({"props": {"pageProps": teas_from(0)}})))
    for start in (2, 4):
        web.file(f"/api/teas?after={start}", json.dumps(teas_from(start)), "application/json")


@pytest.mark.parametrize("render", ["auto", "always"])
def test_captured_answers_are_selected_from_live_and_later_with_no_network(web, render):
    expected = [{"url": web.url, **tea} for tea in TEAS]
    browser = (
        "--render",
        render,
        "--click",
        'button:contains("load more")',
        "--capture",
        "/api/teas",
        "--delay",
        0,
    )

    live = skitter("crawl", web.url, *browser, "--each", "json:teas[]", *FIELDS)
    assert rows(live) == expected[2:]
    assert "add || props.pageProps.teas[] to its path" in live.stderr

    assert not web.seen("/api/teas/buy")

    requests = len(web.log)
    later = skitter("export", "items", "--each", BOTH, *FIELDS)
    assert (rows(later), later.stderr) == (expected, "")
    first = skitter("export", "items", "--each", "json:props.pageProps.teas[]", *FIELDS)
    assert rows(first) == expected[:2] and "add || teas[] to its path" in first.stderr
    Path("shop.py").write_text(f"def teas(page):\n    return page.jmespath({BOTH[5:]!r})")
    assert rows(skitter("export", "items", "--parse", "shop.py:teas")) == expected
    assert (
        "write name=json:name" in skitter("export", "items", "--each", BOTH, "--select", "name=name").stderr
    )
    assert len(web.log) == requests


def test_json_that_a_click_fetched_and_nothing_captured_is_named(web):
    done = skitter("crawl", web.url, "--click", ".more", "--delay", 0, "--each", BOTH, *FIELDS)
    assert len(rows(done)) == 2
    assert f"--each does not see the JSON from {web.origin}/api/teas; add --capture" in done.stderr


def test_a_page_fails_if_an_answer_that_it_should_capture_is_lacking(web):
    asked = {
        "down": ["down"],
        "cut": ["cut"],
        "denied": ["denied"],
        "guest": ["denied", "teas?after=4"],
        "end": ["none"],
    }
    for name, paths in asked.items():
        web.replies(f"/{name}", Reply(body=f"<script>for (p of {paths}) fetch('/api/' + p)</script>"))
    web.replies("/api/down", Reply(500))
    web.replies("/api/denied", Reply(401))
    web.replies("/api/cut", lambda seen: None)

    seeds = [f"{web.origin}/{name}" for name in asked]
    flags = "--render", "always", "--capture", "/api/", "--delay", 0, "--retries", 0, "--state", "s"
    done = skitter("crawl", *seeds, *flags, "--each", "json:teas[]", *FIELDS)

    assert rows(done) == [{"url": f"{web.origin}/guest", **TEAS[4]}]
    assert {
        url["url"]: url["detail"]
        for url in rows(skitter("export", "urls", "--state", "s", "--fields", "url,reason,detail"))
        if url["reason"] == "render"
    } == {
        f"{web.origin}/{name}": f"--capture: {web.origin}/api/{name} {fate}"
        for name, fate in {"down": "answers 500", "cut": "gave no answer", "denied": "answers 401"}.items()
    }
