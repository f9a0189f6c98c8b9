"""The containers' wrapper, as a plain process."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from support.command import wait_until
from support.needs import ROOT
from support.web import Reply, html

WRAPPER = ROOT / "deploy" / "until-done"


def start(*words, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.Popen([WRAPPER, *words], env=os.environ | {"PATH": path} | variables)


def test_seeds_arrive_whole_and_later_means_later(web):
    worker = yaml.safe_load((WRAPPER.parent / "compose.yaml").read_text())["services"]["worker"]
    assert worker["entrypoint"] == [WRAPPER.name] and "SEEDS" in worker["environment"]
    web.replies("/?a=1&b=*;c", Reply(429, {"Retry-After": 1}), Reply(body=html("Late")))
    web.page("/other")
    seeds = f"{web.url}?a=1&b=*;c {web.url}other"
    with start(*worker["command"], "--max-wait", "10ms", SEEDS=seeds, RETRY_AFTER="1.1") as wrapper:
        assert wrapper.wait(60) == 0
    assert web.hits == {"/?a=1&b=*;c": 2, "/other": 1}


def test_other_exit_codes_and_a_stop_pass_through(web):
    assert start("crawl", "--no-such-flag").wait(60) == 2
    web.tree(500)
    with start("crawl", web.url, "--state", "a.skitter") as wrapper:
        wait_until(lambda: web.paths)
        wrapper.terminate()
        assert wrapper.wait(60) == 143
    assert not Path("a.skitter-lock").exists()
