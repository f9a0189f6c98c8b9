"""A real `skitter serve` process, and clients for it."""

import asyncio
import os
import re
import resource
import signal
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import pytest

from support.command import start, wait_until

KEY = "key-for-the-tests"
# For sites on loopback, at full speed.
QUICK = ("--allow-private", "--delay", "0", "--retries", "0", "--processes", "1")


class Server:
    """Keeps its data, key file and log in `folder`. After `kill` or `stop`, `start` brings it back on its port."""

    def __init__(self, folder, *flags, key=None, descriptors=None):
        self.folder, self.flags, self.key = Path(folder), flags, key
        self.data = self.folder / "data"
        self.port = 0
        self._limit = descriptors and partial(resource.setrlimit, resource.RLIMIT_NOFILE, (descriptors,) * 2)
        self.start()

    def start(self):
        own = ["--listen", self.port, "--data", self.data, "--key-file", self.folder / "key"]
        own += ["--api-key", self.key] if self.key else []
        environment = {
            name: value
            for name, value in os.environ.items()
            if name == "SKITTER_NO_EXTENSIONS" or not re.search("^skitter_|_proxy$", name.lower())
        }
        before = len(self.log)
        with open(self.folder / "log", "a") as log:
            self.process = start(
                "serve", *own, *self.flags, stderr=log, env=environment, preexec_fn=self._limit
            )

        def listening():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on http://127.0.0.1:(\d+)", self.log[before:])

        self.port = int(wait_until(listening)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def stop(self, number=signal.SIGTERM):
        """Returns its exit code."""
        self.http.close()
        self.process.send_signal(number)
        return self.process.wait(30)

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    @property
    def client(self):
        from firecrawl import Firecrawl

        return Firecrawl(api_key=self.key or "any", api_url=self.url)

    def call(self, method, path, body=None, status=200, **params):
        """The reply's JSON, once its status has been checked."""
        reply = self.http.request(method, path, json=body, params=params or None)
        assert reply.status_code == status, reply.text
        assert reply.json()["success"] is (status < 400)
        return reply.json()

    def get(self, path, status=200, **params):
        return self.call("GET", path, None, status, **params)

    def post(self, path, body=None, status=200):
        return self.call("POST", path, body, status)

    def crawl(self, url, **fields):
        """Starts one, and returns its id."""
        return self.post("/v2/crawl", {"url": url, **fields})["id"]

    def job(self, job_id):
        return self.get(f"/skitter/jobs/{job_id}")["job"]

    def ended(self, job_id):
        """Waits for the job's end, and returns its status reply."""
        wait_until(lambda: self.job(job_id)["status"] != "scraping")
        return self.get(f"/v2/crawl/{job_id}")


@contextmanager
def running(folder, *flags, **options):
    server = Server(folder, *flags, **options)
    try:
        yield server
    finally:
        server.kill()
    assert "Traceback" not in server.log and "unexpected" not in server.log, server.log


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by the tests that need no flags of their own."""
    with running(
        tmp_path_factory.mktemp("service"), *QUICK, "--webhook-secret", "signing", key=KEY
    ) as shared:
        yield shared


def urls_of(documents):
    return sorted(document["metadata"]["url"] for document in documents)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)
