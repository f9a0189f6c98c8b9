"""`skitter mcp`, driven over stdio by the SDK's own client."""

import json
import os
import re
import shlex
import signal
import subprocess
import threading
import tomllib
from contextlib import contextmanager
from pathlib import Path

import mcp
import pytest
from anyio.from_thread import start_blocking_portal
from mcp.server.mcpserver.exceptions import ToolError

from skitter._service.mcp.paging import PART_BYTES, Pager, ToolCall, split
from support.command import COMMAND, descendants, is_alive, skitter, start, wait_until
from support.service import QUICK
from support.web import Reply, html


class Session:
    def __init__(self, portal, client):
        self.portal, self.client, self.progress = portal, client, []

    def call(self, tool, fails=False, **arguments):
        async def note(done, total, message):
            self.progress.append(done)

        result = self.portal.call(lambda: self.client.call_tool(tool, arguments, progress_callback=note))
        [content] = result.content
        assert bool(result.is_error) is fails, content.text
        assert len(content.text.encode()) < PART_BYTES + 500
        return content.text

    def follow(self, text):
        """Does as a result's last line says."""
        tool, arguments = re.search(r"call (\w+) with (\{.*\})", text.splitlines()[-1]).groups()
        return self.call(tool, **json.loads(arguments))

    def whole(self, text):
        parts = [text]
        while not parts[-1].endswith("The end.]"):
            parts.append(self.follow(parts[-1]))
        return "".join(part.rpartition("\n\n[Part ")[0] for part in parts)


def without(folder, *modules):
    """Variables under which these modules seem not to be installed."""
    folder.mkdir(exist_ok=True)
    for module in modules:
        (folder / f"{module}.py").write_text(f"raise ModuleNotFoundError('No module named {module}')")
    return {"PYTHONPATH": str(folder)}


@contextmanager
def session(home, *flags):
    """Started as clients do it: in `/`, with few variables. It lacks what only `serve` needs."""
    variables = {"HOME": str(home), **without(home / "missing", "prometheus_client", "websockets")}
    words = [*COMMAND[1:], "mcp", *flags]
    server = mcp.StdioServerParameters(command=COMMAND[0], args=words, cwd="/", env=variables)
    with (
        open(home / "log", "a") as log,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(mcp.stdio_client(server, log))) as client,
    ):
        yield Session(portal, client)
    assert not re.search("Traceback|unexpected", (home / "log").read_text())


def crawl_id(text):
    return re.search(r"crawl_id: (\S+)", text)[1]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def model(home):
    with session(home, *QUICK) as shared:
        yield shared


def test_the_tools_describe_themselves(model):
    tools = {tool.name: tool for tool in model.portal.call(model.client.list_tools).tools}
    assert {name: tool.input_schema["required"] for name, tool in tools.items()} == {
        "scrape": ["url"],
        "map": ["url"],
        "crawl": ["url"],
        "search": ["query"],
    }
    assert [name for name, tool in tools.items() if not tool.annotations.read_only_hint] == ["crawl"]
    for tool in tools.values():
        assert tool.description and all(p["description"] for p in tool.input_schema["properties"].values())


def test_a_long_page_comes_in_parts_of_one_fetch(model, web):
    paragraphs = [f"Paragraph {number} is about 绿茶 and how long it should steep." for number in range(1000)]
    web.page("/", title="Tea", text="</p><p>".join(paragraphs))
    first = model.call("scrape", url=web.url)
    web.page("/", text="Gone.")
    assert model.whole(first) == f"Title: Tea\nURL: {web.url}\n\n# Tea\n\n" + "\n\n".join(paragraphs)
    assert web.hits["/"] == 1
    second = model.follow(first)
    assert "Gone." in model.call("scrape", url=web.url) and model.follow(first) == second
    cursor = re.search(r'"cursor": "(\w+)-2"', first)[1]
    assert "cursors go from" in model.call("scrape", True, url=web.url, cursor=f"{cursor}-99")
    assert "another result" in model.call("scrape", True, url=web.url + "b", cursor=f"{cursor}-2")
    assert "again without it" in model.call("scrape", True, url=web.url, cursor="2")


