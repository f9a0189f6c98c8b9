"""The records that pass from the store, through fetcher and parsers, back to the store."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from skitter._model.reasons import Outcome, Reason


class Purpose(StrEnum):
    """Why a URL is in the frontier."""

    PAGE = "page"
    SITEMAP = "sitemap"
    # /sitemap.xml, which nobody linked: its absence is no failure.
    GUESS = "guess"
    # A link target that is tested and not read.
    CHECK = "check"


class Extra(Struct, array_like=True, gc=False):
    """What user code added to a request. Headers and body are `sealed`, as they may hold a password."""

    method: str = "GET"
    context: bytes | None = None
    sealed: bytes | None = None
    variant: bytes = b""
    # Of a seed, as it was typed. It is then no request of user code's, and its task gets no `extra`.
    source: str | None = None


class Task(Struct, array_like=True, gc=False, frozen=True, omit_defaults=True):
    """A leased URL. The fields up to `page` are its row in the store."""

    host_id: int
    id: int
    url: str
    depth: int = 0
    parent: int | None = None
    purpose: str = Purpose.PAGE.value
    outcome: str = Outcome.QUEUED.value
    reason: str | None = None
    priority: int = 0
    rank: float = 0.0
    due: float = 0.0
    attempts: int = 0
    hops: int = 0
    streak: int = 0
    seed: int = 0
    extra: Extra | None = None
    page: int | None = None
    validators: tuple[str, ...] = ()
    head_refused: bool = False
    # A link target that proved to be a style sheet, and so is read.
    is_style_sheet: bool = False
    # In a service, the URL that was asked for or linked, if that is not `url`.
    source: str | None = None

    @property
    def is_post(self) -> bool:
        return self.extra is not None and self.extra.method == "POST"


class Job(Struct, array_like=True, gc=False):
    """A response for a parser process."""

    url: str
    status: int
    head: bytes
    body: bytes
    depth: int = 0
    purpose: str = Purpose.PAGE.value
    seed: bool = False
    revisit: bool = False
    rendered: bool = False
    context: bytes | None = None
    fetched_at: float = 0.0
    # In a pool that crawls share: what its own crawl would have told the parser process.
    plan: bytes | None = None
    source: str | None = None


class Content(Struct, array_like=True, gc=False):
    """What was extracted from a page. It is stored as one compressed value."""

    markdown: str
    description: str | None = None
    language: str | None = None
    canonical: str | None = None
    text: str | None = None
    metadata: dict[str, Any] | None = None
    # The labels of buttons, forms and badges, for a refresh to compare. None if they were not read.
    controls: list[str] | None = None
    # None if they were not read. A page with no headline has "".
    headline: str | None = None
    page_type: str | None = None
    # See `editions.py`. Release 1.0 stored none.
    edition: str | None = None


class LinkSet(Struct, array_like=True, gc=False):
    """A page's links, stored as one compressed value. `details` is left out when the body can give it."""

    follow: list[str]
    nofollow: list[str]
    details: list[tuple[str, str, str]] | None = None
    anchors: list[str] | None = None
    # Links whose text or label says that they sign out, buy or delete.
    actions: list[str] = []
    # Where --next led.
    next: str | None = None


class Document(Struct, array_like=True, gc=False):
    """A page ready to store. Without `content`, the digest is of the body."""

    content_type: str
    charset: str | None
    title: str | None
    digest: bytes | None
    head: bytes
    content: bytes | None
    body: bytes | None
    # The body is not compressed yet, and has no digest. See `pack_raw`.
    is_raw: bool = False


class UserRequest(Struct, array_like=True, gc=False):
    """A request yielded by user code."""

    url: str
    priority: int
    extra: Extra


class PasswordForm(Struct, array_like=True, gc=False):
    """A form that asks for a password that the user already has. Its texts are in lower case."""

    # The name of that field.
    password: str
    action: str
    # The names of all the boxes to type in.
    boxes: list[str]
    # It seems meant for somebody who is signed in.
    is_for_member: bool


class Signs(Struct, array_like=True, gc=False):
    """What suggests that an answer is not the page that was asked for: a form, or else "not found"."""

    form: PasswordForm | None = None
    headline_says_so: bool = False
    # The distinct words of its title and first headings, and of all its text.
    headline: list[str] = []
    words: list[str] = []
    # Without links and what is marked as the template.
    own_words: list[str] = []
    # Its phrases that say "not found", and the addresses of what it shows.
    notices: list[str] = []
    pictures: list[str] = []


class Parsed(Struct, gc=False, omit_defaults=True):
    """All that a parser found in a response. Most of it is empty, and only a map can leave that out."""

    document: Document | None = None
    links: bytes | None = None
    # From the scanner, in place of the three fields around it: a `LinkSet` in MessagePack. See `pack_raw`.
    raw_links: bytes | None = None
    follow: Sequence[str] = ()
    nofollow: Sequence[str] = ()
    reason: Reason | None = None
    detail: str | None = None
    script_built: bool = False
    items: Sequence[bytes] = ()
    requests: Sequence[UserRequest] = ()
    matched: Sequence[str] = ()
    assets: Sequence[str] = ()
    actions: Sequence[str] = ()
    signs: Signs | None = None
    # Set, if only to an empty list, when the response is a sitemap.
    sitemaps: list[str] | None = None
    modified: Sequence[tuple[str, float]] = ()
    # On a revisit, for comparing with a page that was stored with neither content nor body.
    body_digest: bytes | None = None
    rendered: bool = False
    # Where the page's script sent the browser, if it did nothing else.
    location: str | None = None
    # Where --next leads.
    next: str | None = None
    # The response is JSON, and the selectors could not read it to its end.
    is_json_damaged: bool = False
    # After a survey, what `RenderPolicy` knows such pages by. None if the page is rendered in any case.
    signature: str | None = None


class Visit(Struct, array_like=True, gc=False, frozen=True):
    """The result of one try at a task. With outcome `queued`, it will be tried again."""

    task: Task
    outcome: Outcome
    at: float
    status: int | None = None
    elapsed: float = 0.0
    reason: Reason | None = None
    detail: str | None = None
    location: str | None = None
    set_cookie: bool = False
    parsed: Parsed | None = None


class Seed(Struct, gc=False, frozen=True):
    url: str
    # False where a seed's redirect landed.
    named: bool = True
    # As it was typed, if that is not `url` and holds no password.
    typed: str | None = None


class PageRow(NamedTuple):
    """A stored page."""

    seq: int
    url_id: int
    host: int
    url: str
    status: int
    fetched_at: float
    elapsed: float
    depth: int
    rendered: int
    content_type: str
    charset: str | None = None
    title: str | None = None
    digest: bytes | None = None
    duplicate_of: str | None = None
    # These are None unless asked for.
    parent: str | None = None
    head: bytes | None = None
    content: bytes | None = None
    body: bytes | None = None
    # With --bodies-at: where its record is, and the links in that.
    place: bytes | None = None
    links: bytes | None = None
