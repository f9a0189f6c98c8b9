import gzip
import json
import os
import re
from contextlib import closing
from dataclasses import asdict
from datetime import timedelta

import pytest
from pytest import approx

import skitter as library
from skitter._analysis import capacity
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.ledger import read_counts, write_counts
from support.command import skitter
from support.web import Reply


def plan(*words):
    return json.loads(skitter("plan", "--json", *words).stdout)


def set_counts(state, **counts):
    with closing(connect(state, "default", Access.WRITE)) as db, db.transaction():
        write_counts(db, dict(read_counts(db)) | counts)


def test_a_plan_needs_no_state_and_reads_none():
    with open("other.skitter", "w") as file:
        file.write("not a state")
    text = skitter("plan", "--pages", "1e9", "--days", 30, "--cores", 2, "--cpu", "20ms").stdout
    assert text.startswith("1,000,000,000 pages on 5 machines")
    assert all(name in text for name in ("bandwidth", "disk", "connections", "memory", "database", "cpu:"))
    assert "the largest benchmark on PostgreSQL" in text
    assert re.search(r"database cores +4 \(assumed\)", text)


def test_a_pilot_gives_its_hosts_and_settings_and_flags_beat_them(new_web, state):
    large, small = new_web(), new_web()
    large.tree(20)
    small.tree(4)
    small.file("/robots.txt", "User-agent: *\nCrawl-delay: 0.2", "text/plain")
    library.crawl([large.url, small.url], state=state, delay="100ms").run()
    made = plan("--state", state, "--pages", 240)
    assert (made["bottleneck"], made["inputs"]["hosts"]) == ("politeness", 2)
    assert made["seconds"] == approx(200 * 0.1, rel=0.1)
    assert "latency" in made["measured"]
    faster = plan("--state", state, "--pages", 240, "--delay", 0, "--latency", "1ms")
    assert faster["seconds"] == approx((40 + 4) * 0.2, rel=0.15)
    assert "latency" not in faster["measured"]
    assert {"hosts", "latency"} & set(library.plan(240, state=state, latency=1).measured) == {"hosts"}


def test_a_pilot_gives_its_page_size_and_cpu_time(web, state):
    web.page("/", [f"/{n}" for n in range(9)])
    for n in range(9):
        web.file(f"/{n}", f"{n} " * 25_000, "text/plain")
    for budget in (4, None):
        library.crawl(web.url, state=state, delay="20ms", max_pages=budget).run()
    made = plan("--state", state, "--pages", 100)
    assert {"page_size", "cpu", "cores"} <= set(made["measured"])
    assert made["inputs"]["page_size"] == approx(45_000, rel=0.05)
    # A pilot that is killed, or still running, has recorded no costs.
    set_counts(state, received=0, costed_pages=0, cpu_us=0, engine_cpu_us=0)
    killed = library.plan(10**8, hosts=10**5, state=state, cpu="1ms", latency="1ms")
    assert "page_size" in killed.measured
    assert killed.transfer == approx(45_000 * 10**8, rel=0.05)
    assert "the pilot received at most" in killed.cautions[-1]


def test_bandwidth_counts_the_headers_and_a_body_as_it_was_sent(web):
    body = gzip.compress(b"word " * 20_000)
    headers = {"Content-Type": "text/plain", "Content-Encoding": "gzip", "X-Padding": "x" * 3000}
    web.replies("/", Reply(200, headers, body))
    library.crawl(web.url, state="pilot.skitter", delay=0, sitemaps=False).run()
    recorded = library.plan(10, state="pilot.skitter")
    set_counts("pilot.skitter", received=0, costed_pages=0)
    for made in (recorded, library.plan(10, state="pilot.skitter")):
        assert made.transfer == approx(10 * (3000 + len(body)), rel=0.1)


def test_a_pilot_tells_what_packs_would_hold(web):
    web.file("/", os.urandom(100_000).hex(), "text/plain")
    library.crawl(web.url, state="pilot.skitter", delay=0, sitemaps=False, fields="url").run()
    inside = library.plan(1000, state="pilot.skitter", bodies_at="none")
    packed = plan("--state", "pilot.skitter", "--pages", 1000, "--bodies-at", "packs")
    # Its body and its text, each of which compresses to half.
    assert (inside.packs, packed["packs"]) == (0, approx(1000 * 200_000, rel=0.1))
    assert packed["disk"] + packed["packs"] == approx(inside.disk, rel=0.05)
    assert not os.path.exists("packs")


def test_a_pilot_on_postgres_gives_its_serial_time_and_connections(web, postgres):
    state = postgres.new_database()
    web.page("/")
    library.crawl(web.url, state=state, delay=0, sitemaps=False).run()
    set_counts(state, commits=4, serial_us=2_000_000)
    made = library.plan(10**6, hosts=1000, days=1, state=state, cpu="1s", cores=1)
    assert {"serial_time", "database_connections"} <= set(made.measured)
    assert made.inputs["serial_time"] == approx(0.5)
    assert (made.bottleneck, made.meets_deadline) == ("database", False)


def test_the_size_of_an_empty_state_is_known(web, state):
    web.page("/")
    library.crawl(web.url, state=state).run()
    with closing(connect(state, "default", Access.READ)) as db:
        assert db.size() == approx(capacity.EMPTY_POSTGRES if db.shared else capacity.EMPTY_SQLITE, rel=0.1)


def test_disk_is_predicted_for_a_crawl_ten_times_larger(web):
    for pages in (100, 1000):
        web.tree(pages)
        library.crawl(web.url, state=f"{pages}.skitter", delay=0).run()
    made = plan("--state", "100.skitter", "--pages", 1000)
    assert made["disk"] == approx(os.path.getsize("1000.skitter"), rel=0.25)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "pass --pages"),
        ("--pages 0", "more than 0"),
        ("--pages 1e400", "too large"),
        ("--pages nan", "not a whole number"),
        ("--pages 5 --hosts 6", "more than --pages"),
        ("--pages 5 --days 1 --machines 2", "not allowed with"),
        ("--pages 5 --state absent.skitter", "no crawl"),
    ],
)
def test_bad_input_is_refused(words, complaint):
    assert complaint in skitter("plan", *words.split(), code=2).stderr


def test_python_takes_units_as_the_flags_do():
    made = library.plan(
        1e9, days=30, page_size="50KB", latency=timedelta(seconds=1), cpu="20ms", cores=2, delay="1s"
    )
    assert (made.pages, made.machines, made.transfer, made.measured) == (10**9, 5, 50 * 10**12, ())
    words = "--pages 1e9 --days 30 --page-size 50000 --latency 1 --cpu 0.02 --cores 2 --delay 1"
    assert plan(*words.split()) == asdict(made) | {"measured": [], "cautions": list(made.cautions)}


@pytest.mark.parametrize(
    "wrong",
    [
        {"pages": None},
        {"pages": 1.5},
        {"days": 0},
        {"machines": -1},
        {"days": 1, "machines": 1},
        {"latency": "soon"},
        {"cores": True},
        {"outputs": -1},
        {"bodies_at": ""},
        {"database_cores": 0},
        {"database_connections": 6},
        {"write_rate": "fast"},
        {"page_sise": 1},
        {"settings": {}},
    ],
    ids=str,
)
def test_python_refuses_bad_input(wrong):
    with pytest.raises(library.UsageError):
        library.plan(**{"pages": 10} | wrong)
