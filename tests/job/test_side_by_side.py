"""Workers that commit at once, share their hosts and agree on settings."""

import socket
import socketserver
import struct
import threading
from collections import Counter
from contextlib import closing, contextmanager, suppress
from itertools import count, islice
from subprocess import PIPE

import psycopg
import pytest

import skitter
from release.sample_crawl import FORMATS
from skitter._model.urls import shard_of
from support.command import fates, start, wait_until
from support.services import Postgres
from support.web import Reply, html, redirect

OPTIONS = {"resolve": "*:*:127.0.0.1", "delay": 0, "sitemaps": False, "fields": "url", "ip_concurrency": 64}


def names_in(shards, amount=1):
    """The first of two workers keeps shards 0 to 127."""
    names = (f"site{number}.test" for number in count())
    return list(islice((name for name in names if shard_of(name) in shards), amount))


(LOW,), (HIGH,) = names_in(range(128)), names_in(range(128, 256))


def sql(state, autocommit=True):
    return psycopg.connect(state, autocommit=autocommit, options="-c search_path=skitter_default")


def column(connection, query):
    return [row[0] for row in connection.execute(query)]


@contextmanager
def two_workers(state, seeds, **options):
    """The seeds come once each has half of the shards. Yields the results that each has been given so far."""
    ready, results, threads = threading.Event(), ([], []), []

    def later():
        ready.wait()
        yield from seeds

    try:
        for found, shares in zip(results, ([256], [128, 128]), strict=True):
            crawl = skitter.crawl(later(), state=state, **OPTIONS | options)
            threads.append(threading.Thread(target=found.extend, args=[crawl], daemon=True))
            threads[-1].start()
            wait_until(lambda shares=shares: shards_of_workers(state) == shares)
        ready.set()
        yield results
    finally:
        ready.set()
        for thread in threads:
            thread.join(60)


def shards_of_workers(state):
    with suppress(skitter.UsageError), skitter.open(state) as stored:
        return [worker.shards for worker in stored.status().workers]


@pytest.fixture
def state(postgres):
    return postgres.new_database()


@pytest.fixture
def gates(web):
    """Each host's first page waits for its gate. Both hosts have the same one."""
    gates = {LOW: threading.Event(), HIGH: threading.Event()}

    def serve(seen):
        if seen.path == "/":
            gates[seen.host.partition(":")[0]].wait(60)
            return Reply(body=html("Home", ["/1", "/2", "/3"]))
        return Reply(body=html(seen.host + seen.path)) if seen.path[1:].isdecimal() else Reply(404)

    web.fallback = serve
    return gates


@contextmanager
def a_late_commit(state, web, gates):
    """The commit of LOW's first page has its `seq`, and waits. Only then may HIGH's come."""
    wait_until(lambda: len(web.seen("/")) == 2)
    with closing(sql(state, autocommit=False)) as blocker, sql(state) as reader:
        blocker.execute("SELECT 1 FROM urls WHERE url LIKE %s FOR UPDATE", [f"%//{LOW}:%"])
        gates[LOW].set()
        wait_until(lambda: column(reader, "SELECT page FROM horizon") == [1])
        gates[HIGH].set()
        yield reader


def test_no_reader_steps_over_a_late_commit_and_a_duplicate_is_still_seen(web, state, gates):
    seeds = [f"http://{name}:{web.port}/" for name in gates]
    with two_workers(state, seeds) as results, a_late_commit(state, web, gates) as reader:
        wait_until(lambda: column(reader, "SELECT count(*) FROM page_rows") == [4])
        assert column(reader, "SELECT seq FROM pages WHERE seq > 0") == []
        with skitter.open(state) as stored:
            assert list(stored.pages()) == []
        assert results == ([], [])
    for pages in results:
        assert [page.seq for page in pages] == [*range(1, 9)]
        assert Counter(page.duplicate_of for page in pages) == {None: 7, seeds[1]: 1}


def test_nor_does_a_reader_on_a_standby(web, gates):
    seeds = [f"http://{name}:{web.port}/" for name in gates]
    with closing(Postgres()) as primary:
        primary.start()
        with closing(Postgres(standby_of=primary)) as standby:
            standby.start()
            with sql(standby.url) as reader:
                with two_workers(primary.url, seeds), a_late_commit(primary.url, web, gates):
                    wait_until(lambda: column(reader, "SELECT to_regclass('page_rows')") != [None])
                    wait_until(lambda: column(reader, "SELECT count(*) FROM page_rows") == [4])
                    assert column(reader, "SELECT seq FROM pages") == []
                wait_until(lambda: column(reader, "SELECT seq FROM pages ORDER BY seq") == [*range(1, 9)])


