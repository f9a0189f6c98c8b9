import pytest

from skitter._model.http import retry_after
from skitter._policy.pacing import Pace, TokenBucket, backoff


def test_backoff_doubles_up_to_a_cap_and_is_spread():
    assert [backoff(attempt, 1, 0.5) for attempt in (1, 2, 3, 10, 10**6)] == [1, 2, 4, 300, 300]
    assert (backoff(3, 1, 0), backoff(3, 1, 1)) == (3, 5)


@pytest.mark.parametrize(("concurrency", "latency", "delay"), [(2, 3, 3), (8, 3, 0.75), (2, 100, 30)])
def test_the_delay_follows_latency_and_recovers(concurrency, latency, delay):
    pace = Pace(0.2, concurrency)
    pace.answered(latency)
    assert (pace.delay, pace.cause) == (delay, "latency")
    for _ in range(10):
        pace.answered(0.01)
    assert (pace.delay, pace.cause) == (0.2, "--delay")


def test_errors_double_the_delay_and_answers_halve_it():
    pace = Pace(1, 2)
    pace.erred()
    pace.erred()
    assert (pace.delay, pace.cause) == (4, "errors")
    pace.answered(0.01)
    assert pace.delay == 2


def test_no_delay_ends_slowing_but_not_crawl_delay():
    pace = Pace(0, 2)
    pace.answered(5)
    pace.erred()
    assert pace.delay == 0
    pace.obey(600)
    assert (pace.delay, pace.cause) == (600, "Crawl-delay")


def test_an_idle_bucket_saves_up_no_more_than_its_burst():
    bucket = TokenBucket(rate=2, burst=3)
    for now in (0, 1000):
        for _ in range(3):
            assert bucket.ready_at(now) <= now
            bucket.spend(now)
        assert bucket.ready_at(now) == now + 0.5


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ("Retry-After: 120", 120),
        ("Retry-After: Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Retry-After: Thu, 01 Jan 1970 00:01:00 GMT", 0),
        ("Date: Sun, 09 Sep 2001 01:46:40 GMT\r\nRetry-After: Sun, 09 Sep 2001 01:46:47 GMT", 7),
        ("Retry-After: -5", None),
        ("Retry-After: soon", None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(f"HTTP/1.1 429 Busy\r\n{headers}\r\n\r\n".encode(), now=100) == seconds
