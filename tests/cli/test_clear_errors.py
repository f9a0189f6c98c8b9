import re
import shlex

import pytest

from support.command import skitter


@pytest.mark.parametrize("flag", ["--delay", "--max-wait", "--retry-delay", "--max-time"])
def test_a_negative_wait_is_named(web, flag):
    [line] = skitter("crawl", web.url, flag, "-1s", code=2).stderr.splitlines()
    assert f"{flag}: '-1s' is not a duration" in line


def test_running_out_of_memory_is_one_error(monkeypatch, capsys):
    from skitter._cli import main

    monkeypatch.setattr("os.listdir", lambda: bytearray(1 << 60))
    monkeypatch.setattr(main.__package__ + ".logs.log.handlers", [])
    monkeypatch.setattr(main.__package__ + ".logs.log.propagate", True)
    assert main.run(["status"]) == 1
    assert capsys.readouterr().err.startswith("error: out of memory\nhint: ")


@pytest.mark.parametrize("name", ["client_secret", "api-key", "X-Amz-Signature", "key", "x%5Bsecret%5D"])
def test_a_secret_in_a_seed_is_masked(web, name):
    web.page(f"/?{name}=hunter2&page=1", [f"/gone?{name}=hunter2"])
    shown = [skitter("crawl", f"{web.url}?{name}=hunter2&page=1", "-v", "--delay", 0, "-o", "a.jsonl")]
    shown += [skitter(*words) for words in (["status"], ["status", "--json"], ["report"])]
    for done in shown:
        assert "hunter2" not in done.stdout + done.stderr and f"{name}=***" in done.stdout + done.stderr


def test_the_hinted_command_for_a_named_crawl_works(web, postgres):
    web.page("/")
    words = "crawl", web.url, "--state", postgres.new_database() + "?user=skitter", "--name", "docs"
    skitter(*words)
    hinted = re.search(r"changes: skitter (.*) \(--fresh", skitter(*words).stderr)[1]
    assert "0 changed" in skitter(*shlex.split(hinted)).stderr
