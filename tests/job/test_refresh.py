import itertools
import os
import shutil
import signal
import time
from collections import Counter
from email.utils import formatdate
from pathlib import Path

import pytest

import skitter as library
from support.command import rows, skitter, start, wait_until
from support.needs import need_site
from support.nginx import nginx
from support.web import Reply, html, redirect

QUICK = {"delay": 0, "retries": 0, "processes": 1}


def crawl(seed, state, **options):
    return library.crawl(seed, state=state, **QUICK | options).run()


def refreshed(state, **options):
    return sorted((page.change, page.url.split("/", 3)[3]) for page in library.refresh(state, **options))


@pytest.fixture
def manual(tmp_path):
    return Path(shutil.copytree(need_site("postgresql-doc-15"), tmp_path / "manual"))


def make_ten_changes(folder):
    """Five edits, three of which link a new page, and two deletions."""
    edited = ["sql-select", "tutorial-join", "datatype-json", "indexes-types", "wal-intro"]
    added, deleted = ["new-0", "new-1", "new-2"], ["sql-listen", "pgcrypto"]
    for name, new in itertools.zip_longest(edited, added):
        path = folder / f"{name}.html"
        words = f'See <a href="{new}.html">what is new</a>.' if new else "Amended."
        path.write_text(path.read_text().replace("<p>", f"<p>{words} ", 1))
        if new:
            (folder / f"{new}.html").write_text(html(new))
    for name in deleted:
        (folder / f"{name}.html").unlink()
    groups = {"changed": edited, "new": added, "gone": deleted}
    return sorted((change, f"{name}.html") for change, names in groups.items() for name in names)


def test_ten_changes_to_a_manual_cost_a_304_for_every_other_page(manual, state):
    with nginx(manual) as server:
        pages = crawl(server.url + "index.html", state).pages
        expected, before = make_ten_changes(manual), len(server.requests())
        changes = rows(skitter("refresh", "--state", state))
        statuses = Counter(status for _, status, _ in server.requests()[before:])
    assert sorted((row["change"], row["url"].removeprefix(server.url)) for row in changes) == expected
    assert (statuses["304"], statuses["200"]) == (pages - 7, 8)
    urls = [row["url"] for row in rows(skitter("export", "pages", "--fields", "url", "--state", state))]
    assert len(urls) == len(set(urls)) == pages + 1


def test_the_same_ten_come_out_with_no_validators_and_a_clock_in_every_footer(manual, web):
    ticks = itertools.count(1_700_000_000, 61)

    def serve(seen):
        path = manual / seen.path[1:]
        if not path.is_file() or path.suffix != ".html":
            return Reply(404)
        footer = f"<p>Generated {formatdate(next(ticks), usegmt=True)}</p></body>"
        return Reply(body=path.read_text().replace("</body>", footer))

    web.fallback = serve
    crawl(web.url + "index.html", "crawl.skitter")
    expected = make_ten_changes(manual)
    assert refreshed("crawl.skitter") == expected


@pytest.mark.parametrize("options", [{}, {"whole_page": True}, {"fields": "url"}, {"bodies": False}])
@pytest.mark.parametrize(
    "footer",
    [
        "<footer>Page made at {0:%H:%M:%S}</footer>",
        "<p>Generated {0:%a, %d %b %Y %H:%M:%S} GMT</p>",
        "<footer><p>Now: {0:%Y-%m-%dT%H:%M:%S.%f}</p><p>All rights reserved</p></footer>",
        '<div class="footer">It is {0:%B %d, %Y at %I:%M %p}. Served in 0.{0:%f} s</div>',
        '<form><input type="hidden" name="token" value="{0:%s}"></form>',
    ],
)
def test_a_clock_or_a_token_is_no_change(web, footer, options):
    from datetime import datetime

    moments = iter([datetime(2030, 1, 31, 9, 5, 7, 11), datetime(2030, 2, 1, 23, 41, 56, 98765)] * 2)
    price = ["3"]

    def page(seen):
        return Reply(
            body=f"<title>Tea</title><h1>Tea</h1><p>It costs {price[0]}.</p>{footer.format(next(moments))}"
        )

    web.replies("/", page)
    crawl(web.url, "crawl.skitter", **options)
    assert refreshed("crawl.skitter") == []
    price[0] = "4"
    assert refreshed("crawl.skitter") == [("changed", "")]


def test_only_the_site_s_own_word_makes_a_page_gone_and_one_that_returns_is_new(web, state):
    paths = ["/404", "/410", "/500", "/403", "/moved", "/hidden"]
    web.page("/", paths)
    for path in paths:
        web.page(path)
    crawl(web.url, state)
    for path in paths[:4]:
        web.replies(path, Reply(int(path[1:])))
    web.replies("/moved", redirect("/home", 301))
    web.page("/home")
    web.page("/hidden", head='<meta name="robots" content="noindex">')
    gone = ["404", "410", "hidden", "moved"]
    assert refreshed(state) == [*(("gone", name) for name in gone), ("new", "home")]
    assert refreshed(state) == []
    for path in paths:
        web.page(path)
    assert refreshed(state) == [("new", name) for name in gone]
    with library.open(state) as stored:
        assert stored.status().complete
        assert len(list(stored.pages())) == stored.status().pages == 8


