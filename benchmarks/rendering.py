"""`--render auto` against `--render always`, on a site of static articles with a Vue app as its tenth part.

The articles load a script too, as most do. The app's pages and the links among them exist only once Vue has
run. Both crawls must find every page, with the same text. Needs Chromium and Debian's libjs-vue.
Flags after `--` go to Skitter.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from measure import COST, SKITTER, Run, cost, note, require, row, run, table

HTML, SCRIPT = "text/html; charset=utf-8", "text/javascript"
FANOUT = 8
PROSE = "the tea grows on high slopes where mist and rain keep each leaf soft until it is picked and dried"
MENU = "document.querySelector('nav').onclick = event => event.currentTarget.classList.toggle('open')"
SHELL = """<!DOCTYPE html><title>Shop</title><div id="app"></div>
<script src="/vue.js"></script><script src="/app.js"></script>"""
APP = """new Vue({
  el: '#app',
  data: {view: null},
  template: `<main v-if="view"><h1>{{view.title}}</h1><p v-for="text in view.paragraphs">{{text}}</p>
    <a v-for="link in view.links" :href="link">{{link}}</a></main>`,
  async created() { this.view = await (await fetch('/api' + location.pathname)).json() },
})"""

Site = dict[str, tuple[str, str]]


def build_site(pages: int, vue: str) -> Site:
    """Each path's type and body. The articles form one tree and the shop another, below the first article."""
    chance, words = random.Random(0), PROSE.split()

    def paragraphs() -> list[str]:
        return [" ".join(chance.choices(words, k=60)).capitalize() + "." for _ in range(8)]

    def children(paths: list[str], number: int) -> list[str]:
        return paths[number * FANOUT + 1 : (number + 1) * FANOUT + 1]

    shop = [f"/shop/{number}" for number in range(pages // 10)]
    articles = ["/", *(f"/article/{number}" for number in range(1, pages - len(shop)))]
    site = {"/vue.js": (SCRIPT, vue), "/app.js": (SCRIPT, APP), "/menu.js": (SCRIPT, MENU)}
    for number, path in enumerate(articles):
        menu = "".join(f'<a href="{link}">{link}</a> ' for link in [shop[0], *children(articles, number)])
        text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs())
        body = (
            f'<nav>{menu}</nav><main><h1>Article {number}</h1>{text}</main><script src="/menu.js"></script>'
        )
        site[path] = HTML, f"<!DOCTYPE html><title>Article {number}</title>{body}"
    for number, path in enumerate(shop):
        view = {"title": f"Product {number}", "paragraphs": paragraphs(), "links": children(shop, number)}
        site[path], site["/api" + path] = (HTML, SHELL), ("application/json", json.dumps(view))
    return site


def serve(site: Site) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            content_type, text = site.get(self.path, (HTML, ""))
            body = text.encode()
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Silent."""

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def crawl(url: str, mode: str, options: argparse.Namespace) -> tuple[dict[str, str], int, Run]:
    """Each page's text, how many were rendered, and the run."""
    command = (SKITTER, "crawl", url, "--render", mode, "--delay", "0", "--state", "crawl.skitter")
    output = ("--fields", "url,markdown,rendered", "-o", "pages.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        result = run((*command, *output, *options.flags), folder=Path(folder), limit=options.limit).checked()
        pages = [json.loads(line) for line in Path(folder, "pages.jsonl").read_bytes().splitlines()]
    return {page["url"]: page["markdown"] for page in pages}, sum(page["rendered"] for page in pages), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--limit", type=float, default=300, help="seconds for one run (300)")
    parser.add_argument(
        "--vue", type=Path, default=Path("/usr/share/javascript/vue/vue.min.js"), help="Vue 2"
    )
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    require(options.pages >= 10 and options.repeats >= 1, "give at least 10 pages and 1 repeat")
    require(options.vue.is_file(), f"{options.vue} is missing; run `apt install libjs-vue`, or pass --vue")
    server = serve(build_site(options.pages, options.vue.read_text()))
    url = f"http://127.0.0.1:{server.server_port}/"
    runs: dict[str, list[Run]] = {"always": [], "auto": []}
    rendered = dict.fromkeys(runs, 0)
    expected: dict[str, str] = {}
    for _ in range(options.repeats):
        for mode, results in runs.items():
            texts, count, result = crawl(url, mode, options)
            note(f"{mode}: {result.seconds:.1f} s")
            expected = expected or texts
            require(len(texts) == options.pages, f"{mode} found {len(texts)} of {options.pages} pages")
            require(all(texts.values()), f"{mode} left a page empty")
            require(texts == expected, f"{mode} found other text than the first run")
            results.append(result)
            rendered[mode] = max(rendered[mode], count)
    seconds = {mode: median(one.seconds for one in results) for mode, results in runs.items()}
    title = f"Rendering: {options.pages:,} pages, 90% static; the same pages and text in every run"
    table(title, "--render", "Rendered", *COST, "Speed against always")
    for mode, results in runs.items():
        share = f"{rendered[mode]:,} ({rendered[mode] / options.pages:.0%})"
        row(mode, share, *cost(results), f"{seconds['always'] / seconds[mode]:.1f}x")


if __name__ == "__main__":
    main()
