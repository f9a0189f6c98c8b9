"""`skitter get` and `skitter.get`."""

import asyncio
import io
import os
import pty
import socket
import subprocess
from pathlib import Path

import pytest
import xlsxwriter

import skitter as library
from support.command import COMMAND, descendants, read_terminal, rows, skitter
from support.needs import need_program
from support.web import Reply, html, redirect

FORM = "<form method=post><input name=user><input type=password name=pw><button>Sign in</button></form>"


def test_it_prints_the_markdown_follows_no_link_and_leaves_no_file(web):
    web.page("/tea", ["/other"], title="Tea", text="Green or <em>black</em>.")
    assert skitter("get", web.url + "tea").stdout == "# Tea\n\nGreen or *black*.\n"
    assert [seen.path for seen in web.log] == ["/robots.txt", "/tea"]
    assert os.listdir() == []


def test_a_txt_file_gets_the_markdown(web):
    web.page("/tea", title="Tea", text="Green or <em>black</em>.")
    assert skitter("get", web.url + "tea", "-o", "tea.txt").stdout == ""
    assert Path("tea.txt").read_text() == "# Tea\n\nGreen or *black*.\n"


def test_the_page_is_the_one_that_a_crawl_gives(web):
    web.page("/", ["/a#b"], title="Tea", head='<meta name="description" content="Leaves">')
    fields = (
        "url",
        "status",
        "title",
        "description",
        "markdown",
        "text",
        "links",
        "digest",
        "html",
        "metadata",
    )
    (crawled,) = library.crawl(web.url, depth=0, delay=0)
    assert library.get(web.url).to_dict(*fields) == crawled.to_dict(*fields)


def test_several_pages_come_in_the_order_given_at_a_polite_pace_and_a_failure_costs_only_its_own(web):
    web.page("/slow", title="Slow", wait=0.5)
    web.page("/quick", title="Quick")
    done = skitter("get", web.url + "slow", web.url + "gone", web.url + "quick", code=1)
    assert [line for line in done.stdout.splitlines() if line.startswith(("<", "#"))] == [
        f"<!-- {web.url}slow -->",
        "# Slow",
        f"<!-- {web.url}quick -->",
        "# Quick",
    ]
    assert done.stderr == f"error: {web.url}gone answers 404\n"
    assert sum(web.gaps()) > 0.5


def test_fields_and_selectors_give_records(web):
    web.page("/", title="Tea")
    assert rows(skitter("get", web.url, "--fields", "title,status")) == [{"title": "Tea", "status": 200}]
    done = skitter("get", web.url, "--select", "name=h1::text", "--select", "price=.price", "-f", "csv")
    assert done.stdout.splitlines() == ["url,name,price", f"{web.url},Tea,"]
    assert "price=.price matched nothing" in done.stderr


def test_a_failure_leaves_the_older_file_and_a_config_files_output_is_not_used(web):
    web.page("/", title="Tea")
    Path("crawl.toml").write_text('output = "pages.jsonl"\nkeep = "nothing"\n')
    skitter("get", web.url, "-o", "page.md", "--config", "crawl.toml")
    skitter("get", web.url + "gone", "-o", "page.md", code=1)
    assert Path("page.md").read_text().startswith("# Tea")
    assert sorted(os.listdir()) == ["crawl.toml", "page.md"]


def test_only_a_document_starts_a_parser_process(web):
    workbook, sheet = io.BytesIO(), "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    with xlsxwriter.Workbook(workbook) as book:
        book.add_worksheet().write_row(0, 0, ["Assam", 3])
    web.file("/teas.xlsx", workbook.getvalue(), sheet)
    web.page("/", title="Tea")
    for first, text, processes in (("", "# Tea", 0), ("teas.xlsx", "Assam", 1)):
        command = [*COMMAND, "get", web.url + first, web.url + "held"]
        web.replies("/held", lambda seen: web.closing.wait(60) and None)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert any(text in line for line in process.stdout)
                assert len(descendants(process.pid)) == processes
            finally:
                process.kill()


