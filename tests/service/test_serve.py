"""The command: its flags, its guards, and jobs that outlive it."""

import json
import os
import sqlite3
import time
from contextlib import closing

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.command import skitter, wait_until
from support.service import QUICK, running, urls_of
from support.web import Reply


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-H", "X-Token: hush"], "refuses --header"),
        (["-uada:hush"], "refuses --user"),
        (["--cookie-jar=jar"], "refuses --cookie-jar"),
        (["--login", "http://127.0.0.1/"], "refuses --login"),
        (["--client-cert", "c.pem"], "refuses --client-cert"),
        (["--config", "crawl.toml"], "refuses --cookie"),
        (["-o", "pages.jsonl"], "--output (-o) does not apply"),
        (["--state", "a.skitter"], "under --data"),
        (["--listen", "0.0.0.0:0"], "no --api-key"),
        (["--listen", "0", "--api-key", " "], "--api-key"),
    ],
)
def test_flags_that_are_unsafe_or_senseless_are_refused(tmp_path, flags, words):
    (tmp_path / "crawl.toml").write_text('cookie = "session=hush"')
    error = skitter("serve", *flags, code=2).stderr
    assert words in error and "hush" not in error
    assert not (tmp_path / "skitter-data").exists()


@pytest.mark.parametrize("command", ["serve", "mcp"])
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("steps", "missing.toml", "refuses --steps"),
        ("on-page", "missing:sign_in", "refuses --on-page"),
        ("cookie", "session=hush", "refuses --cookie"),
    ],
)
def test_what_could_give_away_a_password_is_refused_from_anywhere(
    tmp_path, monkeypatch, command, name, value, words
):
    (tmp_path / "crawl.toml").write_text(f'{name} = "{value}"')
    errors = [
        skitter(command, *flags, code=2).stderr
        for flags in ([f"--{name}", value], ["--config", "crawl.toml"])
    ]
    monkeypatch.setenv(variable := f"SKITTER_{name.upper().replace('-', '_')}", value)
    errors.append(skitter(command, code=2).stderr)
    assert (
        all(words in error and "hush" not in error for error in errors) and f"unset {variable}" in errors[2]
    )


@pytest.mark.parametrize("command", ["serve", "mcp"])
def test_flags_for_one_site_are_refused(tmp_path, command):
    (tmp_path / "crawl.toml").write_text('next = "a.next"')
    assert "--next does not apply" in skitter(command, "--config", "crawl.toml", code=2).stderr
    for flag in ("--click", "--capture", "--next", "--each", "--select", "--parse", "--unreadable"):
        error = skitter(command, flag, code=2).stderr
        assert f"{flag} does not apply to {command}" in error and "leave it out" not in error


def test_a_data_folder_is_one_servers_alone(server, tmp_path):
    assert "another Skitter" in skitter("serve", "--listen", 0, "--data", server.data, code=1).stderr
    assert "cannot listen" in skitter("serve", "--listen", server.port, code=2).stderr
    (tmp_path / "exports").mkdir()
    assert "not a service's" in skitter("serve", "--listen", 0, "--data", ".", code=1).stderr
    assert (tmp_path / "exports").exists()


def test_with_no_flags_neither_private_addresses_nor_web_pages_are_served(tmp_path, web):
    web.page("/")
    public = f"http://site.example:{web.port}/"
    with running(tmp_path, "--processes", 1, "--resolve", "site.example:*:127.0.0.1") as server:
        private = [web.url, f"http://localhost:{web.port}/", f"http://2130706433:{web.port}/"]
        for url in private:
            assert "--allow-private" in server.post("/v2/crawl", {"url": url}, 403)["error"]
        server.post("/v2/crawl", {"url": public, "webhook": web.url}, 403)
        server.post("/v2/batch/scrape", {"urls": private}, 403)
        server.post("/v2/batch/scrape", {"urls": [public, web.url], "ignoreInvalidURLs": False}, 403)
        assert not web.log
        batch = server.post("/v2/batch/scrape", {"urls": [public, *private]})
        assert batch["invalidURLs"][:2] == private[:2]
        assert urls_of(server.ended(batch["id"])["data"]) == [public]
        server.post(f"/skitter/jobs/{batch['id']}/seeds", {"urls": [web.url]}, 403)
        assert {seen.host for seen in web.log} == {f"site.example:{web.port}"}

        def status(**headers):
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            return server.http.get("/skitter/jobs", headers=named).status_code

        assert (
            status(Authorization="Bearer any") == status(Origin=server.url) == status(Host="localhost") == 200
        )
        assert status(Host="rebound.example") == status(Sec_Fetch_Site="cross-site") == 403
        assert status(Origin="null") == status(Origin=web.origin) == 403
        socket = f"ws://127.0.0.1:{server.port}/v2/crawl/{batch['id']}"
        with pytest.raises(InvalidStatus, match="403"), connect(socket, origin=web.origin, proxy=None):
            pass


