import json
import os
import pty
import re
import sys
from itertools import islice
from subprocess import DEVNULL, PIPE, Popen

import pytest

from support.command import read_terminal, skitter, start
from support.web import Reply, redirect


@pytest.mark.parametrize("form", ["text", "json"])
def test_logs_hold_no_secret_and_no_control_code(web, form):
    web.page("/", ["/moved", "/a?token=hunter2"])
    web.replies("/moved", redirect("odd:\x1b[2J\x9b"))
    secrets = "-H", "X-Key: hunter2", "-b", "id=hunter2"
    seed = f"http://me:hunter2@{web.host}/?api_key=hunter2"
    web.page("/?api_key=hunter2", ["/"])
    text = skitter("crawl", seed, *secrets, "-v", "--delay", 0, "--state", "s", "--log-format", form).stderr
    assert "/moved" in text
    assert "hunter2" not in text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)


def test_levels(web):
    web.tree(3)

    def entries(*flags, code=0):
        done = skitter("crawl", *flags, "--fresh", "--delay", 0, "--log-format", "json", code=code)
        return [json.loads(line) for line in done.stderr.splitlines()]

    assert entries(web.url, "-q") == []
    assert {entry["level"] for entry in entries(web.url, "-v")} == {"debug", "info"}
    last = entries(web.url)[-1]
    assert (last["level"], last["summary"]["pages"]) == ("info", 3)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", last["time"])
    assert [entry["level"] for entry in entries(web.url + "gone", "-q", code=1)] == ["error"]


def test_a_stalled_crawl_says_what_it_waits_for(web):
    web.page("/", ["/busy"])
    web.replies("/busy", Reply(429, {"Retry-After": "100"}))
    # The command itself, with a line every 0.2 s and not every ten.
    program = "from skitter._cli import main, progress; progress._LOG_EVERY = 0.2; main.main()"
    with Popen(
        [sys.executable, "-c", program, "crawl", web.url], stdout=DEVNULL, stderr=PIPE, text=True
    ) as process:
        lines = islice(process.stderr, 150)
        says_so = any(re.search(r"next try in \d+ s|a paused host", line) for line in lines)
        process.terminate()
    assert says_so


@pytest.mark.parametrize("terminal", ["xterm", "dumb"])
def test_the_live_line_is_drawn_only_where_it_can_be_erased(web, terminal):
    web.tree(6)
    screen, device = pty.openpty()
    with start("crawl", web.url, stderr=device, env=os.environ | {"TERM": terminal}):
        os.close(device)
        shown = read_terminal(screen)
    assert "6 pages; state in" in shown
    assert ("\x1b" in shown) == ("queued" in shown) == (terminal == "xterm")
