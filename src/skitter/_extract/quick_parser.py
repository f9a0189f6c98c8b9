# cython: boundscheck=True, wraparound=False, auto_pickle=False
"""What `Parser` makes of an ordinary HTML page, with no tree, in time that is safe for the engine's process."""

from functools import partial
from typing import Any

import cython
import msgspec
from cython import Py_ssize_t, bint
from xxhash import xxh3_128_digest

from skitter._extract.charsets import UTF8, as_utf8, charset_by_header, charset_by_markup
from skitter._extract.forwarding import MOST_LINKS as MOST_FORWARDING_LINKS
from skitter._extract.forwarding import may_forward_by_script
from skitter._extract.joiner import join_all
from skitter._extract.labels import SENDS, STARTS, is_resource, labels_in
from skitter._extract.link_sorter import actions_among, may_hold_more_anchors, set_actions_apart
from skitter._extract.links import Outline, outline_elements, resolve_link, title_of
from skitter._extract.navigation import clicked_destination
from skitter._extract.page_filter import PageFilter
from skitter._extract.quick_screening import may_be_wall, may_say_not_found, short_text
from skitter._extract.scanner import Scanner, UnsureError
from skitter._extract.screening import refuse_wall, signs_of
from skitter._extract.sniff import HTML, sniff
from skitter._model import http
from skitter._model.codings import decode_body
from skitter._model.extraction import Link
from skitter._model.media_types import parse_content_type
from skitter._model.packing import compress
from skitter._model.reasons import PageError
from skitter._model.records import Document, Job, LinkSet, Parsed, Purpose, Signs
from skitter._policy.markup import LARGEST, MOST_CODE
from skitter._policy.robots import directives, heeded, token_of
from skitter._policy.walls import MOST_LINKS as MOST_WALL_LINKS
from skitter._settings.settings import Settings

# Beyond any of these, a page goes to a parser process, where time and memory have limits of their own.
LARGEST_BODY = cython.declare(Py_ssize_t, 16 * 1024 * 1024)
LARGEST_ENCODED = cython.declare(Py_ssize_t, 1024 * 1024)
LARGEST_DECODED = cython.declare(Py_ssize_t, 4 * 1024 * 1024)
MOST_LINKS = cython.declare(Py_ssize_t, 50_000)
MOST_URL_BYTES = cython.declare(Py_ssize_t, 16 * 1024 * 1024)
MOST_URL_WORK = cython.declare(Py_ssize_t, 500_000)
# Of a header, a directive, or a URL for the URL parser. Some of their patterns are not linear.
LONGEST_TEXT = cython.declare(Py_ssize_t, 4096)

# A larger body costs more to copy to the store's process than the engine gains by not compressing it.
LARGEST_RAW = cython.declare(Py_ssize_t, 64 * 1024)

_encode = msgspec.msgpack.Encoder().encode
_CACHED_HEADERS = cython.declare(Py_ssize_t, 1024)
LARGEST_SCREENED = cython.declare(Py_ssize_t, LARGEST)
_FEW_LINKS = cython.declare(Py_ssize_t, MOST_FORWARDING_LINKS)
_MOST_WALL_LINKS = cython.declare(Py_ssize_t, MOST_WALL_LINKS)
_MOST_CODE = cython.declare(Py_ssize_t, MOST_CODE)
_SAYS_UTF8 = cython.declare(dict, {"charset": "utf-8"})
_PAGE = cython.declare(str, Purpose.PAGE.value)