def test_what_a_crawl_would_not_record_is_given_when_asked_for_by_name(web):
    web.page("/hidden", title="Hidden", head='<meta name="robots" content="noindex">')
    web.file("/list.txt", f"{web.url}a\n{web.url}b\n", "text/plain")
    assert library.get(web.url + "hidden").title == "Hidden"
    assert web.url + "b" in library.get(web.url + "list.txt").markdown
    assert web.paths == ["/hidden", "/list.txt"]


def test_redirects_are_followed_but_headers_stay_with_the_origin_that_was_named(web, new_web):
    other = new_web()
    web.replies("/", redirect("/door", Set_Cookie="seen=1"))
    web.replies("/door", Reply(body=f'<meta http-equiv="refresh" content="0; url={other.url}">'))
    other.page("/", title="There")
    page = library.get(web.url, header="X-Key: hunter2")
    assert (page.url, page.title) == (other.url, "There")
    assert web.seen("/door")[0].headers["X-Key"] == "hunter2"
    assert web.seen("/door")[0].headers["Cookie"] == "seen=1"
    assert not any("X-Key" in seen.headers for seen in other.log)


def test_a_url_that_gives_no_page_raises_with_its_reason(web, new_web):
    private = new_web("127.0.0.2")
    web.file("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    web.replies("/a", redirect("/b"))
    web.replies("/b", redirect("/a"))
    web.replies("/inward", redirect(private.url))
    web.replies("/members", redirect("/gate"))
    web.replies("/gate", Reply(body=f"<title>Sign in</title>{FORM}"))
    web.replies("/wall", Reply(403, {"cf-mitigated": "challenge"}, html("Just a moment...")))
    web.replies("/busy", Reply(429, {"Retry-After": "3600"}))
    web.file("/leaf.png", b"\x89PNG\r\n\x1a\n", "image/png")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        expected = {
            f"http://127.0.0.1:{closed.getsockname()[1]}/": ("connect", None),
            web.url + "secret": ("robots", None),
            web.url + "gone": ("http_status", 404),
            web.url + "a": ("redirect_loop", 302),
            web.url + "inward": ("private_address", None),
            web.url + "members": ("login_required", 302),
            web.url + "wall": ("challenge", 403),
            web.url + "busy": ("rate_limited", None),
            web.url + "leaf.png": ("media", 200),
        }
        for url, fate in expected.items():
            with pytest.raises(library.FetchError) as raised:
                library.get(url, retry_delay=0)
            assert (raised.value.reason, raised.value.status) == fate
    assert not private.log and not web.seen("/secret")


def test_it_works_inside_a_running_event_loop(web):
    web.page("/", title="Tea")

    async def notebook_cell():
        return library.get(web.url).title

    assert asyncio.run(notebook_cell()) == "Tea"


def test_a_setting_of_a_crawl_is_refused(web):
    with pytest.raises(library.UsageError, match="get takes no depth="):
        library.get(web.url, depth=2)
    assert "unknown option --depth" in skitter("get", web.url, "--depth", 2, code=2).stderr
    assert not web.log


def test_control_codes_do_not_reach_a_terminal(web):
    web.file("/", "one\x1b[2Jtwo\u202ethree", "text/plain; charset=utf-8")
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "get", web.url], stdout=theirs, check=True)
    os.close(theirs)
    shown = read_terminal(ours)
    assert "three" in shown and "\x1b" not in shown and "\u202e" not in shown


def test_a_script_built_page_is_named_and_can_be_rendered(web):
    need_program("chromium")
    script = "document.querySelector('#app').innerHTML = '<h1>Built</h1><p>By a script.</p>'"
    web.replies("/", Reply(body=f"<!DOCTYPE html><body><div id=app></div><script>{script}</script>"))
    assert "--render auto" in skitter("get", web.url).stderr
    assert skitter("get", web.url, "--render", "auto").stdout == "# Built\n\nBy a script.\n"
