import pytest

from skitter._policy.traps import LONGEST_CALENDAR, LONGEST_PAGER, streaks, trap_in

SITE = "http://site.test"
YEAR = 2026


def walk(links_of, most):
    """How many pages of a chain are fetched. `links_of(n)` starts with page n, which page n - 1 links."""
    url, streak = SITE + links_of(0)[0], 0
    for number in range(1, most):
        links = [SITE + link for link in links_of(number)]
        url, streak = links[0], streaks(url, streak, links)[0]
        if trap_in(url, streak, YEAR):
            return number
    return most


def month(number):
    return f"{number // 12}/{number % 12 + 1:02}"


@pytest.mark.parametrize(
    ("path", "told"),
    [
        ("".join(f"/s{n}" for n in range(21)), "path segments"),
        ("/x/y/x/y/x/y/", "repeats itself"),
        ("/a/b/a/c/a/d/a/e", "repeated 4 times"),
        ("/?" + "&".join(f"p{n}=1" for n in range(31)), "query parameters"),
        ("/?a=1&a=1&a=1", "repeats itself"),
        ("/login?next=/login?next=/login?next=/login?next=/", "its own URL"),
        ("/login?next=%2525252F", "its own URL"),
        ("/?q=" + "ab" * 32, "keeps growing"),
    ],
)
def test_a_url_that_gives_itself_away(path, told):
    assert told in trap_in(SITE + path, 0, YEAR)


@pytest.mark.parametrize(
    "path",
    [
        "".join(f"/s{n}" for n in range(20)),
        "/2011/11/11/11/",
        "/tiles/1/1/1/1.png",
        "/django/django/tree/main/django/db",
        "/search?tag=a&tag=b&tag=c&tag=d",
        "/item?id=" + "0" * 40,
        "/archive/1850/01",
    ],
)
def test_an_honest_url(path):
    assert trap_in(SITE + path, 0, YEAR) is None


def test_a_pager_ends_only_if_it_leads_to_nothing():
    assert walk(lambda n: [f"/list?page={n}"], 6000) == LONGEST_PAGER + 1
    assert walk(lambda n: [f"/list?page={n}", f"/item/{n}"], 6000) == 6000


def test_a_pager_under_a_date_is_no_calendar():
    assert walk(lambda n: [f"/2020/05/page/{n}"], 500) == 500


def test_an_empty_calendar_ends_sooner_in_the_future_than_in_the_past():
    assert walk(lambda n: [f"/events/{month(YEAR * 12 + n)}"], 500) == 36
    assert walk(lambda n: [f"/events/{month(YEAR * 12 - n)}"], 500) == LONGEST_CALENDAR + 1


def test_an_archive_with_posts_is_no_trap():
    assert walk(lambda n: [f"/{month(YEAR * 12 - n)}", f"/{month(YEAR * 12 - n)}/my-post"], 400) == 400


def test_a_query_that_grows():
    assert walk(lambda n: ["/?seen=" + ",".join(map(str, range(n + 1)))], 100) == 12