def test_parts_lose_nothing_and_old_results_make_room():
    for text in ("", "茶" * 100, "a b\n" * 100, "x" * 32):
        parts = split(text, 16)
        assert "".join(part.decode() for part in parts) == text and max(map(len, parts)) <= 16
    pager, call = Pager(kept_bytes=3 * PART_BYTES), ToolCall("scrape", "url", "u")
    old, new = (re.search(r'"(\w+-2)"', pager.first(call, c * 2 * PART_BYTES))[1] for c in "ab")
    assert pager.part(call, new).startswith("b")
    with pytest.raises(ToolError, match="expired"):
        pager.part(call, old)


def test_failures_name_their_cause(model, web):
    web.file("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
    web.replies("/missing", Reply(404, body=html("Sorry", text="We lost the job ad.")))
    missing = model.call("scrape", True, url=web.url + "missing")
    assert "answers 404 Not Found" in missing and "the job ad" in missing
    assert "robots.txt disallows" in model.call("scrape", True, url=web.url + "private")
    for tool in ("scrape", "map", "crawl"):
        assert "not a web URL" in model.call(tool, True, url="ftp://127.0.0.1/")
        assert "404" in model.call(tool, True, url=web.url + "docs/")
    assert "include_paths" in model.call("crawl", True, url=web.url, include_paths=["("])
    assert "no crawl with this crawl_id" in model.call("search", True, query="tea", crawl_id="../1")
    assert "no letters" in model.call("search", True, query="?")
    web.page("/docs/")
    assert "1 page stored" in model.call("crawl", url=web.url + "docs/")


def test_a_soft_404_is_no_content(model, web):
    web.fallback = lambda seen: Reply(body=html("Page not found", text="This page does not exist."))
    assert "soft 404" in model.call("scrape", True, url=web.url + "lost")


def test_a_map_is_paged_and_says_when_it_is_cut(model, web):
    paths = [f"/a-rather-long-name-for-page-{number}" for number in range(600)]
    web.page("/", paths)
    listed = model.whole(model.call("map", url=web.url, limit=500)).splitlines()
    assert "500 URLs. That is the limit" in listed[0]
    assert listed[2:] == [f"{web.url} Page /", *(web.origin + path for path in paths[:499])]


def test_after_a_crawl_its_pages_are_found_and_read(model, web, new_web):
    other = new_web()
    other.page("/", text="Oolong from elsewhere.")
    web.page("/", ["/tea?token=1234", "/broken"])
    web.page("/tea?token=1234", title="Teas", text="Oolong is partly oxidised.")
    result = model.call("crawl", url=web.url)
    assert "2 pages stored" in result and f"{web.url}broken answers 404" in result
    assert model.progress[-1] == 2
    model.call("crawl", url=other.url)
    assert "2 hits" in model.call("search", query="oolong")
    assert "No stored page" in model.call("search", query="rooibos")
    hits, requests = model.call("search", query="oolong", crawl_id=crawl_id(result)), len(web.log)
    [url] = re.findall(r"^url: (.*)", hits, re.MULTILINE)
    assert "partly oxidised" in model.call("scrape", url=url, crawl_id=crawl_id(hits))
    again = model.call("crawl", url=web.origin)
    assert crawl_id(again) == crawl_id(result) and '"fresh": true' in again and len(web.log) == requests
    fresh = model.call("crawl", url=web.url, fresh=True)
    assert crawl_id(result) != crawl_id(fresh) == crawl_id(model.call("search", query="oxidised"))
    assert "2 hits" in model.call("search", query="oolong")
    assert "reached its limit" in model.call("crawl", url=web.url, limit=1)


def test_a_crawl_can_be_stopped(model, web):
    web.page("/", wait=60)
    job = crawl_id(model.call("crawl", url=web.url, wait=0))
    assert "was stopped" in model.call("crawl", url=web.url, crawl_id=job, stop=True)


def test_a_long_crawl_is_one_job_and_outlives_a_restart(tmp_path, web):
    go_on = threading.Event()
    web.page("/", ["/slow"])
    web.replies("/slow", lambda seen: go_on.wait(60) and Reply(body=html("Slow")))
    with session(tmp_path, *QUICK) as model:
        running = model.call("crawl", url=web.url, wait=0)
        wait_until(lambda: web.seen("/slow"))
        assert "still running" in running
        assert crawl_id(model.call("crawl", url=web.url, wait=0, fresh=True)) == crawl_id(running)
        assert "Still running" in model.call("search", query="about")
    go_on.set()
    with session(tmp_path, *QUICK) as model:
        wait_until(lambda: web.hits["/slow"] == 2)
        assert "2 pages stored" in model.follow(running)
    assert web.hits["/"] == 1


def test_a_second_client_has_its_own_folder_and_the_guard(model, home, web):
    web.page("/")
    with session(home, "--processes", "1", "--render", "never") as second:
        assert "call crawl first" in second.call("search", True, query="tea")
        for tool in ("scrape", "map", "crawl"):
            assert "--allow-private" in second.call(tool, True, url=web.url)
        assert "render needs a browser" in second.call("scrape", True, url=web.url, render=True)
    assert not web.log
    assert sorted(os.listdir(home / ".local/state/skitter/mcp")) == ["1", "2"]


@pytest.mark.parametrize("ending", ["stdin", "signal"])
def test_it_ends_amid_a_call_and_prints_only_json(tmp_path, web, ending):
    (tmp_path / "noisy.py").write_text(
        "import skitter\ndef read(_):\n    print('noise', flush=True)\n    return skitter.Extracted('Text.')"
    )
    web.file("/noisy", "x", "application/x-noisy")
    web.page("/slow", wait=60)
    flags = ["--data", "data", "--extractor", "application/x-noisy=noisy:read"]
    process = start("mcp", *QUICK, *flags, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

    def call(number, tool, path):
        send(id=number, method="tools/call", params={"name": tool, "arguments": {"url": web.origin + path}})

    try:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}
        send(id=1, method="initialize", params=hello)
        assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "skitter"
        send(method="notifications/initialized")
        call(2, "scrape", "/noisy")
        assert "Text." in json.loads(process.stdout.readline())["result"]["content"][0]["text"]
        call(3, "scrape", "/slow")
        call(4, "crawl", "/slow")
        wait_until(lambda: web.hits["/slow"] == 2)
        children = descendants(process.pid)
        process.stdin.close() if ending == "stdin" else process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0
    finally:
        process.kill()
    assert children and wait_until(lambda: not any(map(is_alive, children)))
    assert all(json.loads(line)["jsonrpc"] for line in process.stdout)
    log = process.stderr.read()
    assert "noise" in log and not re.search("Traceback|unexpected", log), log


def test_a_named_folder_that_is_in_use_is_refused(model, home):
    process = start("mcp", "--data", home / ".local/state/skitter/mcp/1", stdin=subprocess.PIPE)
    with process:
        assert process.wait(30) == 1 and "choose another --data" in process.stderr.read()


@pytest.mark.parametrize(("command", "module"), [("mcp", "mcp"), ("mcp", "re2"), ("serve", "re2")])
def test_a_missing_extra_names_its_packages(tmp_path, command, module):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras, variables = project["optional-dependencies"], os.environ | without(tmp_path / "site", module)
    # An editable install's own metadata may be older than pyproject.toml.
    (metadata := tmp_path / "site/skitter-0.dist-info").mkdir()
    lines = [f"Requires-Dist: {need}; extra == '{extra}'" for extra in extras for need in extras[extra]]
    (metadata / "METADATA").write_text("\n".join(["Name: skitter", *lines]))
    error, hint = skitter(command, code=2, env=variables, input="").stderr.splitlines()
    assert f"needs the '{command}' extra" in error
    assert shlex.split(hint) == ["hint:", "pip", "install", *extras[command]]