@cython.final
@cython.cclass
class QuickParser:
    """For one thread."""

    _scanner: Scanner
    _agent: str
    _heeded: frozenset[str]
    _heeds_nofollow: bint
    _filter: Any
    _follows: bint
    _max_size: Py_ssize_t
    _max_links: Py_ssize_t
    _url_work: Py_ssize_t
    # Not `bool`, or Cython would read a missing entry as False.
    _is_plain_header: dict[bytes, object]
    _content_types: dict[bytes, tuple[str, str | None]]

    def __init__(self, settings: Settings) -> None:
        self._agent = token_of(settings.robots_agent)
        self._scanner = Scanner(outline_elements(self._agent), STARTS)
        self._heeded = heeded(settings)
        self._heeds_nofollow = "nofollow" in self._heeded
        self._filter = PageFilter(settings).by_url_and_type if settings.keep or settings.type else None
        self._follows = settings.follow
        self._max_size = min(settings.max_size, LARGEST_BODY)
        self._max_links = min(settings.max_links, LARGEST_BODY)
        self._is_plain_header = {}
        self._content_types = {}

    def parse(self, job: Job) -> Parsed | None:
        """A raw result, or None for a response that needs a parser process."""
        if job.purpose != _PAGE or job.revisit or job.rendered:
            return None
        try:
            return self._read(job)
        except (UnsureError, PageError):
            return None

    @cython.cfunc
    def _read(self, job: Job) -> Parsed | None:
        stored: bytes = job.head
        body: bytes = job.body
        asked: set[str] = set()
        refresh = ""
        if len(body) > self._max_size or (self._filter is not None and self._filter(job.url, HTML)):
            return None
        content_type = self._plain_content_type(stored)
        if content_type is None:
            head = http.Head(stored)
            content_type = parse_content_type(_short(head.content_type))
            if b"efresh" in stored or b"EFRESH" in stored:
                refresh = _short(http.header(stored, "refresh"))
            if head.robots and self._heeded:
                asked = self._directives(head.robots)
            if head.coding:
                if len(body) > LARGEST_ENCODED:
                    return None
                body = decode_body(body, head.coding, min(self._max_size, LARGEST_DECODED))
            stored = head.stored
        declared, label = content_type
        if not _is_html(body, declared):
            return None
        charset = self._scan(body, label)
        scanner = self._scanner
        base, others = job.url, []
        notes: list[tuple[str, str, str]] | None = scanner.notes
        labelled: list[tuple[str, str]] | None = None if notes is None else _labelled(notes)
        if scanner.elements or refresh:
            outline = self._outline(base, refresh)
            if outline.labelled:
                labelled = (labelled or []) + outline.labelled
            base, others = outline.base, outline.others
            if outline.robots and self._heeded:
                asked |= self._directives(outline.robots)
        # Such a page's body is not stored, so the text of its links has to be.
        if "noindex" in asked:
            return None
        room: Py_ssize_t = self._max_links - len(others)
        if len(body) // 8 > room and _tag_count(body) > room and may_hold_more_anchors(body, room):
            return None
        follow, nofollow = self._links(base, others, charset, "nofollow" in asked)
        found = LinkSet(follow, nofollow)
        linked: Py_ssize_t = len(follow) + len(nofollow)
        if labelled:
            self._find_actions(found, labelled, base, charset, job.url)
            follow = found.follow
        if linked <= _FEW_LINKS and may_forward_by_script(body, linked):
            return None
        # Only the tree can tell whether a script builds the page.
        if job.seed and scanner.has_script and (len(follow) < 3 or not self._follows):
            return None
        title = scanner.title
        document = Document(HTML, charset, (title and _title(title)) or None, None, stored, None, body, True)
        signs = self._screen(job, body, document, linked) if len(body) <= LARGEST_SCREENED else None
        if len(body) > LARGEST_RAW:
            document.digest, document.body, document.is_raw = xxh3_128_digest(body), compress(body), False
        parsed = Parsed(document, None, _encode(found))
        parsed.signs = signs
        return parsed

    @cython.cfunc
    def _screen(self, job: Job, body: bytes, document: Document, linked: Py_ssize_t) -> Signs | None:
        may_ask_password: bint = self._scanner.may_ask_password
        is_manual: bint = self._scanner.code_tags > _MOST_CODE and linked > _MOST_WALL_LINKS
        text: bytes | None = None if is_manual and not may_ask_password else short_text(body)
        if text is not None and may_be_wall(body, linked):
            refuse_wall(job, body, document, linked)
        if (
            (may_ask_password and text is not None)
            or may_say_not_found(body, document.title, text)
            or (document.charset != UTF8 and not body.isascii())
        ):
            return signs_of(job, body, document, bool(may_ask_password))
        return None

    @cython.cfunc
    def _find_actions(
        self, found: LinkSet, labelled: list[tuple[str, str]], base: str, charset: str, page: str
    ) -> None:
        for href, label in labelled:
            # Only the tree counts how often the page links it.
            if label == SENDS and is_resource(href):
                raise UnsureError
        found.actions = actions_among(labelled, partial(self._resolve, base, charset=charset), page)
        if found.actions:
            set_actions_apart(found)

    @cython.cfunc
    def _plain_content_type(self, head: bytes) -> tuple[str, str | None] | None:
        """The media type and the charset's label, if no other header matters."""
        size: Py_ssize_t = len(head)
        value: bytes | None = None
        at: Py_ssize_t = _line_end(head, 0) + 1
        while at < size:
            start: Py_ssize_t = at
            while at < size and head[at] != ord(":") and head[at] != ord("\n"):
                at += 1
            end: Py_ssize_t = _line_end(head, at)
            if at < end:
                name: bytes = head[start:at]
                if not self._is_plain(name):
                    return None
                if value is None and len(name) == 12 and name.lower() == b"content-type":
                    value = head[at:end]
            at = end + 1
        if value is None or len(value) > LONGEST_TEXT:
            return None
        known = self._content_types.get(value)
        if known is None:
            if len(self._content_types) >= _CACHED_HEADERS:
                self._content_types.clear()
            known = self._content_types[value] = parse_content_type(http.header(head, "content-type"))
        return known

    @cython.cfunc
    @cython.exceptval(-1)
    def _is_plain(self, name: bytes) -> bint:
        """Whether a header changes nothing but the content type. `Head` is asked once for each name."""
        known: object = self._is_plain_header.get(name)
        if known is None:
            if len(name) > 100 or name != name.rstrip():
                return False
            if len(self._is_plain_header) >= _CACHED_HEADERS:
                self._is_plain_header.clear()
            line = b"\n" + name + b": x"
            head = http.Head(line)
            known = not (head.coding or head.robots or head.stored != line or name.lower() == b"refresh")
            self._is_plain_header[name] = known
        return known

    @cython.cfunc
    def _scan(self, body: bytes, label: str | None) -> str:
        """Returns the page's charset."""
        charset = charset_by_header(body, label) if label or not body.startswith(b"<") else None
        is_scanned: bint = charset is None
        if is_scanned:
            self._scanner.scan(body, True)
            tag = self._scanner.charset_tag
            if tag == _SAYS_UTF8 and body.startswith((b"<!", b"<h")) and body.isascii():
                return UTF8
            charset = charset_by_markup(body, tag)
        if charset is None or (page := body if charset == UTF8 else as_utf8(body, charset)) is None:
            raise UnsureError
        if not is_scanned or page is not body:
            self._scanner.scan(page, False)
        return charset

    @cython.cfunc
    def _outline(self, url: str, refresh: str) -> Outline:
        outline = Outline(None, url, self._agent)
        for tag, attributes in self._scanner.elements:
            _short(attributes.get("href" if tag == "base" else "content", ""))
            if "srcdoc" in attributes:
                raise UnsureError
            outline.add(tag, attributes.get)
        if refresh:
            outline.add_refresh(refresh)
        # Only the tree can tell whether the page is any more than its refresh.
        for link in outline.others:
            if link.rel == "refresh":
                raise UnsureError
        return outline

    @cython.cfunc
    def _directives(self, values: list[str]) -> set[str]:
        _short("".join(values))
        return directives(values, self._agent) & self._heeded

    @cython.cfunc
    def _links(
        self, base: str, others: list[Link], charset: str, follows_none: bint
    ) -> tuple[list[str], list[str]]:
        hrefs: list[str] = self._scanner.hrefs
        marked: list[int] = self._scanner.nofollow
        for link in others:
            if "nofollow" in link.rel:
                marked.append(len(hrefs))
            hrefs.append(link.url)
        if len(hrefs) > MOST_LINKS or len(hrefs) * len(_short(base)) > MOST_URL_BYTES:
            raise UnsureError
        self._url_work = 0
        if follows_none:
            return [], list(join_all(base, hrefs, charset, self._resolve))
        if not marked or not self._heeds_nofollow:
            return list(join_all(base, hrefs, charset, self._resolve)), []
        places = set(marked)
        unmarked = [href for place, href in enumerate(hrefs) if place not in places]
        follow = join_all(base, unmarked, charset, self._resolve)
        refused = join_all(base, [hrefs[place] for place in marked], charset, self._resolve)
        return list(follow), [url for url in refused if url not in follow]

    def _resolve(self, base: str, href: str, charset: str) -> str | None:
        # The time to encode an international host name grows with the square of its length.
        length: Py_ssize_t = len(_short(href))
        self._url_work += length + length * length // 256
        if self._url_work > MOST_URL_WORK:
            raise UnsureError
        return resolve_link(base, href, charset)


