from datetime import datetime

import pytest

import skitter as library
from support.command import skitter

DAY = 86_400
YEAR = 365.25 * DAY


def interval(state, url):
    """Seconds from the page's last visit to its next, as `explain` tells it."""
    with library.open(state) as stored:
        visited, due = next(iter(stored.pages())).fetched_at, stored.explain(url).next_visit
    return pytest.approx(
        (datetime.fromisoformat(due) - datetime.fromisoformat(visited)).total_seconds(), rel=0.01
    )


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([{"min_revisit": "2y"}], 2 * YEAR),
        ([{"min_revisit": "2y"}, {}], 2 * YEAR),
        ([{"max_revisit": "1d"}, {"min_revisit": "2y"}], 2 * YEAR),
        ([{"min_revisit": "2y"}, {"max_revisit": "3d"}], 3 * DAY),
        ([{"min_revisit": "2y"}, {"max_revisit": "3d"}, {}], 3 * DAY),
    ],
)
def test_the_revisit_bound_that_was_set_last_is_obeyed(web, state, runs, expected):
    web.page("/")
    for options in runs:
        library.crawl(web.url, state=state, delay=0, processes=1, **options).run()
    assert interval(state, web.url) == expected


def test_a_revisit_bound_moves_only_a_default_that_is_in_its_way():
    def bounds(**options):
        settings = library.Settings(**options)
        return settings.min_revisit, settings.max_revisit

    assert bounds(min_revisit="2y") == (2 * YEAR, 2 * YEAR)
    assert bounds(max_revisit="5s") == (5, 5)
    assert bounds(min_revisit="1d") == (DAY, YEAR)
    assert bounds(max_revisit="1d") == (60, DAY)


@pytest.mark.parametrize("words", [["--max-revisit", "1y"], ["--config", "crawl.toml"]])
def test_revisit_bounds_that_contradict_are_refused(web, tmp_path, words):
    (tmp_path / "crawl.toml").write_text("max_revisit = '1d'")
    done = skitter("crawl", web.url, "--min-revisit", "2y", *words, code=2, cwd=tmp_path)
    assert "--min-revisit (63,115,200s) is longer than --max-revisit" in done.stderr