def test_stdout_gets_no_record_twice_when_the_database_drops_every_connection(web, state):
    gate = threading.Event()
    web.page("/", ["/late"])
    web.fallback = lambda seen: (
        Reply(body=html("Late")) if seen.path == "/late" and gate.wait(60) else Reply(404)
    )
    with start("crawl", web.url, "--state", state, "-f", "csv", "--fields", "url", stdout=PIPE) as crawl:
        lines = [crawl.stdout.readline() for _ in range(2)]
        with sql(state) as admin:
            admin.execute("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid()""")
        gate.set()
        lines += crawl.stdout
    assert [line.strip("\ufeff\n") for line in lines] == ["url", web.url, web.url + "late"]


def test_a_late_commit_has_its_part_of_the_budget_and_a_lost_one_gives_it_back(web, state, gates):
    seeds = [f"http://{name}:{web.port}/" for name in gates]
    with two_workers(state, seeds, max_pages=3) as results, a_late_commit(state, web, gates) as reader:
        wait_until(lambda: len(web.seen("/1") + web.seen("/2") + web.seen("/3")) > 3)
        assert column(reader, "SELECT count(*) FROM page_rows") == [2]
        reader.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        )
        wait_until(lambda: len(column(reader, "SELECT seq FROM pages")) >= 2)
    assert [len({page.url for page in pages}) for pages in results] == [3, 3]


def test_a_redirect_loop_and_a_seed_s_landing_cross_from_one_worker_to_the_other(web, state):
    low, high = (f"http://{name}:{web.port}" for name in (LOW, HIGH))
    moves = {low + "/loop": high + "/loop", high + "/loop": low + "/loop", low + "/": high + "/docs/"}

    def serve(seen):
        url = f"http://{seen.host}{seen.path}"
        if url in moves:
            return redirect(moves[url])
        return Reply(body=html(url, ["/docs/a", "/out"])) if "docs" in url else Reply(404)

    web.fallback = serve
    with two_workers(state, [low + "/", low + "/loop"], allow_private=True):
        pass
    found = {url: row["reason"] or row["outcome"] for url, row in fates(state).items()}
    assert (found[high + "/docs/a"], found[high + "/out"]) == ("fetched", "scope")
    assert "redirect_loop" in (found[low + "/loop"], found[high + "/loop"])


def test_an_idle_worker_takes_hosts_from_a_busy_one(web, state):
    def serve(seen):
        links = [f"/{number}" for number in range(12)]
        return (
            Reply(404) if "robots" in seen.path else Reply(body=html(seen.host + seen.path, links), wait=0.05)
        )

    web.fallback = serve
    seeds = [f"http://{name}:{web.port}/0" for name in names_in(range(128), 16)]
    with two_workers(state, seeds, concurrency=2, host_concurrency=1):
        wait_until(lambda: (shards := shards_of_workers(state))[0] < 126 and sum(shards) == 256)
    by_host = {}
    for seen in web.log:
        by_host.setdefault(seen.host, []).append(seen.path)
    assert (
        [len(paths) for paths in by_host.values()]
        == [len({*paths}) for paths in by_host.values()]
        == [13] * 16
    )


def test_a_worker_with_other_settings_is_refused_until_the_others_have_stopped(web, state, gates):
    seeds = [f"http://{name}:{web.port}/" for name in gates]
    with two_workers(state, seeds, depth=0):
        with pytest.raises(skitter.UsageError, match="differ from this one in --depth, --exclude"):
            skitter.crawl(state=state, depth=1, exclude="/2$", concurrency=5).run()
        for gate in gates.values():
            gate.set()
    assert skitter.crawl(state=state).run().pages == 2
    assert skitter.crawl(state=state, depth=1, exclude="/2$").run().pages == 6


@contextmanager
def recording_relay(port):
    """Yields its port, and for each connection the messages that the server must answer."""
    connections = []

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            connections.append(asked := [])
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=self.answer, args=[server], daemon=True).start()
                server.sendall(self.message(b""))
                while kind := self.rfile.read(1):
                    server.sendall(message := self.message(kind))
                    asked += [message] * (kind in b"QS")

        def message(self, kind):
            size = self.rfile.read(4)
            return kind + size + self.rfile.read(struct.unpack("!i", size)[0] - 4)

        def answer(self, server):
            with suppress(OSError):
                while data := server.recv(65536):
                    self.request.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            yield relay.server_address[1], connections
        finally:
            relay.shutdown()


