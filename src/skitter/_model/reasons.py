"""The closed lists of fates that a URL can meet."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    QUEUED = "queued"
    FETCHED = "fetched"
    REDIRECTED = "redirected"
    FAILED = "failed"
    SKIPPED = "skipped"


class Reason(StrEnum):
    """Why a URL failed, was skipped or is postponed, with its meaning and the way out."""

    meaning: str
    hint: str

    def __new__(cls, value: str, meaning: str = "", hint: str = "") -> Reason:
        reason = str.__new__(cls, value)
        reason._value_ = value
        reason.meaning = meaning
        reason.hint = hint
        return reason

    def hint_for(self, detail: str | None) -> str:
        return "no setting raises that limit" if "a fixed limit" in (detail or "") else self.hint

    SCOPE = "scope", "outside the crawl's scope", "widen it with --scope host, domain or any"
    EXCLUDED = "excluded", "ruled out by --include or --exclude"
    DEPTH = "depth", "deeper than --depth", "run again with a larger --depth"
    NOFOLLOW = "nofollow", "only linked with nofollow", "if you may follow them, pass --ignore-nofollow"
    ROBOTS = "robots", "disallowed by robots.txt", "if this is your own site, pass --ignore-robots"
    NOINDEX = "noindex", "marked noindex", "if you may record them, pass --ignore-noindex"
    TRAP = "trap", "looks like an endless trap", "pass --no-traps to follow such links"
    ACTION = "action", "a link that signs out, buys or deletes", "give it as a seed if it is a page"
    FILTERED = "filtered", "followed, but left out by --keep, --require, --type or --page-type"
    LEFT_PAGER = "left_pager", "--next no longer leads to it"
    URL_TOO_LONG = "url_too_long", "longer than --max-url-length", "raise --max-url-length"
    BUDGET = "budget", "a refresh found the crawl at --max-pages", "raise --max-pages"
    HOST_BUDGET = "host_budget", "its host reached --max-host-pages", "raise --max-host-pages"
    MIRROR = "mirror", "its host mirrors another", "pass --no-merge-mirrors to crawl both"
    MEDIA = "media", "an image, audio or video file", "pass --media to record these"
    UNSUPPORTED = "unsupported", "no extractor reads this type of file", "add an extractor plugin"
    PRIVATE_ADDRESS = "private_address", "at a private address", "pass --allow-private if you trust the site"

    HTTP_STATUS = "http_status", "the server answered with an error status"
    SOFT_404 = "soft_404", 'the site\'s "not found" page, served as if it were found'
    BAD_URL = "bad_url", "not a URL that can be requested"
    BAD_REDIRECT = "bad_redirect", "redirects to something that is not an http(s) URL"
    REDIRECT_LOOP = "redirect_loop", "redirects in a loop"
    TOO_MANY_REDIRECTS = "too_many_redirects", "a chain longer than --max-redirects", "raise --max-redirects"
    DNS = "dns", "the host name does not resolve"
    CONNECT = "connect", "no connection to the host"
    TLS = "tls", "the TLS handshake failed"
    CERTIFICATE = "certificate", "the certificate is not trusted", "pass --cacert FILE, or --insecure"
    TIMEOUT = "timeout", "no whole answer in time", "raise --timeout"
    NETWORK = "network", "the connection broke, or the answer was not HTTP"
    TRUNCATED = "truncated", "the body was cut short"
    TOO_LARGE = "too_large", "larger than --max-size, or than its format's limit", "raise --max-size"
    TOO_MANY_LINKS = "too_many_links", "more links than --max-links", "raise --max-links"
    DAMAGED = "damaged", "the file is damaged"
    ENCRYPTED = "encrypted", "the file is encrypted"
    PARSE_TIMEOUT = "parse_timeout", "parsing took longer than --parse-timeout", "raise --parse-timeout"
    PARSE_CRASH = "parse_crash", "the parser crashed or ran out of memory", "raise --parse-memory"
    USER_CODE = "user_code", "a parse function or plugin raised", "fix it, then pass --retry-failed"
    UNCONFIRMED_POST = (
        "unconfirmed_post",
        "a POST that was being sent when a run ended, and may have arrived",
        "pass --resend-posts if it is safe to send it twice",
    )
    RENDER = "render", "the browser could not render it"
    STEP = "step", "a step in the browser failed", "fix the step, then run again with --retry-failed"
    MISSING_FRAGMENT = "missing_fragment", "the page has no such anchor"

    CHALLENGE = "challenge", "a wall against bots, in place of the page", "ask the site's owner for access"
    LOGIN_REQUIRED = (
        "login_required",
        "leads to a sign-in form",
        "sign in with --login, or --exclude such URLs",
    )
    RATE_LIMITED = "rate_limited", "the host asked for a pause", "run the same command later"
    ROBOTS_UNAVAILABLE = "robots_unavailable", "robots.txt cannot be read", "run the same command later"
    PROXY = "proxy", "no proxy works", "check the proxy's address and password"


# A URL that ends with one of these is skipped: by our own choice, or through no fault of its own. Others fail.
# The reasons that the frontier gives a link never reach the engine, and are always skips.
SKIP_REASONS = frozenset(
    {
        Reason.MEDIA,
        Reason.UNSUPPORTED,
        Reason.PRIVATE_ADDRESS,
        Reason.ROBOTS,
        Reason.ROBOTS_UNAVAILABLE,
        Reason.CHALLENGE,
        Reason.LOGIN_REQUIRED,
        Reason.RATE_LIMITED,
        Reason.PROXY,
        Reason.MIRROR,
        Reason.LEFT_PAGER,
        Reason.BUDGET,
        Reason.HOST_BUDGET,
    }
)


def told(url: str, reason: Reason, status: int | None, detail: str | None) -> str:
    """Why a URL gave no page, in a line."""
    if reason is Reason.ROBOTS:
        return f"{detail} disallows {url}"
    if reason is Reason.HTTP_STATUS and status:
        return f"{url} answers {status}"
    return f"{url}: {reason.meaning}" + (f" ({detail})" if detail else "")


class Refusal(NamedTuple):
    """Why a request is not sent, or why a host is paused."""

    reason: Reason
    detail: str | None = None

    @property
    def message(self) -> str:
        return self.detail or self.reason.meaning


class PageError(Exception):
    """One page cannot be used. It fails or is skipped alone, and the crawl goes on."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail or reason.meaning)
        self.reason = reason
        self.detail = detail
