import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from support.command import COMMAND, read_terminal, rows, skitter
from support.services import free_port
from support.web import Reply


def on_a_terminal(*words):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, *words], stdout=theirs, stderr=theirs):
        os.close(theirs)
        return read_terminal(ours)


def test_records_go_to_stdout_and_the_summary_to_stderr(web):
    web.page("/", title="Tea")
    done = skitter("crawl", web.url)
    [page] = rows(done)
    assert " ".join(page) == (
        "seq url status content_type fetched_at depth parent title description language canonical markdown "
        "digest duplicate_of"
    )
    assert "1 page" in done.stderr
    again = skitter("crawl")
    assert (again.stdout, len(web.paths)) == (done.stdout, 1)
    assert "skitter refresh" in again.stderr


def test_a_terminal_shows_progress_and_how_to_export(web):
    web.tree(6)
    screen = on_a_terminal("crawl", web.url)
    assert "queued" in screen and "limit: --delay of 0.2 s" in screen
    assert "skitter export pages -o pages.jsonl" in screen
    assert "markdown" not in screen


def test_the_default_delay_and_concurrency_are_kept(web):
    web.tree(8, fanout=8, wait=0.5)
    skitter("crawl", web.url)
    assert sum(web.gaps()) / len(web.gaps()) >= 0.2
    assert web.most_at_once() <= 2


def test_flags_beat_the_environment_which_beats_the_file_which_beats_the_state(web):
    web.tree(20)
    Path("c.toml").write_text('max_pages = 3\ndelay = "0s"\nfields = ["url"]\n')
    environment = os.environ | {"SKITTER_MAX_PAGES": "4"}
    assert len(rows(skitter("crawl", web.url, "--max-pages", 2))) == len(rows(skitter("crawl"))) == 2
    assert len(rows(skitter("crawl", "--config", "c.toml"))) == 3
    assert len(rows(skitter("crawl", "--config", "c.toml", env=environment))) == 4
    last = rows(skitter("crawl", "--config", "c.toml", "--max-pages", 5, env=environment))
    assert (len(last), list(last[0])) == (5, ["url"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["crawl"], "no crawl in this folder"),
        (["crwal"], "did you mean crawl?"),
        (["crawl", "a.invalid", "--max-page", "3"], "did you mean --max-pages?"),
        (["crawl", "a.invalid", "--delay", "soon"], "--delay: 'soon' is not a duration"),
        (["crawl", "a.invalid", "--depth", "-1"], "--depth"),
        (["crawl", "a.invalid", "--scope", "all"], "path, host, domain, any"),
        (["crawl", "a.invalid", "--include", "("], "not a regular expression"),
        (["crawl", "a.invalid", "--config", "c.yaml"], "did you mean max_pages?"),
        (["crawl", "-i", "absent.txt"], "absent.txt"),
        (["crawl", "ftp://a.invalid/"], "not http or https"),
        (["status", "--state", "absent"], "no crawl at absent"),
    ],
)
def test_wrong_usage_exits_2_and_leaves_nothing_behind(words, message):
    Path("c.yaml").write_text("max_page: 3\n")
    assert message in skitter(*words, code=2).stderr
    assert os.listdir() == ["c.yaml"]


def test_a_mistyped_variable_is_an_error():
    done = skitter("crawl", "a.invalid", env=os.environ | {"SKITTER_MAX_PAGE": "1"}, code=2)
    assert "did you mean SKITTER_MAX_PAGES?" in done.stderr


def test_no_page_at_all_exits_1_with_the_cause(web):
    assert "answers 404" in skitter("crawl", web.url, code=1).stderr
    web.file("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    assert "--ignore-robots" in skitter("crawl", web.url, "--fresh", code=1).stderr
    assert "connect" in skitter("crawl", f"http://127.0.0.1:{free_port()}/", "--retries", 0, code=1).stderr


def test_a_seed_without_a_scheme_means_https(web):
    assert f"https://{web.host}/" in skitter("crawl", web.host, "--retries", 0, code=1).stderr


def test_different_seeds_never_share_a_state(web):
    web.fallback = lambda seen: Reply(body="<title>t</title>") if "." not in seen.path else Reply(404)
    for path in ("a/b/", "a-b/", "a/b", "a/b/?x=1", "A/b/"):
        skitter("crawl", web.url + path, "--delay", 0)
    assert len(os.listdir()) == 5
    assert f"127.0.0.1_{web.port}-a-b.skitter" in skitter("status", code=2).stderr


def test_no_secret_reaches_the_state_the_log_or_an_output(web):
    web.page("/", headers={"Set-Cookie": "s=hunter4"})
    seed = web.url.replace("//", "//me:hunter5@")
    secrets = ("-H", "X-Key: hunter1", "-u", "me:hunter2", "-b", "c=hunter3")
    done = skitter("crawl", seed, *secrets, "-v", "--fields", "url,headers", "-o", "-", "-o", "p.warc")
    assert "hunter" not in done.stdout + done.stderr + "".join(os.listdir())
    assert not any(b"hunter" in path.read_bytes() for path in Path().iterdir())
    assert "--header" in skitter("refresh").stderr


def test_a_bad_seed_line_is_reported_and_the_rest_go_on(web):
    web.tree(3, fanout=0)
    Path("seeds.csv").write_text(
        f"name;url\r\na;{web.url}p1\r\nb;http://bad host/\r\nc;{web.url}p2\r\n", "utf-16"
    )
    done = skitter("crawl", "-i", "seeds.csv", "--delay", 0)
    assert len(rows(done)) == 3
    assert "seeds.csv, line 3" in done.stderr


def test_seeds_come_from_stdin(web):
    urls = web.tree(4, fanout=0)
    assert {
        row["url"] for row in rows(skitter("crawl", "-i", "-", "--delay", 0, input="\n".join(urls)))
    } == urls


def test_a_long_seed_list_is_stored_whole_under_a_budget(web):
    web.fallback = lambda seen: Reply(body=f"<title>{seen.path}</title>")
    Path("seeds.txt").write_text("".join(f"{web.url}{number}\n" for number in range(30_000)))
    skitter("crawl", "-i", "seeds.txt", "--delay", 0, "--max-pages", 3, "--no-sitemaps")
    status = json.loads(skitter("status", "--json").stdout)
    assert (status["pages"], status["queued"], status["complete"]) == (3, 29_997, False)


def test_export_gives_urls_and_links(web):
    web.page("/", links=["/a#part", "/gone"])
    web.page("/a")
    skitter("crawl", web.url, "--delay", 0, "--fields", "url")
    assert rows(skitter("export", "links")) == [
        {"source": web.url, "target": f"{web.url}a", "text": "to /a#part", "rel": ""},
        {"source": web.url, "target": f"{web.url}gone", "text": "to /gone", "rel": ""},
    ]
    table = skitter("export", "urls", "-f", "csv").stdout.splitlines()
    assert table[0] == "url,outcome,reason,status,location,depth,parent"
    assert f"{web.url}gone,failed,http_status,404,,1,{web.url}" in table