def test_a_refresh_that_is_killed_reports_each_change_once(web, state):
    urls = web.tree(60)
    crawl(web.url, state, lease="1s")
    for url in urls:
        web.page(url.removeprefix(web.origin), text=f"{url} is rewritten.", wait=0.03)
    for requests in (15, 25):
        web.log.clear()
        process = start("refresh", "--state", state, "-o", "changes.jsonl")
        wait_until(lambda: len(web.paths) >= requests)  # noqa: B023
        process.kill()
        process.communicate()
    skitter("refresh", "--state", state, "-o", "changes.jsonl")
    assert sorted((row["change"], row["url"]) for row in rows("changes.jsonl")) == [
        ("changed", url) for url in sorted(urls)
    ]
    assert rows(skitter("refresh", "--state", state)) == []


def test_a_change_has_a_diff_and_can_be_exported_by_its_time(web, state):
    web.page("/", text="Tea costs 3.")
    crawl(web.url, state)
    web.page("/", text="Tea costs 4.")
    (change,) = library.refresh(state, fields="change,diff")
    assert "-Tea costs 3.\n+Tea costs 4." in change.diff
    web.page("/", text="Tea costs 5.")
    (later,) = library.refresh(state)
    export = ("export", "changes", "--state", state, "--fields", "diff", "--since")
    assert len(rows(skitter(*export, "1h"))) == 2
    assert ["+Tea costs 5." in row["diff"] for row in rows(skitter(*export, later.fetched_at))] == [True]


def test_due_asks_only_for_what_the_schedule_or_a_sitemap_names(web, state):
    def sitemap(modified):
        entries = "".join(f"<url><loc>{web.url}{p}</loc><lastmod>{at}</lastmod></url>" for p, at in modified)
        web.file(
            "/sitemap.xml",
            f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>',
            "text/xml",
        )

    web.tree(3)
    sitemap([("p1", "2020-01-01"), ("p2", "2020-01-01")])
    crawl(web.url, state)
    web.log.clear()
    assert refreshed(state, due=True) == web.paths == []
    now = int(time.time()) + 1
    time.sleep(now - time.time())
    for path in ("/p1", "/p2", "/p3"):
        web.page(path, text=f"{path} is rewritten.")
    sitemap([("p1", time.strftime("%FT%TZ", time.gmtime(now))), ("p2", "2020-01-01"), ("p3", "2020-01-01")])
    assert refreshed(state, due=True) == [("changed", "p1"), ("new", "p3")]
    assert refreshed(state, due=True, max_revisit="1ms") == [("changed", "p2")]


def test_watch_reports_changes_until_it_is_stopped(web, state):
    web.tree(2)
    crawl(web.url, state)
    process = start("refresh", "--watch", "--max-revisit", "200ms", "--state", state, "-o", "changes.jsonl")
    try:
        for count in (1, 2):
            web.page("/p1", text=f"Edition {count}.")
            wait_until(lambda: os.path.exists("changes.jsonl") and len(rows("changes.jsonl")) == count)  # noqa: B023
    finally:
        process.terminate()
        process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert [row["markdown"][-10:] for row in rows("changes.jsonl")] == ["Edition 1.", "Edition 2."]


@pytest.mark.parametrize("options", [{}, {"due": True, "max_revisit": "1ms"}])
def test_a_refresh_after_a_watch_visits_the_pages(web, state, options):
    web.page("/")
    crawl(web.url, state)
    web.page("/", text="Edition 1.")
    for _ in library.refresh(state, watch=True, max_revisit="200ms"):
        break
    web.page("/", text="Edition 2.")
    assert list(library.refresh(state, **options))[-1].markdown.endswith("Edition 2.")


def test_a_refresh_with_a_larger_budget_stops_at_it(web, state):
    web.tree(20)
    crawl(web.url, state, max_pages=3)
    assert refreshed(state) == []
    summary = library.refresh(state, max_pages=6, max_time="10s").run()
    assert (summary.stopped_by, summary.pages) == (None, 6)


def test_a_page_that_appears_in_a_full_crawl_is_asked_for_once(web, state):
    web.page("/", ["/late", "/a"])
    web.page("/a")
    crawl(web.url, state)
    web.page("/late")
    summary = library.refresh(state, max_pages=2, max_time="10s").run()
    assert (summary.stopped_by, summary.pages, summary.reasons) == (None, 2, {"budget": 1})
    assert web.paths.count("/late") == 2


def test_old_versions_are_pruned(web, state):
    web.page("/")
    crawl(web.url, state, keep_changes=2)
    for edition in range(5):
        web.page("/", text=f"Edition {edition}.")
        assert refreshed(state) == [("changed", "")]
    with library.open(state) as stored:
        assert ["-Edition 2." in page.diff for page in stored.changes(fields=["diff"])] == [True, False]
        assert stored._reader.db.query("SELECT count(*) FROM pages")[0][0] == 3
        assert next(stored.hosts())["change_rate"] > 0