def test_a_commit_takes_three_round_trips_in_a_crawl_and_in_a_refresh(web, state, postgres):
    web.tree(30)
    web.page("/", ["/p1", "/p2", "/p3", "/p4", "/old", "/twin", "/other-twin"])
    web.replies("/old", redirect("/p1"))
    web.replies("/start", redirect("/"))
    for path in ("/twin", "/other-twin"):
        web.replies(path, Reply(body=html("Twin")))
    with recording_relay(postgres.port) as (port, connections):
        relayed = state.replace(str(postgres.port), str(port)) + "?sslmode=disable&gssencmode=disable"
        skitter.crawl(web.url + "start", state=relayed, delay=0, select="title=title::text").run()
        web.replies("/twin", Reply(body=html("No twin")))
        web.replies("/p2", Reply(404))
        assert skitter.refresh(state=relayed).run().changes == {"changed": 1, "gone": 1}
    commits = [
        (asked[place - 1], message)
        for asked in connections
        for place, message in enumerate(asked)
        if b"UPDATE hosts SET ready_at = v" in message
    ]
    for reads, writes in commits:
        assert b"txid_current()" in reads and b"FOR UPDATE" not in reads.rpartition(b"BEGIN")[2]
        assert b"COMMIT" in writes
    reservations = sum(b"INTO reservations" in message for asked in connections for message in asked)
    assert 3 < reservations <= len(commits)


def test_an_older_release_s_workers_hold_up_the_upgrade_and_cannot_join_after_it(web, state):
    with sql(state) as old:
        old.execute((FORMATS / "1" / "state.sql").read_text() + "; SET search_path = skitter_default")
        old.execute("GRANT SELECT ON pages TO PUBLIC; CREATE PUBLICATION everything FOR ALL TABLES")
        join = "INSERT INTO workers VALUES ('old', 'old', 0, extract(epoch FROM now()) + 60)"
        old.execute(join)
        ended = threading.Event()

        def renew():
            while not ended.wait(0.05):
                old.execute("UPDATE workers SET expires_at = expires_at + 1")

        (heartbeat := threading.Thread(target=renew)).start()
        try:
            with pytest.raises(skitter.StateError, match="workers of an older Skitter"):
                skitter.crawl(state=state).run()
            with skitter.open(state) as stored:
                pages = stored.status().pages
        finally:
            ended.set()
            heartbeat.join()
        assert column(old, "SELECT format FROM crawl") == [1]
        # As after a kill.
        old.execute("UPDATE workers SET expires_at = extract(epoch FROM now()) + 0.3")
        assert skitter.crawl(state=state, proxy=web.origin).run().pages == pages
        with pytest.raises(psycopg.errors.NotNullViolation):
            old.execute(join)
        assert column(old, "SELECT has_table_privilege('public', 'pages', 'SELECT')") == [True]
        assert column(old, "SELECT count(*) FROM pages WHERE superseded = 0") == [pages]


def test_an_upgrade_waits_for_a_reader_without_blocking_others_and_keeps_every_role_s_rights(
    web, state, caplog
):
    with sql(state) as admin, closing(sql(state, autocommit=False)) as slow:
        admin.execute(f"""CREATE ROLE owns LOGIN PASSWORD 'x'; CREATE ROLE reads LOGIN PASSWORD 'x';
            GRANT CREATE ON DATABASE {admin.info.dbname} TO owns; SET ROLE owns;
            {(FORMATS / "1" / "state.sql").read_text()}; SET search_path = skitter_default;
            GRANT USAGE ON SCHEMA skitter_default TO reads;
            GRANT SELECT ON ALL TABLES IN SCHEMA skitter_default TO reads;
            RESET ROLE; CREATE VIEW public.who AS SELECT name FROM workers""")
        [pages] = column(slow, "SELECT count(*) FROM pages WHERE superseded = 0")
        upgrade = threading.Thread(target=skitter.crawl(state=state, proxy=web.origin).run)
        upgrade.start()
        wait_until(lambda: f"in backend {slow.info.backend_pid}" in caplog.text)
        assert column(admin, "SELECT count(*) FROM pages WHERE superseded = 0") == [pages]
        slow.rollback()
        upgrade.join()
        assert column(admin, "SELECT format FROM crawl") == [2]
    with skitter.open(state.replace("skitter@", "reads:x@")) as stored:
        assert stored.status().pages == len([*stored.pages()]) == pages
        assert [*stored.urls()]
    assert skitter.refresh(state.replace("skitter@", "owns:x@"), proxy=web.origin, delay=0).run().complete
