"""Several workers on one PostgreSQL state."""

import json
import signal
import time
from itertools import pairwise, product
from pathlib import Path

import pytest

from support.command import rows, skitter, start, wait_until
from support.nginx import nginx
from support.web import Reply, html


def many_hosts(web, hosts, pages):
    """Each host has pages 0 to `pages - 1`, and links to the next host. Returns the flags and the URLs."""

    def serve(seen):
        if not seen.path[1:].isdecimal():
            return Reply(404)
        host, page = int(seen.host.partition(".")[0][4:]), int(seen.path[1:])
        links = [f"/{child}" for child in (2 * page + 1, 2 * page + 2) if child < pages]
        links.append(f"http://site{(host + 1) % hosts}.test:{web.port}/{page}")
        return Reply(body=html(f"{seen.host} {page}", links))

    web.fallback = serve
    Path("seeds.txt").write_text("".join(f"http://site{n}.test:{web.port}/0\n" for n in range(hosts)))
    urls = [f"http://site{host}.test:{web.port}/{page}" for host in range(hosts) for page in range(pages)]
    return ("-i", "seeds.txt", "--resolve", "*:*:127.0.0.1", "--ip-concurrency", 64, "--no-sitemaps"), sorted(
        urls
    )


def workers_of(state):
    return json.loads(skitter("status", "--json", "--state", state, code=None).stdout or "{}").get(
        "workers", []
    )


def finish(workers):
    try:
        for worker in workers:
            log = worker.communicate(timeout=150)[1]
            assert worker.returncode == 0 and "Traceback" not in log, log
    finally:
        for worker in workers:
            worker.kill()


@pytest.fixture
def two_hundred_hosts(tmp_path):
    """On nginx, whose log keeps good time on a busy machine."""
    with nginx(f"{tmp_path}/sites/$host") as server:
        urls = []
        for host, page in product(range(200), range(10)):
            links = [f"{child}.html" for child in (2 * page + 1, 2 * page + 2) if child < 10]
            links.append(f"http://site{(host + 1) % 200}.test:{server.port}/{page}.html")
            path = Path(f"sites/site{host}.test/{page}.html")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(html(f"Site {host}, page {page}", links))
            urls.append(f"http://site{host}.test:{server.port}/{page}.html")
        Path("seeds.txt").write_text("\n".join(urls[::10]))
        yield server, sorted(urls)


def test_every_page_once_and_politely_through_a_death_a_freeze_and_a_restart(two_hundred_hosts, postgres):
    (server, urls), state, delay = two_hundred_hosts, postgres.new_database(), 2.0
    words = (
        "crawl",
        "-i",
        "seeds.txt",
        "--resolve",
        "*:*:127.0.0.1",
        "--state",
        state,
        "--lease",
        "4s",
        "--delay",
        delay,
    )
    killed, frozen, steady = (start(*words, "-o", f"{name}.jsonl") for name in ("killed", "frozen", "steady"))
    wait_until(lambda: [80 < worker["shards"] < 90 for worker in workers_of(state)] == [True] * 3)
    killed.kill()
    killed.communicate()
    frozen.send_signal(signal.SIGSTOP)
    try:
        joined = start("crawl", "--state", state, "-o", "joined.jsonl")
        wait_until(lambda: [worker["shards"] for worker in workers_of(state)] == [128, 128])
    finally:
        frozen.send_signal(signal.SIGCONT)
    time.sleep(2)
    assert len(server.requests()) < len(urls), "the crawl must still be running when the database goes"
    postgres.stop()
    postgres.start()
    finish([frozen, steady, joined])

    for name in ("frozen", "steady", "joined"):
        assert sorted(row["url"] for row in rows(f"{name}.jsonl")) == urls
    for host, spans in server.spans().items():
        for (started, ended), (next_started, _) in pairwise(spans):
            assert next_started >= ended, host
            # nginx too may wait a moment for a core before it sees a request.
            assert next_started - started > delay - 0.2, host


def test_the_budget_and_the_rate_are_for_the_whole_crawl(web, postgres):
    flags, _ = many_hosts(web, hosts=12, pages=40)
    state = postgres.new_database()
    words = (
        "crawl",
        *flags,
        "--state",
        state,
        "--delay",
        0,
        "--rate",
        25,
        "--max-pages",
        150,
        "-o",
        "all.jsonl",
    )
    finish([start(*words) for _ in range(3)])
    assert len({row["url"] for row in rows("all.jsonl")}) == len(rows("all.jsonl")) == 150
    assert sum(web.gaps()) >= (len(web.log) - 5) / 25


def test_a_pause_moves_with_its_host(web, postgres):
    web.page("/", links=["/busy"])
    web.replies("/busy", Reply(429, {"Retry-After": "5"}), Reply(body="<title>done</title>"))
    state = postgres.new_database()
    first = start("crawl", web.url, "--state", state, "--lease", "1s", "--no-sitemaps")
    wait_until(lambda: web.seen("/busy"))
    wait_until(lambda: '"throttled":1' in skitter("export", "hosts", "--state", state).stdout)
    first.kill()
    first.communicate()
    assert len(rows(skitter("crawl", "--state", state))) == 2
    assert web.silence_after("/busy") >= 5


def test_one_worker_at_a_time_feeds_a_shared_output(web, postgres, redis_server):
    import redis

    flags, urls = many_hosts(web, hosts=20, pages=15)
    output = f"{redis_server.url}?stream=workers"
    state = postgres.new_database()
    finish([start("crawl", *flags, "--state", state, "-o", output) for _ in range(3)])
    with redis.Redis.from_url(redis_server.url) as client:
        assert client.xlen("workers") == len(urls)


def test_a_database_that_is_away_or_refuses_gets_a_clear_error(web, postgres):
    for url in (postgres.url.replace("skitter@", "nobody:hunter2@"), "postgresql://u:hunter2@127.0.0.1:1/db"):
        done = skitter("crawl", web.url, "--state", url, code=1)
        assert "cannot reach postgresql://127.0.0.1" in done.stderr
        assert "hunter2" not in done.stderr
