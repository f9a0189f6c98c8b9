import pytest

from skitter._policy.scope import DomainScope, Scope, origin_and_directory
from skitter._settings.settings import Settings


def domain_scope(seed="https://site.test/docs/intro.html?from=/a/", named=True):
    domain_scope = DomainScope()
    domain_scope.add(*origin_and_directory(seed), named)
    return domain_scope


def refusal(url, at_depth=1, **settings):
    return Scope(Settings(**settings)).refusal(url, at_depth, domain_scope())


@pytest.mark.parametrize(
    ("url", "narrowest"),
    [
        ("https://site.test/docs/a/b?c", "path"),
        ("https://site.test/docs", "path"),
        ("https://site.test/%64ocs/a", "path"),
        ("http://www.site.test/docs/", "path"),
        ("https://site.test/docs-old/", "host"),
        ("https://site.test/?next=/docs/", "host"),
        ("https://site.test:8443/docs/", "domain"),
        ("https://blog.site.test/docs/", "domain"),
    ],
)
def test_each_scope_holds_the_narrower_ones(url, narrowest):
    scopes = ["path", "host", "domain", "any"]
    assert [scope for scope in scopes if not refusal(url, scope=scope)] == scopes[scopes.index(narrowest) :]


@pytest.mark.parametrize(("scope", "reason"), [("domain", "scope"), ("any", None)])
def test_a_domain_without_a_seed(scope, reason):
    assert Scope(Settings(scope=scope)).refusal("https://other.test/", 1, DomainScope()) == reason


@pytest.mark.parametrize(
    ("path", "settings", "reason"),
    [
        ("/docs/a", {"include": ["/b", "/a"]}, None),
        ("/docs/a", {"include": "/b"}, "excluded"),
        ("/docs/a", {"include": "/a", "exclude": "a$"}, "excluded"),
        ("/blog/a", {"include": "/blog"}, "scope"),
        ("/docs/a", {"depth": 1}, None),
        ("/docs/a", {"depth": 0}, "depth"),
        ("/docs/a", {"max_url_length": 24}, None),
        ("/docs/ab", {"max_url_length": 24}, "url_too_long"),
    ],
)
def test_rules_only_narrow_the_scope(path, settings, reason):
    assert refusal("https://site.test" + path, **settings) == reason


def test_priorities_add_up():
    scope = Scope(Settings(priority=["/docs/=5", r"\?page=\d=-2"]))
    assert [scope.priority(f"https://site.test{path}") for path in ("/", "/docs/?page=2")] == [0, 3]


def test_secrets_follow_an_upgrade_to_https_and_nothing_else():
    plain, secure = domain_scope("http://site.test/"), domain_scope("https://site.test/")
    assert plain.trusted_origins("site.test") == {"http://site.test", "https://site.test"}
    assert secure.trusted_origins("site.test") == {"https://site.test"}
    assert not any(map(plain.trusted_origins, ["www.site.test", "site.test:8080"]))


def test_where_a_seed_lands_is_in_scope_but_not_trusted():
    landed = domain_scope("https://site.test/", named=False)
    assert landed.covers("https://site.test/a", "site.test", "path")
    assert not landed.names("site.test")
    assert not landed.trusted_origins("site.test")