@cython.cfunc
def _labelled(notes: list[tuple[str, str, str]]) -> list[tuple[str, str]]:
    labelled: list[tuple[str, str]] = []
    for href, name, value in notes:
        if name == "script":
            # Only the tree knows the text of the element that navigates.
            if clicked_destination(value):
                raise UnsureError
        elif "#" not in href:
            labelled += [
                (href, label) for label in ([value] if name == "text" else labels_in([(name, value)]))
            ]
    return labelled


@cython.cfunc
def _title(text: str) -> str:
    """Most titles are tidy as they stand."""
    previous: cython.Py_UCS4 = " "
    character: cython.Py_UCS4
    for character in text:
        if not " " <= character <= "~" or character == previous == " ":
            return title_of(text)
        previous = character
    return title_of(text) if previous == " " or len(text) > 200 else text


@cython.cfunc
@cython.exceptval(-1)
def _tag_count(body: bytes) -> Py_ssize_t:
    """As `body.count(b"<")`, in a loop that the compiler vectorises."""
    count: Py_ssize_t = 0
    byte: cython.uchar
    for byte in body:
        count += byte == ord("<")
    return count


@cython.cfunc
def _is_html(body: bytes, declared: str) -> bint:
    if body.startswith((b"<!DOCTYPE html", b"<!doctype html", b"<!DOCTYPE HTML")):
        return True
    # Telling other kinds of file apart may take a library, and any time.
    starts_as_markup = body[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<")
    return starts_as_markup and sniff(body, declared) == HTML


@cython.cfunc
@cython.inline
def _line_end(head: bytes, at: Py_ssize_t) -> Py_ssize_t:
    while at < len(head) and head[at] != ord("\n"):
        at += 1
    return at


@cython.cfunc
def _short(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise UnsureError
    return text
