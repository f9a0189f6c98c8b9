"""One host's trouble, or the machine's, does not outlast its cause or spread to other hosts."""

import os
import resource
import socket
import threading
import time

from support.command import fates, rows, start, wait_until
from support.crawls import crawl
from support.web import Reply, html


def test_a_new_url_does_not_wait_for_its_hosts_slow_request(new_web, state):
    a, b, asked_for_new = new_web(), new_web("127.0.0.2"), threading.Event()
    a.replies("/", lambda seen: Reply(200 if asked_for_new.wait(20) else 404, {}, html("Slow")))
    a.replies("/new", lambda seen: (asked_for_new.set(), Reply(200, {}, html("New")))[1])
    b.replies(
        "/", lambda seen: (wait_until(lambda: a.seen("/")), Reply(200, {}, html("B", [a.url + "new"])))[1]
    )
    process = start("crawl", a.url, b.url, "--state", state, "--no-sitemaps", "-o", "p.jsonl")
    process.communicate()
    assert {row["url"] for row in rows("p.jsonl")} == {a.url, b.url, a.url + "new"}


def test_other_hosts_go_on_while_a_huge_robots_txt_is_matched(new_web):
    costly, plain = new_web(), new_web("127.0.0.2")
    rules = "".join(f"Disallow: /*a*b*c*{'ab'[n % 2]}{n:b}*z$\n" for n in range(22_000))
    costly.file("/robots.txt", f"User-agent: *\n{rules}Disallow: /no\n", "text/plain")
    costly.page("/", [f"/no/{n}" for n in range(300)] + ["/yes"])
    costly.page("/yes")
    urls = plain.tree(30)
    done = crawl([costly.url, plain.url])
    assert set(done.pages) == urls | {costly.url, costly.url + "yes"}
    assert done.summary.reasons == {"robots": 300}


def test_concurrency_recovers_after_descriptors_ran_out(web):
    together = threading.Barrier(20)

    def only_together(seen):
        together.wait(30)
        return Reply(200, {}, html(seen.path))

    def take_descriptors(seen):
        resource.prlimit(
            process.pid, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{process.pid}/fd")), hard)
        )
        return Reply(200, {}, html("Home", [f"/{n}" for n in range(20)]))

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    web.replies("/", take_descriptors)
    web.fallback = lambda seen: only_together(seen) if seen.path[1:].isdecimal() else Reply(404)
    process = start(
        "crawl", web.url, "--delay", 0, "--host-concurrency", 20, "--processes", 1, "-o", "p.jsonl"
    )
    assert "out of file descriptors" in process.stderr.readline()
    resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (min(4096, hard), hard))
    process.communicate()
    assert len(rows("p.jsonl")) == 21
    assert set(web.hits.values()) == {1}


def test_large_bodies_wait_for_a_byte_budget_and_lose_no_time_by_it(web):
    files, size, piece = 24, 30_000_000, bytes(100_000)
    sent, may_end = [0] * files, threading.Event()

    def download(seen):
        number = int(seen.path[1:])
        # So that little hides in the kernel.
        seen.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 100_000)
        seen.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (size + 1))
        while sent[number] < size:
            seen.socket.sendall(piece)
            sent[number] += len(piece)
        may_end.wait(60)
        seen.socket.sendall(b"\0")

    def is_stalled():
        before = sum(sent)
        time.sleep(0.5)
        return before > size and sum(sent) == before

    web.page("/", [f"/{n}" for n in range(files)] + ["/late"])
    web.replies("/late", lambda seen: (wait_until(is_stalled), Reply(200, {}, html("Late", ["/small"])))[1])
    web.page("/small")
    web.handlers |= {f"/{n}": download for n in range(files)}
    process = start("crawl", web.url, "--delay", 0, "--host-concurrency", 32, "--retries", 0, "--state", "s")
    try:
        wait_until(lambda: web.seen("/small"))
        assert sum(sent) < files * size / 2
    finally:
        may_end.set()
        process.communicate()
    assert [row["reason"] for url, row in fates("s").items() if url[-1].isdecimal()] == [
        "unsupported"
    ] * files


def test_a_body_that_stalls_after_the_budget_paused_it_still_times_out(web):
    def download(seen):
        seen.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 31000000\r\n\r\n" + bytes(30_000_000))
        web.closing.wait(60)

    web.page("/", [f"/{n}" for n in range(6)])
    web.handlers |= {f"/{n}": download for n in range(6)}
    assert crawl(web.url, host_concurrency=8, retries=0, timeout=2).summary.reasons == {"timeout": 6}


def test_slow_downloads_do_not_hold_up_quick_ones(web):
    head, slow_ones_began, quick = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", threading.Barrier(3), []

    def slowly(seen):
        seen.socket.sendall(head % 3_000_001 + bytes(3_000_000))
        slow_ones_began.wait(30)
        wait_until(lambda: len(quick) == 6)
        seen.socket.sendall(b"\0")

    def quickly(seen):
        seen.socket.sendall(head % 30_000_000 + bytes(30_000_000))
        quick.append(seen.path)

    def list_of_quick_ones(seen):
        slow_ones_began.wait(30)
        return Reply(200, {}, html("List", [f"/{n}" for n in range(6)]))

    web.page("/", ["/slow1", "/slow2", "/list"])
    web.handlers |= {"/slow1": slowly, "/slow2": slowly, "/list": list_of_quick_ones}
    web.handlers |= {f"/{n}": quickly for n in range(6)}
    assert crawl(web.url, host_concurrency=16, retries=0, timeout=20).summary.reasons == {"unsupported": 8}


def test_the_delay_holds_after_descriptors_ran_out(web):
    def take_descriptors(seen):
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (3, hard))
        return Reply(200, {"Connection": "close"}, html("Last before the shortage"))

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    web.page("/", [f"/{n}" for n in range(5)])
    for n in range(5):
        web.page(f"/{n}")
    web.replies("/1", take_descriptors)
    process = start("crawl", web.url, "--delay", 0.4, "--no-sitemaps", "--processes", 1, "-o", "p.jsonl")
    assert "out of file descriptors" in process.stderr.readline()
    time.sleep(1.5)
    resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (min(4096, hard), hard))
    process.communicate()
    assert len(rows("p.jsonl")) == 6
    assert min(web.gaps()) > 0.2