def test_jobs_survive_a_kill_and_a_stop_and_keep_their_secrets(tmp_path, web, new_web):
    urls, other, hook = web.tree(60, wait=0.02), new_web(), new_web()
    other_urls = other.tree(30, wait=0.02)
    hook.fallback = lambda seen: Reply()
    webhook = {"url": hook.url + "hush-path", "headers": {"X-Hook": "hush-hook"}}
    with running(tmp_path, *QUICK, "-v") as server:
        paused = server.crawl(other.url)
        assert server.post(f"/skitter/jobs/{paused}/pause")["job"]["state"] == "paused"
        requests_when_paused = len(other.log)
        job_id = server.crawl(web.url, webhook=webhook, scrapeOptions={"headers": {"X-Token": "hush-page"}})
        before = wait_until(lambda: server.get(f"/v2/crawl/{job_id}")["data"])
        assert "hush" not in server.http.get("/v2/crawl/active").text
        just_accepted = server.post("/v2/batch/scrape", {"urls": [hook.url + "page"]})["id"]
        server.kill()
        server.start()
        assert server.stop() == 0
        server.start()
        documents = server.ended(job_id)["data"]
        assert urls_of(documents) == sorted(urls) and documents[: len(before)] == before
        assert server.ended(just_accepted)["status"] == "completed"
        assert {seen.headers["X-Token"] for seen in web.log if seen.path.startswith("/p")} == {"hush-page"}
        assert (server.job(paused)["state"], len(other.log)) == ("paused", requests_when_paused)
        server.post(f"/skitter/jobs/{paused}/resume")
        assert urls_of(server.ended(paused)["data"]) == sorted(other_urls)
        wait_until(lambda: b"crawl.completed" in hook.seen("/hush-path")[-1].body)
        events = {
            event["webhookId"]: event for event in (json.loads(s.body) for s in hook.seen("/hush-path"))
        }
        assert urls_of(page for event in events.values() for page in event["data"]) == sorted(urls)
        assert len(events) == 62
        server.kill()
        assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]

        with closing(sqlite3.connect(server.data / "jobs.sqlite")) as db, db:
            [(record,)] = db.execute("SELECT record FROM jobs WHERE id = ?", [job_id])
            job = json.loads(record) | {"ended_at": time.time() - 86_401}
            sql = "UPDATE jobs SET ended_at = ?, record = ? WHERE id = ?"
            db.execute(sql, [job["ended_at"], json.dumps(job).encode(), job_id])
        ages = {f"files/{job['files_name']}/a": 0, "files/scrape-1/a": 2, "tracked/a": 31}
        kept = {"files/scrape-2/a": 0, "tracked/b": 29}
        for name, days in (ages | kept).items():
            (path := server.data / name).parent.mkdir(exist_ok=True)
            path.touch()
            for each in (path, path.parent):
                os.utime(each, (time.time() - days * 86_400,) * 2)
        server.start()
        server.get(f"/v2/crawl/{job_id}", 404)
        wait_until(lambda: not any((server.data / name).exists() for name in (*ages, f"jobs/{job_id}")))
        assert all((server.data / name).exists() for name in kept)
        assert server.job(paused)["state"] == "completed"
