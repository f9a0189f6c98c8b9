import pytest

from skitter._policy.link_tokens import without_tokens


def same(form, old, new):
    return without_tokens(f"https://a.test/{form.format(old)}") == without_tokens(
        f"https://a.test/{form.format(new)}"
    )


@pytest.mark.parametrize(
    ("form", "old", "new"),
    [
        ("a?v={}", 1712345678, 1712349999),
        ("a?id=3&t={}", 1712345678123, 1712349999456),
        ("a?_={}", 1, 2),
        *((f"a?{name}={{}}", "9f2c41d7", "0b77aa12") for name in ("formhash", "sectok", "auth", "cache")),
        ("a?t=101&sid={}", "9f2c41d7", "0b77aa12"),
        ("a{}", "", "?PHPSESSID=abc"),
        ("a.pdf?{}", 1712345678, 1712349999),
        ("a.css?ver={}", "6.4", "6.5"),
        ("app-{}.min.js", "3f2a9c1b", "77d0e4aa"),
        ("logo-{}.svg", "BxK3a9_z", "Cq7RtM2p"),
    ],
)
def test_tokens_and_cache_busters_are_left_out(form, old, new):
    assert same(form, old, new)


@pytest.mark.parametrize(
    ("form", "old", "new"),
    [
        *(
            (f"a?{name}={{}}", 101, 202)
            for name in ("t", "ts", "sid", "session", "v", "ver", "auth", "cache")
        ),
        ("a?id={}", 1712345678, 1712349999),
        ("a?productId={}", "0123456789abcdef01234567", "fedcba987654321001234567"),
        ("chart.png?city={}", "oslo", "rome"),
        ("photo-{}.jpg", 20300131, 20300201),
        ("photo-{}.jpg", "Summer24", "Winter24"),
        ("{}.jpg", "3f2a9c1b", "77d0e4aa"),
        ("a#{}", "one", "two"),
    ],
)
def test_what_says_where_a_link_leads_stays(form, old, new):
    assert not same(form, old, new)
